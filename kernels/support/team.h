// Code that host and GPU share may be run by a `Team` of threads. They take the same branches, and share out
// loops as `for (int i = Team::first(); i < count; i += Team::step())`. team.cuh has the GPU's.
#pragma once

#include <algorithm>
#include <cmath>

#include "common/portable.h"

namespace keen {

/// The rank of a quantile among that many values.
KEEN_HD int rank_of(float share, int count) {
  return static_cast<int>(std::floor(share * static_cast<float>(count - 1) + 0.5F));
}

/// One thread that does it all.
struct Alone {
  KEEN_HD static int first() { return 0; }
  KEEN_HD static constexpr int step() { return 1; }
  /// Gives each thread the combination of all their values.
  template <class T, class Combine>
  KEEN_HD static T fold(T value, Combine /*combine*/) {
    return value;
  }
  template <class T>
  KEEN_HD static T sum(T value) {
    return value;
  }
  KEEN_HD static int max(int value) { return value; }
  KEEN_HD static bool any(bool value) { return value; }
  /// Makes what each thread has written visible to the others.
  KEEN_HD static void share_writes() {}
  /// Of those `value(i)` that are not negative, or -1 if there is none. They fit in `kBits`.
  template <int kMaxCount, int kBits, class Value>
  KEEN_HD static int quantile(int count, float share, Value value) {
    int values[kMaxCount];
    int known = 0;
    for (int i = 0; i < count; ++i) known += (values[known] = value(i)) >= 0;
    if (known == 0) return -1;
    int* wanted = values + rank_of(share, known);
    std::nth_element(values, wanted, values + known);
    return *wanted;
  }
};

template <class Team, class T>
KEEN_HD T team_max(T value) {
  return Team::fold(value, [](T a, T b) { return std::max(a, b); });
}

}  // namespace keen
