#pragma once

#include "kernels/inspect/score/method.h"

namespace keen {

/// The pixel method that explains good frames best. For `pitch` it leaves the fit that it has found in the
/// set.
const Method& choose_method(TrainingSet& set);

}  // namespace keen
