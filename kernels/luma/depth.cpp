#include "kernels/luma/depth.h"

#include <bit>
#include <utility>

#include "common/error.h"
#include "common/histogram.h"
#include "kernels/luma/level_counts.h"

namespace keen {
namespace {

constexpr int kMinDepth = 10, kDepthStep = 2;
/// At most one sample in this many is an outlier.
constexpr int kOutlierOneIn = 1000;
/// The low bits that a level lacks, when it was read at a depth of 16.
constexpr int kDroppedBits = 16 - kLevelBits;

int depth_holding(uint32_t sample_bits) {
  return std::max(kMinDepth, round_up(static_cast<int>(std::bit_width(sample_bits)), kDepthStep));
}

/// How many samples are no outliers. Noise and highlights reach a little above the bulk of a picture, and
/// outliers lie over twice as high.
int count_inliers(const CumulativeHistogram& levels) {
  return levels.count_up_to(2 * levels.value_of_rank(levels.count() - levels.count() / kOutlierOneIn) + 1);
}

/// Whether the picture reaches the white of that depth, and does not merely jump over it.
bool reaches_white(const CumulativeHistogram& levels, int depth) {
  const int white = 1 << (depth - kDroppedBits);
  return levels.count_up_to(white + white / 8) - levels.count_up_to(white - white / 8) >
         levels.count() / (10 * kOutlierOneIn);
}

}  // namespace

void check_depth(uint32_t sample_bits, int depth) {
  if (sample_bits >> depth != 0) {
    throw Error(Fault::settings, "the frame has samples of ", std::bit_width(sample_bits),
                " bits, but bit-depth or the format says ", depth);
  }
}

bool DepthEstimator::needs_estimate(const SampleRange& range, int depth) {
  const int needed = depth_holding(range.bits);
  const bool fell = needed < std::exchange(last_needed_, needed) && needed < depth;
  // The same number of pixels over white are the same hot pixels, which the last estimate has seen.
  const bool rose = std::exchange(last_over_white_, range.over_white) != range.over_white && needed > depth;
  // The OR cannot show that the picture has darkened under a hot pixel, so a new depth is checked again, at
  // intervals that double.
  const bool due = std::has_single_bit(++frames_since_change_) && depth > kMinDepth;
  return rose || fell || due;
}

int DepthEstimator::estimate(const Executor& executor, const LumaSource& source, int present,
                             bool unchanged) {
  const Plane levels = level_plane(executor, levels_, source.plane.width, source.plane.height);
  executor.zero(range_.resize(executor, 1), sizeof(SampleRange));
  dispatch<LumaKernel>(executor, LumaJob{source, 16, levels, range_.data()});
  executor.zero(counts_.resize(executor, kLevelCount), kLevelCount * sizeof(int));
  dispatch<LevelCountKernel>(executor, LevelCountJob{levels, counts_.data()});
  const SampleRange& range = range_.download(executor, 1)[0];
  const std::span<const int> counts = counts_.download(executor, kLevelCount);
  executor.wait();
  const CumulativeHistogram histogram(counts);

  // With no outliers the OR counts, since a colour may be far brighter than its luma.
  const int inliers = count_inliers(histogram);
  const int fitting = depth_holding(
      inliers == histogram.count() ? range.bits : histogram.value_of_rank(inliers) << kDroppedBits);
  int depth = unchanged ? std::min(fitting, present) : fitting;
  while (depth < std::max(fitting, present) && reaches_white(histogram, depth)) depth += kDepthStep;
  if (std::exchange(last_estimate_, depth) != depth) frames_since_change_ = 0, last_needed_ = 16;
  return depth;
}

}  // namespace keen
