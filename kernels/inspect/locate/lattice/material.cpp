// Material is where the picture matches itself a repeat further in, and differs from itself half a repeat in.
// Background has no pattern and ends in a step, whereas a pattern that goes out of focus fades.
// Selvedge is what lies between the background and the first long run of columns like those beyond.
#include "kernels/inspect/locate/lattice/fit.h"

#include <functional>
#include <optional>

#include "common/numerics.h"
#include "kernels/lattice/probe.h"

namespace keen {
namespace {

constexpr int kColumn = 8;
constexpr int kBands = 8;
constexpr int kRowsPerBand = 16;
/// These are in columns.
constexpr int kWidestSelvedge = 32, kGoodRun = 6, kSelvedgeMargin = 4;

struct Look {
  double mismatch = 0;
  double pattern = 0;  ///< how much more it mismatches out of phase
  double level = 0;

  double activity() const { return mismatch + pattern; }
};

Look median_look(const std::vector<Look>& looks) {
  const auto median = [&](double Look::*figure) {
    return median_of(looks, [=](const Look& l) { return l.*figure; });
  };
  return {median(&Look::mismatch), median(&Look::pattern), median(&Look::level)};
}

/// The columns of a plane, counted from one side, each measured when it is first asked for.
class Side {
 public:
  Side(const Plane& levels, const Lattice& lattice, bool from_right)
      : levels_(levels), from_right_(from_right) {
    const auto inward = [&](Vec2 v) { return (v.x < 0) != from_right ? -v : v; };
    step_ = inward(lattice.a * std::ceil(6 / lattice.a.length()));
    std::ranges::transform(
        std::array{lattice.a, lattice.b, lattice.a + lattice.b}, controls_.begin(), [&](Vec2 step) {
          return std::pair(floor_of(inward(step).x / 2 + 0.5), floor_of(inward(step).y / 2 + 0.5));
        });
    const double radius = std::max({std::abs(step_.x), std::abs(lattice.b.x)});
    repeat_ = std::max(2, static_cast<int>(std::ceil(radius / kColumn)));
    looks_.resize(std::max(0, static_cast<int>(levels.width - radius - 2) / kColumn));
  }

  /// How many pixels at this side are not to be inspected.
  int margin() {
    if (count() < 2 * repeat_ + kGoodRun || over(0, repeat_).pattern > over(0, repeat_).mismatch) return 0;
    const Look usual = usual_in(0, count());
    if (usual.pattern < 0.15 * usual.mismatch || over(0, repeat_).pattern >= 0.25 * usual.pattern) return 0;
    int edge = 0;
    const int run = std::max(repeat_, kGoodRun);
    while (edge + run < count() && over(edge, run).pattern < 0.4 * usual.pattern) ++edge;

    edge = std::min(edge + run / 2, count() - run - 2);
    while (edge > 0 && !is_step(edge, usual)) --edge;
    if (edge == 0) return 0;
    edge = std::max(1, edge - run / 3);  // a step shows from a little way inside

    const int beyond = edge + kWidestSelvedge;
    const Look inner =
        beyond + 2 * run <= count() ? usual_in(beyond, std::min(count(), beyond + 32 + run)) : usual;
    for (int start = edge; start <= edge + kWidestSelvedge + run && start + run <= count(); ++start) {
      if (!is_good(start, run, inner)) continue;
      const bool selvedge = start > edge + run;
      return kColumn * (start + (selvedge ? kSelvedgeMargin : 1));
    }
    return kColumn * (edge + run / 3 + 1);
  }

 private:
  int count() const { return static_cast<int>(looks_.size()); }

  /// Of a stretch, such that a faulty line down it has no say.
  Look median_over(int first, int end) {
    if (repeat_ > 2) return over(first, end - first);
    std::vector<Look> columns;
    for (int column = first; column < end; ++column) columns.push_back(over(column, 1));
    return median_look(columns);
  }

  bool is_step(int column, const Look& usual) {
    const int radius = std::max(repeat_, 5);
    const Look outer = median_over(std::max(0, column - radius), column),
               inner = median_over(column + 1, column + 1 + radius);
    const auto [quiet, busy] = std::minmax({outer.activity(), inner.activity()});
    return outer.pattern < 0.35 * usual.pattern &&
           (std::abs(outer.level - inner.level) > 0.15 * usual.level || busy > 1.8 * quiet ||
            inner.pattern - outer.pattern > 0.6 * usual.pattern);
  }

  bool is_good(int start, int run, const Look& usual) {
    const Look all = over(start, run);
    if (all.pattern < 0.55 * usual.pattern || std::abs(all.level - usual.level) > 0.25 * usual.level)
      return false;
    // Columns of large repeats differ among themselves, by the edges that they hold.
    const double limit = (repeat_ > 2 ? 2.5 : 1.3) * usual.mismatch + 16;
    for (int column = start; column < start + run; ++column) {
      if (over(column, 1).mismatch > limit) return false;
    }
    return true;
  }

  /// Of the places in that range which show the pattern well.
  Look usual_in(int begin, int end) {
    std::vector<Look> places;
    for (int column = begin; column + repeat_ <= end; column += std::max(repeat_, (end - begin) / 24))
      places.push_back(over(column, repeat_));
    const auto pattern = [](const Look& look) { return look.pattern; };
    const double strong = quantile_of(places, 0.85, pattern);
    std::erase_if(places, [&](const Look& look) { return look.pattern < std::min(strong, strong / 2); });
    return median_look(places);
  }

  Look over(int first, int columns) {
    Look mean;
    for (int column = first; column < first + columns; ++column) {
      if (!looks_[column]) looks_[column] = measure(column);
      const Look& look = *looks_[column];
      mean = {mean.mismatch + look.mismatch / columns, mean.pattern + look.pattern / columns,
              mean.level + look.level / columns};
    }
    return mean;
  }

  /// The better bands speak for the column, so that a hole at the edge is not taken for background.
  Look measure(int column) const {
    std::vector<Look> bands;
    for (int band = 0; band < kBands; ++band) {
      if (const auto look = measure_band(column, band)) bands.push_back(*look);
    }
    if (bands.empty()) return {};
    const double pattern = quantile_of(bands, 0.75, [](const Look& look) { return look.pattern; });
    std::erase_if(bands, [&](const Look& look) { return look.pattern < std::min(pattern, pattern / 3); });
    return {quantile_of(bands, 0.3, [](const Look& look) { return look.mismatch; }), pattern,
            median_of(bands, [](const Look& look) { return look.level; })};
  }

  std::optional<Look> measure_band(int column, int band) const {
    Look sums;
    std::array<double, 3> controls{};
    const Shifted next_cell(levels_, step_);
    int count = 0;
    for (int i = 0; i < kRowsPerBand * kColumn; ++i) {
      const int across = column * kColumn + i % kColumn;
      const int x = from_right_ ? levels_.width - 1 - across : across;
      const int y = (band * kRowsPerBand * kColumn + i) * levels_.height / (kBands * kRowsPerBand * kColumn);
      const Vec2 at{1.0 * x, 1.0 * y};
      if (!inside(levels_, at + step_)) continue;
      const int level = levels_.sample(x, y);
      sums.mismatch += std::abs(level - double{next_cell.at(x, y)});
      sums.level += level;
      for (size_t c = 0; c < controls.size(); ++c)
        controls[c] +=
            std::abs(level - replicated_sample(levels_, x + controls_[c].first, y + controls_[c].second));
      ++count;
    }
    if (count < kColumn) return {};
    return Look{sums.mismatch / count,
                (*std::max_element(controls.begin(), controls.end()) - sums.mismatch) / count,
                sums.level / count};
  }

  Plane levels_;
  bool from_right_;
  Vec2 step_;
  std::array<std::pair<int, int>, 3> controls_;
  int repeat_;  ///< the columns that a whole repeat spans
  std::vector<std::optional<Look>> looks_;
};

}  // namespace

Rect busy_columns(const Plane& levels) {
  constexpr int kWide = 32;
  std::vector<double> activity(levels.width / kWide);
  if (activity.size() < 4) return levels.bounds();
  for (int y = 0; y + 2 < levels.height; y += 1 + levels.height / 256) {
    const uint16_t *row = levels.row<uint16_t>(y), *below = levels.row<uint16_t>(y + 2);
    for (int block = 0, end = static_cast<int>(activity.size()) * kWide - 2; block * kWide < end; ++block) {
      int sum = 0;
      for (int x = block * kWide; x < std::min((block + 1) * kWide, end); ++x)
        sum += std::abs(row[x] - row[x + 2]) + std::abs(row[x] - below[x]);
      activity[block] += sum;
    }
  }
  const auto busy = [minimum = 0.4 * quantile_of(activity, 0.85, std::identity())](double a) {
    return a >= minimum;
  };
  const auto first =
      static_cast<int>(std::find_if(activity.begin(), activity.end(), busy) - activity.begin());
  const auto end = static_cast<int>(activity.rend() - std::find_if(activity.rbegin(), activity.rend(), busy));
  // The outermost busy ones hold the edge itself.
  const int inset = end - first > 4 ? 1 : 0;
  return {(first + inset) * kWide, 0, (end - first - 2 * inset) * kWide, levels.height};
}

Rect find_material(const Plane& levels, const Lattice& lattice) {
  const int left = Side(levels, lattice, false).margin();
  const int right_margin = Side(levels, lattice, true).margin();
  const int right = right_margin == 0 ? levels.width : (levels.width - right_margin) / kColumn * kColumn;
  return right - left < kGoodRun * kColumn ? levels.bounds() : Rect{left, 0, right - left, levels.height};
}

}  // namespace keen
