// A row of each stage at a time.
#include "kernels/support/simd_dispatch.h"

#include <numeric>

#include "kernels/inspect/predict/stages.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/inspect/predict/stages_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/inspect/base/lanes.inc.h"
#include "kernels/luma/channels.inc.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

template <class Job>
void run_row(const Job& job, int y) {
  for (int x = 0; x < job.target.width; ++x) job.at(x, y);
}

/// Returns how many it has done.
template <int kChannels>
int chroma_of_rgb(const uint8_t* pixels, int channel, const int16_t* luma, int16_t* out, int width,
                  int weight) {
  int x = 0;
  for (; x + kStep <= width; x += kStep) {
    Vec<uint16_t> channels[4];
    load_channels<kChannels>(pixels + ptrdiff_t{x} * kChannels, channels);
    const Levels colour = as<int16_t>(hn::ShiftLeft<kLevelBits - 8>(channels[channel]));
    store(scaled(colour - load(luma + x), all(weight)), out + x);
  }
  return x;
}

/// With the step between samples a constant, compilers make vector code of this loop.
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
    const auto read = source.plane.channels == 3 ? chroma_of_rgb<3> : chroma_of_rgb<4>;
    done = read(source.plane.row(y), source.channel[job.which == 0 ? 2 : 0], job.luma.row<int16_t>(y), out,
                job.luma.width, job.which == 0 ? ChromaJob::kOfBlue : ChromaJob::kOfRed);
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

void run_row(const DemosaicJob& job, int row) {
  const int y = replicate(row - kLevelBorder, job.samples.height);
  const int16_t *upper = job.samples.row<int16_t>(y - 1), *middle = job.samples.row<int16_t>(y),
                *lower = job.samples.row<int16_t>(y + 1);
  const auto mean = [](Levels a, Levels b)
                        HWY_ATTR { return as<int16_t>(hn::AverageRound(as<uint16_t>(a), as<uint16_t>(b))); };
  const auto upright = [&](int x) HWY_ATTR { return mean(load(upper + x), load(lower + x)); };
  const auto red_column = hn::And(hn::Iota(Tag<int16_t>(), 0), all(1)) == all(job.mosaic.red_x);
  int x = 0;
  for (; x + kStep <= job.samples.width; x += kStep) {
    const auto put_all = [&](const Plane& plane, Levels levels)
                             HWY_ATTR { store(levels, plane.row<int16_t>(row) + kLevelBorder + x); };
    Levels own = load(middle + x), beside = mean(load(middle + x - 1), load(middle + x + 1));
    Levels above = upright(x), corners = mean(upright(x - 1), upright(x + 1));
    put_all(job.target, mean(mean(own, beside), mean(above, corners)));
    if (!job.blue.data) continue;
    const auto change = [&](ptrdiff_t step) HWY_ATTR {
      const auto at = [&](int steps) HWY_ATTR { return load(middle + x + steps * step); };
      return hn::ShiftRight<1>(hn::Abs(at(1) - at(-1))) + hn::Abs(own - mean(at(2), at(-2)));
    };
    const Levels across = change(1), down = change(lower - middle);
    if ((y & 1) != job.mosaic.red_y) std::swap(own, above), std::swap(beside, corners);
    const Levels r = hn::IfThenElse(red_column, own, beside), b = hn::IfThenElse(red_column, corners, above);
    const Levels by_red = hn::IfThenElse(red_column, beside, own),
                 by_blue = hn::IfThenElse(red_column, above, corners);
    const Levels for_red =
        hn::IfThenElse(hn::ShiftRight<1>(across) > down, by_blue,
                       hn::IfThenElse(hn::ShiftRight<1>(down) > across, by_red, mean(by_red, by_blue)));
    const Levels over_red = r - for_red, over_blue = b - (by_red + by_blue - for_red);
    const Levels grey =
        scaled(over_red, all(128 * kLumaWeights[0])) + scaled(over_blue, all(128 * kLumaWeights[2]));
    put_all(job.blue, scaled(over_blue - grey, all(ChromaJob::kOfBlue)));
    put_all(job.red, scaled(over_red - grey, all(ChromaJob::kOfRed)));
  }
  for (int column = 0; column < kLevelBorder; ++column) job.at(column, row);
  for (int column = kLevelBorder + x; column < job.target.width; ++column) job.at(column, row);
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
  const bool rim = std::min(y, job.target.height - 1 - y) < kWhiteningRadius;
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
  for (int x = 0; x < std::min(kWhiteningRadius, width); ++x) job.at(x, y), job.at(width - 1 - x, y);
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

/// The four weights of a point that lies `offset` 256ths past the second sample, as `cubic_weight` gives
/// them.
HWY_INLINE std::array<Levels, 4> cubic_weights_at(Levels offset) {
  const auto near_and_far = [](Levels t) HWY_ATTR {
    const Levels u = all(kWhole) - t, both = scaled(t, u), near = scaled(both, t);
    return std::array{u + both - near - hn::ShiftRight<1>(near), hn::Neg(hn::ShiftRight<1>(scaled(both, u)))};
  };
  const Levels t = hn::ShiftLeft<7>(hn::And(offset, all(255)));
  const auto [second, first] = near_and_far(t);
  const auto [third, fourth] = near_and_far(hn::And(hn::Neg(t), all(kWhole)));
  return {first, second, hn::IfThenZeroElse(t == all(0), third), fourth};
}

/// A small turn keeps a vector's samples in a few rows and at a few offsets. Each of those is loaded whole,
/// and each lane picks its own, so nothing is gathered.
class WarpColumn {
 public:
  WarpColumn(const WarpJob& job, int x) : job_(job), map_(*job.map), x_(x) {
    int16_t across[kStep], down[kStep];
    for (int i = 0; i < kStep; ++i) {
      across[i] = static_cast<int16_t>(WarpJob::along(x + i, map_.across_x) -
                                       WarpJob::along(x, map_.across_x) - 256 * i);
      down[i] = static_cast<int16_t>(WarpJob::along(x + i, map_.across_y) - WarpJob::along(x, map_.across_y));
    }
    const auto [min_across, max_across] = std::ranges::minmax(across);
    const auto [min_down, max_down] = std::ranges::minmax(down);
    store(load(across) - all(min_across), across_), store(load(down) - all(min_down), down_);
    spread_across_ = max_across - min_across, spread_down_ = max_down - min_down;
    u_ = map_.left + WarpJob::along(x, map_.across_x) + min_across;
    v_ = map_.top + WarpJob::along(x, map_.across_y) + min_down;
  }

  HWY_INLINE void run(int y) const {
    const WarpJob& job = job_;
    const int u = u_ + WarpJob::along(y, map_.down_x), v = v_ + WarpJob::along(y, map_.down_y);
    const int left = u >> 8, top = v >> 8;
    // How many samples past the first lane's the others may start.
    const int columns = ((u & 255) + spread_across_) >> 8, rows = ((v & 255) + spread_down_) >> 8;
    Levels level = all(0), weight = all(0);
    if (left + columns + 4 + kStep > 0 && left <= job.source.width && top + rows > -2 &&
        top <= job.source.height) {
      const Levels across = load(across_) + all(u & 255), down = load(down_) + all(v & 255);
      const int16_t* first = job.source.row<int16_t>(top - 1) + left - 1;
      // A turned row crosses the source's rows, which processors do not foresee.
      __builtin_prefetch(job.source.row<int16_t>(top + rows + 4) + left);
      if (job.target_weights.data) __builtin_prefetch(job.weights.row<int16_t>(top + rows + 3) + left);
      level = columns > 0 ? interpolated<true>(first, across, down, rows)
                          : interpolated<false>(first, across, down, rows);
      const Levels nearest_x = hn::ShiftRight<8>(across + all(128)),
                   nearest_y = hn::ShiftRight<8>(down + all(128));
      if (job.target_weights.data) weight = nearest_weights(u, v, nearest_x, nearest_y);
      if (left < 0 || top < 0 || left + columns + kStep >= job.source.width ||
          top + rows + 1 >= job.source.height) {
        const Levels lane = hn::Iota(Tag<int16_t>(), 0) + nearest_x;
        const auto inside =
            hn::And(hn::And(lane > all(saturated(-1 - left)), lane < all(saturated(job.source.width - left))),
                    hn::And(nearest_y > all(saturated(-1 - top)),
                            nearest_y < all(saturated(job.source.height - top))));
        level = hn::IfThenElseZero(inside, level), weight = hn::IfThenElseZero(inside, weight);
      }
    }
    level = within(level, job.black, kWhite);
    const int count = job.target.width - x_;
    store_up_to(hn::Min(scaled(level + level, all(map_.gain)), all(job.white)),
                job.target.row<int16_t>(y) + x_, count);
    if (job.target_weights.data) store_up_to(weight, job.target_weights.row<int16_t>(y) + x_, count);
  }

 private:
  /// `kLater` says that some lanes start a sample further right.
  template <bool kLater>
  HWY_INLINE Levels interpolated(const int16_t* first, Levels across, Levels down, int rows) const {
    const std::array<Levels, 4> w = cubic_weights_at(across);
    const auto later = across > all(255);
    const auto tap = [&](Levels own, Levels before)
                         HWY_ATTR { return kLater ? hn::IfThenElse(later, before, own) : own; };
    const Levels taps[] = {tap(w[0], all(0)), tap(w[1], w[0]), tap(w[2], w[1]), tap(w[3], w[2]),
                           tap(all(0), w[3])};
    const auto next_row = [&, stride = job_.source.stride / 2]() HWY_ATTR {
      const int16_t* at = std::exchange(first, first + stride);
      const Levels row = scaled(load(at), taps[0]) + scaled(load(at + 1), taps[1]) +
                         scaled(load(at + 2), taps[2]) + scaled(load(at + 3), taps[3]);
      return kLater ? row + scaled(load(at + 4), taps[4]) : row;
    };
    Levels a = next_row(), b = next_row(), c = next_row(), d = next_row();
    for (int row = 1; row <= rows; ++row) {
      const auto lower = down > all(256 * row - 1);
      a = hn::IfThenElse(lower, b, a), b = hn::IfThenElse(lower, c, b), c = hn::IfThenElse(lower, d, c);
      d = hn::IfThenElse(lower, next_row(), d);
    }
    const std::array<Levels, 4> weights = cubic_weights_at(down);
    return scaled(a, weights[0]) + scaled(b, weights[1]) + scaled(c, weights[2]) + scaled(d, weights[3]);
  }

  HWY_INLINE Levels nearest_weights(int u, int v, Levels nearest_x, Levels nearest_y) const {
    const int first_x = ((u & 255) + 128) >> 8, first_y = ((v & 255) + 128) >> 8;
    const auto later = nearest_x > all(first_x);
    Levels weight = all(0);
    for (int row = first_y; row <= ((v & 255) + spread_down_ + 128) >> 8; ++row) {
      const int16_t* at = job_.weights.row<int16_t>((v >> 8) + row) + (u >> 8) + first_x;
      weight = hn::IfThenElse(nearest_y == all(row), hn::IfThenElse(later, load(at + 1), load(at)), weight);
    }
    return weight;
  }

  const WarpJob& job_;
  const WarpMap& map_;
  int x_, u_, v_, spread_across_, spread_down_;
  /// Not vectors, whose alignment `std::vector` does not see.
  alignas(2 * kStep) int16_t across_[kStep], down_[kStep];
};

void run_row(const TolerateJob& job, int y) {
  const int16_t *levels = job.levels.row<int16_t>(y), *expected = job.expected.row<int16_t>(y),
                *weights = job.weights.row<int16_t>(y);
  const Tolerance tolerance = *job.tolerance;
  const int radius = tolerance.radius;
  int half_widths[kMaxEdgeTolerance + 1] = {};
  for (int dy = 0; dy <= radius; ++dy)
    half_widths[dy] = static_cast<int>(std::sqrt(tolerance.radius_squared - dy * dy));
  fill_row(job.target.row<int16_t>(y), job.target.width, [&](int x) HWY_ATTR {
    const Levels own = load(levels + x), other = load(expected + x);
    if (radius == 0) return scaled(own - other, load(weights + x));
    Levels own_low = own, own_high = own, other_low = other, other_high = other;
    for (int dy = -radius; dy <= radius; ++dy) {
      const int16_t *own_row = levels + dy * job.levels.stride / 2 + x,
                    *other_row = expected + dy * job.expected.stride / 2 + x;
      for (int maximum = half_widths[magnitude(dy)], dx = -maximum; dx <= maximum; ++dx) {
        const Levels a = load(own_row + dx), b = load(other_row + dx);
        own_low = hn::Min(own_low, a), own_high = hn::Max(own_high, a);
        other_low = hn::Min(other_low, b), other_high = hn::Max(other_high, b);
      }
    }
    const Levels brighter = hn::Max(all(0), hn::Max(own - other_high, own_low - other));
    const Levels darker = hn::Max(all(0), hn::Max(other_low - own, other - own_high));
    const int16_t* at = weights + x;
    const ptrdiff_t rows = radius * job.weights.stride / 2;
    const Levels weight = hn::Min(
        hn::Min(hn::Min(load(at - radius), load(at + radius)), hn::Min(load(at - rows), load(at + rows))),
        load(at));
    return scaled(own - other - scaled(own - other - (brighter - darker), all(tolerance.share)), weight);
  });
}

}  // namespace

template <class Job>
void stage_rows(const Job& job, int begin, int end) {
  if constexpr (std::is_same_v<Job, WarpJob>) {
    std::vector<WarpColumn> columns;
    for (int x = 0; x < job.target.width; x += kStep) columns.emplace_back(job, x);
    for (int y = begin; y < end; ++y) {
      for (const WarpColumn& column : columns) column.run(y);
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
Reads reads_of(const WhitenJob& job) { return {{{job.flat.data, kWhiteningRadius}}}; }
Reads reads_of(const BlendJob& job) {
  return {{{job.target.data}, {job.error.data}, {job.residual.data, kWhiteningRadius}}};
}
Reads reads_of(const ShadeJob& job) { return {{{job.squares.data}, {job.light, RowStage::kWholePlane}}}; }
Reads reads_of(const TolerateJob& job) {
  return {{{job.expected.data, kMaxEdgeTolerance}, {job.weights.data, kMaxEdgeTolerance}}};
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
