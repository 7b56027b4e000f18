// The mean of a box, by running sums: the cost does not depend on its size.
#pragma once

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

struct BoxKernel {
  static void reference(const BoxJob& job, DeviceArray<uint32_t>& scratch);
  static void simd(const Executor& executor, const BoxJob& job, DeviceArray<uint32_t>& scratch);
  static void cuda(const Executor& executor, const BoxJob& job, DeviceArray<uint32_t>& scratch);
};

}  // namespace keen
