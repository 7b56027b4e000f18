// Learns the picture of a good part, and how each of its pixels varies.
#pragma once

#include "kernels/inspect/score/bank/evaluator.h"

namespace keen {

/// A model, not yet calibrated, whose template is that frame.
Model template_of(const Still& still);

/// Finds the model's part in each frame.
std::vector<Example> align_all(Evaluator& evaluator, const Model& model,
                               std::span<const Still* const> stills);

/// `model` holds the first example as its template. Returns the examples that are unlike the others.
std::vector<size_t> learn_part(Evaluator& evaluator, Model& model, std::span<const Example> examples);

}  // namespace keen
