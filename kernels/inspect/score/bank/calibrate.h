// Sets each detector's limit from the statistics of good frames.
#pragma once

#include "kernels/inspect/score/bank/evaluator.h"

namespace keen {

/// Suits the model to such frames, and turns on each detector that it can feed, with no limit yet.
void open_bank(BankModel& model, const Still& still);

/// Chooses the pooling that suits the noise of these frames, and leaves the evaluator with that model.
void choose_pooling(Evaluator& evaluator, BankModel& model, std::span<const Example> examples);

/// Also gives each example its score, and marks those that are odd, unless they are vouched for. Gives the
/// conditions of the rest.
std::vector<Condition> calibrate(BankModel& model, std::span<Example> examples,
                                 std::span<const FrameStatistics> all_statistics,
                                 std::span<const Still* const> vouched);

/// For a method that shares the bank. It admits a frame by raising the limits of the detectors that it sets
/// off.
class BankTrainer : public Trainer {
 public:
  std::shared_ptr<const Model> admit(const Executor& host, const Model& model, const Camera& camera,
                                     const Example& example) const override;
};

/// Throws unless over half of the frames have become examples. `lack` says what the others do not do.
void check_most_located(size_t examples, size_t frames, const char* lack);

}  // namespace keen
