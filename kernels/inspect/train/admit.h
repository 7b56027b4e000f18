// Widens a recipe until good frames that it rejects pass, and no further.
#pragma once

#include "kernels/inspect/recipe/recipe.h"

namespace keen {

/// Throws, with the frame's name, if it does not show the recipe's product. The frame must have the recipe's
/// channels and depth.
void admit(const Executor& host, const Still& still, const std::string& name, Recipe& recipe);

}  // namespace keen
