// Sets each detector's limit, and what the supervisor expects, from statistics of good frames.
#pragma once

#include "kernels/inspect/score/bank/evaluator.h"

namespace keen {

/// Turns on each detector that the model can feed, with no limit yet, so that its map can be measured.
void open_bank(Model& model);

/// Chooses the pooling that suits the noise of these frames, and leaves the evaluator with that model.
void choose_pooling(Evaluator& evaluator, Model& model, std::span<const Example> examples);

/// Returns the statistics that are unlike the others, and had no say.
std::vector<size_t> calibrate(Model& model, std::span<const FrameStatistics> all_statistics);

/// At most `count` of the examples, spread evenly.
std::vector<Example> some_of(std::span<const Example> examples, size_t count);

}  // namespace keen
