// Fills each cell of a grid with its mean. Unlike a blur, that leaves nothing for sharpening to bring back.
#pragma once

#include "kernels/support/rows.h"

namespace keen {

/// The planes are cut to the area.
struct MosaicJob {
  int count;  ///< of cells
  int columns;
  Plane source, target;

  template <class Team>
  KEEN_HD void run(int cell) const {
    const auto edge = [](int index, int cells, int size) {
      return static_cast<int>(int64_t{index} * size / cells);
    };
    const int column = cell % columns, row = cell / columns;
    const int left = edge(column, columns, source.width), right = edge(column + 1, columns, source.width);
    const int top = edge(row, count / columns, source.height),
              bottom = edge(row + 1, count / columns, source.height);
    const int64_t area = int64_t{right - left} * (bottom - top);
    for (int channel = 0; channel < source.channels && area > 0; ++channel) {
      int64_t sum = 0;
      for (int y = top; y < bottom; ++y) {
        for (int x = left + Team::first(); x < right; x += Team::step()) sum += source.sample(x, y, channel);
      }
      const auto mean = static_cast<int>((Team::sum(sum) + area / 2) / area);
      for (int y = top; y < bottom; ++y) {
        for (int x = left + Team::first(); x < right; x += Team::step()) target.set(x, y, channel, mean);
      }
    }
  }
};

}  // namespace keen
