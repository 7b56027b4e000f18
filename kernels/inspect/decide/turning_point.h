#pragma once

#include <algorithm>

namespace keen {

/// The highest number from `low` to `high` for which `holds`, or one under `low`; it must hold for all lower
/// ones too. The search starts at the top in growing steps, since that is where the answer mostly lies.
template <class Holds>
int highest_where(int low, int high, Holds holds) {
  int over = high + 1, under = low - 1;
  for (int step = 1; over - under > 1; step *= 4) {
    const int tried = std::max(over - step, (under + over) / 2);
    (holds(tried) ? under : over) = tried;
    step = std::min(step, high);
  }
  return std::min(under, high);
}

}  // namespace keen
