// Least median of squares over pairs from a sample gives a start, and least squares over its inliers the
// result. With points as complex numbers, a similarity moves p by a * p + b.
#include "kernels/track/motion.h"

#include <complex>
#include <numbers>

#include "common/random.h"

namespace keen {
namespace {

using Complex = std::complex<double>;

struct Moved {
  Complex from, by;
};

/// Spelt out, as the operator pays for the rules of infinities.
Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}
double squared(Complex a) { return a.real() * a.real() + a.imag() * a.imag(); }

struct Similarity {
  Complex a, b;

  double error(const Moved& m) const { return squared(m.by - times(a, m.from) - b); }
};

class Fit {
 public:
  void add(const Moved& m) {
    ++count_;
    from_ += m.from;
    by_ += m.by;
    mixed_ += times(m.by, std::conj(m.from));
    spread_ += squared(m.from);
  }
  int count() const { return count_; }
  /// Points that lie close together give only a shift.
  Similarity result() const {
    const double count = count_, spread = spread_ - squared(from_) / count;
    const Complex a = spread > 16 * count ? (mixed_ - times(by_, std::conj(from_)) / count) / spread : 0;
    return {a, (by_ - times(a, from_)) / count};
  }

 private:
  int count_ = 0;
  Complex from_, by_, mixed_;
  double spread_ = 0;
};

}  // namespace

Motion estimate_motion(std::span<const Track> tracks, Vec2 centre) {
  // Tracks are oldest first.
  tracks = {tracks.begin(),
            std::ranges::partition_point(tracks, [](const Track& track) { return track.age > 0; })};
  if (tracks.empty()) return {};
  const auto moved = [&](const Track& t) {
    return Moved{{t.x - t.dx - centre.x, t.y - t.dy - centre.y}, {t.dx, t.dy}};
  };
  constexpr size_t kSample = 127, kTrials = 32;
  std::vector<Moved> sample(std::min(kSample, tracks.size()));
  for (size_t i = 0; i < sample.size(); ++i) sample[i] = moved(tracks[i * tracks.size() / sample.size()]);

  Random random(1);
  Similarity best;
  double minimum = HUGE_VAL;
  std::vector<double> errors(sample.size());
  const auto median = errors.begin() + std::ssize(errors) / 2;
  for (size_t trial = 0; trial < kTrials; ++trial) {
    Fit pair;
    for (int i = 0; i < 2; ++i) pair.add(sample[random.next() % sample.size()]);
    const Similarity tried = pair.result();
    std::ranges::transform(sample, errors.begin(), [&](const Moved& m) { return tried.error(m); });
    if (std::ranges::count_if(errors, [&](double error) { return error < minimum; }) <=
        median - errors.begin())
      continue;
    std::nth_element(errors.begin(), median, errors.end());
    std::tie(best, minimum) = std::pair(tried, *median);
  }

  const double limit = std::clamp(6 * minimum, 0.25 * 0.25, 3.0 * 3.0);
  int inliers = 0;
  for (int round = 0; round < 2; ++round) {
    Fit fit;
    for (const Track& track : tracks) {
      if (const Moved m = moved(track); best.error(m) <= limit) fit.add(m);
    }
    if ((inliers = fit.count()) == 0) return {};
    best = fit.result();
  }
  return {{best.b.real(), best.b.imag()},
          std::arg(1.0 + best.a) * 180 / std::numbers::pi,
          std::abs(1.0 + best.a),
          inliers};
}

}  // namespace keen
