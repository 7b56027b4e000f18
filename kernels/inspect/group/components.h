// Cells that stand out, and lie close together, are linked into components.
#pragma once

#include "kernels/inspect/group/group.h"
#include "kernels/support/team.h"

namespace keen {

KEEN_HD void absorb(Extent& whole, const Extent& part) {
  whole = {std::min(whole.left, part.left), std::min(whole.top, part.top), std::max(whole.right, part.right),
           std::max(whole.bottom, part.bottom), whole.area + part.area};
}

KEEN_HD void absorb(Component& whole, const Component& part) {
  absorb(whole.sharp, part.sharp);
  absorb(whole.faint, part.faint);
  whole.peak = std::max(whole.peak, part.peak);
}

/// Gives each thread of a team all their parts as one.
template <class Team>
KEEN_HD Extent joined(const Extent& part) {
  return {-team_max<Team>(-part.left), -team_max<Team>(-part.top), team_max<Team>(part.right),
          team_max<Team>(part.bottom), Team::sum(part.area)};
}

/// Windows spread a strong defect, so they widen its box only where they reach well beyond its pixels.
KEEN_HD Extent extent_of(const Component& component) {
  const Extent &sharp = component.sharp, &faint = component.faint;
  if (sharp.area == 0) return faint;
  const Extent box{faint.left < sharp.left - kWindowSpread ? faint.left : sharp.left,
                   faint.top < sharp.top - kWindowSpread ? faint.top : sharp.top,
                   faint.right > sharp.right + kWindowSpread ? faint.right : sharp.right,
                   faint.bottom > sharp.bottom + kWindowSpread ? faint.bottom : sharp.bottom};
  const int width = box.right - box.left + 1, height = box.bottom - box.top + 1;
  const bool widened = width > sharp.right - sharp.left + 1 || height > sharp.bottom - sharp.top + 1;
  return {box.left, box.top, box.right, box.bottom,
          widened ? std::min(sharp.area + faint.area, width * height) : sharp.area};
}

KEEN_HD bool is_hot(const Component& cell) { return cell.sharp.area + cell.faint.area > 0; }

/// With this many hot cells all would link into one, which says nothing. Each then stands alone.
KEEN_HD bool is_swamped(const TileGrid& cells, int hot_cells) { return 2 * hot_cells > cells.count(); }

/// Calls `visit(index)` for each cell that is `hot` and comes within the link distance of `own`, itself too.
/// Links hold both ways, so the order of the visits does not matter.
template <class Team, class Hot, class Visit>
KEEN_HD void for_each_linked(const GroupJob& job, const Component* cells, int index, Hot hot, Visit visit) {
  const TileGrid& grid = job.cells;
  const Extent own = extent_of(cells[index]);
  // Faint faults and streaks come and go along their length.
  const auto is_streak = [&](int cell) { return job.layer_of(job.keys[cell]).finds_lines; };
  const bool own_sharp = cells[index].sharp.area > 0, own_streak = is_streak(index);
  const int streak_radius = std::max(job.residual.link_distance, 2 * kLinkDistance);
  const int radius = own_sharp ? streak_radius : 2 * job.residual.link_distance;
  const int last_row = std::min(own.bottom + radius, grid.height - 1) / kCellSide;
  const int last_column = std::min(own.right + radius, grid.width - 1) / kCellSide;
  const int first_row = std::max(own.top - radius, 0) / kCellSide,
            first_column = std::max(own.left - radius, 0) / kCellSide;
  // A warp takes four rows of eight cells at a time.
  const int across = std::min(Team::step(), 8), down = Team::step() / across;
  for (int row = first_row + Team::first() / across; row <= last_row; row += down) {
    for (int column = first_column + Team::first() % across; column <= last_column; column += across) {
      const int other_index = row * grid.columns() + column;
      if (!hot(other_index)) continue;
      const bool sharp = cells[other_index].sharp.area > 0;
      const Extent& other = sharp ? cells[other_index].sharp : cells[other_index].faint;
      const int gap = std::max(std::max(other.left - own.right, own.left - other.right),
                               std::max(other.top - own.bottom, own.top - other.bottom));
      const int maximum = !own_sharp && !sharp                   ? radius
                          : own_streak || is_streak(other_index) ? streak_radius
                                                                 : job.residual.link_distance;
      if (gap <= maximum) visit(other_index);
    }
  }
}

struct Stronger {
  KEEN_HD bool operator()(const Component& a, const Component& b) const { return a.peak > b.peak; }
};

}  // namespace keen
