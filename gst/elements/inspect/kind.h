#pragma once

#include "gst/results/kind.h"

namespace keen {

RecordKind inspection_kind();

}  // namespace keen
