#include "kernels/support/simd_dispatch.h"

#include <utility>

#include "kernels/resample/cubic_warp.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/resample/cubic_warp_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/level_lanes.inc.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

/// The four weights of a point that lies `offset` 256ths past the second sample, as `cubic_weight` gives
/// them.
HWY_INLINE std::array<Levels, 4> cubic_weights_at(Levels offset) {
  const auto near_and_far = [](Levels t) HWY_ATTR {
    const Levels u = all(kQ15One) - t, both = scaled(t, u), near = scaled(both, t);
    return std::array{u + both - near - hn::ShiftRight<1>(near), hn::Neg(hn::ShiftRight<1>(scaled(both, u)))};
  };
  const Levels t = hn::ShiftLeft<7>(hn::And(offset, all(255)));
  const auto [second, first] = near_and_far(t);
  const auto [third, fourth] = near_and_far(hn::And(hn::Neg(t), all(kQ15One)));
  return {first, second, hn::IfThenZeroElse(t == all(0), third), fourth};
}

HWY_INLINE void store_warped(const WarpJob& job, int x, int y, Levels level, Levels weight) {
  level = within(level, job.black, kWhite);
  const int count = job.target.width - x;
  store_up_to(hn::Min(scaled(level + level, all(job.map->gain)), all(job.white)),
              job.target.row<int16_t>(y) + x, count);
  if (job.target_weights.data) store_up_to(weight, job.target_weights.row<int16_t>(y) + x, count);
}

/// A small rotation keeps a vector's samples in a few rows and at a few offsets. Each of those is loaded
/// whole, and each lane picks its own, so nothing is gathered.
class WarpColumn {
 public:
  WarpColumn(const WarpJob& job, int x) : job_(job), map_(*job.map), x_(x) {
    int16_t across[kStep], down[kStep];
    for (int i = 0; i < kStep; ++i) {
      across[i] = static_cast<int16_t>(WarpMap::along(x + i, map_.across_x) -
                                       WarpMap::along(x, map_.across_x) - 256 * i);
      down[i] = static_cast<int16_t>(WarpMap::along(x + i, map_.across_y) - WarpMap::along(x, map_.across_y));
    }
    const auto [min_across, max_across] = std::ranges::minmax(across);
    const auto [min_down, max_down] = std::ranges::minmax(down);
    store(load(across) - all(min_across), across_), store(load(down) - all(min_down), down_);
    spread_across_ = max_across - min_across, spread_down_ = max_down - min_down;
    u_ = map_.left + WarpMap::along(x, map_.across_x) + min_across;
    v_ = map_.top + WarpMap::along(x, map_.across_y) + min_down;
  }

  HWY_INLINE void run(int y) const {
    const WarpJob& job = job_;
    const int u = u_ + WarpMap::along(y, map_.down_x), v = v_ + WarpMap::along(y, map_.down_y);
    const int left = u >> 8, top = v >> 8;
    // How many samples past the first lane's the others may start.
    const int columns = ((u & 255) + spread_across_) >> 8, rows = ((v & 255) + spread_down_) >> 8;
    Levels level = all(0), weight = all(0);
    if (left + columns + 4 + kStep > 0 && left <= job.source.width && top + rows > -2 &&
        top <= job.source.height) {
      const Levels across = load(across_) + all(u & 255), down = load(down_) + all(v & 255);
      const int16_t* first = job.source.row<int16_t>(top - 1) + left - 1;
      // A rotated row crosses the source's rows, which processors do not foresee.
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
    store_warped(job, x_, y, level, weight);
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

/// At any angle and size, each pixel's samples are fetched by themselves, and then sorted into lanes.
HWY_NOINLINE void warp_anyhow(const WarpJob& given, int left, int begin, int end) {
  const WarpJob job = given;
  const WarpMap map = *job.map;
  const ptrdiff_t stride = job.source.stride / 2;
  alignas(64) int us[kStep], vs[kStep];
  for (int i = 0; i < kStep; ++i) us[i] = map(left + i, 0).x, vs[i] = map(left + i, 0).y;
  for (int y = begin; y < end; ++y) {
    alignas(64) int16_t samples[4][4 * kStep], across[kStep], down[kStep], weights[kStep], inside[kStep];
    const int du = WarpMap::along(y, map.down_x), dv = WarpMap::along(y, map.down_y);
    for (int i = 0; i < kStep; ++i) {
      const int u = job.held(us[i] + du, job.source.width), v = job.held(vs[i] + dv, job.source.height);
      const int x = (u + 128) >> 8, row = (v + 128) >> 8;
      across[i] = static_cast<int16_t>(u), down[i] = static_cast<int16_t>(v);
      const bool is_inside = job.source.bounds().contains(x, row);
      const int16_t* first =
          job.source.row<int16_t>(0) + (is_inside ? ((v >> 8) - 1) * stride + (u >> 8) - 1 : 0);
      for (int j = 0; j < 4; ++j) std::memcpy(&samples[j][4 * i], first + j * stride, 4 * sizeof(int16_t));
      inside[i] = static_cast<int16_t>(is_inside ? -1 : 0);
      weights[i] =
          static_cast<int16_t>(is_inside && job.target_weights.data ? level_at(job.weights, x, row) : 0);
    }
    const std::array<Levels, 4> by_column = cubic_weights_at(load(across)),
                                by_row = cubic_weights_at(load(down));
    Levels level = all(0);
    for (int j = 0; j < 4; ++j) {
      Levels a, b, c, d;
      hn::LoadInterleaved4(Tag<int16_t>(), samples[j], a, b, c, d);
      level += scaled(scaled(a, by_column[0]) + scaled(b, by_column[1]) + scaled(c, by_column[2]) +
                          scaled(d, by_column[3]),
                      by_row[j]);
    }
    store_warped(job, left, y, hn::And(level, load(inside)), load(weights));
  }
}

template <>
void stage_rows(const WarpJob& job, int begin, int end) {
  // A vector's samples must start within a pixel of their own columns, and in a few rows.
  if (job.replicates || std::abs(job.map->across_x - (1 << 24)) > (250 << 16) / (kStep - 1) ||
      std::abs(job.map->across_y) > 1 << 21) {
    for (int x = 0; x < job.target.width; x += kStep) warp_anyhow(job, x, begin, end);
    return;
  }
  std::vector<WarpColumn> columns;
  for (int x = 0; x < job.target.width; x += kStep) columns.emplace_back(job, x);
  for (int y = begin; y < end; ++y) {
    for (const WarpColumn& column : columns) column.run(y);
  }
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
KEEN_SIMD_STAGE(WarpJob);
#endif
