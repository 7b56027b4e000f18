// Least median of squares over pairs from a sample gives a start, and least squares over its inliers the
// result.
#include "kernels/track/motion.h"

#include "common/pixel_aspect.h"
#include "common/random.h"
#include "kernels/track/similarity.h"

namespace keen {

Motion estimate_motion(std::span<const Track> tracks, Vec2 centre, double pixel_aspect) {
  // Tracks are oldest first.
  tracks = {tracks.begin(),
            std::ranges::partition_point(tracks, [](const Track& track) { return track.age > 0; })};
  if (tracks.empty()) return {};
  const AffineMap square = to_square_pixels(pixel_aspect);
  const auto moved = [&](const Track& t) {
    return Moved{square(Vec2{t.x - t.dx, t.y - t.dy} - centre), square(Vec2{t.x, t.y} - centre)};
  };
  constexpr size_t kSample = 127, kTrials = 32;
  std::vector<Moved> sample(std::min(kSample, tracks.size()));
  for (size_t i = 0; i < sample.size(); ++i) sample[i] = moved(tracks[i * tracks.size() / sample.size()]);

  Random random(1);
  AffineMap best;
  double minimum = HUGE_VAL;
  std::vector<double> errors(sample.size());
  const auto median = errors.begin() + std::ssize(errors) / 2;
  for (size_t trial = 0; trial < kTrials; ++trial) {
    SimilarityFit pair;
    for (int i = 0; i < 2; ++i) pair.add(sample[random.next() % sample.size()]);
    const AffineMap tried = pair.result();
    std::ranges::transform(sample, errors.begin(), [&](const Moved& m) { return m.error(tried); });
    if (std::ranges::count_if(errors, [&](double error) { return error < minimum; }) <=
        median - errors.begin())
      continue;
    std::nth_element(errors.begin(), median, errors.end());
    std::tie(best, minimum) = std::pair(tried, *median);
  }

  const double limit = std::clamp(6 * minimum, 0.25 * 0.25, 3.0 * 3.0);
  int inliers = 0;
  for (int round = 0; round < 2; ++round) {
    SimilarityFit fit;
    for (const Track& track : tracks) {
      if (const Moved m = moved(track); m.error(best) <= limit) fit.add(m);
    }
    if ((inliers = static_cast<int>(fit.weight())) == 0) return {};
    best = fit.result();
  }
  return {in_stored_pixels(best, pixel_aspect), inliers};
}

}  // namespace keen
