// Sets each detector's limit from the statistics of good frames.
#pragma once

#include "kernels/inspect/score/bank/evaluator.h"

namespace keen {

/// Suits the model to such frames, and turns on each detector that it can feed, with no limit yet.
void open_bank(BankModel& model, const Still& still);

/// Chooses the pooling that suits the noise of these frames, and leaves the evaluator with that model.
void choose_pooling(Evaluator& evaluator, BankModel& model, std::span<const Example> examples);

/// The examples that were like each other. The others had no say.
struct CalibrationSet {
  std::vector<const Still*> stills;
  std::vector<Condition> conditions;
};
CalibrationSet calibrate(BankModel& model, std::span<const Example> examples,
                         std::span<const FrameStatistics> all_statistics);

/// Throws unless over half of the frames have become examples. `lack` says what the others do not do.
void check_most_located(size_t examples, size_t frames, const char* lack);

}  // namespace keen
