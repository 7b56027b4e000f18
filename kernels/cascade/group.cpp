#include "kernels/cascade/group.h"

#include <numeric>

namespace keen {
namespace {

/// Edges this share of the size apart count as the same.
constexpr double kTolerance = 0.2;

double tolerance_for(int width, int height) { return kTolerance * (width + height) * 0.5; }

bool are_alike(const Rect& a, const Rect& b) {
  return std::max({std::abs(a.x - b.x), std::abs(a.y - b.y), std::abs(a.right() - b.right()),
                   std::abs(a.bottom() - b.bottom())}) <=
         tolerance_for(std::min(a.width, b.width), std::min(a.height, b.height));
}

/// For each window, the first of those that it is linked with. A sweep along `axis` finds the pairs.
std::vector<int> leaders_of(const std::vector<Rect>& windows, int Rect::*axis) {
  std::vector<int> leaders(windows.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](int i) {
    while (leaders[i] != i) i = leaders[i] = leaders[leaders[i]];
    return i;
  };
  std::vector<int> order = leaders;
  std::sort(order.begin(), order.end(), [&](int a, int b) { return windows[a].*axis < windows[b].*axis; });
  for (auto own = order.begin(); own != order.end(); ++own) {
    const Rect& window = windows[*own];
    const double radius = window.*axis + tolerance_for(window.width, window.height);
    for (auto other = own + 1; other != order.end() && windows[*other].*axis <= radius; ++other) {
      if (!are_alike(window, windows[*other])) continue;
      const int a = leader_of(*own), b = leader_of(*other);
      leaders[std::max(a, b)] = std::min(a, b);
    }
  }
  for (int& leader : leaders) leader = leaders[leader];
  return leaders;
}

std::vector<Detection> averages_of(const std::vector<Rect>& windows, const std::vector<int>& leaders,
                                   int minimum) {
  struct Total {
    int64_t x = 0, y = 0, width = 0, height = 0;
    int count = 0;
  };
  std::vector<Total> totals(windows.size());
  for (size_t i = 0; i < windows.size(); ++i) {
    Total& t = totals[leaders[i]];
    const Rect& r = windows[i];
    t = {t.x + r.x, t.y + r.y, t.width + r.width, t.height + r.height, t.count + 1};
  }
  std::vector<Detection> groups;
  for (const Total& t : totals) {
    // In floats, so that halves round as OpenCV's do.
    const auto mean = [&](int64_t sum) {
      return static_cast<int>(std::lrint(static_cast<float>(sum) * (1 / static_cast<float>(t.count))));
    };
    if (t.count >= minimum)
      groups.push_back({{mean(t.x), mean(t.y), mean(t.width), mean(t.height)}, t.count});
  }
  return groups;
}

bool swallows(const Detection& outer, const Detection& inner) {
  const auto dx = static_cast<int>(std::lrint(outer.box.width * kTolerance));
  const auto dy = static_cast<int>(std::lrint(outer.box.height * kTolerance));
  return inner.box.x >= outer.box.x - dx && inner.box.y >= outer.box.y - dy &&
         inner.box.right() <= outer.box.right() + dx && inner.box.bottom() <= outer.box.bottom() + dy;
}

}  // namespace

std::vector<Detection> group_windows(const std::vector<Rect>& windows, int min_neighbors, const Rect& frame) {
  std::vector<Detection> kept;
  if (min_neighbors == 0) {
    for (const Rect& window : windows) kept.push_back({intersection(window, frame), 1});
    return kept;
  }
  const std::vector<Detection> groups =
      averages_of(windows, leaders_of(windows, frame.width > frame.height ? &Rect::x : &Rect::y),
                  std::min(min_neighbors, 1 << 30) + 1);
  for (const Detection& own : groups) {
    const auto outweighs = [&](const Detection& other) {
      return &other != &own && (other.neighbors > std::max(3, own.neighbors) || own.neighbors < 3) &&
             swallows(other, own);
    };
    if (std::none_of(groups.begin(), groups.end(), outweighs))
      kept.push_back({intersection(own.box, frame), own.neighbors});
  }
  return kept;
}

void merge_turns(std::vector<Detection>& detections) {
  const auto area = [](const Rect& box) { return int64_t{box.width} * box.height; };
  std::vector<Detection> kept;
  std::ranges::stable_sort(detections, std::greater(), &Detection::neighbors);
  for (const Detection& found : detections) {
    // Most of the weaker must be covered, so that a false one cannot leave a true one out.
    const auto covers = [&](const Detection& other) {
      return other.turn != found.turn && 4 * area(intersection(other.box, found.box)) > 3 * area(found.box);
    };
    if (std::ranges::none_of(kept, covers)) kept.push_back(found);
  }
  detections = std::move(kept);
}

}  // namespace keen
