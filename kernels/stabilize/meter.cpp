#include "kernels/stabilize/meter.h"

#include "kernels/track/corner.h"

namespace keen {
namespace {

/// Tracks on so many pixels give the motion to a few hundredths of one of them.
constexpr int kMaxTrackedPixels = 700 * 500;
/// The most cells in the grid.
constexpr int kCells = 240;
/// Low, so that a soft background has its say. What is only noise fails to match.
constexpr float kMinCornerScore = 0.02F * kUnitCornerScore;
/// At a cut, fewer places agree by chance. Of those that were tried, a smaller share agrees, and a smaller
/// share matches at all.
constexpr int kMinInliers = 6;
constexpr double kMinInlierShare = 0.12, kMinMatchedShare = 0.25;
/// The pan is the mean of about five shifts, and dies away as quickly while the motion is in doubt.
constexpr double kPanRate = 0.2;
/// A key that is held is replaced when it has lost this share of its inliers, long before it fails.
constexpr double kMaxLostShare = 0.4;
/// In pixels. A scene that moves behind text drags its match less far than this.
constexpr double kStillDistance = 0.4;
constexpr MatchSettings kMatching;

}  // namespace

bool MotionMeter::saw_features() const { return std::ssize(key_.places) >= kMinInliers; }

Motion MotionMeter::measure(const Executor& executor, const LumaSource& source, const AffineMap& placing,
                            bool hold) {
  const double size = queue_copy(executor, source);
  const AffineMap small_placing = placing.after({{}, {size, 0}, {0, size}});
  if (!flow_.can_match(executor, small_)) reset();
  queue_matching(executor);
  executor.wait();

  const BackgroundMotion from_key = motion_from_key(small_placing);
  const AffineMap step = from_key.map.after(std::exchange(key_.to_latest, from_key.map).inverse());
  key_.most_inliers = std::max(key_.most_inliers, from_key.inliers);
  if (!hold || from_key.doubtful || from_key.inliers <= (1 - kMaxLostShare) * key_.most_inliers)
    take_as_key(small_placing);
  if (from_key.inliers == 0) {
    vote_.reset(kCells);
    pan_ = {};
    return {};
  }
  // To end the shot in doubt would make the correction jump. This leaves that step as it was filmed.
  const AffineMap taken = from_key.doubtful ? AffineMap{pan_} : step;
  pan_ = pan_ * (1 - kPanRate) + (from_key.doubtful ? Vec2{} : step.origin * kPanRate);
  return {taken, from_key.inliers};
}

int MotionMeter::queue_copy(const Executor& executor, const LumaSource& source) {
  int halvings = 0;
  while (int64_t{source.plane.width >> halvings} * (source.plane.height >> halvings) > kMaxTrackedPixels)
    ++halvings;
  LumaSource small = source;
  if (halvings > 0) {
    reader_.submit(executor, source, large_.luma);
    reader_.check(executor, large_.luma);
    large_.rebuild(executor, halvings + 1);
    small = {.plane = large_.planes.levels[halvings], .bit_depth = kLevelBits};
  }
  small_reader_.submit(executor, small, small_.luma);
  small_reader_.check(executor, small_.luma);
  small_.rebuild(executor, kMatching.levels);

  corners_ = {small_.luma.levels(), kMatching.window / 2 + 1};
  corners_.cells = corner_cells_.resize(executor, static_cast<size_t>(corners_.columns()) * corners_.rows());
  dispatch<CornerKernel>(executor, corners_);
  corner_cells_.download(executor, corner_cells_.size());
  return 1 << halvings;
}

void MotionMeter::queue_matching(const Executor& executor) {
  features_.resize(executor, key_.places.size());
  std::ranges::transform(key_.places, features_.on_host().begin(),
                         [](const Place& place) { return Feature{place.at}; });
  flow_.match(executor, small_, kMatching, features_);
}

BackgroundMotion MotionMeter::motion_from_key(const AffineMap& placing) {
  // The vote's tolerances are in pixels of the small copy.
  const double unit = placing.scale();
  const auto placed = [&](const AffineMap& map, Point at) { return map({at.x, at.y}) * (1 / unit); };
  std::vector<CellMotion> cells;
  for (size_t i = 0; i < key_.places.size(); ++i) {
    const auto [at, cell] = key_.places[i];
    const Feature& found = features_.on_host()[i];
    if (found.residual < 0) continue;
    const Vec2 place{at.x / static_cast<double>(corners_.levels.width),
                     at.y / static_cast<double>(corners_.levels.height)};
    const Moved moved{placed(key_.placing, at), placed(placing, found.at)};
    cells.push_back({moved, cell, place, found.residual, (moved.to - moved.from).length() < kStillDistance});
  }
  share_out_area(cells, key_.columns, key_.rows);
  const auto tried = static_cast<double>(key_.places.size());
  const bool many_match = static_cast<double>(cells.size()) >= kMinMatchedShare * tried;
  BackgroundMotion found = vote_.decide(std::move(cells));
  found.map.origin = found.map.origin * unit;
  const bool same_shot =
      found.inliers >= kMinInliers && (many_match || found.inliers >= kMinInlierShare * tried);
  return same_shot ? found : BackgroundMotion{};
}

/// Each place is the best corner close to the middle of its cell. The best in the whole cell would more often
/// lie on text or on the outline of something in front.
void MotionMeter::take_as_key(const AffineMap& placing) {
  key_ = {.placing = placing};
  const Rect area = corners_.levels.bounds().grown(-corners_.margin);
  if (area.empty()) return;
  const auto fitting = [](int wanted, int length) {
    return std::max(1, std::min(wanted, length / kCornerCell));
  };
  const int rows = fitting(
      std::min(kCells, static_cast<int>(std::sqrt(1.0 * kCells * area.height / area.width))), area.height);
  const int columns = fitting(kCells / rows, area.width);
  key_.columns = columns;
  key_.rows = rows;
  for (int cell = 0; cell < rows * columns; ++cell) {
    const int x = (area.x + (2 * (cell % columns) + 1) * area.width / (2 * columns)) / kCornerCell;
    const int y = (area.y + (2 * (cell / columns) + 1) * area.height / (2 * rows)) / kCornerCell;
    const CornerKey corner = corner_cells_.on_host()[y * corners_.columns() + x];
    const Point at{static_cast<float>(x * kCornerCell + corner.x()),
                   static_cast<float>(y * kCornerCell + corner.y())};
    if (corner.score() >= kMinCornerScore) key_.places.push_back({at, cell});
  }
  flow_.advance(small_);
}

}  // namespace keen
