#include "kernels/track/select.h"

#include <numeric>

#include "kernels/track/corner.h"
#include "kernels/track/match.h"

namespace keen {

void Selector::Places::reset(int columns, int rows, Point start, Point pitch, double distance) {
  columns_ = columns;
  rows_ = rows;
  start_ = start;
  per_pixel_ = {1 / pitch.x, 1 / pitch.y};
  distance_ = static_cast<float>(distance);
  const size_t count = static_cast<size_t>(columns) * rows + kAtOnce;
  xs_.resize(count);
  ys_.resize(count);
  taken_.assign(count, 0);
}

void Selector::Places::set(int cell, Point place) {
  xs_[cell] = place.x;
  ys_[cell] = place.y;
}

void Selector::Places::rule_out_near(Point point) {
  const auto cell = [](float position, float per_pixel, int count) {
    return replicate(static_cast<int>(position * per_pixel), count);
  };
  const float x = point.x - start_.x, y = point.y - start_.y, limit = distance_ * distance_;
  const int left = cell(x - distance_, per_pixel_.x, columns_),
            right = cell(x + distance_, per_pixel_.x, columns_);
  const int top = cell(y - distance_, per_pixel_.y, rows_), bottom = cell(y + distance_, per_pixel_.y, rows_);
  for (ptrdiff_t row = top; row <= bottom; ++row) {
    // Cells past the last are tested by their own places too, so they do no harm.
    for (ptrdiff_t first = row * columns_ + left; first <= row * columns_ + right; first += kAtOnce) {
      const float *xs = &xs_[first], *ys = &ys_[first];
      int32_t* taken = &taken_[first];
      KEEN_KEEP_LOOP
      for (int i = 0; i < kAtOnce; ++i) taken[i] |= squared_distance(point, {xs[i], ys[i]}) < limit ? -1 : 0;
    }
  }
}

const std::vector<Point>& Selector::choose(const CornerJob& corners, const SelectSettings& settings,
                                           std::span<const Track> tracks) {
  chosen_.clear();
  if (std::ssize(tracks) >= settings.max_features) return chosen_;
  settings.selection == Selection::grid ? choose_grid(corners, settings, tracks)
                                        : choose_corners(corners, settings, tracks);
  return chosen_;
}

void Selector::choose_corners(const CornerJob& corners, const SelectSettings& settings,
                              std::span<const Track> tracks) {
  const int columns = corners.columns(), rows = corners.rows();
  places_.reset(columns, rows, {}, {kCornerCell, kCornerCell}, settings.min_distance);
  CornerKey best;
  for (int row = 0, cell = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column, ++cell) {
      const CornerKey key = corners.cells[cell];
      best.bits = std::max(best.bits, key.bits);
      places_.set(cell, {static_cast<float>(column * kCornerCell + key.x()),
                         static_cast<float>(row * kCornerCell + key.y())});
    }
  }
  for (const Track& track : tracks) places_.rule_out_near({track.x, track.y});

  const float minimum =
      std::max(best.score() * static_cast<float>(settings.quality), 0.25F * kUnitCornerScore);
  candidates_.resize(static_cast<size_t>(columns) * rows);
  size_t count = 0;
  for (int cell = columns * rows - 1; cell >= 0; --cell) {
    candidates_[count] = static_cast<uint64_t>(corners.cells[cell].bits) << 32 | cell;
    count += static_cast<size_t>(corners.cells[cell].score() >= minimum) &
             static_cast<size_t>(places_.is_free(cell));
  }
  candidates_.resize(count);
  sort_candidates();
  for (const uint64_t candidate : candidates_) {
    const auto cell = static_cast<int>(candidate & 0xFFFFFFFF);
    if (!places_.is_free(cell)) continue;
    places_.rule_out_near(chosen_.emplace_back(places_.at(cell)));
    if (std::ssize(chosen_) + std::ssize(tracks) == settings.max_features) return;
  }
}

void Selector::sort_candidates() {
  // By radix: a sort that compares spends its time on branches that cannot be predicted.
  constexpr int kDigits = 4, kValues = 256;
  const auto digit = [](uint64_t candidate, int place) {
    return ~candidate >> (32 + 8 * place) & (kValues - 1);
  };
  uint32_t starts[kDigits][kValues] = {};
  for (const uint64_t candidate : candidates_) {
    for (int place = 0; place < kDigits; ++place) ++starts[place][digit(candidate, place)];
  }
  spare_.resize(candidates_.size());
  for (int place = 0; place < kDigits; ++place) {
    std::exclusive_scan(starts[place], starts[place] + kValues, starts[place], 0U);
    for (const uint64_t candidate : candidates_) spare_[starts[place][digit(candidate, place)]++] = candidate;
    candidates_.swap(spare_);
  }
}

void Selector::choose_grid(const CornerJob& corners, const SelectSettings& settings,
                           std::span<const Track> tracks) {
  const Rect area = corners.levels.bounds().grown(-corners.margin);
  if (area.empty()) return;
  const int maximum = settings.max_features;
  const auto closest = static_cast<int>(std::ceil(settings.min_distance));
  const auto fitting = [&](int length) { return std::max(1, length / closest); };
  const auto even = static_cast<int>(std::lround(std::sqrt(1.0 * maximum * area.height / area.width)));
  const int rows = std::clamp(even, 1, std::min(maximum, fitting(area.height)));
  const int columns = std::min(maximum / rows, fitting(area.width));
  occupied_.assign(static_cast<size_t>(rows) * columns, false);
  const auto part = [](float position, int start, int length, int parts) {
    return replicate(static_cast<int>((position - static_cast<float>(start) + 0.5F) *
                                      static_cast<float>(parts) / static_cast<float>(length)),
                     parts);
  };
  for (const Track& track : tracks)
    occupied_[part(track.y, area.y, area.height, rows) * columns +
              part(track.x, area.x, area.width, columns)] = true;
  const auto middle = [](int64_t index, int start, int length, int64_t parts) {
    return start + static_cast<int>((2 * index + 1) * length / (2 * parts));
  };
  places_.reset(columns, rows, {static_cast<float>(area.x) - 0.5F, static_cast<float>(area.y) - 0.5F},
                {static_cast<float>(area.width) / static_cast<float>(columns),
                 static_cast<float>(area.height) / static_cast<float>(rows)},
                settings.min_distance);
  for (int i = 0; i < rows * columns; ++i) {
    places_.set(i, {static_cast<float>(middle(i % columns, area.x, area.width, columns)),
                    static_cast<float>(middle(i / columns, area.y, area.height, rows))});
  }
  for (const Track& track : tracks) places_.rule_out_near({track.x, track.y});
  for (int i = 0; i < rows * columns && std::ssize(chosen_) + std::ssize(tracks) < maximum; ++i) {
    if (occupied_[i] || !places_.is_free(i)) continue;
    const Point place = places_.at(i);
    // What is flat could not be followed.
    const CornerKey cell = corners.cells[static_cast<int>(place.y) / kCornerCell * corners.columns() +
                                         static_cast<int>(place.x) / kCornerCell];
    if (cell.score() >= 0.02F * kUnitCornerScore) chosen_.push_back(place);
  }
}

}  // namespace keen
