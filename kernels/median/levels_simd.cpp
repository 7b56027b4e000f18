// Medians of bytes in windows of up to 255 samples, whose counts fit a byte. Lanes hold 64 grey levels, and
// each counts the samples at its level or below. The median is the number of lanes that have not passed its
// rank: one comparison, and no branch. A tile starts with the levels round its mean, and takes the next 64 up
// or down only where medians lie there.
#include "kernels/support/simd_dispatch.h"

#include "kernels/median/median.h"
#include "kernels/support/strips.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/median/levels_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/simd_ops.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

constexpr int kLevels = 64, kParts = kLevels / kLanes<uint8_t>;
/// A larger tile counts less of its neighbours' samples again, but spans more levels.
constexpr int kTileWidth = 64, kTileHeight = 64;
static_assert(kTileWidth == kLevels, "a row of medians has as many parts as a band");

struct alignas(kLevels) Counts {
  uint8_t up_to[kLevels];
};

/// What a sample adds to the counts, for each level in the band and for any above.
constexpr auto kSteps = [] {
  std::array<Counts, kLevels + 1> steps{};
  for (int level = 0; level < kLevels; ++level)
    std::fill(steps[level].up_to + level, steps[level].up_to + kLevels, 1);
  return steps;
}();

class LevelTile {
 public:
  HWY_INLINE LevelTile(const MedianJob& job, const Rect& area, int channel)
      : job_(job),
        area_(area),
        channel_(channel),
        columns_(area.width + job.width - 1),
        rows_(area.height + job.height - 1),
        stride_(round_up(columns_, kLanes<int16_t>)),
        column_counts_(
            thread_scratch().reserve<Counts>(stride_ + ceil_div(3 * stride_ * (rows_ + 1), kLevels))),
        steps_(reinterpret_cast<uint16_t*>(column_counts_ + stride_)),
        samples_(reinterpret_cast<uint8_t*>(steps_ + stride_ * (rows_ + 1))) {
    const int step = job.source.channels;
    const ptrdiff_t columns = columns_, stride = stride_;
    const BorderedRows<uint8_t> source(job.source, area.x - job.width / 2, columns_, stride_ * step, 0);
    uint8_t* out = samples_;
    for (int y = 0; y < rows_; ++y, out += stride) {
      const uint8_t* in = source.row(area.y - job.height / 2 + y).at(0) + channel;
      const hn::Half<Tag<uint8_t>> half;
      for (ptrdiff_t x = 0; step == 1 && x < stride; x += kLanes<int16_t>)
        hn::StoreU(hn::LoadU(half, in + x), half, out + x);
#pragma GCC unroll 8
      for (ptrdiff_t x = step == 1 ? columns : 0; x < columns; ++x) out[x] = in[x * step];
    }
  }

  HWY_INLINE void find_medians() {
    const int first = std::clamp(sampled_mean() - kLevels / 2, 0, 256 - kLevels);
    std::memset(medians_, first, sizeof medians_);
    // The first band says where the bands below and above it are needed, and so on outwards.
    Beyond left{.above = {0, 0, area_.width, area_.height}};
    for (int up = first, down = first - kLevels;;) {
      const bool rises = !left.above.empty() && up < UINT8_MAX;
      if (!rises && (left.below.empty() || down <= -kLevels)) break;
      const Beyond found = add_band(rises ? up : down, rises ? 0 : kLevels, rises ? left.above : left.below);
      if (!rises || up == first) left.below = found.below;
      if (rises) left.above = found.above;
      rises ? up += kLevels : down -= kLevels;
    }
    const ptrdiff_t step = job_.target.channels, width = area_.width;
    for (int y = 0; y < area_.height; ++y) {
      uint8_t* HWY_RESTRICT out = job_.target.row(area_.y + y) + area_.x * step + channel_;
      if (step == 1 && width == kTileWidth) {
        std::memcpy(out, medians_[y], kTileWidth);
        continue;
      }
#pragma GCC unroll 8
      for (ptrdiff_t x = 0; x < width; ++x) out[x * step] = medians_[y][x];
    }
  }

 private:
  HWY_INLINE int sampled_mean() const {
    constexpr int kEvery = 7;
    int sum = 0, count = 0;
    for (int y = 0; y < rows_; y += kEvery) {
      for (int x = 0; x < columns_; x += kEvery, ++count) sum += samples_[y * stride_ + x];
    }
    return sum / count;
  }

  /// The bounds of the medians that may lie outside a band.
  struct Beyond {
    Rect below, above;
  };

  /// Adds to each median in `part` how many of the band's levels lie below it, less `assumed`.
  HWY_INLINE Beyond add_band(int base, int assumed, const Rect part) {
    look_up_steps(base, part);
    const ptrdiff_t columns = part.width + job_.width - 1, stride = stride_, height = job_.height;
    const uint16_t* steps = steps_ + part.x;
    Counts* const counts = column_counts_;
    for (ptrdiff_t x = 0; x < columns; ++x) {
      Vec<uint8_t> column[kParts];
      for (auto& levels : column) levels = splat<uint8_t>(0);
#pragma GCC unroll 2
      for (ptrdiff_t y = 1; y < height; ++y)
        for_each_part([&](int at)
                          HWY_ATTR { column[at / kLanes<uint8_t>] += step(steps[y * stride + x], at); });
      for_each_part([&](int at) HWY_ATTR { store(column[at / kLanes<uint8_t>], counts[x].up_to + at); });
    }
    // Elsewhere the band must add nothing.
    std::memset(passed_[part.y], kLevels - assumed, part.height * sizeof passed_[0]);
    for (int y = 0; y < part.height; ++y) {
      count_row(steps + y * stride, steps + (y + height) * stride, part.width, passed_[part.y + y] + part.x);
      // For the next tile: the processor foresees no walk down a column. Each channel asks for its share.
      const int row = area_.y + part.y + y,
                next = area_.right() * job_.source.channels + channel_ * kTileWidth;
      __builtin_prefetch(job_.source.row(row) + next + kTileWidth);
      __builtin_prefetch(job_.target.row(row) + next, 1);
    }

    const uint64_t inside = ~uint64_t{0} >> (kTileWidth - part.width) << part.x;
    uint64_t columns_of[2] = {}, rows_of[2] = {};
    for (int y = part.y; y < part.bottom(); ++y) {
      uint64_t below = 0, above = 0;
      for_each_part([&](int at) HWY_ATTR {
        const auto passed = load(passed_[y] + at);
        store(load(medians_[y] + at) + splat<uint8_t>(kLevels - assumed) - passed, medians_[y] + at);
        below |= bits_of<uint8_t>(passed == splat<uint8_t>(kLevels)) << at;
        above |= bits_of<uint8_t>(passed == splat<uint8_t>(0)) << at;
      });
      for (const int side : {0, 1}) {
        const uint64_t bits = (side == 0 ? below : above) & inside;
        columns_of[side] |= bits;
        rows_of[side] |= uint64_t{bits != 0} << y;
      }
    }
    return {bounds_of(columns_of[0], rows_of[0]), bounds_of(columns_of[1], rows_of[1])};
  }

  static Rect bounds_of(uint64_t columns, uint64_t rows) {
    const int x = std::countr_zero(columns), y = std::countr_zero(rows);
    return {x, y, static_cast<int>(std::bit_width(columns)) - x, static_cast<int>(std::bit_width(rows)) - y};
  }

  /// As offsets into `kSteps`, for the rows that `part` needs, after a first row that adds nothing.
  HWY_INLINE void look_up_steps(int base, const Rect& part) const {
    std::fill_n(steps_, stride_, kLevels * sizeof(Counts));
    const uint8_t* const samples = samples_ + part.y * stride_;
    auto* const out = reinterpret_cast<int16_t*>(steps_ + stride_);
    for (ptrdiff_t i = 0, end = (part.height + job_.height - 1) * stride_; i < end; i += kLanes<int16_t>) {
      const auto level =
          hn::Max(load_widened<int16_t>(samples + i) - splat<int16_t>(base), splat<int16_t>(0));
      store(hn::Min(level, splat<int16_t>(kLevels)) * splat<int16_t>(sizeof(Counts)), out + i);
    }
  }

  /// A window's counts start from 127 less the rank, so that the sign bit says whether that has been passed.
  HWY_INLINE void count_row(const uint16_t* leaving, const uint16_t* entering, ptrdiff_t width,
                            uint8_t* passed) const {
    Counts* counts = column_counts_;
    const Counts* oldest = counts;
    Vec<uint8_t> window[kParts];
    for (auto& levels : window) levels = splat<uint8_t>(INT8_MAX - job_.rank());
    const auto take_in = [&]() HWY_ATTR {
      const size_t in = *entering++, out = *leaving++;
      for_each_part([&](int at) HWY_ATTR {
        const auto column = in_register(load(counts->up_to + at) + step(in, at) - step(out, at));
        store(column, counts->up_to + at);
        window[at / kLanes<uint8_t>] += column;
      });
      ++counts;
    };
    for (int pairs = job_.width / 2; pairs > 0; --pairs) take_in(), take_in();
    const auto count_one = [&]() HWY_ATTR {
      take_in();
      int count = 0;
      for_each_part([&](int at) HWY_ATTR {
        auto& levels = window[at / kLanes<uint8_t>];
        count += count_of_sign_bits(levels);
        levels -= load(oldest->up_to + at);
      });
      ++oldest;
      *passed++ = static_cast<uint8_t>(count);
    };
    for (; width >= 4; width -= 4) count_one(), count_one(), count_one(), count_one();
    for (; width > 0; --width) count_one();
  }

  static HWY_INLINE Vec<uint8_t> step(size_t offset, int at) {
    return load(reinterpret_cast<const uint8_t*>(kSteps.data()) + offset + at);
  }
  template <class Body>
  static HWY_INLINE void for_each_part(Body body) {
#pragma GCC unroll 4
    for (int at = 0; at < kLevels; at += kLanes<uint8_t>) body(at);
  }

  const MedianJob& job_;
  Rect area_;
  int channel_, columns_, rows_, stride_;
  Counts* column_counts_;
  uint16_t* steps_;
  uint8_t* samples_;
  alignas(64) uint8_t medians_[kTileHeight][kTileWidth];
  alignas(64)
      uint8_t passed_[kTileHeight][kTileWidth];  ///< how many of a band's levels are at the median or above
};

}  // namespace

__attribute__((flatten)) void level_strip(const MedianJob& job, const Rect& strip) {
  const int rows = ceil_div(strip.height, ceil_div(strip.height, kTileHeight));
  for (int y = strip.y; y < strip.bottom(); y += rows) {
    for (int x = strip.x; x < strip.right(); x += kTileWidth) {
      const Rect area = intersection(strip, {x, y, kTileWidth, rows});
      for (int channel = 0; channel < job.source.channels; ++channel)
        LevelTile(job, area, channel).find_medians();
    }
  }
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
void keen::median_by_levels(const Executor& executor, const MedianJob& job) {
  const auto strip = KEEN_SIMD_PICK(executor.simd, level_strip);
  for_each_strip(executor, job, kMaxSide, job.height, [&](const Rect& area) { strip(job, area); });
}
#endif
