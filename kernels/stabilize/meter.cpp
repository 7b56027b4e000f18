#include "kernels/stabilize/meter.h"

#include "kernels/track/motion.h"

namespace keen {
namespace {

/// Tracks on so many pixels give the motion to a few hundredths of one of them.
constexpr int kMaxTrackedPixels = 700 * 500;
/// Corners are kept as far apart as this many would lie on a grid, so that a detailed object in front cannot
/// outvote the rest.
constexpr int kTracks = 200;
/// Fewer, or a smaller share of those in the frame before, agree by chance at a cut.
constexpr int kMinInliers = 6;
constexpr double kMinInlierShare = 0.12;

}  // namespace

bool MotionMeter::saw_features() const { return tracks_ >= kMinInliers; }

Motion MotionMeter::measure(const Executor& executor, const LumaSource& source) {
  int halvings = 0;
  while (int64_t{source.plane.width >> halvings} * (source.plane.height >> halvings) > kMaxTrackedPixels)
    ++halvings;
  LumaSource small = source;
  if (halvings > 0) {
    reader_.submit(executor, source, pyramid_.luma);
    reader_.check(executor, pyramid_.luma);
    pyramid_.rebuild(executor, halvings + 1);
    small = {.plane = pyramid_.planes.levels[halvings], .bit_depth = kLevelBits};
  }
  const double spacing = std::sqrt(1.0 * small.plane.width * small.plane.height / kTracks);
  const TrackSettings settings{
      {}, {.max_features = kTracks, .min_distance = std::max(4.0, 0.8 * spacing), .quality = 0.002}};
  tracker_.submit(executor, small, settings, context_);
  const std::vector<Track>& tracks = tracker_.collect(executor, settings, context_);
  const int before = std::exchange(tracks_, static_cast<int>(tracks.size()));
  const double size = 1 << halvings;
  Motion motion = estimate_motion(tracks, centre_of(source.plane.bounds()) * (1 / size));
  motion.map.origin = motion.map.origin * size;
  return motion.inliers >= std::max<double>(kMinInliers, kMinInlierShare * before) ? motion : Motion{};
}

}  // namespace keen
