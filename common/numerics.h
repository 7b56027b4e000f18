// Small pieces of floating-point arithmetic that host routines share.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "common/geometry.h"

namespace keen {

/// The median of a Gaussian's squares, over their mean.
inline constexpr double kMedianOfSquares = 0.455;

/// The value that `share` of the items lie under, between ranks by interpolation. There must be an item.
template <class Items, class Value>
double quantile_of(const Items& items, double share, Value value) {
  std::vector<double> values(items.size());
  std::transform(items.begin(), items.end(), values.begin(), value);
  const double rank = share * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<ptrdiff_t>(rank);
  std::nth_element(values.begin(), below, values.end());
  const double part = rank - std::floor(rank);
  return part == 0 ? *below : *below * (1 - part) + *std::min_element(below + 1, values.end()) * part;
}

/// Likewise, of values that are sorted.
inline double quantile_of_sorted(std::span<const int> values, double share) {
  const double rank = share * static_cast<double>(values.size() - 1), part = rank - std::floor(rank);
  const auto below = static_cast<size_t>(rank);
  return part == 0 ? values[below] : values[below] * (1 - part) + values[below + 1] * part;
}

/// At most `count` of the items, spread evenly.
template <class Items>
auto some_of(const Items& items, size_t count) {
  std::vector<std::ranges::range_value_t<Items>> some(std::min(count, items.size()));
  for (size_t i = 0; i < some.size(); ++i) some[i] = items[i * items.size() / some.size()];
  return some;
}

template <class Items, class Value>
double median_of(const Items& items, Value value) {
  return quantile_of(items, 0.5, value);
}

/// The mean and deviation of logarithms, from which one can be left out.
class LogSpread {
 public:
  void add(double value, int times = 1) {
    const double log = std::log(value);
    count_ += times, sum_ += times * log, squares_ += times * log * log;
  }
  LogSpread without(double value) const {
    LogSpread rest = *this;
    rest.add(value, -1);
    return rest;
  }
  double mean() const { return sum_ / count_; }
  double variance() const {
    return count_ > 1 ? std::max(0.0, squares_ - sum_ * sum_ / count_) / (count_ - 1) : 0;
  }

 private:
  int count_ = 0;
  double sum_ = 0, squares_ = 0;
};

/// Sums over rectangles, in constant time.
class SummedArea {
 public:
  template <class Value>
  SummedArea(int width, int height, Value value) : stride_(width + 1), sums_(stride_ * (height + 1)) {
    for (int y = 0; y < height; ++y) {
      double row = 0;
      for (int x = 0; x < width; ++x) {
        row += value(x, y);
        sums_[(y + 1) * stride_ + x + 1] = before(x + 1, y) + row;
      }
    }
  }
  double over(const Rect& r) const {
    return before(r.right(), r.bottom()) - before(r.x, r.bottom()) - before(r.right(), r.y) +
           before(r.x, r.y);
  }

 private:
  double before(int x, int y) const { return sums_[y * stride_ + x]; }
  size_t stride_;
  std::vector<double> sums_;
};

}  // namespace keen
