// Neighbouring windows lie in neighbouring lanes, so patterns need no gathers; only the votes are looked up
// one by one.
#include "kernels/support/simd_dispatch.h"

#include "kernels/follow/ferns.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/follow/search_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/simd_ops.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

void view_rows(const ViewsJob& job, const FrameView& view, int begin, int end) {
  const Plane& source = job.pyramid.levels[view.level];
  const int width = view.across.count, padded = round_up(width, kLanes<int32_t>);
  const int left = view.across.place(0, source.width) >> 8;
  const int span = (view.across.place(width - 1, source.width) >> 8) + 2 - left;
  std::vector<int32_t> places(padded);
  for (int x = 0; x < padded; ++x)
    places[x] = view.across.place(std::min(x, width - 1), source.width) - 256 * left;
  std::vector<uint16_t> line(span + kLanes<uint16_t>);
  for (int row = begin; row < end; ++row) {
    const int y = view.down.place(row, source.height);
    for (int x = 0; x < span; x += kLanes<int16_t>) {
      const auto above = load(source.row<int16_t>(y >> 8) + left + x),
                 below = load(source.row<int16_t>((y >> 8) + 1) + left + x);
      store(as<uint16_t>(above + hn::MulFixedPoint15(below - above, splat<int16_t>((y & 255) << 7))),
            &line[x]);
    }
    uint16_t* out = job.levels + view.offset + static_cast<size_t>(row) * width;
    for (int x = 0; x < width; x += kLanes<int32_t>) {
      const auto place = load(&places[x]), beyond = hn::And(place, splat<int32_t>(255));
      const auto weights = hn::ShiftLeft<16>(beyond) + splat<int32_t>(256) - beyond;
      const auto sums = multiply_pairs(as<int16_t>(gather_pairs(line.data(), hn::ShiftRight<8>(place))),
                                       as<int16_t>(weights));
      store_narrowed(hn::ShiftRight<8>(sums + splat<int32_t>(128)), out + x, width - x);
    }
  }
}

namespace {

/// The integral images of a piece of a strip, which stay in the first cache.
struct FernIntegrals {
  static constexpr int kColumns = 4 * kFernTile, kStride = kColumns + kFernWindow + 4,
                       kRows = kFernTile + kFernWindow;

  void build(const uint16_t* levels, ptrdiff_t stride, int width, int height) {
    for (int y = 0; y < height; ++y) {
      uint32_t sum = 0, sum_of_squares = 0;
      for (int x = 0; x < width; ++x) {
        const auto grey = static_cast<uint32_t>(fern_grey(levels[y * stride + x]));
        sums[y + 1][x + 1] = static_cast<uint16_t>(sum += grey);
        squares[y + 1][x + 1] = sum_of_squares += grey * grey;
      }
      for (int x = 0; x < kStride; ++x) sums[y + 1][x] += sums[y][x], squares[y + 1][x] += squares[y][x];
    }
  }

  /// A bit for each of a vector of windows.
  HWY_INLINE uint64_t varied(int x, int y, int min_spread) const {
    const auto over_window = [&](const auto& table, int at) HWY_ATTR {
      return load(&table[y][at]) - load(&table[y][at + kFernWindow]) - load(&table[y + kFernWindow][at]) +
             load(&table[y + kFernWindow][at + kFernWindow]);
    };
    uint16_t totals[kLanes<uint16_t>];
    store(over_window(sums, x), totals);
    uint64_t bits = 0;
    for (int i = 0; i < kLanes<uint16_t>; i += kLanes<int32_t>) {
      const auto sum = load_widened<int32_t>(totals + i);
      const auto spread = as<int32_t>(over_window(squares, x + i)) * splat<int32_t>(kFernPixels) - sum * sum;
      bits |= bits_of<int32_t>(spread > splat<int32_t>(min_spread - 1)) << i;
    }
    return bits;
  }

  HWY_INLINE Vec<int16_t> leaves(const FernShapes& shapes, int fern, int x, int y) const {
    auto leaf = splat<int16_t>(fern);
    for (const BinaryPattern& p :
         std::span(shapes.patterns).subspan(size_t{kFernPatterns} * fern, kFernPatterns)) {
      const uint16_t* corner = &sums[0][0] + (y + p.y) * kStride + x + p.x;
      const int across = p.half_width, down = p.half_height * kStride;
      const auto at = [&](int i, int j)
                          HWY_ATTR { return as<int16_t>(load(corner + i * across + j * down)); };
      // A half's sum is under 2^15, so the sign of a difference survives the wrapping.
      const auto centre_line = at(1, 2) - at(1, 0), middle_line = at(2, 1) - at(0, 1);
      const auto falling = at(2, 2) - at(0, 0), rising = at(0, 2) - at(2, 0);
      leaf = leaf + leaf - hn::BroadcastSignBit(falling + rising - centre_line - centre_line);
      leaf = leaf + leaf - hn::BroadcastSignBit(falling - rising - middle_line - middle_line);
    }
    return leaf;
  }

  uint16_t sums[kRows][kStride] = {};
  uint32_t squares[kRows][kStride] = {};
};

}  // namespace

void search_strips(const FernJob& job, int index, int begin, int end) {
  constexpr int kStep = kLanes<int16_t>;
  const FrameView& view = job.views.views[index];
  const ptrdiff_t stride = view.across.count, cell_columns = fern_cells(view.across);
  const int bottom = std::min(end * kFernTile, fern_windows(view.down));
  uint32_t* cells = job.cells + job.first_cell[index];
  std::fill(cells + begin * kFernTile / kFernCell * cell_columns,
            cells + ceil_div(bottom, kFernCell) * cell_columns, 0);
  FernIntegrals integrals;
  for (int top = begin * kFernTile; top < bottom; top += kFernTile) {
    for (int left = 0; left < fern_windows(view.across); left += FernIntegrals::kColumns) {
      const int columns = std::min(FernIntegrals::kColumns, fern_windows(view.across) - left),
                rows = std::min(kFernTile, bottom - top);
      integrals.build(job.views.levels + view.offset + top * stride + left, stride, columns + kFernWindow - 1,
                      rows + kFernWindow - 1);
      for (int y = 0; y < rows; ++y) {
        for (int x = 0; x < columns; x += kStep) {
          uint64_t varied =
              integrals.varied(x, y, job.min_spread) & ((uint64_t{1} << std::min(kStep, columns - x)) - 1);
          if (varied == 0) continue;
          int16_t leaves[kFerns][kStep];
          for (int fern = 0; fern < kFerns; ++fern)
            store(integrals.leaves(job.shapes, fern, x, y), leaves[fern]);
          uint32_t* best = cells + (top + y) / kFernCell * cell_columns + (left + x) / kFernCell;
          for (; varied != 0; varied &= varied - 1) {
            const int lane = std::countr_zero(varied);
            int votes = 0;
            for (const auto& fern : leaves) votes += job.votes[fern[lane]];
            best[lane / kFernCell] = std::max(best[lane / kFernCell], fern_key(votes, lane, y));
          }
        }
      }
    }
  }
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace keen {

void ViewsKernel::simd(const Executor& executor, const ViewsJob& job) {
  const auto rows = KEEN_SIMD_PICK(executor.simd, view_rows);
  for (const FrameView& view : std::span(job.views, job.count)) {
    // Views of colour are few and small.
    if (view.channel != ViewChannel::luma) {
      reference(job, view);
      continue;
    }
    executor.workers->split(view.down.count, rows_worth_a_thread(8 * view.across.count),
                            [&](int begin, int end) { rows(job, view, begin, end); });
  }
}

void FernKernel::simd(const Executor& executor, const FernJob& job) {
  const auto strips = KEEN_SIMD_PICK(executor.simd, search_strips);
  for (int i = 0; i < job.views.count; ++i) {
    const FrameView& view = job.views.views[i];
    executor.workers->split(ceil_div(fern_windows(view.down), kFernTile),
                            rows_worth_a_thread(64 * kFernTile * view.across.count),
                            [&](int begin, int end) { strips(job, i, begin, end); });
  }
}

}  // namespace keen
#endif
