// Separable 3 x 3 kernels of small integer weights, such as Sobel and the smallest Gaussian, are exact in
// 16 bits. They go in one pass, with twice the lanes that 32-bit sums have.
#include "kernels/support/simd_dispatch.h"

#include <bit>

#include "kernels/convolve/tiny.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolve/tiny_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/simd_ops.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

void tiny_strip(const WindowJob& job, const TinyWeights& tiny, const Rect& strip) {
  using Words = Vec<int16_t>;
  const int step = job.source.channels;
  const int samples = strip.width * step;
  const int vectors = ceil_div(samples, kLanes<uint8_t>);
  const BorderedRows<uint8_t> rows(job.source, strip.x - 1, strip.width + 2, 2 * step + kLanes<uint8_t>, 0);
  const auto outer = zip_low(splat<int8_t>(tiny.across[0]), splat<int8_t>(tiny.across[2]));
  const auto inner = zip_low(splat<int8_t>(tiny.across[1]), splat<int8_t>(0));
  const Words down[] = {splat<int16_t>(tiny.down[0]), splat<int16_t>(tiny.down[1]),
                        splat<int16_t>(tiny.down[2])};
  const Words bias = splat<int16_t>(tiny.finish.bias);
  const Finish finish = tiny.finish;
  // For each vector, the halves of the last two rows' sums across.
  auto* ring = thread_scratch().reserve<Words[2][2]>(vectors);
  for (int y = strip.y - 2, older = 0; y < strip.bottom(); ++y, older = 1 - older) {
    const auto in = rows.row(y + 1);
    uint8_t* out =
        job.target.row(std::max(y, strip.y)) + strip.x * step;  // the first two rows are overwritten
    const uint8_t* next_out = out + job.target.stride;
    for (int i = 0, at = 0; i < vectors; ++i, at += kLanes<uint8_t>) {
      const uint8_t* from = in.at(at);
      const auto left = load(from), centre = load(from + step), right = load(from + 2 * step);
      const auto half = [&](int index, Vec<uint8_t> sides, Vec<uint8_t> middle) HWY_ATTR {
        const Words newest = multiply_pairs(sides, outer) + multiply_pairs(middle, inner);
        const Words sum =
            ring[i][older][index] * down[0] + ring[i][1 - older][index] * down[1] + newest * down[2];
        ring[i][older][index] = newest;
        return hn::ShiftRightSame((finish.absolute ? hn::Abs(sum) : sum) + bias, finish.shift);
      };
      const Words low = half(0, zip_low(left, right), zip_low(centre, centre));
      store_up_to(pack(low, half(1, zip_high(left, right), zip_high(centre, centre))), out + at,
                  samples - at);
      __builtin_prefetch(next_out + at, 1);
    }
  }
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace keen {

std::optional<TinyWeights> as_tiny(const SeparableJob& job) {
  if (job.source.bits != 8 || job.across.count != 3 || job.down.count != 3) return {};
  TinyWeights tiny;
  // Takes out the common power of two, and returns its exponent.
  const auto reduce = [](const int16_t* weights, int* reduced) {
    const int zeros =
        std::min(15, std::countr_zero(static_cast<unsigned>(weights[0] | weights[1] | weights[2])));
    for (int i = 0; i < 3; ++i) reduced[i] = weights[i] >> zeros;
    return zeros;
  };
  const auto gain = [](const int* weights) {
    return int64_t{magnitude(weights[0])} + magnitude(weights[1]) + magnitude(weights[2]);
  };
  const int across_zeros = reduce(job.across.weights, tiny.across) - job.middle_shift;
  const int zeros = across_zeros + reduce(job.down.weights, tiny.down);
  const int64_t down_sum = job.down.weights[0] + job.down.weights[1] + job.down.weights[2];
  const bool centring_cancels = (job.across.start >> job.middle_shift) * down_sum + job.down.start == 0;
  if (across_zeros < 0 || zeros > job.finish.shift || !centring_cancels || gain(tiny.across) > 127) return {};
  tiny.finish = {job.finish.absolute, job.finish.bias >> zeros, job.finish.shift - zeros};
  if (tiny.finish.shift > 15 ||
      gain(tiny.across) * gain(tiny.down) * 255 + magnitude<int64_t>(tiny.finish.bias) > INT16_MAX)
    return {};
  return tiny;
}

void run_tiny(const Executor& executor, const WindowJob& job, const TinyWeights& tiny) {
  const auto strip = KEEN_SIMD_PICK(executor.simd, tiny_strip);
  for_each_strip(executor, job, strip_width_for(4 * job.source.channels), 3,
                 [&](const Rect& area) { strip(job, tiny, area); });
}

}  // namespace keen
#endif
