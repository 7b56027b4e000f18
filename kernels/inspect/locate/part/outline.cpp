#include "kernels/inspect/locate/part/outline.h"

#include <numeric>

#include "common/numerics.h"
#include "kernels/inspect/base/shrink.h"

namespace keen {
namespace {

/// The rim that shows the belt, and the margin round the part, as shares of their sizes.
constexpr double kRimShare = 0.05, kMarginShare = 0.025;
/// A square belongs to the part if it stands out by this many times what nine tenths of the rim do, and by
/// a share of what the part does at most. That of its level is higher, to leave out soft shadows.
constexpr double kOverBelt = 2.5, kOfSteepest = 0.15, kOfSteepestInMean = 0.07, kOfFurthest = 0.4;
/// What runs along this share of the picture's rim is a rail, or a part that fills the picture.
constexpr double kMaxRimContact = 0.15;
/// A piece with under this share of the largest one's edges is dirt. If the pieces have under the second
/// share of all edges, they are details of a larger part.
constexpr double kMinPiece = 0.1, kMinPieceInMean = 0.005, kMinOfAllEdges = 0.4;

using Place = Vector2<int>;

void each_place(const Samples& plane, auto visit) {
  for (int y = 0; y < plane.height; ++y) {
    for (int x = 0; x < plane.width; ++x) visit(x, y);
  }
}

int distance_from_rim(const Samples& plane, int x, int y) {
  return std::min({x, y, plane.width - 1 - x, plane.height - 1 - y});
}

/// `result(sum, count)` of the samples within that radius of each.
Samples pooled(const Samples& plane, int radius, auto result) {
  const SummedArea sums(plane.width, plane.height, [&](int x, int y) { return plane.at(x, y); });
  Samples all = plane;
  each_place(plane, [&](int x, int y) {
    const Rect window = intersection(Rect{x, y, 1, 1}.grown(radius), plane.plane().bounds());
    all.at(x, y) = static_cast<int16_t>(result(sums.over(window), window.width * window.height));
  });
  return all;
}

Samples dilated(const Samples& marks, int radius) {
  return pooled(marks, radius, [](double sum, int) { return sum > 0; });
}

/// Calls `visit(places)` for each connected piece of the samples that have this value.
void each_piece(Samples marks, int value, auto visit) {
  each_place(marks, [&](int left, int top) {
    std::vector<Place> piece;
    const auto take = [&](int x, int y) {
      if (marks.plane().bounds().contains(x, y) && marks.at(x, y) == value)
        marks.at(x, y) = -1, piece.push_back({x, y});
    };
    take(left, top);
    for (size_t next = 0; next < piece.size();) {
      const auto [x, y] = piece[next++];
      take(x - 1, y), take(x + 1, y), take(x, y - 1), take(x, y + 1);
    }
    if (!piece.empty()) visit(piece);
  });
}

std::vector<int> on_rim(const Samples& plane) {
  const double breadth = kRimShare * std::min(plane.width, plane.height);
  std::vector<int> values;
  each_place(plane, [&](int x, int y) {
    if (distance_from_rim(plane, x, y) <= breadth) values.push_back(plane.at(x, y));
  });
  return values;
}

void mark_high(const Samples& sizes, double share, Samples& marks) {
  const double limit = std::max(kOverBelt * quantile_of(on_rim(sizes), 0.9, std::identity()),
                                share * quantile_of(sizes.values, 0.999, std::identity()));
  each_place(sizes,
             [&](int x, int y) { marks.at(x, y) = marks.at(x, y) != 0 || sizes.at(x, y) > limit ? 1 : 0; });
}

}  // namespace

Rect Outline::box(const Rect& bounds) const {
  const int side = side_for(bounds);
  Rect box;
  each_place(squares, [&](int x, int y) {
    if (squares.at(x, y) != 0) box = bounding(box, {x * side, y * side, side, side});
  });
  return box.empty() ? bounds : intersection(box, bounds);
}

Samples Outline::cut(Samples weights) const {
  const int side = side_for(weights.plane().bounds());
  each_place(weights, [&](int x, int y) {
    if (squares.at(x / side, y / side) == 0) weights.at(x, y) = 0;
  });
  return weights;
}

bool Outline::touches_rim() const {
  bool touches = false;
  each_place(squares, [&](int x, int y) {
    touches |= squares.at(x, y) != 0 && distance_from_rim(squares, x, y) == 0;
  });
  return touches;
}

Outline find_outline(const Executor& host, std::span<const Samples> channels, const Plane& ignored,
                     bool is_mean) {
  const Rect bounds = channels[0].plane().bounds();
  const int side = Outline::side_for(bounds);
  WorkPlane whole;
  Shrinker shrinker;
  const Rect size =
      shrinker.prepare(host, bounds, shrunk_bounds(bounds, side), {1.0 * side, 1.0 * side}).bounds();
  Samples slopes(size.width, size.height), changes = slopes, marks = slopes;
  for (const Samples& picture : channels) {
    const Samples levels =
        pooled({host, shrinker.run(host, whole.assign(host, picture.plane()))}, 1, std::divides());
    const double belt = median_of(on_rim(levels), std::identity());
    each_place(levels, [&](int x, int y) {
      if (ignored.data && ignored.row(y * side)[ptrdiff_t{x} * side] != 0) return;
      const auto at = [&](int dx, int dy) {
        return levels.at(replicate(x + dx, levels.width), replicate(y + dy, levels.height));
      };
      const auto keep_highest = [&](Samples& sizes, double own) {
        sizes.at(x, y) = static_cast<int16_t>(std::max<double>(sizes.at(x, y), own));
      };
      keep_highest(slopes, magnitude(at(1, 0) - at(-1, 0)) + magnitude(at(0, 1) - at(0, -1)));
      keep_highest(changes, std::abs(at(0, 0) - belt));
    });
  }
  mark_high(slopes, is_mean ? kOfSteepestInMean : kOfSteepest, marks);
  mark_high(changes, kOfFurthest, marks);
  marks = dilated(marks, 1);

  const auto rim_contact = [&](const std::vector<Place>& piece) {
    const auto count =
        std::ranges::count_if(piece, [&](Place p) { return distance_from_rim(marks, p.x, p.y) == 0; });
    return static_cast<double>(count) / (2 * (marks.width + marks.height));
  };
  std::vector<std::pair<double, std::vector<Place>>> pieces;
  double all_edges = 0, most_edges = 0, kept_edges = 0;
  each_piece(marks, 1, [&](const std::vector<Place>& piece) {
    double edges = 0;
    for (const auto [x, y] : piece) edges += 1.0 * slopes.at(x, y) * slopes.at(x, y);
    all_edges += edges;
    if (rim_contact(piece) > kMaxRimContact) return;
    most_edges = std::max(most_edges, edges);
    pieces.emplace_back(edges, piece);
  });
  Outline outline{{marks.width, marks.height}, Outline{marks}.box(bounds)};
  const auto fill = [&](const std::vector<Place>& piece) {
    for (const auto [x, y] : piece) outline.squares.at(x, y) = 1;
  };
  for (const auto& [edges, piece] : pieces) {
    if (edges >= (is_mean ? kMinPieceInMean : kMinPiece) * most_edges) kept_edges += edges, fill(piece);
  }
  if (kept_edges <= kMinOfAllEdges * all_edges) return {{marks.width, marks.height, 1}, outline.busy};

  const double whole_picture = std::transform_reduce(slopes.values.begin(), slopes.values.end(), 0.0,
                                                     std::plus(), [](double slope) { return slope * slope; });
  outline.has_most_edges = kept_edges > kMinOfAllEdges * whole_picture;
  const Rect box = outline.box(bounds);
  outline.squares =
      dilated(outline.squares, 1 + static_cast<int>(kMarginShare * std::max(box.width, box.height) / side));
  each_piece(outline.squares, 0, [&](const std::vector<Place>& piece) {
    if (rim_contact(piece) == 0) fill(piece);
  });
  return outline;
}

}  // namespace keen
