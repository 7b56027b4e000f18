// Convolution as OpenCV's filter2D applies it, in 16-bit weights and 32-bit sums. quantise.h makes these.
#pragma once

#include "kernels/support/window.h"

namespace keen {

inline constexpr int kMaxKernelSide = 63;
inline constexpr int kMaxSeparableTaps = 511;

/// From a sum to a sample.
struct Finish {
  bool absolute = false;
  int bias = 0;  ///< the offset, and a half for rounding
  int shift = 0;

  KEEN_HD int unclamped(int sum) const { return ((absolute ? magnitude(sum) : sum) + bias) >> shift; }
  KEEN_HD int operator()(int sum, int max_value) const {
    return std::min(std::max(unclamped(sum), 0), max_value);
  }
};

/// Right for a positive shift, left for a negative one.
KEEN_HD int shifted_by(int value, int shift) { return shift >= 0 ? value >> shift : value << -shift; }

/// Follows a `Finish` where the weights are whole numbers, and a shift cannot divide by their divisor.
struct Division {
  float scale = 0;  ///< 0 for none
  float bias = 0;   ///< the offset, and a half for rounding

  /// It rounds twice, as a processor with no fused multiply-add must.
  KEEN_HD int operator()(int sum) const {
#ifdef __CUDA_ARCH__
    return static_cast<int>(__fadd_rn(__fmul_rn(static_cast<float>(sum), scale), bias));
#else
    return static_cast<int>(static_cast<float>(sum) * scale + bias);
#endif
  }
};

struct ByteWeights;

/// A kernel as rows of weights. Each row has a scale of its own, and further layers of rows may hold what
/// rounding took from the first.
struct DenseJob : WindowJob {
  int width = 1, height = 1;  ///< odd: even kernels are padded with zeros
  int layers = 1;
  bool scaled_rows = false;  ///< whether any shift is not 0
  bool shifts_left = false;  ///< whether any is negative
  /// Where the executor works. Each row has `row_length` weights, of which the first `lead` are zeros.
  const int16_t* weights = nullptr;
  const int16_t* shifts = nullptr;
  const ByteWeights* bytes = nullptr;  ///< on the host, the weights again if they fit bytes
  const uint32_t* bands = nullptr;     ///< on a GPU, the weights again as its tensor cores take them
  Finish finish;
  Division division;  ///< never of a 3 x 3 kernel, nor of scaled rows

  bool is_plain_3x3() const { return width == 3 && height == 3 && layers == 1 && !shifts_left; }
  /// The zeros make a row start a multiple of four pixels before the centre, and fill whole groups of four.
  KEEN_HD int lead() const { return -(width / 2) & 3; }
  KEEN_HD int row_length() const { return round_up(lead() + width, 4); }
  /// Shifts follow the weights after one more zero, which the last row's last pair of weights may take in.
  int shifts_offset() const { return layers * height * row_length() + 1; }
  KEEN_HD const int16_t* row(int index) const { return weights + index * row_length() + lead(); }
};

/// An odd number of weights, centred.
struct Taps1D {
  int count = 1;
  alignas(4) int16_t weights[kMaxSeparableTaps + 1] = {};
  int start = 0;  ///< of the sum

  bool symmetric() const {
    return std::equal(weights, weights + count / 2, std::reverse_iterator(weights + count));
  }
};

/// A pass along rows into 16 signed bits (15 for 8-bit samples), and then one down columns.
struct SeparableWeights {
  Taps1D across, down;
  int middle_shift = 0;
  Finish finish;
};

struct SeparableJob : WindowJob, SeparableWeights {};

struct DenseKernel {
  static void reference(const DenseJob& job);
  static void simd(const Executor& executor, const DenseJob& job);
  static void cuda(const Executor& executor, const DenseJob& job);
};

struct SeparableKernel {
  static void reference(const SeparableJob& job, DeviceArray<>& scratch);
  static void simd(const Executor& executor, const SeparableJob& job, DeviceArray<>& scratch);
  static void cuda(const Executor& executor, const SeparableJob& job, DeviceArray<>& scratch);
};

/// The definition of the pass along rows.
KEEN_HD int middle_sample(const SeparableJob& job, int x, int y, int channel) {
  int sum = job.across.start;
  for (int i = 0; i < job.across.count; ++i) {
    sum += job.across.weights[i] * replicated_sample(job.source, x + i - job.across.count / 2, y, channel);
  }
  return sum >> job.middle_shift;
}

}  // namespace keen
