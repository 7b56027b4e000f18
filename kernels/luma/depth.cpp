#include "kernels/luma/depth.h"

#include <bit>
#include <numeric>
#include <span>
#include <utility>

#include "common/error.h"

namespace keen {
namespace {

/// A picture that hovers about a power of two must not change its depth on every frame.
constexpr int kFramesBeforeFalling = 128;
/// At most one sample in this many is wild.
constexpr int kWildOneIn = 1000;

int depth_holding(uint32_t sample_bits) {
  return std::max(10, round_up(static_cast<int>(std::bit_width(sample_bits)), 2));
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

}  // namespace

void check_depth(uint32_t sample_bits, int depth) {
  if (sample_bits >> depth != 0) {
    throw Error(Fault::settings, "the frame has samples of ", std::bit_width(sample_bits),
                " bits, but bit-depth or the format says ", depth);
  }
}

bool DepthJudge::doubts(uint32_t sample_bits, int depth) {
  const int needed = depth_holding(sample_bits);
  const bool plunged = needed < std::exchange(last_needed_, needed) && needed + 2 < depth;
  frames_below_ = needed < depth ? frames_below_ % kFramesBeforeFalling + 1 : 0;
  return needed > depth || plunged || frames_below_ == kFramesBeforeFalling;
}

int DepthJudge::judge(const Executor& executor, const LumaSource& source) {
  const Plane placed = level_plane(executor, levels_, source.plane.width, source.plane.height);
  const int of_all = last_needed_ = depth_holding(read_and_take_bits(executor, {source, 16, placed}, bits_));
  if (of_all == depth_holding(0)) return of_all;

  const Image levels(placed.width, placed.height, 1, kLevelBits);
  executor.download(copy_between(placed, levels.plane()));
  std::vector<int> up_to(1 << kLevelBits);
  for (int y = 0; y < placed.height; ++y) {
    for (const uint16_t level : std::span(levels.plane().row<uint16_t>(y), placed.width)) ++up_to[level];
  }
  std::partial_sum(up_to.begin(), up_to.end(), up_to.begin());
  const auto level_of_rank = [&](int rank) {
    return std::lower_bound(up_to.begin(), up_to.end(), rank) - up_to.begin();
  };

  // Noise and highlights reach a little above the bulk of the picture; what is wild lies far above.
  const int all = up_to.back();
  const int tame = up_to[std::min(2 * level_of_rank(all - all / kWildOneIn) + 1, std::ssize(up_to) - 1)];
  return tame == all ? of_all : depth_holding(level_of_rank(tame) << (16 - kLevelBits));
}

Plane LumaReader::read(const Executor& executor, const LumaSource& source, Scratch& memory) {
  const int stated = stated_depth(source);
  LumaJob job{source, stated != 0 ? stated : depth_,
              level_plane(executor, memory, source.plane.width, source.plane.height),
              bits_.reserve<uint32_t>(executor, 1)};
  if (stated == 8 * source.plane.sample_bytes()) {
    dispatch<LumaKernel>(executor, job);  // every sample fits, so there is nothing to wait for
  } else if (const uint32_t bits = read_and_take_bits(executor, job, bits_); stated != 0) {
    check_depth(bits, stated);
  } else if (judge_.doubts(bits, depth_)) {
    depth_ = judge_.judge(executor, source);
    if (std::exchange(job.depth, depth_) != depth_) dispatch<LumaKernel>(executor, job);
  }
  return job.levels;
}

}  // namespace keen
