#include "kernels/support/simd_dispatch.h"

#include <numeric>

#include "kernels/inspect/score/surface/stages.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/inspect/score/surface/stages_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/level_lanes.inc.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

template <>
void stage_row(const SquareMeanJob& job, int row) {
  constexpr int kRun = std::max(kStep, kBackgroundSide), kPairs = kBackgroundSide / 2;
  const int top = row * kBackgroundSide, bottom = std::min(top + kBackgroundSide, job.levels.height);
  int left = 0;
  for (; left + kRun <= job.levels.width; left += kRun) {
    int sums[kRun / 2], counts[kRun / 2];
    for (int x = 0; x < kRun; x += kStep) {
      auto sum = splat<int32_t>(0);
      Levels count = all(0);
      for (int y = top; y < bottom; ++y) {
        const Levels counted =
            job.weights.data ? hn::Min(load(job.weights.row<int16_t>(y) + left + x), all(1)) : all(1);
        sum += multiply_pairs(load(job.levels.row<int16_t>(y) + left + x), counted);
        count += counted;
      }
      store(sum, sums + x / 2);
      store(multiply_pairs(count, all(1)), counts + x / 2);
    }
    for (int i = 0; i < kRun / 2; i += kPairs) {
      put(job.target, (left + 2 * i) / kBackgroundSide, row,
          SquareMeanJob::mean_of(std::reduce(sums + i, sums + i + kPairs),
                                 std::reduce(counts + i, counts + i + kPairs)));
    }
  }
  for (int column = left / kBackgroundSide; column < job.target.width; ++column) job.at(column, row);
}

template <>
void stage_row(const SquareMedianJob& job, int y) {
  const int width = job.target.width;
  const Levels unknown = all(kUnknownLevel);
  fill_row(job.target.row<int16_t>(y), width, [&](int x) HWY_ATTR {
    const auto known = [&](int i, Levels otherwise) HWY_ATTR {
      const Levels levels =
          load(job.source.row<int16_t>(replicate(y + i * job.dy, job.source.height)) + x + i * job.dx);
      return hn::IfThenElse(levels == unknown, otherwise, levels);
    };
    const Levels own = known(0, known(-1, known(1, unknown)));
    const Levels b = known(-1, own), a = known(-2, b), c = known(1, own), d = known(2, c);
    const Levels low = hn::Max(hn::Min(a, b), hn::Min(c, d)), high = hn::Min(hn::Max(a, b), hn::Max(c, d));
    return hn::Min(hn::Max(own, hn::Min(low, high)), hn::Max(low, high));
  });
  for (int x = 0; x < std::min(2 * job.dx, width); ++x) job.at(x, y), job.at(width - 1 - x, y);
}

template <>
void stage_row(const BackgroundRowsJob& job, int y) {
  const int16_t* squares = job.squares.row<int16_t>(y);
  int x = 0;
  for (; x < std::min(kBackgroundSide / 2, job.target.width); ++x) job.at(x, y);
  for (int i = 0; i + 1 < job.squares.width && x + kBackgroundSide <= job.target.width;
       ++i, x += kBackgroundSide) {
    const int a = squares[i], b = squares[i + 1];
    const bool known = a != kUnknownLevel && b != kUnknownLevel;
    const int start = known ? a : std::max({a, b, -kWhite}), step = known ? 2 * (b - a) : 0;
    int16_t* out = job.target.row<int16_t>(y) + x;
    KEEN_KEEP_LOOP
    for (int j = 0; j < kBackgroundSide; ++j)
      out[j] = static_cast<int16_t>(start + scale(step, (2 * j + 1) * (8192 / kBackgroundSide)));
  }
  for (; x < job.target.width; ++x) job.at(x, y);
}

template <>
void stage_row(const FlattenJob& job, int y) {
  const Between down(y, job.background_rows.height);
  const int16_t *first = job.background_rows.row<int16_t>(down.first),
                *second = job.background_rows.row<int16_t>(down.second);
  const int16_t *levels = job.levels.row<int16_t>(y),
                *weights = job.weights.data ? job.weights.row<int16_t>(y) : nullptr;
  fill_row(job.target.row<int16_t>(y), job.target.width, [&](int x) HWY_ATTR {
    const Levels above = load(first + x), rise = load(second + x) - above;
    const Levels background = hn::SaturatedAdd(above, scaled(hn::SaturatedAdd(rise, rise), all(down.share)));
    const Levels flat = within(hn::SaturatedSub(load(levels + x), background), -kWhite, kWhite);
    return weights ? scaled(flat, load(weights + x)) : flat;
  });
}

template <>
void stage_row(const BlendJob& job, int y) {
  int16_t *error = job.error.row<int16_t>(y), *target = job.target.row<int16_t>(y);
  const int width = job.target.width;
  if (job.weights.data) {
    const int16_t* weights = job.weights.row<int16_t>(y);
    for (int16_t* row : {error, job.residual.row<int16_t>(y)})
      fill_row(row, width, [&](int x) HWY_ATTR { return scaled(load(row + x), load(weights + x)); });
  }
  if (job.trust == kQ15One) return;
  const Levels trust = all(job.trust), rest = all(kQ15One - job.trust);
  fill_row(target, width,
           [&](int x) HWY_ATTR { return scaled(load(error + x), trust) + scaled(load(target + x), rest); });
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
KEEN_SIMD_STAGE(SquareMeanJob);
KEEN_SIMD_STAGE(SquareMedianJob);
KEEN_SIMD_STAGE(BackgroundRowsJob);
KEEN_SIMD_STAGE(FlattenJob);
KEEN_SIMD_STAGE(BlendJob);
KEEN_SIMD_STAGE(ShadeJob);
#endif
