#pragma once

#include "kernels/inspect/score/method.h"

namespace keen {

/// The pixel method that explains good frames best. For `pitch` it leaves the fit that it has found in the
/// set, and for `template` it puts first a frame that shows the usual part. If no one template finds all
/// variants of a part, it leaves those.
const Method* choose_method(TrainingSet& set);

}  // namespace keen
