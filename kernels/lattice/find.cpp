// Lattice vectors are the dips of the mismatch map. The basis is the shortest pair of dips that are about
// as deep as any: a shallower one is a mere likeness, such as the next colour stripe of an LCD.
#include <numbers>
#include <numeric>
#include <span>
#include <tuple>

#include "common/histogram.h"
#include "kernels/lattice/lattice.h"
#include "kernels/lattice/mismatch_map.h"
#include "kernels/lattice/shifted.h"

namespace keen {
namespace {

constexpr int kSampleSide = 1024;
/// A sample of this side takes a thirtieth of the time, and shows repeats of up to about 60 px.
constexpr int kSmallSide = 192;
constexpr int kMinSide = 8;
constexpr size_t kDipsExamined = 200, kDipsGlimpsed = 24;

constexpr Vec2 kAxes[] = {{1, 0}, {0, 1}};

struct Dip {
  Vec2 shift;
  double mismatch = 0;
  double rim = 0;  ///< the highest mismatch on the way from no shift

  double depth() const { return rim > 0 ? 1 - mismatch / rim : 0; }
};

Plane middle_of(const Plane& levels, int width, int height) {
  width = std::min(width, levels.width), height = std::min(height, levels.height);
  return levels.crop({(levels.width - width) / 2, (levels.height - height) / 2, width, height});
}

Plane central_sample(const Plane& levels) {
  const auto side = [](int other) { return other <= kSampleSide / 2 ? 2 * kSampleSide : kSampleSide; };
  return middle_of(levels, side(levels.height), side(levels.width));
}

/// The means of squares.
Image shrunk(const Plane& levels, int side) {
  Image small(levels.width / side, levels.height / side, 1, levels.bits);
  const Plane& to = small.plane();
  std::vector<int> sums(levels.width);
  for (int y = 0; y < to.height; ++y) {
    std::ranges::fill(sums, 0);
    for (int i = 0; i < side; ++i)
      std::transform(sums.begin(), sums.end(), levels.row<uint16_t>(y * side + i), sums.begin(), std::plus());
    for (int x = 0; x < to.width; ++x) {
      const int* first = &sums[static_cast<size_t>(x) * side];
      to.set(x, y, 0, std::accumulate(first, first + side, 0) / (side * side));
    }
  }
  return small;
}

/// A copy in which a few outliers cannot outweigh the pattern; nothing if the rest is flat.
std::optional<Image> without_outliers(const Plane& sample) {
  const CumulativeHistogram histogram(histogram_of(sample));
  const int outliers = histogram.count() / 5000;
  int low = histogram.value_of_rank(outliers + 1);
  int high = histogram.value_of_rank(histogram.count() - outliers);
  // A faulty line has more pixels than that. So has a sparse pattern, which stays strong enough when cut.
  const int dark = histogram.value_of_rank(histogram.count() / 100 + 1);
  const int bright = histogram.value_of_rank(histogram.count() - histogram.count() / 100);
  if (const int radius = 3 * (bright - dark); radius > 0)
    low = std::max(low, dark - radius), high = std::min(high, bright + radius);
  if (low == high) return {};
  Image clamped(sample.width, sample.height, 1, sample.bits);
  for (int y = 0; y < sample.height; ++y) {
    std::transform(sample.row<uint16_t>(y), sample.row<uint16_t>(y) + sample.width,
                   clamped.plane().row<uint16_t>(y),
                   [=](uint16_t level) { return std::clamp<uint16_t>(level, low, high); });
  }
  return clamped;
}

class DipFinder {
 public:
  DipFinder(const Plane& sample, size_t examined) : map_(sample), examined_(examined) {}

  std::optional<Lattice> lattice() const {
    const std::optional<Vec2> along = stripe_direction();
    std::vector<Dip> dips = along ? dips_along(along->perpendicular()) : dips_anywhere();
    std::erase_if(dips, [&](const Dip& dip) { return !is_repeat(dip); });
    if (dips.empty()) return {};
    const Vec2 a = shortest_deep(dips);
    // One faulty line matches as well as any stripes do, at a shift that leaves it out.
    if (along && !map_.spans_all(a)) return {};
    std::erase_if(dips, [&](const Dip& dip) {
      return std::abs(cross(a.unit(), dip.shift)) < 1.5 + 0.02 * dip.shift.length();
    });
    return canonical({a, dips.empty() ? Vec2{} : shortest_deep(dips)});
  }

  /// Whether a larger sample repeats at that shift so closely that no longer one could be preferred.
  bool is_beyond_doubt(const Plane& sample, Vec2 shift) const {
    // Steps that share no factor with common pitches.
    constexpr int kEvery = 17, kAside = 7;
    const Shifted shifted(sample, shift);
    const Rect room = sample.bounds().grown(-static_cast<int>(shift.length()) - 2);
    double sum = 0, count = 0;
    for (int y = room.y; y < room.bottom(); ++y) {
      for (int x = room.x + y * kAside % kEvery; x < room.right(); x += kEvery, ++count) {
        const double difference = static_cast<float>(sample.row<uint16_t>(y)[x]) - shifted.at(x, y);
        sum += difference * difference;
      }
    }
    return sum < count * acceptable(0, rim_before(shift), shift);
  }

 private:
  /// The most that a true repeat may mismatch, given the best one: noise varies, defects add a little, and
  /// sharp edges cannot be interpolated exactly.
  double acceptable(double best, double rim, Vec2 shift = {}) const {
    // Small repeats alias, so that they match worst at half a pixel.
    const double aliasing = shift.length() < 11 ? 0.35 * (shift - shift.rounded()).length() : 0;
    const double one_pixel = std::max(map_.at(1, 0), map_.at(0, 1));
    return 1.4 * best + 0.01 * rim + (0.08 + aliasing) * std::max(0.0, one_pixel - best);
  }

  Vec2 shortest_deep(const std::vector<Dip>& dips) const {
    const auto rank = [&](const Dip& dip) { return std::pair(!map_.spans_all(dip.shift), dip.mismatch); };
    const Dip& best = *std::min_element(dips.begin(), dips.end(),
                                        [&](const Dip& p, const Dip& q) { return rank(p) < rank(q); });
    // On rough material even the best repeat is poor, and a share of it would let anything in.
    const double at_most = best.mismatch + 0.25 * (best.rim - best.mismatch);
    Vec2 shortest = best.shift;
    for (const Dip& dip : dips) {
      const double limit = std::min(acceptable(best.mismatch, best.rim, dip.shift), at_most);
      if (dip.mismatch > limit || dip.shift.length() >= shortest.length()) continue;
      // A short step inside a long repeat nearly matches too, but on rigid material its multiples drift off.
      const Vec2 multiple = dip.shift * std::ceil(20 / dip.shift.length());
      if (best.depth() < 0.9 || !map_.covers(multiple) ||
          descend(multiple, kAxes).mismatch <= 2 * dip.mismatch + limit)
        shortest = dip.shift;
    }
    return shortest;
  }

  double rim_before(Vec2 shift) const {
    const int steps = static_cast<int>(shift.length()) + 1;
    double rim = 0;
    for (int i = 1; i < steps; ++i) rim = std::max<double>(rim, map_.nearest(shift * (1.0 * i / steps)));
    return rim;
  }

  /// The bottom of the dip near `start`, by compass search.
  Dip descend(Vec2 start, std::span<const Vec2> directions) const {
    Dip dip{start, map_.smooth(start)};
    for (const double step : {0.4, 0.25, 0.12, 0.06, 0.03, 0.015}) {
      for (const Vec2 direction : directions) {
        for (const Vec2 trial : {dip.shift + direction * step, dip.shift - direction * step}) {
          const double mismatch = map_.covers(trial) ? map_.smooth(trial) : HUGE_VAL;
          if (mismatch < dip.mismatch) dip = {trial, mismatch};
        }
      }
    }
    dip.rim = rim_before(dip.shift);
    return dip;
  }

  /// A chance likeness is shallow, or does not come again at twice the distance.
  bool is_repeat(const Dip& dip) const {
    const double chance = 8 / std::sqrt(map_.overlap(dip.shift));
    if (dip.shift.length() < kMinPitch - 0.05 || dip.depth() < std::max(0.3, std::min(chance, 0.8)))
      return false;
    if (!map_.covers(dip.shift * 2)) return dip.depth() >= 0.75;
    double rim = 0;
    for (const double part : {1.25, 1.33, 1.5, 1.67, 1.75})
      rim = std::max(rim, map_.smooth(dip.shift * part));
    return dip.depth() >= 0.9 || map_.smooth(dip.shift * 2) <= 0.82 * rim;
  }

  std::vector<Dip> dips_anywhere() const {
    std::vector<Dip> minima;
    for (int dy = 0; dy < map_.radius_y(); ++dy) {
      for (int dx = dy == 0 ? 2 : 1 - map_.radius_x(); dx < map_.radius_x(); ++dx) {
        const Vec2 shift{1.0 * dx, 1.0 * dy};
        const float value = map_.at(dx, dy);
        // Diagonal neighbours do not count: at a pitch of 3 px they may belong to the next dip.
        if (value < map_.at(dx - 1, dy) && value <= map_.at(dx + 1, dy) && value < map_.at(dx, dy - 1) &&
            value <= map_.at(dx, dy + 1) && map_.covers(shift)) {
          minima.push_back({shift, value});
        }
      }
    }
    // Rough material repeats best nearby; a fine texture inside large repeats has its true repeats far away.
    std::vector<Dip> dips;

    const auto examine_first_by = [&](auto key) {
      const auto end = minima.begin() + static_cast<ptrdiff_t>(std::min(examined_, minima.size()));
      std::partial_sort(minima.begin(), end, minima.end(),
                        [&](const Dip& p, const Dip& q) { return key(p) < key(q); });
      std::for_each(minima.begin(), end, [&](const Dip& dip) { dips.push_back(descend(dip.shift, kAxes)); });
      minima.erase(minima.begin(), end);
    };
    examine_first_by([](const Dip& dip) { return dot(dip.shift, dip.shift); });
    examine_first_by([&](const Dip& dip) { return std::pair(!map_.spans_all(dip.shift), dip.mismatch); });
    return dips;
  }

  std::vector<Dip> dips_along(Vec2 direction) const {
    std::vector<Dip> dips;
    const auto value = [&](int half_pixels) { return map_.smooth(direction * (0.5 * half_pixels)); };
    for (int i = 3; map_.covers(direction * (0.5 * (i + 1))); ++i) {
      if (value(i) < value(i - 1) && value(i) <= value(i + 1))
        dips.push_back(descend(direction * (0.5 * i), {&direction, 1}));
    }
    return dips;
  }

  /// The direction in which no shift changes the picture, if there is one.
  std::optional<Vec2> stripe_direction() const {
    const auto unit = [](double angle) { return Vec2{std::cos(angle), std::sin(angle)}; };
    const int length = std::min({48, map_.radius_x() - 3, map_.radius_y() - 3});
    const auto worst_on_path = [&](double angle) {
      double worst = 0;
      for (double distance = length; distance >= 1.5;
           distance *= 0.8) {  // NOLINT(*-flp30-c,*.FloatLoopCounter)
        worst = std::max(worst, map_.smooth(unit(angle) * distance));
      }
      return worst;
    };
    constexpr int kAngles = 360;
    double angle = 0;
    double worst = HUGE_VAL;
    const auto consider = [&](double trial) {
      if (const double value = worst_on_path(trial); value < worst)
        std::tie(angle, worst) = std::pair(trial, value);
    };
    for (int i = 0; i < kAngles; ++i) consider(std::numbers::pi * i / kAngles);
    for (int halvings = 1; halvings <= 6; ++halvings) {
      const double step = std::ldexp(std::numbers::pi / kAngles, -halvings);
      for (const double trial : {angle - step, angle + step}) consider(trial);
    }

    double best = worst;
    double highest = 0;
    for (int dy = 0; dy <= map_.radius_y(); ++dy) {
      for (int dx = dy == 0 ? 1 : -map_.radius_x(); dx <= map_.radius_x(); ++dx) {
        if (dx * dx + dy * dy > 8) best = std::min<double>(best, map_.at(dx, dy));
        highest = std::max<double>(highest, map_.at(dx, dy));
      }
    }
    if (worst > acceptable(best, 0.5 * highest) || worst > 0.4 * highest) return {};
    return unit(angle);
  }

  MismatchMap map_;
  size_t examined_;  ///< of the nearest dips, and of the deepest
};

std::optional<DipFinder> dips_of(const Plane& sample, size_t examined) {
  if (std::min(sample.width, sample.height) < kMinSide) return {};
  const std::optional<Image> clamped = without_outliers(sample);
  if (!clamped) return {};
  return DipFinder(clamped->plane(), examined);
}

std::optional<Lattice> lattice_of(const std::optional<DipFinder>& dips) {
  return dips ? dips->lattice() : std::nullopt;
}

}  // namespace

std::optional<Lattice> find_lattice(const Plane& levels) {
  const Plane sample = central_sample(levels);
  // In a smaller frame, a look that leaves doubt would cost too much of what one saves.
  if (std::min(sample.width, sample.height) >= kSampleSide / 2) {
    const std::optional<DipFinder> near = dips_of(middle_of(sample, kSmallSide, kSmallSide), kDipsExamined);
    // Stripes may be the inside of long repeats.
    if (const std::optional<Lattice> lattice = lattice_of(near); lattice && !lattice->stripes() &&
                                                                 near->is_beyond_doubt(sample, lattice->a) &&
                                                                 near->is_beyond_doubt(sample, lattice->b))
      return lattice;
  }
  return lattice_of(dips_of(sample, kDipsExamined));
}

bool glimpses_lattice(const Plane& levels) {
  // Repeats of up to 40 px show in the first look, and those from 20 px on in the second.
  constexpr int kSide = 128, kShrinking = kSampleSide / kSide;
  if (lattice_of(dips_of(middle_of(levels, kSide, kSide), kDipsGlimpsed))) return true;
  const Plane sample = middle_of(levels, kSampleSide, kSampleSide);
  const int shrinking = std::min(kShrinking, ceil_div(std::max(sample.width, sample.height), kSide));
  return shrinking > 1 && lattice_of(dips_of(shrunk(sample, shrinking).plane(), kDipsGlimpsed));
}

}  // namespace keen
