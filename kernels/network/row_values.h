// A team's passes over a row of floats. A GPU's threads take four at a time; on the host the compiler makes
// vectors of them. Rows are aligned to 16 bytes, and their lengths are multiples of four.
#pragma once

#include "kernels/support/rows.h"

namespace keen {

template <class Team, class T>
struct alignas(sizeof(T) * (Team::step() > 1 ? 4 : 1)) Pack {
  static constexpr int kSize = Team::step() > 1 ? 4 : 1;

  T at[kSize];

  KEEN_HD static Pack of(const T* items, int index) { return reinterpret_cast<const Pack*>(items)[index]; }
  KEEN_HD void put(T* items, int index) const { reinterpret_cast<Pack*>(items)[index] = *this; }
};

/// The highest of the integers `key(value)`.
template <class Team, class Key>
KEEN_HD int max_over(const float* values, int count, Key key) {
  using Floats = Pack<Team, float>;
  return max_of_items<Team>(count / Floats::kSize, [=](int i) {
    int maximum = INT32_MIN;
    for (const float value : Floats::of(values, i).at) maximum = std::max(maximum, key(value));
    return maximum;
  });
}

/// Never quite zero. The bits of a magnitude have its order.
template <class Team>
KEEN_HD float largest_of(const float* values, int count) {
  return std::bit_cast<float>(max_over<Team>(
             values, count, [](float value) { return std::bit_cast<int>(value) & INT32_MAX; })) +
         1e-12F;
}

/// Sets each of `target`, which may be one of the rows, to `function` of theirs.
template <class Team, class Function, class... Rows>
KEEN_HD void combine(float* target, int count, Function function, Rows... rows) {
  using Floats = Pack<Team, float>;
  each_item<Team>(count / Floats::kSize, [=](int i) {
    [&](const auto&... packs) {
      Floats result;
      for (int j = 0; j < Floats::kSize; ++j) result.at[j] = function(packs.at[j]...);
      result.put(target, i);
    }(Floats::of(rows, i)...);
  });
}

/// Sets the bytes to the integers `byte_of(value)`, and gives the sum of `term` of those.
template <class Team, class ByteOf, class Term>
KEEN_HD int to_bytes(const float* values, int count, uint8_t* bytes, ByteOf byte_of, Term term) {
  using Floats = Pack<Team, float>;
  return sum_of_items<Team>(count / Floats::kSize, [=](int i) {
    const Floats own = Floats::of(values, i);
    Pack<Team, uint8_t> result;
    int sum = 0;
    for (int j = 0; j < Floats::kSize; ++j) {
      const int byte = byte_of(own.at[j]);
      result.at[j] = static_cast<uint8_t>(byte);
      sum += term(byte);
    }
    result.put(bytes, i);
    return sum;
  });
}

struct Quantised {
  float step;
  int squares;  ///< the sum, in steps
};

/// Writes values of either sign as bytes about 128.
template <class Team>
KEEN_HD Quantised quantise(const float* values, int count, uint8_t* bytes) {
  const float largest = largest_of<Team>(values, count), factor = 127 / largest;
  return {largest * (1.0F / 127),
          to_bytes<Team>(
              values, count, bytes, [=](float value) { return rounded(value * factor) + 128; },
              [](int byte) { return (byte - 128) * (byte - 128); })};
}

}  // namespace keen
