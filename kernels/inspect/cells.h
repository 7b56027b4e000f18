// What stands out is gathered into cells of 8 x 8.
#pragma once

#include <cstring>

#include "kernels/inspect/components.h"
#include "kernels/inspect/limits.h"

namespace keen {

/// A row of `kMaxTileSide` leads to the next.
KEEN_HD const int16_t* excess_at(const CompareJob& job, int x, int y) {
  const TileGrid& grid = job.grid;
  const int shift = grid.side == 32 ? 5 : grid.side == 16 ? 4 : 3;
  const int tile = (y >> shift) * ((grid.width + grid.side - 1) >> shift) + (x >> shift);
  const int within = (y & (grid.side - 1)) * kMaxTileSide + (x & (grid.side - 1));
  return job.excess + grid.slot(tile) + within;
}

/// One faulty neighbour does not move a median of four, but two move it by half their fault. So a pixel
/// is a ghost if two of its neighbours stand out the other way, and together more than twice as far.
/// The strongest pixel of a frame is never one.
KEEN_HD bool is_ghost(const CompareJob& job, const TilePlan& plan, int x, int y, int own) {
  int first = 0, second = 0;
  for (const Neighbour& n : plan.neighbours) {
    const int left = x + n.dx, top = y + n.dy, last = job.grid.side - 1;
    const bool in_one_tile = left >= 0 && top >= 0 && left + 1 < job.grid.width &&
                             top + 1 < job.grid.height && (left & last) != last && (top & last) != last;
    const int16_t* corners = in_one_tile ? excess_at(job, left, top) : nullptr;
    int opposed = 0;
    for (int i = 0; i < 4; ++i) {
      const int value = corners ? corners[i / 2 * kMaxTileSide + i % 2]
                                : *excess_at(job, replicate(left + i % 2, job.grid.width),
                                             replicate(top + i / 2, job.grid.height));
      opposed = std::max(opposed, own < 0 ? value : -value);
    }
    second = std::max(second, std::min(first, opposed));
    first = std::max(first, opposed);
  }
  return first + second > 2 * magnitude(own) && 4 * second > 3 * magnitude(own);
}

KEEN_HD unsigned long long peak_of(const GroupJob& job, int score, int contrast, int x, int y) {
  const auto from_end = static_cast<unsigned>(kMaxPixels - 1 - (y * job.compared.grid.width + x));
  const auto strength = static_cast<unsigned long long>(score) << 15 | std::min(magnitude(contrast), 0x7FFF);
  return strength << 31 | from_end << 1 | static_cast<unsigned>(contrast > 0);
}

/// The weakest peak of each kind that may be part of a defect. In a crowded frame none is.
KEEN_HD CellPeaks least_peaks(const TileLimits& limits, bool crowded) {
  CellPeaks least{};
  for (int kind = 0; kind < static_cast<int>(std::size(least.of)); ++kind) {
    least.of[kind] = static_cast<int16_t>(
        kind < kPoolings && !crowded ? std::min<int>(limits.least(kind), INT16_MAX) : INT16_MAX);
  }
  return least;
}

/// If not, CellJudge::gather would find nothing in that cell.
KEEN_HD bool is_suspect(const GroupJob& job, int cell, const TileLimits& limits, const CellPeaks& least) {
  int16_t margin = -1;
  KEEN_KEEP_LOOP
  for (int kind = 0; kind < static_cast<int>(std::size(least.of)); ++kind)
    margin = std::max(margin, static_cast<int16_t>(job.peaks[cell].of[kind] - least.of[kind]));
  return margin >= 0 || job.compared.cell_excess[cell] >= limits.pixel.threshold;
}

/// One cell, and what it is judged by.
template <class Team>
struct CellJudge {
  const GroupJob& job;
  const TilePlan& plan;
  const TileLimits& limits;
  int index;
  Rect cell;
  bool crowded;

  KEEN_HD int heat() const {
    int heat = limits.pixel.heat(job.compared.cell_excess[index]);
    for (int kind = 0; kind < kPoolings; ++kind)
      heat = std::max(heat, limits.windows[kind].heat(job.peaks[index].of[kind]));
    return std::min(heat, 255);
  }

  /// Weak bars give a component with no peak.
  KEEN_HD Component gather() const {
    const int top = std::max(cell.y, job.first_row);
    const Rect judged{cell.x, top, cell.width, std::min(cell.bottom(), job.end_row) - top};
    if (judged.empty()) return {};
    if (job.compared.cell_excess[index] < limits.pixel.threshold)
      return crowded ? Component{} : gather_windows(judged);
    // Looking for ghosts is slow, and can be left out where the strongest pixel is none.
    const int16_t* excess = excess_at(job.compared, judged.x, judged.y);
    Shift at;
    const Component all = gather_pixels(excess, judged, at);
    if (crowded || all.sharp.area == 0 ||
        !is_ghost(job.compared, plan, judged.x + at.dx, judged.y + at.dy,
                  excess[at.dy * kMaxTileSide + at.dx])) {
      return all;
    }
    Component real;
    for (int i = Team::first(); i < judged.height * kCellSide; i += Team::step()) {
      const int x = judged.x + i % kCellSide, y = judged.y + i / kCellSide;
      const int own = excess[i / kCellSide * kMaxTileSide + i % kCellSide];
      if (magnitude(own) >= limits.pixel.threshold && !is_ghost(job.compared, plan, x, y, own))
        absorb(real, {{x, y, x, y, 1}, {}, peak_of(job, limits.pixel.score(magnitude(own)), own, x, y)});
    }
    return {joined<Team>(real.sharp), {}, highest<Team>(real.peak)};
  }

 private:
  /// In plain 16-bit reductions, so that compilers make vector code of it.
  KEEN_HD Component gather_pixels(const int16_t* excess, const Rect& judged, Shift& strongest) const {
    constexpr int16_t kPixels = kCellSide * kCellSide;
    int16_t values[kPixels];
    for (int i = 0; i < kPixels; i += kCellSide) {
      const bool inside = i / kCellSide < judged.height;
      for (int x = 0; x < kCellSide; ++x) values[i + x] = 0;
      if (inside)
        memcpy(values + i, excess + ptrdiff_t{i} * (kMaxTileSide / kCellSide), sizeof(int16_t) * kCellSide);
    }
    const auto below = static_cast<int16_t>(std::min(limits.pixel.threshold - 1, 32767));
    const auto raise = [](int16_t& most, int value) {
      most = most > static_cast<int16_t>(value) ? most : static_cast<int16_t>(value);
    };
    int16_t area = 0, most = 0, last = 0, first_from_end = 0, right = 0, left_from_end = 0, best_from_end = 0;
    for (int16_t i = 0; i < kPixels; ++i) {
      raise(values[i], -values[i]);
      const auto hot = static_cast<int16_t>(-(values[i] > below));
      area = static_cast<int16_t>(area - hot);
      raise(most, values[i]);
      raise(last, i & hot);
      raise(first_from_end, (i ^ 63) & hot);
      raise(right, i & 7 & hot);
      raise(left_from_end, ~i & 7 & hot);
    }
    if (area == 0) return {};
    for (int16_t i = 0; i < kPixels; ++i) raise(best_from_end, (i ^ 63) & -(values[i] == most));
    strongest = {7 - best_from_end % kCellSide, 7 - best_from_end / kCellSide};
    return {{judged.x + 7 - left_from_end, judged.y + 7 - first_from_end / kCellSide, judged.x + right,
             judged.y + last / kCellSide, area},
            {},
            peak_of(job, limits.pixel.score(most), excess[strongest.dy * kMaxTileSide + strongest.dx],
                    judged.x + strongest.dx, judged.y + strongest.dy)};
  }

  /// Even one faulty neighbour shifts a median a little, and windows add that up.
  KEEN_HD bool windows_are_ghost(int kind) const {
    const TileGrid cells = cell_grid(job);
    const int stronger =
        limits.windows[kind].base + (job.peaks[index].of[kind] - limits.windows[kind].base) * 3 / 2;
    bool ghost = false;
    for (int i = Team::first(); i < 9 * kNeighbours && !ghost; i += Team::step()) {
      const Neighbour& n = plan.neighbours[i / 9];
      const int other = cells.index_at(replicate(cell.x + n.dx + i % 3 * 6 - 2, cells.width),
                                       replicate(cell.y + n.dy + i / 3 % 3 * 6 - 2, cells.height));
      ghost = is_strong(other) || job.peaks[other].of[kind] >= stronger;
    }
    return Team::any(ghost);
  }

  KEEN_HD bool is_strong(int other) const {
    return 2 * job.compared.cell_excess[other] >= 3 * limits.pixel.threshold;
  }

  /// Spots beside strong pixels only repeat them, and would join defects that are apart.
  KEEN_HD bool touches_strong_pixel() const {
    const TileGrid cells = cell_grid(job);
    bool touches = false;
    for (int i = Team::first(); i < 9 && !touches; i += Team::step()) {
      touches = is_strong(cells.index_at(replicate(cell.x + (i % 3 - 1) * kCellSide, cells.width),
                                         replicate(cell.y + (i / 3 - 1) * kCellSide, cells.height)));
    }
    return Team::any(touches);
  }

  /// Of the one kind that stands out most.
  KEEN_HD Component gather_windows(const Rect& judged) const {
    unsigned untried = 0;
    for (int kind = 0; kind < kPoolings; ++kind)
      untried |= static_cast<unsigned>(job.peaks[index].of[kind] >= limits.least(kind)) << kind;
    if (untried != 0 && touches_strong_pixel()) untried &= 1U << kBarDown | 1U << kBarAcross;
    while (untried != 0) {
      int best = 0, best_heat = 0;
      for (int kind = 0; kind < kPoolings; ++kind) {
        const int heat = untried >> kind & 1 ? limits.windows[kind].heat(job.peaks[index].of[kind]) : 0;
        if (heat <= best_heat) continue;
        best = kind;
        best_heat = heat;
      }
      if (windows_are_ghost(best)) break;
      const Component found = gather_kind(judged, best);
      if (found.faint.area > 0) return found;
      untried &= ~(1U << best);
    }
    return {};
  }

  /// Makes the kind a constant.
  template <int kKind = 0>
  KEEN_HD Component gather_kind(const Rect& judged, int kind) const {
    if constexpr (kKind + 1 < kPoolings) {
      if (kind != kKind) return gather_kind<kKind + 1>(judged, kind);
    }
    return gather_known_kind(judged, kKind);
  }

  KEEN_HD Component gather_known_kind(const Rect& judged, int kind) const {
    const Plane& quads = job.compared.quads;
    const Limit limit = limits.windows[kind];
    const int16_t* tile_mask = job.compared.tile_masks + job.compared.grid.slot(plan.tile_mask);
    const int within = job.compared.grid.side - 1;
    Component found;
    for (int i = Team::first(); i < windows_in_cell(kind); i += Team::step()) {
      const Rect centre = window_centre(kind, cell, i);
      const int x = 2 * centre.x, y = std::max(2 * centre.y, judged.y);
      const int right = std::min(2 * centre.right(), judged.right());
      const int bottom = std::min(2 * centre.bottom(), judged.bottom());
      if (x >= right || y >= bottom || tile_mask[(y & within) * kMaxTileSide + (x & within)] == 0) continue;
      const int value = window_value(quads, kind, centre);
      if (magnitude(value) < limit.weak() ||
          (is_long(kind) && !runs_along(quads, kind, centre, value, limit.base)))
        continue;
      absorb(found.faint, {x, y, right - 1, bottom - 1, (right - x) * (bottom - y)});
      if (magnitude(value) < limit.threshold) continue;
      const int sign = sums_sizes(kind) && signed_part(sum_of_quads(quads, centre, {}, {1, 1})) < 0 ? -1 : 1;
      const int contrast = sign * value * (32768 / window_pixels(kind)) / job.compared.scales.pooling;
      found.peak = std::max(found.peak, peak_of(job, limit.score(magnitude(value)), contrast, x, y));
    }
    found = {{}, joined<Team>(found.faint), highest<Team>(found.peak)};
    const Extent& faint = found.faint;
    if (faint.area > 0)  // bars overlap
      found.faint.area =
          std::min(faint.area, (faint.right - faint.left + 1) * (faint.bottom - faint.top + 1));
    return found;
  }
};

}  // namespace keen
