#include "kernels/inspect/line_scan/repeats.h"

#include <ranges>
#include <span>

#include "kernels/inspect/base/tuning.h"

namespace keen {
namespace {

/// Earlier marks that lie whole revolutions before the latest.
struct Series {
  int marks = 0, revolutions = 0;
  double lines = 0;

  double period() const { return lines / revolutions; }
};

double tolerance_for(double period, double blur) { return blur + kWebStrain * period; }

/// `distances` rise. The period is measured anew with each mark.
Series follow(std::span<const double> distances, size_t first, int revolutions, double blur) {
  Series series{1, revolutions, distances[first]};
  for (const double distance : distances.subspan(first + 1)) {
    const double period = series.period(), step = distance - series.lines, more = std::round(step / period);
    if (more > kMaxMissedRevolutions + 1) break;
    if (more > 0 && magnitude(step - more * period) <= tolerance_for(period, blur))
      series = {series.marks + 1, series.revolutions + static_cast<int>(more), distance};
  }
  return series;
}

/// Of marks that are strewn at random, as densely as these, lining up so well. One of them sets the period.
double chance_of(const Series& series, std::span<const double> distances, double blur) {
  const auto within =
      static_cast<double>(std::ranges::upper_bound(distances, series.lines) - distances.begin());
  const double hit = 2 * tolerance_for(series.period(), blur) * within / series.lines;
  double chance = 1;
  for (int i = 1; i < series.marks; ++i) chance *= hit * (series.revolutions - i) / i;
  return chance;
}

}  // namespace

double RepeatFinder::period_of(const Defect& defect) {
  const Mark own{defect.footprint.centre(), defect.box.width, defect.box.height};
  std::vector<double> distances;
  for (auto other = marks_.rbegin(); other != marks_.rend() && distances.size() < kMaxMarksInALane; ++other) {
    if (2 * magnitude(other->centre.x - own.centre.x) <= std::min(own.width, other->width) + 2 * kWebWander &&
        other->centre.y < own.centre.y)
      distances.push_back(own.centre.y - other->centre.y);
  }
  marks_.push_back(own);
  if (marks_.size() > kRememberedMarks) marks_.pop_front();
  std::ranges::sort(distances);

  // The middle of a long or faint mark is less certain.
  const double blur = kMarkJitter + own.height / 8.0;
  const size_t starts = distances.size() < kMinRepeats ? 0 : distances.size() - kMinRepeats + 1;
  double min_chance = kRepeatChance, period = 0;
  for (size_t first = 0; first < starts; ++first) {
    for (int revolutions = 1; revolutions <= kMaxMissedRevolutions + 1; ++revolutions) {
      const Series series = follow(distances, first, revolutions, blur);
      if (series.marks < static_cast<int>(kMinRepeats) || 2 * series.marks <= series.revolutions) continue;
      const double chance = chance_of(series, distances, blur) * static_cast<double>(starts);
      if (chance < min_chance) min_chance = chance, period = series.period();
    }
  }
  return period;
}

}  // namespace keen
