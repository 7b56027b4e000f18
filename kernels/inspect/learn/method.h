// Chooses the method that explains good frames best.
#pragma once

#include "kernels/inspect/learn/teacher.h"

namespace keen {

struct Choice {
  Method method;
  CellFitPtr cells;  ///< for `pitch`, of one of the frames
};

/// Throws if the course asks for `pitch`, and the frames have no pattern.
Choice choose_method(Study& study, const Course& course, std::span<const Still* const> stills);

}  // namespace keen
