// The method `pitch` predicts a pixel from other repeats of the pattern: classic cell-to-cell comparison.
#pragma once

#include "kernels/inspect/score/surface/surface.h"

namespace keen {

extern const Method kPitchMethod;

class PitchModel final : public SurfaceModel {
 public:
  const Method& method() const override { return kPitchMethod; }
  std::shared_ptr<BankModel> copy() const override { return std::make_shared<PitchModel>(*this); }
  void fields(Archive& archive, const Camera& camera, int version) override;
  bool suits(const Lattice& given) const override { return repeats_on(pattern, canonical(given)); }
  bool predicts(MapName map, int channel) const override {
    return map != kDifferenceMap || trust[channel] < kQ15One;
  }
  bool is_rough() const override { return pattern.is_rough(); }
  double period() const override { return std::max(pattern.lattice.a.length(), pattern.lattice.b.length()); }

  Pattern pattern;
  /// In other repeats, as against the flat level.
  std::array<int16_t, kMaxChannels> trust{kQ15One, kQ15One, kQ15One};
};

class PitchTrainer final : public BankTrainer {
 public:
  std::optional<Location> locate(const Executor& host, const Model& model, const Camera& camera,
                                 const Still& still) const override;
  Trained teach(const TrainingSet& set) const override;
  Trained learn(const Executor& host, const Example& frame) const override;
};

}  // namespace keen
