// Small steps around a filter, which let every kernel work on plain native samples.
#pragma once

#include "common/executor.h"

namespace keen {

struct RecodeJob {
  enum class Step {
    swap_bytes,    ///< of 16-bit samples
    shift_down,    ///< 16-bit samples, by `amount` bits
    shift_up,      ///< likewise
    fill,          ///< every sample with `amount`; the source is not read
    copy_channel,  ///< number `amount`, leaving the others
  };
  Step step;
  Plane source, target;  ///< may be the same
  int amount = 0;
};

/// The definition, for sample `index` of a row.
template <class T>
KEEN_HD void recode_sample(RecodeJob::Step step, int amount, int channels, const T* in, T* out, int index) {
  switch (step) {
    case RecodeJob::Step::swap_bytes:
      out[index] = in[index] << 8 | in[index] >> 8;
      break;
    case RecodeJob::Step::shift_down:
      out[index] = in[index] >> amount;
      break;
    case RecodeJob::Step::shift_up:
      out[index] = in[index] << amount;
      break;
    case RecodeJob::Step::fill:
      out[index] = amount;
      break;
    case RecodeJob::Step::copy_channel:
      if (index % channels == amount) out[index] = in[index];
      break;
  }
}

struct RecodeKernel {
  static void reference(const RecodeJob& job);
  static void simd(const Executor& executor, const RecodeJob& job);
  static void cuda(const Executor& executor, const RecodeJob& job);
};

/// Copies a plane of bytes from every second byte of another, as YUY2 has them, or back.
struct AlternateJob {
  Plane plain, pairs;
  int byte;  ///< of each pair
  bool back;

  KEEN_HD void copy(int x, int y) const {
    uint8_t &own = plain.row(y)[x], &paired = pairs.row(y)[2 * x + byte];
    (back ? paired : own) = back ? own : paired;
  }
};

struct AlternateKernel {
  static void reference(const AlternateJob& job);
  static void simd(const Executor& executor, const AlternateJob& job);
  static void cuda(const Executor& executor, const AlternateJob& job);
};

}  // namespace keen
