#pragma once

#include "kernels/inspect/train/variants.h"

namespace keen {

struct ChosenMethod {
  const Method* method;
  std::vector<Variant> variants;  ///< of a part, if no one template finds them all
};

/// The pixel method that explains good frames best. For `pitch` it leaves the fit that it has found in the
/// set, and for `template` it puts first a frame that shows the usual part.
ChosenMethod choose_method(TrainingSet& set);

}  // namespace keen
