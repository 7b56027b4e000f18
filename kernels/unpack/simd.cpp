// Eight samples fill whole bytes, so each block of 128 bits makes eight. A shuffle gives each lane the two
// bytes that hold its sample, and a multiplication moves that to the top.
#include "kernels/support/simd_dispatch.h"

#include "kernels/unpack/unpack.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/unpack/simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/simd_ops.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

void unpack_rows(const UnpackJob& job, int begin, int end) {
  const hn::Full128<uint8_t> bytes;
  const hn::Full128<uint16_t> words;
  const int bits = bits_of(job.packing);
  const bool gige = is_gige(job.packing), has_gap = job.packing == Packing::gige_10;
  uint8_t places[16];
  uint16_t factors[8], low_halves[8];
  for (size_t i = 0; i < 8; ++i) {
    const auto bit = static_cast<int>(i) * bits;
    const int reversed = gige && i % 2 == 0;
    places[2 * i] = bit / 8 + reversed, places[2 * i + 1] = bit / 8 + 1 - reversed;
    factors[i] = reversed ? 1 : 1 << (16 - bits - bit % 8);
    low_halves[i] = reversed ? 15 : 0;
  }
  const auto place = hn::LoadU(bytes, places);
  const auto factor = hn::LoadU(words, factors), low_half = hn::LoadU(words, low_halves);
  // No load may pass the end of a row.
  const int blocks = job.source.width < 16 ? 0 : (job.source.width - 16) / bits + 1;
  for (int y = begin; y < end; ++y) {
    const uint8_t* in = job.source.row(y);
    auto* out = job.target.row<uint16_t>(y);
    for (ptrdiff_t i = 0; i < blocks; ++i) {
      const auto pairs = hn::BitCast(words, hn::TableLookupBytes(hn::LoadU(bytes, in + i * bits), place));
      const auto samples = hn::ShiftRightSame(pairs * factor, 16 - bits);
      auto stored = hn::Or(hn::AndNot(low_half, samples), hn::And(low_half, pairs));
      if (has_gap)
        stored = hn::Or(hn::ShiftLeft<2>(hn::ShiftRight<4>(stored)), hn::And(stored, hn::Set(words, 3)));
      hn::StoreU(stored, words, out + 8 * i);
    }
    for (int x = 8 * blocks; x < job.target.width; ++x) out[x] = job.sample(x, y);
  }
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
void keen::UnpackKernel::simd(const Executor& executor, const UnpackJob& job) {
  const auto rows = KEEN_SIMD_PICK(executor.simd, unpack_rows);
  executor.workers->split(job.target.height, rows_worth_a_thread(job.target.row_bytes()),
                          [&](int begin, int end) { rows(job, begin, end); });
}
#endif
