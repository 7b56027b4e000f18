// The kernels that average a video frame with its neighbours along the paths on which things move. Blocks
// that overlap by half are matched from coarse to fine. Samples are whole numbers, so the sums that choose a
// match are exact on every back end.
#pragma once

#include "common/device_array.h"
#include "kernels/support/team.h"

namespace keen {

inline constexpr int kPathBlock = 16, kPathStride = kPathBlock / 2;
/// Motion of up to about 60 px from the frame itself is found.
inline constexpr int kPathLevels = 4, kCoarsestRadius = 6;
/// A block may lie wholly in the replicated border.
inline constexpr int kPathBorder = kPathBlock;
inline constexpr int kMaxPathFrames = 17;

/// One size of all the frames in a ring.
struct PathLevel {
  float* values = nullptr;
  int width = 0, height = 0;

  KEEN_HD int stride() const { return width + 2 * kPathBorder; }
  KEEN_HD int rows() const { return height + 2 * kPathBorder; }
  KEEN_HD float* at(int slot, int x, int y) const {
    return values + (ptrdiff_t{slot} * rows() + y + kPathBorder) * stride() + x + kPathBorder;
  }
  /// Block (0, 0) is centred on the frame's corner.
  KEEN_HD int block_columns() const { return ceil_div(width, kPathStride) + 1; }
  KEEN_HD int block_rows() const { return ceil_div(height, kPathStride) + 1; }
  KEEN_HD const float* block(int slot, int column, int row, int dx, int dy) const {
    return at(slot, std::clamp((column - 1) * kPathStride + dx, -kPathBorder, width),
              std::clamp((row - 1) * kPathStride + dy, -kPathBorder, height));
  }
};

/// Fills a level, with its border, from a slice or from the level below.
struct PathLevelJob {
  PathLevel level, below;
  const float* slice = nullptr;
  int slot = 0;

  KEEN_HD int columns() const { return level.stride(); }
  KEEN_HD int rows() const { return level.rows(); }
  KEEN_HD void run(int column, int row) const {
    const int x = replicate(column - kPathBorder, level.width),
              y = replicate(row - kPathBorder, level.height);
    float& value = *level.at(slot, column - kPathBorder, row - kPathBorder);
    if (slice) {
      value = slice[ptrdiff_t{y} * level.width + x];
    } else {
      const float *upper = below.at(slot, 2 * x, 2 * y), *lower = upper + below.stride();
      value = static_cast<float>(static_cast<int>(upper[0] + upper[1] + lower[0] + lower[1] + 2) >> 2);
    }
  }
};

struct PathMatch {
  int16_t dx, dy;
  float error;  ///< half of the mean squared difference, which for a true match is the noise's variance
};

/// The frame itself comes first. It is matched with itself two pixels along, which bounds its noise.
struct PathFrames {
  int count = 0;
  int slots[kMaxPathFrames] = {};
};

struct PathMatchJob {
  PathLevel level, above;
  PathFrames frames;
  PathMatch* matches = nullptr;  ///< for each block, and in that for each frame
  const PathMatch* coarser = nullptr;
  bool is_finest = false;

  /// `sums.magnitudes` and `sums.squares` add up the differences of two blocks.
  template <class Sums>
  KEEN_HD PathMatch match(const Sums& sums, int column, int row, int frame) const {
    const float* own = level.block(frames.slots[0], column, row, 0, 0);
    const auto other = [&](int dx, int dy) { return level.block(frames.slots[frame], column, row, dx, dy); };
    int x = frame == 0 ? 2 : 0, y = 0;
    if (frame > 0) {
      // Standing still is favoured, or flat places would be matched with the noise that is most like theirs.
      float minimum = 0.97F * sums.magnitudes(own, other(0, 0), level.stride());
      const auto attempt = [&](int dx, int dy) {
        if (dx == x && dy == y) return;
        if (const float cost = sums.magnitudes(own, other(dx, dy), level.stride()); cost < minimum)
          minimum = cost, x = dx, y = dy;
      };
      // The block above, and its four neighbours.
      for (int i = 0; coarser && i < 5; ++i) {
        const int above_x = replicate(column / 2 + (i == 1) - (i == 2), above.block_columns());
        const int above_y = replicate(row / 2 + (i == 3) - (i == 4), above.block_rows());
        const PathMatch guess =
            coarser[(ptrdiff_t{above_y} * above.block_columns() + above_x) * frames.count + frame];
        if (guess.dx != 0 || guess.dy != 0) attempt(2 * guess.dx, 2 * guess.dy);
      }
      const int halo = !coarser ? kCoarsestRadius : is_finest ? 1 : 2, centre_x = x, centre_y = y;
      for (int dy = -halo; dy <= halo; ++dy) {
        for (int dx = -halo; dx <= halo; ++dx) attempt(centre_x + dx, centre_y + dy);
      }
    }
    return {static_cast<int16_t>(x), static_cast<int16_t>(y),
            is_finest ? sums.squares(own, other(x, y), level.stride()) / (2 * kPathBlock * kPathBlock) : 0};
  }
  KEEN_HD PathMatch& result(int column, int row, int frame) const {
    return matches[(ptrdiff_t{row} * level.block_columns() + column) * frames.count + frame];
  }
};

/// With a block's columns shared out.
template <class Team>
struct BlockSums {
  template <class Term>
  KEEN_HD static float over(const float* a, const float* b, ptrdiff_t stride, Term term) {
    float sum = 0;
    for (int x = Team::first(); x < kPathBlock; x += Team::step()) {
      KEEN_UNROLL
      for (int y = 0; y < kPathBlock; ++y) sum += term(a[y * stride + x] - b[y * stride + x]);
    }
    return Team::sum(sum);
  }
  KEEN_HD static float magnitudes(const float* a, const float* b, ptrdiff_t stride) {
    return over(a, b, stride, [](float difference) { return std::abs(difference); });
  }
  KEEN_HD static float squares(const float* a, const float* b, ptrdiff_t stride) {
    return over(a, b, stride, [](float difference) { return difference * difference; });
  }
};

/// A match counts half once its error is this share over the noise's. A block's own error varies by a tenth.
inline constexpr float kHalfWeightExcess = 0.2F;

KEEN_HD float path_weight(float error, float variance) {
  const float excess = std::max(error / variance - 1, 0.0F) / kHalfWeightExcess;
  return 1 / (1 + excess * excess);
}

struct PathAverageJob {
  PathLevel level;
  PathFrames frames;
  const PathMatch* matches = nullptr;
  float variance = 1;
  float* slice = nullptr;

  /// Makes `kColumns` by `kRows` pixels, which lie under the same four blocks.
  template <int kColumns, int kRows>
  KEEN_HD void run(int left, int top) const {
    const auto share = [](int place, int later) {
      const float rising = (static_cast<float>(place) + 0.5F) / kPathStride;
      return later ? rising : 1 - rising;
    };
    const int x = left % kPathStride, y = top % kPathStride;
    float result[kRows][kColumns] = {};
    for (int corner = 0; corner < 4; ++corner) {
      const int across = corner % 2, down = corner / 2, column = left / kPathStride + across,
                row = top / kPathStride + down;
      const PathMatch* match = matches + (ptrdiff_t{row} * level.block_columns() + column) * frames.count;
      float sums[kRows][kColumns] = {}, weights = 0;
      for (int frame = 0; frame < frames.count; ++frame) {
        const PathMatch path = frame == 0 ? PathMatch{} : match[frame];
        const float weight = path_weight(path.error, variance);
        const float* from = level.block(frames.slots[frame], column, row, path.dx, path.dy) +
                            ptrdiff_t{(1 - down) * kPathStride + y} * level.stride() +
                            (1 - across) * kPathStride + x;
        for (int j = 0; j < kRows; ++j, from += level.stride()) {
          KEEN_KEEP_LOOP
          for (int i = 0; i < kColumns; ++i) sums[j][i] += weight * from[i];
        }
        weights += weight;
      }
      for (int j = 0; j < kRows; ++j) {
        const float factor = share(y + j, down) / weights;
        KEEN_KEEP_LOOP
        for (int i = 0; i < kColumns; ++i) result[j][i] += sums[j][i] * factor * share(x + i, across);
      }
    }
    for (int j = 0; j < kRows && top + j < level.height; ++j) {
      for (int i = 0; i < kColumns && left + i < level.width; ++i)
        slice[ptrdiff_t{top + j} * level.width + left + i] = result[j][i];
    }
  }
};

struct PathKernel {
  static void reference(const PathLevelJob& job);
  static void simd(const Executor& executor, const PathLevelJob& job);
  static void cuda(const Executor& executor, const PathLevelJob& job);
  static void reference(const PathMatchJob& job);
  static void simd(const Executor& executor, const PathMatchJob& job);
  static void cuda(const Executor& executor, const PathMatchJob& job);
  static void reference(const PathAverageJob& job);
  static void simd(const Executor& executor, const PathAverageJob& job);
  static void cuda(const Executor& executor, const PathAverageJob& job);
};

}  // namespace keen
