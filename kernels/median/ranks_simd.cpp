// Large medians of deep samples, by a rank transform. A tile of one channel is sorted, and the sorted list is
// cut into 256 bins of equal length. The median of the bins' numbers is a median of bytes, and the true
// median is then the right one of those in that bin's list that lie inside the window.
#include "kernels/support/simd_dispatch.h"

#include <numeric>
#include <span>

#include "kernels/median/median.h"
#include "kernels/support/strips.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/median/ranks_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/median/column_histograms.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

/// The entries of a list that are tested at once.
constexpr int kGroup = 64;

class RankedTile {
 public:
  /// `area` may reach into the replicated border.
  HWY_INLINE void rank(const Plane& source, const Rect& area, int channel) {
    width_ = area.width;
    const int count = area.width * area.height;
    bin_bits_ = bits_in(std::max(kGroup, ceil_div(count, 256)) - 1);
    for (auto* list : {&values_, &xs_, &ys_}) list->resize(count + kGroup);
    entries_.resize(count);
    bins_.resize(count);
    const BorderedRows<uint16_t> rows(source, area.x, area.width, area.width * source.channels, 0);
    uint32_t starts[2][256] = {};
    for (int y = 0; y < area.height; ++y) {
      const uint16_t* in = rows.row(area.y + y).at(0) + channel;
      uint16_t* own = &values_[y * width_];
      for (int x = 0; x < area.width; ++x, in += source.channels) {
        const unsigned value = own[x] = *in;
        ++starts[0][value & 0xFF];
        ++starts[1][value >> 8];
      }
    }
    for (auto& digit : starts) std::exclusive_scan(digit, digit + 256, digit, 0U);
    sort(starts, area.height);
  }

  HWY_INLINE const uint8_t* bins(int y) const { return &bins_[y * width_]; }

  /// The value that has `found.rank` others of its bin and of the window below it.
  HWY_INLINE uint16_t value_of(RankedBin found, const Rect& window) const {
    for (int first = found.bin << bin_bits_;; first += kGroup) {
      uint64_t hits = 0;
#pragma GCC unroll 8
      for (int i = 0; i < kGroup; i += kLanes<uint16_t>) {
        const auto past = [&](const std::vector<uint16_t>& places, int start, int length) HWY_ATTR {
          return hn::SaturatedSub(load(&places[first + i]) - splat<uint16_t>(start),
                                  splat<uint16_t>(length - 1));
        };
        hits |= bits_of<uint16_t>(hn::Or(past(xs_, window.x, window.width),
                                         past(ys_, window.y, window.height)) == splat<uint16_t>(0))
                << i;
      }
      if (found.rank < std::popcount(hits)) {
        const int index = first + place_of_bit(hits, found.rank);
        return values_[ys_[index] * width_ + xs_[index]];
      }
      found.rank -= std::popcount(hits);
    }
  }

 private:
  static constexpr int kPlaceBits = 12;

  /// By the low byte, and then the high.
  HWY_INLINE void sort(uint32_t (&starts)[2][256], uint32_t height) {
    uint32_t* const entries = entries_.data();
    const uint16_t* values = values_.data();
    const uint32_t width = width_;
    for (uint32_t y = 0; y < height; ++y) {
      for (uint32_t x = 0; x < width; ++x, ++values)
        entries[starts[0][*values & 0xFF]++] = (*values >> 8 << kPlaceBits | y) << kPlaceBits | x;
    }
    uint16_t *const xs = xs_.data(), *const ys = ys_.data();
    uint8_t* const bins = bins_.data();
    const int bin_bits = bin_bits_;
    for (const uint32_t entry : std::span(entries, width * height)) {
      const uint32_t rank = starts[1][entry >> 2 * kPlaceBits]++;
      const uint32_t x = xs[rank] = entry % (1 << kPlaceBits),
                     y = ys[rank] = (entry >> kPlaceBits) % (1 << kPlaceBits);
      bins[y * width + x] = static_cast<uint8_t>(rank >> bin_bits);
    }
  }

  int width_ = 0, bin_bits_ = 0;
  std::vector<uint16_t> values_;   ///< by place
  std::vector<uint8_t> bins_;      ///< likewise
  std::vector<uint16_t> xs_, ys_;  ///< by rank
  std::vector<uint32_t> entries_;
};

}  // namespace

__attribute__((flatten)) void rank_tile(const MedianJob& job, const Rect& area, int channel) {
  thread_local RankedTile own_tile;
  RankedTile& tile = own_tile;
  const int width = job.width, height = job.height, step = job.source.channels;
  tile.rank(job.source,
            {area.x - width / 2, area.y - height / 2, area.width + width - 1, area.height + height - 1},
            channel);
  const ColumnHistograms histograms(job, area.width);
  RankedBin found[kLargestRankTile];
  for (int y = 1 - height; y < area.height; ++y) {
    histograms.slide_down(tile.bins(y + height - 1), y > 0 ? tile.bins(y - 1) : nullptr, 1);
    if (y < 0) continue;
    histograms.search([&](int x, RankedBin bin) HWY_ATTR { found[x] = bin; });
    uint16_t* out = job.target.row<uint16_t>(area.y + y) + area.x * step + channel;
    for (int x = 0; x < area.width; ++x) out[x * step] = tile.value_of(found[x], {x, y, width, height});
  }
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
void keen::median_by_ranks(const Executor& executor, const MedianJob& job) {
  const auto tile = KEEN_SIMD_PICK(executor.simd, rank_tile);
  // A small tile has short bins, and a large one sorts less of its neighbours' samples again.
  const auto outputs = [](int window) {
    return (window <= 49 ? 128 : window <= 129 ? 256 : kLargestRankTile) - window + 1;
  };
  for_each_strip(executor, job, outputs(job.width), job.height, [&](const Rect& strip) {
    const int rows = ceil_div(strip.height, ceil_div(strip.height, outputs(job.height)));
    for (int y = strip.y; y < strip.bottom(); y += rows) {
      for (int channel = 0; channel < job.source.channels; ++channel)
        tile(job, {strip.x, y, strip.width, std::min(rows, strip.bottom() - y)}, channel);
    }
  });
}
#endif
