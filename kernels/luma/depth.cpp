#include "kernels/luma/depth.h"

#include <bit>
#include <numeric>
#include <optional>
#include <span>
#include <utility>

#include "common/error.h"

namespace keen {
namespace {

constexpr int kLeastDepth = 10, kDepthStep = 2;
/// At most one sample in this many is wild.
constexpr int kWildOneIn = 1000;

int depth_holding(uint32_t sample_bits) {
  return std::max(kLeastDepth, round_up(static_cast<int>(std::bit_width(sample_bits)), kDepthStep));
}

/// Returns the OR of the samples, which waits for a GPU.
uint32_t read_and_take_bits(const Executor& executor, LumaJob job, Scratch& memory) {
  job.sample_bits = memory.reserve<uint32_t>(executor, 1);
  executor.zero(job.sample_bits, sizeof(uint32_t));
  dispatch<LumaKernel>(executor, job);
  uint32_t bits = 0;
  executor.download({&bits, job.sample_bits, sizeof bits});
  return bits;
}

/// Of levels that were read at a depth of 16.
class Histogram {
 public:
  explicit Histogram(const Plane& levels) : up_to_(1 << kLevelBits) {
    for (int y = 0; y < levels.height; ++y) {
      for (const uint16_t level : std::span(levels.row<uint16_t>(y), levels.width)) ++up_to_[level];
    }
    std::partial_sum(up_to_.begin(), up_to_.end(), up_to_.begin());
  }

  /// The highest sample that is not wild; nothing if none is. Noise and highlights reach a little above the
  /// bulk of a picture, and what is wild lies far above.
  std::optional<int> highest_tame() const {
    const int all = up_to_.back();
    const int tame = count_up_to(2 * sample_of_rank(all - all / kWildOneIn) + (1 << kDropped));
    return tame == all ? std::nullopt : std::optional(sample_of_rank(tame));
  }

  /// Whether the picture reaches the white of that depth, and does not merely leap over it.
  bool reaches_white(int depth) const {
    const int white = 1 << depth;
    return count_up_to(white + white / 8) - count_up_to(white - white / 8) >
           up_to_.back() / (10 * kWildOneIn);
  }

 private:
  static constexpr int kDropped = 16 - kLevelBits;

  int count_up_to(int sample) const { return up_to_[std::min(sample >> kDropped, (1 << kLevelBits) - 1)]; }
  int sample_of_rank(int rank) const {
    return static_cast<int>(std::lower_bound(up_to_.begin(), up_to_.end(), rank) - up_to_.begin())
           << kDropped;
  }

  std::vector<int> up_to_;
};

}  // namespace

void check_depth(uint32_t sample_bits, int depth) {
  if (sample_bits >> depth != 0) {
    throw Error(Fault::settings, "the frame has samples of ", std::bit_width(sample_bits),
                " bits, but bit-depth or the format says ", depth);
  }
}

bool DepthJudge::doubts(uint32_t sample_bits, int depth) {
  const int needed = depth_holding(sample_bits);
  const bool fell = needed < std::exchange(last_needed_, needed) && needed < depth;
  // The OR cannot show that the picture has shrunk under a lasting wild sample, so a new depth is checked
  // again, ever more seldom.
  const bool due = std::has_single_bit(++frames_since_change_) && depth > kLeastDepth;
  return needed > depth || fell || due;
}

int DepthJudge::judge(const Executor& executor, const LumaSource& source, int present, bool as_before) {
  const Plane placed = level_plane(executor, levels_, source.plane.width, source.plane.height);
  const Image levels(placed.width, placed.height, 1, kLevelBits);
  const uint32_t bits = read_and_take_bits(executor, {source, 16, placed}, bits_);
  executor.download(copy_between(placed, levels.plane()));
  const Histogram histogram(levels.plane());

  // The OR counts where nothing is wild, since a colour may be far brighter than its luma.
  const int fitting = depth_holding(histogram.highest_tame().value_or(bits));
  int depth = as_before ? std::min(fitting, present) : fitting;
  while (depth < std::max(fitting, present) && histogram.reaches_white(depth)) depth += kDepthStep;
  if (std::exchange(last_judged_, depth) != depth) frames_since_change_ = 0, last_needed_ = 16;
  return depth;
}

Plane LumaReader::read(const Executor& executor, const LumaSource& source, Scratch& memory) {
  const int stated = stated_depth(source);
  LumaJob job{source, stated != 0 ? stated : depth_,
              level_plane(executor, memory, source.plane.width, source.plane.height),
              bits_.reserve<uint32_t>(executor, 1)};
  if (stated != 0 && !can_overflow(source)) {
    dispatch<LumaKernel>(executor, job);  // every sample fits, so there is nothing to wait for
  } else if (const uint32_t bits = read_and_take_bits(executor, job, bits_); stated != 0) {
    check_depth(bits, stated);
  } else if (judge_.doubts(bits, depth_)) {
    depth_ = judge_.judge(executor, source, depth_);
    if (std::exchange(job.depth, depth_) != depth_) dispatch<LumaKernel>(executor, job);
  }
  return job.levels;
}

}  // namespace keen
