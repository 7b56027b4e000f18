// Least median of squares over pairs from a sample gives a start, and least squares over its inliers the
// result.
#include "kernels/track/motion.h"

#include "common/random.h"

namespace keen {
namespace {

struct Moved {
  Vec2 from, to;

  double error(const AffineMap& map) const { return dot(to - map(from), to - map(from)); }
};

class SimilarityFit {
 public:
  void add(const Moved& m) {
    ++count_;
    from_ = from_ + m.from;
    to_ = to_ + m.to;
    mixed_ = mixed_ + products(m.from, m.to);
    spread_ += dot(m.from, m.from);
  }
  int count() const { return count_; }
  /// Points that lie close together give only a shift.
  AffineMap result() const {
    const double share = 1.0 / count_, spread = spread_ - dot(from_, from_) * share;
    const Vec2 axis =
        spread > 16 * count_ ? (mixed_ - products(from_, to_) * share) * (1 / spread) : Vec2{1, 0};
    return AffineMap::of((to_ - from_.rotated_by(axis)) * share, axis);
  }

 private:
  static Vec2 products(Vec2 a, Vec2 b) { return {dot(a, b), cross(a, b)}; }

  int count_ = 0;
  Vec2 from_, to_, mixed_;
  double spread_ = 0;
};

}  // namespace

Motion estimate_motion(std::span<const Track> tracks, Vec2 centre) {
  // Tracks are oldest first.
  tracks = {tracks.begin(),
            std::ranges::partition_point(tracks, [](const Track& track) { return track.age > 0; })};
  if (tracks.empty()) return {};
  const auto moved = [&](const Track& t) {
    return Moved{{t.x - t.dx - centre.x, t.y - t.dy - centre.y}, {t.x - centre.x, t.y - centre.y}};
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
    if ((inliers = fit.count()) == 0) return {};
    best = fit.result();
  }
  return {best, inliers};
}

}  // namespace keen
