// Bicubic interpolation of a plane on the host, with a replicated border.
#pragma once

#include <bit>
#include <cstring>

#include "common/image.h"
#include "kernels/resample/cubic.h"

namespace keen {

/// `std::floor` is a call on the oldest x86-64.
inline int floor_of(double value) {
  const auto whole = static_cast<int>(value);
  return whole - (value < whole);
}

/// A grey 16-bit plane, read at a fixed offset from whole pixels.
class Shifted {
 public:
  Shifted(const Plane& levels, Vec2 offset)
      : levels_(levels),
        dx_(floor_of(offset.x) - 1),
        dy_(floor_of(offset.y) - 1),
        across_(std::bit_cast<Floats>(cubic_weights(static_cast<float>(offset.x - dx_ - 1)))),
        down_(cubic_weights(static_cast<float>(offset.y - dy_ - 1))) {}

  float at(int x, int y) const {
    const int left = x + dx_, top = y + dy_;
    if (left < 0 || top < 0 || left + 4 > levels_.width || top + 4 > levels_.height) return at_rim(left, top);
    return weighed([&](int row) {
      uint64_t bits = 0;
      std::memcpy(&bits, levels_.row<uint16_t>(top + row) + left, sizeof bits);
      const auto words = std::bit_cast<Words>(Longs{bits, 0});
      return std::bit_cast<Ints>(__builtin_shufflevector(words, Words{}, 0, 8, 1, 9, 2, 10, 3, 11));
    });
  }

 private:
  using Floats [[gnu::vector_size(16)]] = float;
  using Ints [[gnu::vector_size(16)]] = int32_t;
  using Words [[gnu::vector_size(16)]] = uint16_t;
  using Longs [[gnu::vector_size(16)]] = uint64_t;

  template <class Row>
  float weighed(Row row) const {
    const auto part = [&](int i) { return __builtin_convertvector(row(i), Floats) * down_[i]; };
    const Floats columns = ((part(0) + part(1)) + (part(2) + part(3))) * across_;
    return (columns + __builtin_shufflevector(columns, columns, 2, 3, 2, 3))[0] + (columns[1] + columns[3]);
  }
  [[gnu::noinline]] float at_rim(int left, int top) const {
    return weighed([&](int row) {
      const auto sample = [&](int i) { return replicated_sample(levels_, left + i, top + row); };
      return Ints{sample(0), sample(1), sample(2), sample(3)};
    });
  }

  Plane levels_;
  int dx_, dy_;
  Floats across_;
  std::array<float, 4> down_;
};

inline double interpolate(const Plane& levels, Vec2 position) { return Shifted(levels, position).at(0, 0); }

/// The share of white noise's variance that survives interpolation at `offset`.
inline double noise_gain(Vec2 offset) {
  const auto along = [](double position) {
    double sum = 0;
    for (const double weight : cubic_weights(position - std::floor(position))) sum += weight * weight;
    return sum;
  };
  return along(offset.x) * along(offset.y);
}

}  // namespace keen
