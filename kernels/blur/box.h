// The mean of a box, by running sums: the cost does not depend on its size.
#pragma once

#include <bit>
#include <optional>

#include "kernels/support/window.h"

namespace keen {

struct BoxJob : WindowJob {
  int width = 3, height = 3;  ///< odd, and not both 1

  /// The bits dropped from each column's sum, so that a box of deep samples sums within 32.
  KEEN_HD int dropped_bits() const { return source.bits > 8 && width * height > 32768 ? 3 : 0; }
  /// 2^32 over the area.
  KEEN_HD uint32_t reciprocal() const {
    const int64_t area = int64_t{width} * height;
    return static_cast<uint32_t>(((int64_t{1} << (32 + dropped_bits())) + area / 2) / area);
  }
};

KEEN_HD int box_mean(uint32_t sum, uint32_t reciprocal) {
  return static_cast<int>((uint64_t{sum} * reciprocal + (1U << 31)) >> 32);
}

/// Divides the sums of a small box of bytes, which fit 16 bits, by a multiplication and a shift.
struct WordDivision {
  int multiplier, shift;

  /// Nothing unless the box is narrow enough for adding up its taps to be quickest.
  static std::optional<WordDivision> of(const BoxJob& job) {
    constexpr int kLargest = 9;
    if (job.source.bits > 8 || std::max(job.width, job.height) > kLargest) return {};
    // The multiplier is over by less than the area, and the sums are under 256 times that.
    static_assert(2 * 256 * kLargest * kLargest <= 1 << 16);
    const int area = job.width * job.height, shift = std::bit_width(static_cast<unsigned>(area)) - 1;
    return WordDivision{ceil_div(1 << (16 + shift), area), shift};
  }
};

struct BoxKernel {
  static void reference(const BoxJob& job, DeviceArray<uint32_t>& scratch);
  static void simd(const Executor& executor, const BoxJob& job, DeviceArray<uint32_t>& scratch);
  static void cuda(const Executor& executor, const BoxJob& job, DeviceArray<uint32_t>& scratch);
};

}  // namespace keen
