// Comparison networks for small medians, made at compile time from Batcher's odd-even merge (1968).
//
// Each row of a window is sorted once and reused by the windows below it. Two windows, one above the other,
// are done together: the rows that they have in common are merged once. Nothing is shared sideways.
// The compiler drops every minimum and maximum that the two medians do not depend on.
#pragma once

#include <cstdint>
#include <utility>

namespace keen::network {

inline constexpr int kMaxWires = 112;

struct Comparator {
  uint8_t low, high;
  bool both_used;
};

/// Wires in ascending order of their values.
struct Run {
  uint8_t wires[kMaxWires] = {};
  int size = 0;

  constexpr void add(int wire) { wires[size++] = static_cast<uint8_t>(wire); }
  constexpr Run slice(int first, int end, int step = 1) const {
    Run part;
    for (int i = first; i < end; i += step) part.add(wires[i]);
    return part;
  }
  static constexpr Run of(int first, int count) {
    Run run;
    for (int i = 0; i < count; ++i) run.add(first + i);
    return run;
  }
};

struct Network {
  Comparator exchanges[512] = {};
  int size = 0;
  Run result;

  constexpr Run merge(const Run& a, const Run& b) {
    if (a.size == 0 || b.size == 0) return a.size == 0 ? b : a;
    Run merged;
    const auto exchange = [&](uint8_t low, uint8_t high) {
      exchanges[size++] = {low, high, false};
      merged.add(low);
      merged.add(high);
    };
    if (a.size == 1 && b.size == 1) return exchange(a.wires[0], b.wires[0]), merged;
    const Run even = merge(a.slice(0, a.size, 2), b.slice(0, b.size, 2));
    const Run odd = merge(a.slice(1, a.size, 2), b.slice(1, b.size, 2));
    merged.add(even.wires[0]);
    for (int i = 0; i < odd.size || i + 1 < even.size; ++i) {
      if (i < odd.size && i + 1 < even.size) {
        exchange(odd.wires[i], even.wires[i + 1]);
      } else {
        merged.add(i < odd.size ? odd.wires[i] : even.wires[i + 1]);
      }
    }
    return merged;
  }

  /// Merges `count` sorted runs of `length` wires, which lie one after another from `first`.
  constexpr Run merge_runs(int first, int count, int length) {
    if (count == 1) return Run::of(first, length);
    int half = 1;
    while (2 * half < count) half *= 2;
    const Run lower = merge_runs(first, half, length);
    return merge(lower, merge_runs(first + half * length, count - half, length));
  }
};

/// Sorts one row of a window.
template <int kSize>
struct SortRow {
  static constexpr int kInputs = kSize, kOutputs = kSize;
  static constexpr Network make() {
    Network network;
    network.result = network.merge_runs(0, kSize, 1);
    return network;
  }
};

/// From the sorted rows that two windows share, the only ranks that can be either's median.
template <int kSize>
struct SharedMiddle {
  static constexpr int kInputs = kSize * (kSize - 1), kOutputs = kSize + 1;
  static constexpr Network make() {
    Network network;
    const int median = kSize * kSize / 2;
    network.result = network.merge_runs(0, kSize - 1, kSize).slice(median - kSize, median + 1);
    return network;
  }
};

constexpr Network with_uses_marked(Network network) {
  bool used[kMaxWires] = {};
  for (int i = 0; i < network.result.size; ++i) used[network.result.wires[i]] = true;
  for (int i = network.size - 1; i >= 0; --i) {
    const auto [low, high, ignored] = network.exchanges[i];
    network.exchanges[i] = {low, high, used[low] && used[high]};
    used[low] = used[high] = used[low] || used[high];
  }
  return network;
}

template <class Recipe>
inline constexpr Network kNetwork = with_uses_marked(Recipe::make());

}  // namespace keen::network
