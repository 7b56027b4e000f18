// The windows over which the residual is pooled, to find faults that no single pixel shows.
//
//   small spot, large spot   the signed sum of 6 x 6 and 10 x 10 pixels, centred on every quad
//   energy                   the sum of sizes over 6 x 6, for faults that disturb the pattern but not
//                            its mean
//   bars                     the signed sum of 4 x 40, less the median of itself and the bars 8 px to either
//                            side, so that a step in the light is no bar; centred on every cell along it
//   bands                    the sum of sizes over the same 4 x 40
#pragma once

#include "kernels/inspect/inspect.h"

namespace keen {

inline constexpr int kBarCells = 5;

/// Sums of quads keep both halves apart, as no window is large enough for either to overflow.
KEEN_HD int signed_part(int quads) { return static_cast<int16_t>(quads); }
KEEN_HD int energy_part(int quads) { return (quads + 0x8000) >> 16; }

KEEN_HD bool is_bar(int kind) { return kind == kBarDown || kind == kBarAcross; }
KEEN_HD bool is_band(int kind) { return kind == kBandDown || kind == kBandAcross; }
KEEN_HD bool is_long(int kind) { return is_bar(kind) || is_band(kind); }
KEEN_HD bool runs_down(int kind) { return kind == kBarDown || kind == kBandDown; }
KEEN_HD bool sums_sizes(int kind) { return kind == kEnergy || is_band(kind); }
KEEN_HD int windows_in_cell(int kind) {
  return is_long(kind) ? kQuadsPerCell : kQuadsPerCell * kQuadsPerCell;
}
KEEN_HD int window_pixels(int kind) { return is_long(kind) ? 160 : kind == kLargeSpot ? 100 : 36; }

/// In quads: the middle one of a spot, or the part of a bar that lies along the cell.
KEEN_HD Rect window_centre(int kind, const Rect& cell, int i) {
  const int x = cell.x / 2, y = cell.y / 2;
  if (is_long(kind))
    return runs_down(kind) ? Rect{x + i, y, 2, kQuadsPerCell} : Rect{x, y + i, kQuadsPerCell, 2};
  return {x + i % kQuadsPerCell, y + i / kQuadsPerCell, 1, 1};
}

/// The sum over `area`, moved by (dx, dy) and grown by (reach_x, reach_y).
KEEN_HD int sum_of_quads(const Plane& quads, const Rect& area, Shift shift, Shift reach = {}) {
  int sum = 0;
  // Counted from zero, so that a GPU unrolls them where the kind is known, and has all loads in flight at
  // once.
  KEEN_UNROLL
  for (int y = 0; y < area.height + 2 * reach.dy; ++y) {
    const int32_t* row = quads.row<int32_t>(area.y + shift.dy - reach.dy + y) + area.x + shift.dx - reach.dx;
    KEEN_UNROLL
    for (int x = 0; x < area.width + 2 * reach.dx; ++x) sum += row[x];
  }
  return sum;
}

/// So many cells along a bar.
KEEN_HD Shift along_bar(int kind, int cells) {
  return runs_down(kind) ? Shift{0, cells * kQuadsPerCell} : Shift{cells * kQuadsPerCell, 0};
}

KEEN_HD int ridge(int before, int own, int after) {
  return own - std::max(std::min(before, after), std::min(std::max(before, after), own));
}

KEEN_HD int window_value(const Plane& quads, int kind, const Rect& centre) {
  if (is_band(kind)) return energy_part(sum_of_quads(quads, centre, {}, along_bar(kind, kBarCells / 2)));
  if (!is_bar(kind)) {
    const int reach = kind == kLargeSpot ? 2 : 1;
    const int sum = sum_of_quads(quads, centre, {}, {reach, reach});
    return kind == kEnergy ? energy_part(sum) : signed_part(sum);
  }
  const auto bar = [&](int aside) {
    const Shift turned = along_bar(kind, aside);
    return signed_part(sum_of_quads(quads, centre, {turned.dy, turned.dx}, along_bar(kind, kBarCells / 2)));
  };
  return ridge(bar(-1), bar(0), bar(1));
}

/// A spot also lifts every bar through it. A real bar shows in its own cell, and in more than two others.
KEEN_HD bool runs_along(const Plane& quads, int kind, const Rect& centre, int value, int base) {
  int total = 0, first = 0, second = 0, own = 0;
  KEEN_UNROLL
  for (int cell = -kBarCells / 2; cell <= kBarCells / 2; ++cell) {
    const int sum = sum_of_quads(quads, centre, along_bar(kind, cell));
    const int part =
        is_band(kind) ? energy_part(sum) - base / kBarCells : signed_part(sum) * (value < 0 ? -1 : 1);
    second = std::max(second, std::min(first, part));
    first = std::max(first, part);
    total += part;
    if (cell == 0) own = part;
  }
  return 12 * own > total && 4 * (total - first - second) > total;
}

}  // namespace keen
