// Learns to predict material that moves past the camera, by `pitch` or `texture`.
#pragma once

#include "kernels/inspect/score/bank/evaluator.h"

namespace keen {

/// A model with nothing learnt yet.
Model blank_model(Method method, const Still& still);

/// Fits the predictor and calibrates it. With enough frames of the size that the model states, it also learns
/// which places vary, and the shading. Returns the examples that are unlike the others.
std::vector<size_t> learn_surface(Evaluator& evaluator, Model& model, std::span<const Example> examples);

/// A whole model from the very frame that it is to judge.
Model learn_untaught(Evaluator& evaluator, Method method, const Example& example);

}  // namespace keen
