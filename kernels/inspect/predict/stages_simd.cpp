// A row of each stage at a time.
#include "kernels/support/simd_dispatch.h"

#include <numeric>

#include "kernels/inspect/predict/stages.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/inspect/predict/stages_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/inspect/lanes.inc.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

template <class Job>
void run_row(const Job& job, int y) {
  for (int x = 0; x < job.target.width; ++x) job.at(x, y);
}

/// With the step between samples a constant, compilers make vector code of these loops.
template <int kChannels>
void chroma_of_rgb(const uint8_t* __restrict colours, const int16_t* __restrict luma, int16_t* __restrict out,
                   int width, int16_t weight) {
  for (int x = 0; x < width; ++x)
    out[x] = static_cast<int16_t>(
        scale(static_cast<int16_t>(colours[x * kChannels] * kLevelsPerGrey - luma[x]), weight));
}

template <int kChannels, int kCopies>
void chroma_of_bytes(const uint8_t* __restrict samples, int16_t* __restrict out, int count) {
  for (int x = 0; x < count; ++x) {
    for (int i = 0; i < kCopies; ++i)
      out[kCopies * x + i] = static_cast<int16_t>((samples[x * kChannels] - 128) * kLevelsPerGrey);
  }
}

void run_row(const ChromaJob& job, int row) {
  const LumaSource& source = job.source;
  const ChromaPlane& chroma = source.chroma[job.which];
  const int y = replicate(row - kLevelBorder, job.luma.height);
  int16_t* out = job.target.row<int16_t>(row) + kLevelBorder;
  int done = 0;
  if (source.rgb && source.plane.bits == 8) {
    (source.plane.channels == 3
         ? chroma_of_rgb<3>
         : chroma_of_rgb<4>)(source.plane.row(y) + source.channel[job.which == 0 ? 2 : 0],
                             job.luma.row<int16_t>(y), out, done = job.luma.width,
                             job.which == 0 ? ChromaJob::kOfBlue : ChromaJob::kOfRed);
  } else if (!source.rgb && chroma.centred) {
    std::copy_n(chroma.plane.row<int16_t>(y), done = job.luma.width, out);
  } else if (!source.rgb && chroma.plane.bits == 8 && chroma.left == 0) {
    const int channels = chroma.plane.channels, count = job.luma.width >> chroma.halvings_x;
    const auto read = chroma.halvings_x == 0 ? chroma_of_bytes<1, 1>
                      : channels == 1        ? chroma_of_bytes<1, 2>
                      : channels == 2        ? chroma_of_bytes<2, 2>
                                             : chroma_of_bytes<4, 2>;
    read(chroma.plane.row((y + chroma.top) >> chroma.halvings_y) + chroma.channel, out, count);
    done = count << chroma.halvings_x;
  }
  for (int x = 0; x < kLevelBorder; ++x) job.at(x, row);
  for (int x = kLevelBorder + done; x < job.target.width; ++x) job.at(x, row);
}

void run_row(const ColumnGainJob& job, int y) {
  int16_t* row = job.target.row<int16_t>(y);
  fill_row(row, job.target.width, [&](int x) HWY_ATTR {
    return hn::Min(load(row + x) + scaled(load(row + x), load(job.corrections + x)), all(kWhite));
  });
}

void run_row(const SquareMeanJob& job, int row) {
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

void run_row(const SquareMedianJob& job, int y) {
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

void run_row(const BackgroundRowsJob& job, int y) {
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

void run_row(const FlattenJob& job, int y) {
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

void run_row(const WhitenJob& job, int y) {
  const int width = job.target.width;
  const ptrdiff_t stride = job.flat.stride / 2;
  const int16_t* flat = job.flat.row<int16_t>(y);
  Levels taps[kWhiteningPairs];
  for (int i = 0; i < kWhiteningPairs; ++i) taps[i] = all(job.filter.taps[i]);
  const bool rim = std::min(y, job.target.height - 1 - y) < kWhiteningReach;
  const Levels gain = all(rim ? job.filter.rim_gain : kWhole);
  fill_row(job.target.row<int16_t>(y), width, [&](int x) HWY_ATTR {
    Levels residual = load(flat + x);
#pragma GCC unroll 12
    for (int i = 0; i < kWhiteningPairs; ++i) {
      const ptrdiff_t offset = pair_dy(i) * stride + pair_dx(i);
      residual =
          hn::SaturatedSub(residual, scaled(load(flat + x + offset) + load(flat + x - offset), taps[i]));
    }
    return scaled(within(residual, -kWhite, kWhite), gain);
  });
  for (int x = 0; x < std::min(kWhiteningReach, width); ++x) job.at(x, y), job.at(width - 1 - x, y);
}

void run_row(const BlendJob& job, int y) {
  int16_t *error = job.error.row<int16_t>(y), *target = job.target.row<int16_t>(y);
  const int width = job.target.width;
  if (job.weights.data) {
    const int16_t* weights = job.weights.row<int16_t>(y);
    for (int16_t* row : {error, job.residual.row<int16_t>(y)})
      fill_row(row, width, [&](int x) HWY_ATTR { return scaled(load(row + x), load(weights + x)); });
  }
  if (job.trust == kWhole) return;
  const Levels trust = all(job.trust), rest = all(kWhole - job.trust);
  fill_row(target, width,
           [&](int x) HWY_ATTR { return scaled(load(error + x), trust) + scaled(load(target + x), rest); });
}

HWY_INLINE Levels cubic_weights_at(Levels offset) {
  const Levels distance = hn::Abs(offset);
  const Levels t = hn::ShiftLeft<7>(hn::And(distance, all(255))), u = all(kWhole) - t, both = scaled(t, u);
  const Levels near = scaled(both, t);
  const Levels far = hn::IfThenElseZero(distance < all(512), hn::Neg(hn::ShiftRight<1>(scaled(both, u))));
  return hn::IfThenElse(distance < all(256), u + both - near - hn::ShiftRight<1>(near), far);
}

/// A small turn keeps a vector's samples in a few rows and at a few offsets. Each of those is loaded whole,
/// and has no weight in the lanes that lie too far from it, so nothing is gathered.
class WarpColumn {
 public:
  WarpColumn(const WarpJob& job, int x) : job_(job), x_(x) {
    int16_t across[kStep], down[kStep];
    for (int i = 0; i < kStep; ++i) {
      across[i] = static_cast<int16_t>(WarpJob::along(x + i, job.across_x) - WarpJob::along(x, job.across_x) -
                                       256 * i);
      down[i] = static_cast<int16_t>(WarpJob::along(x + i, job.across_y) - WarpJob::along(x, job.across_y));
    }
    across_ = load(across), down_ = load(down);
    least_across_ = *std::min_element(across, across + kStep),
    most_across_ = *std::max_element(across, across + kStep);
    least_down_ = std::min<int>(0, down[kStep - 1]), most_down_ = std::max<int>(0, down[kStep - 1]);
  }

  HWY_INLINE void run(int y) const {
    const WarpJob& job = job_;
    const int u = job.left + WarpJob::along(x_, job.across_x) + WarpJob::along(y, job.down_x) + least_across_;
    const int v = job.top + WarpJob::along(x_, job.across_y) + WarpJob::along(y, job.down_y) + least_down_;
    const int left = u >> 8, top = v >> 8;
    const int columns = ((u & 255) + most_across_ - least_across_) / 256 + 4,
              rows = ((v & 255) + most_down_ - least_down_) / 256 + 4;
    Levels level = all(0), weight = all(0);
    if (left + columns + kStep > 0 && left <= job.source.width && top + rows > 2 &&
        top <= job.source.height) {
      const Levels across = across_ + all((u & 255) - least_across_),
                   down = down_ + all((v & 255) - least_down_);
      const Levels nearest_x = hn::ShiftRight<8>(across + all(128)),
                   nearest_y = hn::ShiftRight<8>(down + all(128));
      Levels taps[kMostColumns];
      for (int i = 0; i < columns; ++i) taps[i] = cubic_weights_at(across - all(256 * (i - 1)));
      for (int j = -1; j < rows - 1; ++j) {
        const int16_t* source = job.source.row<int16_t>(top + j) + left - 1;
        Levels row = scaled(load(source), taps[0]) + scaled(load(source + 1), taps[1]) +
                     scaled(load(source + 2), taps[2]) + scaled(load(source + 3), taps[3]);
        if (columns > 4) row += scaled(load(source + 4), taps[4]);
        level += scaled(row, cubic_weights_at(down - all(256 * j)));
      }
      for (int j = 0; job.target_weights.data && j < rows - 2; ++j) {
        const int16_t* weights = job.weights.row<int16_t>(top + j) + left;
        for (int i = 0; i < columns - 2; ++i)
          weight =
              hn::IfThenElse(hn::And(nearest_y == all(j), nearest_x == all(i)), load(weights + i), weight);
      }
      const Levels lane = hn::Iota(Tag<int16_t>(), 0) + nearest_x;
      const auto inside = hn::And(
          hn::And(lane > all(saturated(-1 - left)), lane < all(saturated(job.source.width - left))),
          hn::And(nearest_y > all(saturated(-1 - top)), nearest_y < all(saturated(job.source.height - top))));
      level = hn::IfThenElseZero(inside, level), weight = hn::IfThenElseZero(inside, weight);
    }
    level = within(level, job.black, kWhite);
    const int count = job.target.width - x_;
    store_up_to(hn::Min(scaled(level + level, all(job.gain)), all(job.white)),
                job.target.row<int16_t>(y) + x_, count);
    if (job.target_weights.data) store_up_to(weight, job.target_weights.row<int16_t>(y) + x_, count);
  }

 private:
  static constexpr int kMostColumns = 5;

  const WarpJob& job_;
  int x_, least_across_, most_across_, least_down_, most_down_;
  Levels across_, down_;
};

void run_row(const TolerateJob& job, int y) {
  const int16_t *levels = job.levels.row<int16_t>(y), *expected = job.expected.row<int16_t>(y),
                *weights = job.weights.row<int16_t>(y);
  const int reach = job.reach();
  int half_widths[kMostEdgeTolerance + 1] = {};
  for (int dy = 0; dy <= reach; ++dy)
    half_widths[dy] = static_cast<int>(std::sqrt(job.reach_squared - dy * dy));
  fill_row(job.target.row<int16_t>(y), job.target.width, [&](int x) HWY_ATTR {
    const Levels own = load(levels + x), other = load(expected + x);
    Levels own_low = own, own_high = own, other_low = other, other_high = other;
    for (int dy = -reach; reach > 0 && dy <= reach; ++dy) {
      const int16_t *own_row = levels + dy * job.levels.stride / 2 + x,
                    *other_row = expected + dy * job.expected.stride / 2 + x;
      for (int most = half_widths[magnitude(dy)], dx = -most; dx <= most; ++dx) {
        const Levels a = load(own_row + dx), b = load(other_row + dx);
        own_low = hn::Min(own_low, a), own_high = hn::Max(own_high, a);
        other_low = hn::Min(other_low, b), other_high = hn::Max(other_high, b);
      }
    }
    const Levels brighter = hn::Max(all(0), hn::Max(own - other_high, own_low - other));
    const Levels darker = hn::Max(all(0), hn::Max(other_low - own, other - own_high));
    const int16_t* at = weights + x;
    const ptrdiff_t rows = reach * job.weights.stride / 2;
    const Levels weight = hn::Min(
        hn::Min(hn::Min(load(at - reach), load(at + reach)), hn::Min(load(at - rows), load(at + rows))),
        load(at));
    return scaled(own - other - scaled(own - other - (brighter - darker), all(job.share)), weight);
  });
}

}  // namespace

template <class Job>
void stage_rows(const Job& job, int begin, int end) {
  if constexpr (std::is_same_v<Job, WarpJob>) {
    // Enough rows to share the setting up of a column, and few enough to stay in the cache.
    constexpr int kBand = 32;
    for (int top = begin; top < end; top += kBand) {
      for (int x = 0; x < job.target.width; x += kStep) {
        const WarpColumn column(job, x);
        for (int y = top; y < std::min(top + kBand, end); ++y) column.run(y);
      }
    }
  } else {
    for (int y = begin; y < end; ++y) run_row(job, y);
  }
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace keen {

namespace {

using Reads = decltype(RowStage::reads);

/// Of the planes that a stage reads, those that another may write in the same sweep.
Reads reads_of(const auto& /*job*/) { return {}; }
Reads reads_of(const SquareMedianJob& job) { return {{{job.source.data, 2 * job.dy}}}; }
Reads reads_of(const BackgroundRowsJob& job) { return {{{job.squares.data}}}; }
Reads reads_of(const FlattenJob& job) { return {{{job.background_rows.data, 1, 1, kBackgroundSide}}}; }
Reads reads_of(const WhitenJob& job) { return {{{job.flat.data, kWhiteningReach}}}; }
Reads reads_of(const BlendJob& job) {
  return {{{job.target.data}, {job.error.data}, {job.residual.data, kWhiteningReach}}};
}
Reads reads_of(const ShadeJob& job) { return {{{job.squares.data}, {job.light, RowStage::kWholeReach}}}; }
Reads reads_of(const TolerateJob& job) {
  return {{{job.expected.data, kMostEdgeTolerance}, {job.weights.data, kMostEdgeTolerance}}};
}

}  // namespace

template <class Job>
void StageKernel<Job>::simd(Sweep& sweep, const Job& job) {
  void (*const rows)(const Job&, int, int) = KEEN_SIMD_PICK(sweep.executor().simd, stage_rows<Job>);
  RowStage stage{job.target.height, job.target.row_bytes(), reads_of(job), {{{job.target.data}}}};
  if constexpr (std::is_same_v<Job, SquareMeanJob>) stage.row_bytes *= kBackgroundSide * kBackgroundSide;
  if constexpr (std::is_same_v<Job, BlendJob>)
    stage.writes[1] = {job.error.data}, stage.writes[2] = {job.residual.data};
  if constexpr (std::is_same_v<Job, WarpJob>) stage.writes[1] = {job.target_weights.data};
  stage.run = std::bind_front(rows, job);
  sweep.add_stage(std::move(stage));
}

KEEN_EVERY_STAGE(simd, Sweep&);

}  // namespace keen
#endif
