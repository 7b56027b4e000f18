// Converts one channel of a frame to a slice of floats, or back.
#pragma once

#include "common/executor.h"

namespace keen {

struct SliceJob {
  enum class Direction { to_slice, to_frame };
  Direction direction;
  Plane frame;
  int channel;
  SampleCoding coding;
  float* values;  ///< in rows with no padding
};

KEEN_HD void convert_sample(const SliceJob& job, int x, int y) {
  uint8_t* bytes = job.frame.row(y) + (x * job.frame.channels + job.channel) * job.frame.sample_bytes();
  float& value = job.values[static_cast<size_t>(y) * job.frame.width + x];
  if (job.direction == SliceJob::Direction::to_slice) {
    value = static_cast<float>(job.coding.read(bytes));
  } else {
    const auto white = static_cast<float>(job.frame.max_value() >> job.coding.shift);
    // In this order, so that NaN is black.
    job.coding.write(static_cast<int>(std::min(white, std::max(0.0F, value + 0.5F))), bytes);
  }
}

struct SliceKernel {
  static void reference(const SliceJob& job);
  static void simd(const Executor& executor, const SliceJob& job);
  static void cuda(const Executor& executor, const SliceJob& job);
};

}  // namespace keen
