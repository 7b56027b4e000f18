// Chooses the method that explains good frames best.
#pragma once

#include "kernels/inspect/train/teacher.h"

namespace keen {

struct Choice {
  Method method;
  LatticeFitPtr cells;  ///< for `pitch`, of one of the frames
};

/// Throws if the course asks for `pitch`, and the frames have no pattern.
Choice choose_method(Evaluator& evaluator, const TrainingOptions& options,
                     std::span<const Still* const> stills);

}  // namespace keen
