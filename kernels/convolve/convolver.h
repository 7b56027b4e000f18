// A convolution ready to run: it picks the separable or the dense kernel, and keeps their weights.
#pragma once

#include "kernels/convolve/bytes.h"
#include "kernels/convolve/settings.h"
#include "kernels/convolve/tiny.h"

namespace keen {

/// The kernel that does to a subsampled plane what `weights` does to a full one.
NumberTable subsampled_kernel(const NumberTable& weights, int halvings_x, int halvings_y);

class Convolver {
 public:
  Convolver(const Convolution& convolution, int bits);

  bool separable() const { return separable_.has_value(); }
  void run(const Executor& executor, const WindowJob& job);

 private:
  std::optional<SeparableWeights> separable_;
  DenseWeights dense_;
  std::optional<TinyWeights> tiny_;
  std::optional<ByteWeights> bytes_;
  DeviceArray<> between_passes_;
  DeviceArray<int16_t> weights_;
  DeviceArray<uint32_t> bands_;
};

}  // namespace keen
