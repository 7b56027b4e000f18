#include "kernels/inspect/score/bank/blocks.h"

#include <numeric>

#include "common/numerics.h"

namespace keen {
namespace {

/// A deviation is taken from the quartiles of this many responses. Each counts for this share of one in a sum
/// of squares.
constexpr size_t kPlaces = 2048;
constexpr double kQuartileEfficiency = 0.37;

std::vector<Rect> telling_blocks(const SampledRuns& runs, int side) {
  const TileGrid grid{side, runs.levels.width, runs.levels.height};
  std::vector<Rect> blocks;
  for (int i = 0; i < grid.count(); ++i) {
    const Rect block = grid.tile(i);
    // A template's outermost pixels are not judged.
    const Rect inner = block.grown(-2).empty() ? block : block.grown(-2);
    const auto tells = [&](int y) { return runs.is_telling({inner.x, y, inner.width, 1}); };
    const bool whole =
        block.width == std::min(side, grid.width) && block.height == std::min(side, grid.height);
    if (whole && tells(inner.y) && tells(inner.bottom() - 1)) blocks.push_back(block);
  }
  return blocks;
}

/// Blocks are alike only if each holds a whole repeat. Some three each way are the fewest that tell anything.
int block_side(double period, const Rect& bounds) {
  return std::max(kPeakBlock, std::min(round_up(static_cast<int>(period), kCellSide),
                                       std::min(bounds.width, bounds.height) / 3 / kCellSide * kCellSide));
}

double mean_size(const Plane& error, const Rect& block) {
  int64_t sum = 0;
  for (int y = block.y; y < block.bottom(); ++y) {
    int row = 0;
    for (const int value : std::span(error.row<int16_t>(y) + block.x, block.width)) row += magnitude(value);
    sum += row;
  }
  return static_cast<double>(sum) / block.width / block.height;
}

int peak_in(const DetectorMap& layer, const Rect& area) {
  const int shift_x = kCellShift + layer.spread_x(), shift_y = kCellShift + layer.spread_y();
  int16_t peak = 0;
  for (int y = area.y >> shift_y; y <= (area.bottom() - 1) >> shift_y; ++y) {
    const int16_t* row = layer.peaks.row<int16_t>(y);
    for (int x = area.x >> shift_x; x <= (area.right() - 1) >> shift_x; ++x) peak = std::max(peak, row[x]);
  }
  return peak;
}

std::vector<Shift> places_in(const std::vector<Rect>& blocks) {
  std::vector<Shift> places;
  for (size_t i = 0; !blocks.empty() && i < kPlaces; ++i) {
    const Rect& block = blocks[i * blocks.size() / kPlaces];
    places.push_back({block.x + static_cast<int>(i * 40503 & 0xFFFF) * block.width / 65536,
                      block.y + static_cast<int>(i * 27146 & 0xFFFF) * block.height / 65536});
  }
  return places;
}

/// By radix, in a fifth of the time that comparing takes. The values lie within 16 bits of each other.
void sort_samples(std::vector<int>& values) {
  const int minimum = std::ranges::min(values);
  std::vector<int> sorted(values.size());
  for (const int shift : {0, 8}) {
    std::array<int, 256> starts{};
    for (const int value : values) ++starts[(value - minimum) >> shift & 255];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
    for (const int value : values) sorted[starts[(value - minimum) >> shift & 255]++] = value;
    values.swap(sorted);
  }
}

/// Of a layer's only detector.
double deviation_of(const DetectorMap& layer, const std::vector<Shift>& places) {
  std::vector<int> responses(places.size());
  const ScaledDetector detector = layer.detectors[0];
  ptrdiff_t offsets[kLineRadius];
  for (int along = 1; along <= kLineRadius; ++along)
    offsets[along - 1] = offset_on_line(layer, along, detector.slope);
  std::ranges::transform(places, responses.begin(), [&](Shift place) {
    const int x = place.dx >> layer.shift_x, y = place.dy >> layer.shift_y;
    if (detector.shape != Shape::line) return response_at(layer, detector, x, y);
    const int16_t* at = layer.map.row<int16_t>(y) + x;
    int sum = *at;
    for (const ptrdiff_t offset : offsets) sum += at[offset] + at[-offset];
    return sum;
  });
  sort_samples(responses);
  return (quantile_of_sorted(responses, 0.75) - quantile_of_sorted(responses, 0.25)) / 1.349;
}

/// Student's: a deviation that comes from few independent windows may be too low by chance.
double margin_for_few(double samples, Shape shape) {
  const double windows = samples / (shape == Shape::point ? 1 : shape == Shape::spot ? 4 : weight_of(shape));
  return 1 + (kScoreAtLimit * kScoreAtLimit + 1) / (4 * kQuartileEfficiency * std::max(windows, 1.0));
}

/// The peaks of the blocks that hold no defect.
struct PeakSpread {
  double usual = 0, tail = 0;

  /// `peaks` are sorted, and only those up to `maximum` count.
  PeakSpread(const std::vector<int>& peaks, double maximum) {
    const std::span good(peaks.begin(), std::upper_bound(peaks.begin(), peaks.end(), maximum));
    if (good.empty()) return;
    usual = quantile_of_sorted(good, 0.5);
    tail = usual + kTailSteps * (quantile_of_sorted(good, 0.9) - usual);
  }
};

}  // namespace

GoodBlocks::GoodBlocks(const SampledRuns& runs, const Plane& error, double period, int quantum)
    : bounds_(runs.levels.bounds()), small_(telling_blocks(runs, kPeakBlock)) {
  const TileGrid grid{block_side(period, bounds_), bounds_.width, bounds_.height};
  repeats_ = telling_blocks(runs, grid.side);
  if (repeats_.empty()) {
    places_ = places_in(repeats_ = small_);
    return;
  }
  // A wide defect is left out as a whole, since its peaks may be no higher than a long tail's.
  std::vector<double> sizes(grid.count());
  const auto size = [&](const Rect& block) -> double& { return sizes[grid.index_at(block.x, block.y)]; };
  for (const Rect& block : repeats_) size(block) = mean_size(error, block);
  const double maximum = kSpoiltSize * std::max(median_of(repeats_, size), kRoundingNoise * quantum);
  for (std::vector<Rect>* blocks : {&small_, &repeats_})
    std::erase_if(*blocks, [&](const Rect& block) { return size(block) > maximum; });
  places_ = places_in(repeats_);
}

PeakLevels GoodBlocks::peaks_of(const DetectorMap& layer, const DetectorSpec& spec, int size) const {
  const bool pixel = spec.map == kResidualMap;
  // Single pixels have an allowance on edges, which makes all places alike.
  const std::vector<Rect>& blocks = pixel ? small_ : repeats_;
  const int base = layer.base_weight * size / 16;
  // Rounding is independent from sample to sample, and a map of sizes varies far less than its mean.
  const double rounding = kSigmaPerSize * layer.min_size / 16 * std::sqrt(weight_of(spec.shape));
  // With no block to measure it in, a sum is taken to be as noisy as it could be.
  double sigma = std::max(pixel || blocks.empty() ? kSigmaPerSize * size / 16 * weight_of(spec.shape)
                                                  : deviation_of(layer, places_),
                          rounding);
  PeakLevels result{1.0 * peak_in(layer, bounds_) - base, kScoreAtLimit * sigma, kScoreAtLimit * sigma};
  if (blocks.empty()) return result;

  std::vector<int> peaks(blocks.size());
  std::ranges::transform(blocks, peaks.begin(),
                         [&](const Rect& block) { return std::max(0, peak_in(layer, block) - base); });
  sort_samples(peaks);
  const double longest = kLongestTails * result.gaussian;
  const double spoilt = kSpoiltBlock * std::max(quantile_of_sorted(peaks, 0.2), 2 * sigma);
  // Cutting off shortens a long tail, so the blocks that the rest would pass are taken in again.
  const double passed = std::max(spoilt, PeakSpread(peaks, std::min(spoilt, longest)).tail);
  const auto [usual, tail] = PeakSpread(peaks, std::min(passed, longest));

  // Where Gaussian noise would peak lower, part of each block is rougher than the rest, or has no allowance.
  const int samples = blocks[0].width * blocks[0].height >> (layer.shift_x + layer.shift_y);
  sigma = std::max(sigma, usual / (pixel ? kUsualPixelPeak : std::sqrt(2 * std::log(samples + 2))));
  result.gaussian =
      std::max(kScoreAtLimit * sigma, pixel ? 0 : std::sqrt(usual * usual + kGaussianTail * sigma * sigma));
  const double minimum = result.gaussian * (is_energy(spec.map) ? kEnergyMargin : 1);
  // The tails of sums lie between Gaussian and exponential, unless whole repeats differ from each other.
  // Sizes do not cancel as signed samples do, so a spot of them keeps most of the long tail of a rough
  // thread.
  const bool of_repeats = blocks[0].width > kPeakBlock;
  const double halfway = std::sqrt(tail * minimum);
  const bool sums_sizes = is_energy(spec.map) && spec.shape == Shape::spot;
  const double seen = std::max(minimum, pixel || of_repeats ? tail
                                        : sums_sizes        ? std::sqrt(tail * halfway)
                                                            : halfway);
  const double margin = margin_for_few(std::max(samples, 1) * static_cast<double>(blocks.size()), spec.shape);
  result.limit = std::min(seen * margin, kLongestTails * minimum);
  return result;
}

double rough_margin(const DetectorSpec& spec) {
  // A warp thread's level, or any thread's roughness.
  const bool follows_a_thread =
      spec.shape == Shape::line &&
      (is_energy(spec.map) || (kMapSpecs[spec.map].runs_down() && magnitude(spec.slope) <= 1));
  if (follows_a_thread) return kStreakMargin;
  // The limit for single pixels already follows their whole tail.
  return spec.shape == Shape::spot || spec.map == kResidualMap ? 1 : kGrainMargin;
}

}  // namespace keen
