// The arithmetic of comparing one pixel, shared by the reference and the GPU.
#pragma once

#include "kernels/inspect/inspect.h"

namespace keen {

/// A product with a fraction of 2^15, rounded: one instruction on x86 and Arm.
KEEN_HD int scale(int value, int fraction) { return (value * fraction + (1 << 14)) >> 15; }

template <class Weight>
KEEN_HD int weigh(const Weight (&weights)[4], int a, int b, int c, int d) {
  return scale(a - c, weights[0]) + scale(b, weights[1]) + scale(c, weights[2]) + scale(d, weights[3]);
}

/// Of values that come halved: the sum of the middle two.
KEEN_HD int median_of_halves(int a, int b, int c, int d) {
  return std::max(std::min(a, b), std::min(c, d)) + std::min(std::max(a, b), std::max(c, d));
}

/// The range of a pixel and the four that touch it.
KEEN_HD int local_range(const Plane& levels, int x, int y) {
  int low = level_at(levels, x, y);
  int high = low;
  for (int step = -1; step <= 1; step += 2) {
    low = std::min(low, std::min(level_at(levels, x + step, y), level_at(levels, x, y + step)));
    high = std::max(high, std::max(level_at(levels, x + step, y), level_at(levels, x, y + step)));
  }
  return high - low;
}

/// Which row in four is sampled. It differs from tile to tile, so that no pitch keeps in step with it.
KEEN_HD int sampled_row(const Rect& tile) { return (tile.x + tile.y) / kMaxTileSide % 4; }

struct ComparedPixel {
  int excess, quad_part;
};

/// What is read for a pixel, at `x` and `y`.
struct PixelSamples {
  int x, y;
  int level, reference;
  int range;  ///< the local range, at the plan's edge
  bool inspected, sampled;
};

/// Adds a pixel to `sums`, which hold plain sums until `finish_sums`.
KEEN_HD ComparedPixel compare_pixel(const CompareJob& job, const TilePlan& plan, const PixelSamples& seen,
                                    TileSums& sums) {
  const auto& [x, y, level, reference, range, inspected, sampled] = seen;
  const Scales& scales = job.scales;

  const int residual = inspected ? level - reference : 0;
  const int size = magnitude(residual);

  const int excess = scale(std::max(0, size - scale(range, plan.slack)), plan.gain);
  const int forgiven = scale(std::max(0, range - scales.outlier), plan.pool_slack);
  const int most_pooled = kMostPooled;
  const int pooled = std::min(scale(std::max(0, size - forgiven), scales.pooling), most_pooled);
  const int signed_pooled = residual < 0 ? -pooled : pooled;
  sums.residual += std::min(size, scales.outlier);
  sums.offset += signed_pooled;
  if (sampled && inspected) {
    sums.control += magnitude(level - level_at(job.levels, x + plan.control.dx, y + plan.control.dy));
    sums.sample.edges += range > scales.edge_range;
    sums.sample.outliers += excess > scales.outlier;
    sums.sample.edge_outliers += range > scales.edge_range && excess > scales.outlier;
  }
  return {residual < 0 ? -excess : excess, signed_pooled + pooled * 65536};
}

KEEN_HD TileSums finish_sums(const TileGrid& grid, const TilePlan& plan, const TileSums& sums) {
  const Rect whole = grid.tile(0);
  const int pixels = std::max<int>(plan.pixels, 1);
  // A saturated hole has no noise, and says nothing of the material's.
  const bool telling = 2 * plan.pixels >= whole.width * whole.height && sums.control > 0;
  return {telling ? 16 * sums.residual / pixels : -1, 0, 16 * sums.offset / pixels,
          64 * sums.control / pixels, sums.sample};
}

}  // namespace keen
