#include "kernels/support/simd_dispatch.h"

#include "kernels/recode/recode.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/recode/simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/simd_ops.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

template <class T>
void recode_row(const RecodeJob& job, int y) {
  const T* in = job.source.row<T>(y);
  T* out = job.target.row<T>(y);
  const int count = job.target.row_samples();
  const int channels = job.target.channels;
  const int amount = job.amount;
  int i = 0;
  // The tail is scalar: an overlapping vector would recode some samples twice when working in place.
  const auto each = [&](auto make) HWY_ATTR {
    for (; i + kLanes<T> <= count; i += kLanes<T>) store(make(load(in + i)), out + i);
  };
  switch (job.step) {
    case RecodeJob::Step::swap_bytes:
      each([](Vec<T> v) HWY_ATTR { return hn::Or(hn::ShiftLeftSame(v, 8), hn::ShiftRightSame(v, 8)); });
      break;
    case RecodeJob::Step::shift_down:
      each([&](Vec<T> v) HWY_ATTR { return hn::ShiftRightSame(v, amount); });
      break;
    case RecodeJob::Step::shift_up:
      each([&](Vec<T> v) HWY_ATTR { return hn::ShiftLeftSame(v, amount); });
      break;
    case RecodeJob::Step::fill:
      std::fill(out, out + count, amount);
      return;
    case RecodeJob::Step::copy_channel:
      if (channels == 4) {
        const auto chosen = hn::And(hn::Iota(Tag<T>(), 0), splat<T>(3)) == splat<T>(amount);
        each([&](Vec<T> v) HWY_ATTR { return hn::IfThenElse(chosen, v, load(out + i)); });
      }
      break;
  }
  for (; i < count; ++i) recode_sample(job.step, amount, channels, in, out, i);
}

}  // namespace

void recode_rows(const RecodeJob& job, int begin, int end) {
  for (int y = begin; y < end; ++y)
    job.target.bits > 8 ? recode_row<uint16_t>(job, y) : recode_row<uint8_t>(job, y);
}

void alternate_rows(const AlternateJob& job, int begin, int end) {
  for (int y = begin; y < end; ++y) {
    int x = 0;
    for (; x + kLanes<uint8_t> <= job.plain.width; x += kLanes<uint8_t>) {
      uint8_t *plain = job.plain.row(y) + x, *pairs = job.pairs.row(y) + ptrdiff_t{2} * x;
      Vec<uint8_t> first, second;
      hn::LoadInterleaved2(Tag<uint8_t>(), pairs, first, second);
      if (job.back) {
        hn::StoreInterleaved2(job.byte == 0 ? load(plain) : first, job.byte == 0 ? second : load(plain),
                              Tag<uint8_t>(), pairs);
      } else {
        store(job.byte == 0 ? first : second, plain);
      }
    }
    for (; x < job.plain.width; ++x) job.copy(x, y);
  }
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
void keen::AlternateKernel::simd(const Executor& executor, const AlternateJob& job) {
  const auto rows = KEEN_SIMD_PICK(executor.simd, alternate_rows);
  executor.workers->split(job.plain.height, rows_worth_a_thread(job.pairs.row_bytes()),
                          [&](int begin, int end) { rows(job, begin, end); });
}

void keen::RecodeKernel::simd(const Executor& executor, const RecodeJob& job) {
  const auto rows = KEEN_SIMD_PICK(executor.simd, recode_rows);
  executor.workers->split(job.target.height, rows_worth_a_thread(job.target.row_bytes()),
                          [&](int begin, int end) { rows(job, begin, end); });
}
#endif
