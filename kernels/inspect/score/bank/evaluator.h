// Runs frames through the chain on the host, for a model that is being learnt.
#pragma once

#include "kernels/inspect/chain.h"
#include "kernels/inspect/score/bank/blocks.h"

namespace keen {

/// A good frame, and where the product lies in it.
struct Example {
  const Still* still = nullptr;
  Location location;
};

/// What one frame shows of the noise that a model leaves.
struct FrameStatistics {
  struct Channel {
    std::array<int, kMaps> sizes{};
    std::array<PeakLevels, kDetectors> peaks{};
  };
  std::vector<Channel> channels;
  Condition condition;
};

class Evaluator {
 public:
  /// It works on the host even if that executor does not, since all back ends give the same.
  explicit Evaluator(const Executor& executor);

  const Executor& executor() const { return host_; }
  /// For the calls that follow.
  void use(const Model& model) { model_ = std::make_shared<const Model>(model); }

  /// The frame with its columns evened out. It and the chain's planes last until the next call.
  const Picture& load(const Still& still);
  const InspectionChain& predict(const Example& example);
  /// With no reaches.
  FrameStatistics measure(const Example& example);
  FrameStatistics statistics(const Example& example);
  /// The frame's score under a model that is complete.
  double score(const Example& example, int min_contrast);

 private:
  const Picture& install(const Example& example);

  Executor host_;
  std::shared_ptr<const Model> model_;
  Picture picture_;
  InspectionChain chain_;
};

}  // namespace keen
