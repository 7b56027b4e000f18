// Luma of any layout and depth, as levels.
#include "kernels/support/simd_dispatch.h"

#include <atomic>

#include "kernels/luma/luma.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/luma/simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/luma/channels.inc.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

constexpr int kStep = kLanes<int16_t>;

template <int kChannels>
void levels_of_bytes(const LumaSource& source, int y, uint16_t* out) {
  uint16_t weights[4] = {};
  for (int i = 0; i < (source.rgb ? 3 : 1); ++i)
    weights[source.channel[i]] = source.rgb ? kLumaWeights[i] : 256;
  const uint8_t* in = source.plane.row(y);
  const auto body = [&](int x) HWY_ATTR {
    Vec<uint16_t> channels[4];
    load_channels<kChannels>(in + ptrdiff_t{x} * kChannels, channels);
    if constexpr (kChannels == 1) return store(hn::ShiftLeft<kLevelBits - 8>(channels[0]), out + x);
    auto sum = splat<uint16_t>(0);
    for (int i = 0; i < kChannels; ++i) sum += channels[i] * splat<uint16_t>(weights[i]);
    store(hn::ShiftRight<16 - kLevelBits>(sum), out + x);
  };
  for_each_vector<kStep>(0, source.plane.width, body);
}

uint32_t levels_of_words(const LumaJob& job, int y, uint16_t* out) {
  const uint16_t* in = job.source.plane.row<uint16_t>(y);
  const bool big_endian = job.source.big_endian;
  const int depth = job.depth;
  auto bits = splat<uint16_t>(0);
  const auto body = [&](int x) HWY_ATTR {
    auto samples = load(in + x);
    if (big_endian) samples = hn::Or(hn::ShiftLeft<8>(samples), hn::ShiftRight<8>(samples));
    bits = hn::Or(bits, samples);
    const auto levels = hn::ShiftRight<16 - kLevelBits>(hn::ShiftLeftSame(samples, 16 - depth));
    const auto fits = hn::Min(samples, splat<uint16_t>((1 << depth) - 1)) == samples;
    store(hn::IfThenElse(fits, levels, splat<uint16_t>((1 << kLevelBits) - 1)), out + x);
  };
  for_each_vector<kStep>(0, job.levels.width, body);
  uint16_t lanes[kStep];
  store(bits, lanes);
  uint32_t all = 0;
  for (const uint16_t lane : lanes) all |= lane;
  return all;
}

}  // namespace

/// Rows are counted from the top of the border.
SampleRange luma_rows(const LumaJob& job, int begin, int end) {
  const Plane& plane = job.source.plane;
  constexpr void (*kOfBytes[])(const LumaSource&, int, uint16_t*) = {levels_of_bytes<1>, levels_of_bytes<2>,
                                                                     levels_of_bytes<3>, levels_of_bytes<4>};
  SampleRange range{};
  for (int row = begin; row < end; ++row) {
    uint32_t bits = 0;
    const int y = replicate(row - kLevelBorder, plane.height);
    auto* out = job.levels.row<uint16_t>(row - kLevelBorder);
    if (plane.width >= kStep && plane.bits == 8) {
      kOfBytes[plane.channels - 1](job.source, y, out);
    } else if (plane.width >= kStep && plane.channels == 1) {
      bits |= levels_of_words(job, y, out);
    } else {
      for (int x = 0; x < plane.width; ++x) out[x] = level_of(job.source, job.depth, x, y, bits);
    }
    std::fill(out - kLevelBorder, out, out[0]);
    std::fill_n(out + plane.width, kLevelBorder, out[plane.width - 1]);
    range.bits |= bits;
    // Such rows are few, so they need no vector code.
    if (bits >> job.depth == 0 || y != row - kLevelBorder) continue;
    for (int x = 0; x < plane.width; ++x) range.over_white += is_over_white(job, x, y);
  }
  return range;
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace keen {

void LumaKernel::simd(const Executor& executor, const LumaJob& job) {
  const auto rows = KEEN_SIMD_PICK(executor.simd, luma_rows);
  std::atomic<uint32_t> bits{0}, over_white{0};
  executor.workers->split(job.levels.height + 2 * kLevelBorder, rows_worth_a_thread(job.levels.row_bytes()),
                          [&](int begin, int end) {
                            const SampleRange part = rows(job, begin, end);
                            bits |= part.bits;
                            over_white += part.over_white;
                          });
  *job.range = {bits, over_white};
}

}  // namespace keen
#endif
