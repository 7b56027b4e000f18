// The noise of a frame, from histograms over its tiles. Defects spoil few tiles, so quantiles ignore them.
#pragma once

#include "kernels/inspect/windows.h"

namespace keen {

/// Bins are exact below 128, and then 64 to an octave.
inline constexpr int kBins = 1024;
/// In 256ths of a sigma. Pooled noise is far from Gaussian on real material, so its "sigma" is defined by
/// the value that good material does not reach, which scores this much.
inline constexpr int kUsualThreshold = 1664;

inline constexpr int kFewestCrowdedTiles = 512;

KEEN_HD int bin_of(int value) {
  const int shift = bits_in(value >> 7);
  return std::min(64 * shift + (value >> shift), kBins - 1);
}

KEEN_HD int middle_of_bin(int bin) {
  const int shift = std::max(0, bin / 64 - 1);
  return ((bin - 64 * shift) << shift) + ((1 << shift) >> 1);
}

/// Histograms of the tiles' peaks for each kind of window come first.
enum Histogram { kResiduals = kPoolings, kLocalResiduals, kPixelPeaks, kHistograms };
enum Total { kControl, kPixels, kEdges, kOutliers, kEdgeOutliers, kTotals };

struct Tally {
  int counts[kHistograms][kBins];
  unsigned long long totals[kTotals];
};

/// What one tile adds to a tally.
struct TileEntry {
  int bins[kHistograms];
  int totals[kTotals];
};

KEEN_HD int median_of_five(const int (&v)[5]) {
  const int low = std::max(std::min(v[0], v[1]), std::min(v[2], v[3]));
  const int high = std::min(std::max(v[0], v[1]), std::max(v[2], v[3]));
  return v[4] - ridge(low, v[4], high);
}

/// The median of the row medians of 5 x 5 tiles, mirrored at the border.
KEEN_HD int local_residual(const CompareJob& job, int index) {
  const int columns = job.grid.columns(), rows = job.grid.rows();
  const auto mirrored = [](int i, int size) {
    return replicate(i < size ? magnitude(i) : 2 * size - 2 - i, size);
  };
  const int own = std::max(0, job.sums[index].residual);
  int xs[5], medians[5];
  for (int i = 0; i < 5; ++i) xs[i] = mirrored(index % columns + i - 2, columns);
  for (int j = 0; j < 5; ++j) {
    const TileSums* row = job.sums + ptrdiff_t{mirrored(index / columns + j - 2, rows)} * columns;
    int values[5];
    for (int i = 0; i < 5; ++i) values[i] = row[xs[i]].residual < 0 ? own : row[xs[i]].residual;
    medians[j] = median_of_five(values);
  }
  return median_of_five(medians);
}

/// A mean residual against the one that the scales were set for, of 1024.
KEEN_HD int relative_residual(int residual, const Scales& scales) {
  return std::max(64, residual * 256 / scales.outlier);
}

/// Peaks are taken over 32 x 32 pixels whatever the tile's size, and windows against the local residual.
KEEN_HD TileEntry entry_of(const GroupJob& job, int index, int local) {
  const CompareJob& compared = job.compared;
  const Rect tile = compared.grid.tile(index);
  const TileGrid cells = compared.grid.cells();
  constexpr int kCells = kMaxTileSide / kCellSide;
  const int left = std::max(0, std::min(tile.x / kCellSide, cells.columns() - kCells));
  const int top = std::max(0, std::min(tile.y / kCellSide, cells.rows() - kCells));
  CellPeaks windows{};
  int pixel = 0;
  for (int row = top; row < std::min(top + kCells, cells.rows()); ++row) {
    for (int column = left; column < std::min(left + kCells, cells.columns()); ++column) {
      const int cell = row * cells.columns() + column;
      const CellPeaks peaks = job.peaks[cell];
      KEEN_KEEP_LOOP
      for (int i = 0; i < 8; ++i) windows.of[i] = peaks.of[i] > windows.of[i] ? peaks.of[i] : windows.of[i];
      pixel = std::max<int>(pixel, compared.cell_excess[cell]);
    }
  }
  const TileSums& sums = compared.sums[index];
  TileEntry entry{{},
                  {sums.control, compared.plans[index].pixels, sums.sample.edges, sums.sample.outliers,
                   sums.sample.edge_outliers}};
  const int relative = relative_residual(local, compared.scales);
  for (int kind = 0; kind < kPoolings; ++kind) entry.bins[kind] = bin_of(windows.of[kind] * 1024 / relative);
  entry.bins[kResiduals] = bin_of(sums.residual);
  entry.bins[kLocalResiduals] = bin_of(local);
  entry.bins[kPixelPeaks] = bin_of(pixel);
  return entry;
}

/// The value that `percent` of the lowest `count` entries lie under, in a cumulative histogram.
KEEN_HD int quantile(const int* cumulative, int count, int percent) {
  if (count == 0) return 0;
  const auto rank = static_cast<int>(int64_t{count} * percent / 100);
  int bin = 0;
  for (int step = kBins / 2; step > 0; step /= 2) {
    if (cumulative[bin + step - 1] <= rank) bin += step;
  }
  return middle_of_bin(bin);
}

/// How many tiles lie outside the wide areas that are far rougher than the rest. The others are taken to
/// have the highest peaks, so that large defects have no say in the limits.
KEEN_HD int smooth_tiles(const Tally& tally, int quantum) {
  const int* locals = tally.counts[kLocalResiduals];
  return locals[bin_of(quantile(locals, locals[kBins - 1], 20) * 13 / 8 + 4 * quantum)];
}

/// Real material has longer tails than Gaussian noise. This is the sigma, in sixteenths of a level, whose
/// 6.5 sigma lies as far out as the spread of the tiles' peaks suggests: for Gaussian noise, that is
/// 8 interquartile ranges above their median. Tiles that lie as far above the very lowest are left out
/// first, so that faulty lines through most tiles do not pass for noise.
KEEN_HD int sigma_of_tails(const int* peaks, int all, int quantum) {
  const int low = quantile(peaks, all, 20);
  const int good =
      std::min(all, peaks[bin_of(low + 18 * (low - quantile(peaks, all, 5)) + low / 2 + quantum)]);
  const int spread = quantile(peaks, good, 75) - quantile(peaks, good, 25) - quantum / 2;
  return (quantile(peaks, good, 50) + 8 * std::max(0, spread)) * 32 / 13;
}

/// The limit for one kind of window, mostly a multiple of the usual tile's peak. Tiles far above the spread
/// of the quieter half are left out.
KEEN_HD int pooled_limit(const Tally& tally, const GroupJob& job, int kind) {
  const int* peaks = tally.counts[kind];
  const int all = smooth_tiles(tally, job.quantum);
  const int low = quantile(peaks, all, 20), middle = quantile(peaks, all, 50);
  const int good = std::min(all, peaks[bin_of(std::max(low * 5 / 2, middle + 12 * (middle - low)))]);
  const int usual = quantile(peaks, good, 50);
  const int high = quantile(peaks, good, 90);
  int limit = usual * 35 / 16;
  // Threads differ, so some weaves are streaky; and Gaussian noise has very even energy.
  if (is_bar(kind)) limit = std::max(usual * 3, high * 11 / 4);
  if (kind == kEnergy) limit = std::clamp(usual + 8 * (high - usual), usual * 8 / 5, usual * 2);
  if (is_band(kind)) limit = std::clamp(usual + 12 * (high - usual), usual * 8 / 5, usual * 2);
  // Where cells are larger than tiles, some tiles are rougher than others by nature.
  if (job.compared.scales.large_cells)
    limit = std::max(limit, high + (is_long(kind) ? 6 : 4) * (high - usual));
  return job.baseline.sigma > 0 ? std::min(limit, job.baseline.pooled[kind] * 3 / 2) : limit;
}

/// Sigma is sqrt(pi / 2) mean deviations, and rounding the samples alone makes about 0.4 of a step.
KEEN_HD int gaussian_sigma(int residual, int quantum) { return std::max(residual * 321 / 256, 6 * quantum); }

/// All but the pooled limits. The histograms of `tally` must be cumulative.
KEEN_HD void estimate_noise(const Tally& tally, const GroupJob& job, FrameNoise& noise) {
  const int* residuals = tally.counts[kResiduals];
  const int tiles = residuals[kBins - 1];
  noise.median_residual = quantile(residuals, tiles, 50);
  noise.good_residual = std::min(noise.median_residual, quantile(residuals, tiles, 20) * 5 / 4);
  const auto ratio = [&](Total total, int unit, unsigned long long of) {
    return static_cast<int>(tally.totals[total] * unit / (of + !of));
  };
  noise.contrast = ratio(kControl, 1, tiles);
  noise.outliers = ratio(kOutliers, 4 * 1024, tally.totals[kPixels]);
  noise.edge_outliers = ratio(kEdgeOutliers, 1024, tally.totals[kEdges] + 256);
  const int gaussian = gaussian_sigma(noise.good_residual, job.quantum);
  // The tails have a say only when they are clearly long, so that chance does not blunt clean material.
  // Far longer than any rough material's, they mean faults all over the frame.
  const int measured =
      sigma_of_tails(tally.counts[kPixelPeaks], smooth_tiles(tally, job.quantum), job.quantum);
  int tails = measured > 4 * gaussian ? gaussian : std::min(measured, 3 * gaussian);
  tails = std::min(tails, 4 * tails - gaussian * 4);
  // On material as rough as a weave, windows find the defects, and single pixels mostly false ones.
  if (noise.contrast < 4 * noise.good_residual && !job.compared.scales.large_cells) tails += tails / 8;
  if (job.baseline.sigma > 0) tails = std::min(tails, job.baseline.sigma * 3 / 2);
  noise.sigma = std::max(gaussian, tails);
  const auto least =
      static_cast<int>(std::min<int64_t>(int64_t{noise.sigma} * job.threshold / (16 * 256), 1 << 15));
  const int hot_tiles = tiles - tally.counts[kPixelPeaks][bin_of(std::max(least, job.min_contrast))];
  noise.crowded = hot_tiles > std::max(tiles / 2, int{kFewestCrowdedTiles});
}

}  // namespace keen
