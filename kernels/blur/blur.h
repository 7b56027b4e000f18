// Gaussian and box blurs, on the separable and the running-sum kernels.
#pragma once

#include <optional>

#include "kernels/convolve/tiny.h"

namespace keen {

inline constexpr int kMaxBlurSize = kMaxSeparableTaps;
inline constexpr double kMaxSigma = 1000;

enum class BlurType { gaussian, box };

struct BlurAxis {
  int size = 1;      ///< odd
  double sigma = 0;  ///< 0: from the size, as OpenCV takes it

  /// As users give it: a size of 0 follows sigma, or is 5 if that is 0 too. Throws unless it is odd, and
  /// fits.
  static BlurAxis of(BlurType type, int size, double sigma);

  double effective_sigma() const { return sigma > 0 ? sigma : 0.3 * ((size - 1) * 0.5 - 1) + 0.8; }
  bool operator==(const BlurAxis&) const = default;
};

struct Blur {
  BlurType type = BlurType::gaussian;
  BlurAxis x, y;

  bool operator==(const Blur&) const = default;
};

/// They sum to 1.
std::vector<double> gaussian_weights(const BlurAxis& axis);

class Blurrer {
 public:
  void run(const Executor& executor, const WindowJob& job, const Blur& blur);

 private:
  std::optional<std::pair<Blur, int>> weights_are_for_;
  SeparableWeights weights_;
  std::optional<TinyWeights> tiny_;
  DeviceArray<uint32_t> box_sums_;
  DeviceArray<> between_passes_;
};

}  // namespace keen
