#pragma once

#include "kernels/blur/blur.h"
#include "kernels/convolve/quantise.h"
#include "tests/support/harness.h"

namespace keen::test {

/// Mostly small, sometimes the limit.
inline int random_odd_size(Random& random, int maximum) {
  return random.one_in(20) ? maximum
                           : random.between(1, random.one_in(6)   ? maximum
                                               : random.one_in(3) ? 33
                                                                  : 9) |
                                 1;
}

/// Small integers, means, column-times-row products, and reals of very different sizes.
inline Convolution random_convolution(Random& random) {
  const auto side = [&] { return std::max(1, random_odd_size(random, kMaxKernelSide) - random.one_in(4)); };
  const bool tiny = random.one_in(5);
  NumberTable table{tiny ? 3 : side(), tiny ? 3 : side()};
  const int kind = random.between(0, 4);
  std::vector<double> factors(table.columns + table.rows);
  const double lowest = random.one_in(2) ? -1 : 0;
  for (double& factor : factors) factor = kind == 4 ? random.between(-2, 3) : random.uniform(lowest, 1);
  double size = 0;
  for (int i = 0; i < table.columns * table.rows; ++i) {
    const double value = kind == 0   ? random.between(-3, 3)
                         : kind == 1 ? random.uniform(0, 1)
                         : kind == 2
                             ? std::pow(random.uniform(-1, 1), 31)
                             : factors[i % table.columns] * factors[table.columns + i / table.columns];
    size += std::abs(table.values.emplace_back(value));
  }
  const double gain = kind == 0 || kind == 4 ? std::ldexp(std::min(size, 1024.0), -random.between(0, 4))
                      : random.one_in(2)     ? 1
                                             : std::pow(1024, random.uniform(-0.3, 1));
  for (double& value : table.values) value *= size > 0 ? gain / size : 0;
  return {table, random.one_in(2) ? 0 : random.uniform(-100, 200), random.one_in(3)};
}

inline Blur random_blur(Random& random) {
  const auto axis = [&] {
    return BlurAxis{random_odd_size(random, kMaxBlurSize),
                    random.one_in(2) ? 0 : std::pow(100, random.uniform(-0.5, 1))};
  };
  Blur blur{random.one_in(2) ? BlurType::box : BlurType::gaussian, axis()};
  blur.y = random.one_in(4) ? axis() : blur.x;
  return blur;
}

}  // namespace keen::test
