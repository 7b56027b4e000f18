// What the methods that share the detector bank have in common in their models.
#pragma once

#include "kernels/inspect/score/bank/sizes.h"
#include "kernels/inspect/score/method.h"

namespace keen {

/// Limits and sizes stay within this, so that products of them do not overflow.
inline constexpr int kMaxLimit = 1 << 19;

/// How one channel's residual is pooled, and what each detector may see on good material.
struct Calibration {
  int16_t pooling = kQ15One, energy_pooling = kQ15One;  ///< from levels to the samples of maps
  std::array<int, kMaps> usual_sizes{};                 ///< of each map's samples, in sixteenths
  std::array<int, kDetectors> limits{};                 ///< at those sizes; 0 if a detector is not used
};

class BankModel : public Model {
 public:
  void fields(Archive& archive, const Camera& camera, int version) override;

  std::shared_ptr<const Model> with_limits_raised(double factor) const final {
    const std::shared_ptr<BankModel> raised = copy();
    for (Calibration& channel : raised->channels) {
      for (int& limit : channel.limits) limit = static_cast<int>(std::min<double>(limit * factor, kMaxLimit));
    }
    return raised;
  }

  virtual std::shared_ptr<BankModel> copy() const = 0;
  /// Whether the method's prediction writes a map that is `given`. One that it does not is its parent.
  virtual bool predicts(MapName map, int channel) const = 0;
  /// Whether the detectors of slow changes in level have anything to go by.
  virtual bool has_shade() const = 0;
  /// Whether the residual is the material's own grain, more than the camera's noise.
  virtual bool is_rough() const { return false; }
  /// The longest period of the material, in pixels; 0 if it has none.
  virtual double period() const { return 0; }

  bool uses(int detector, int channel) const {
    const DetectorSpec& spec = kDetectorSpecs[detector];
    return (channel == 0 || judges_colour(spec)) && (has_shade() || !is_shade(spec.map));
  }
  int channel_count() const { return static_cast<int>(channels.size()); }

  int depth = 8;
  NoiseRange noise_range{static_cast<int>(256 / kMaxNoiseChange), static_cast<int>(256 * kMaxNoiseChange)};
  std::vector<Calibration> channels;  ///< luma, and perhaps the two colour differences
};

}  // namespace keen
