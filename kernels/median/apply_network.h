// Runs the networks of network.h. It has no guard: each user includes it inside its own namespace, after
// defining KEEN_NETWORK_FUNCTION and the functions `smaller` and `larger`, so that it is compiled for that
// user's instruction set.

/// How an exchange finds the value that is not its minimum.
struct ByMaximum {
  template <class V>
  static KEEN_NETWORK_FUNCTION V the_other(V a, V b, V /*minimum*/) {
    return larger(a, b);
  }
};

template <int kLow, int kHigh, bool kBothUsed, class Exchange, class V>
KEEN_NETWORK_FUNCTION int exchange_wires(V* wires) {
  const V low = smaller(wires[kLow], wires[kHigh]);
  wires[kHigh] =
      std::conditional_t<kBothUsed, Exchange, ByMaximum>::the_other(wires[kLow], wires[kHigh], low);
  wires[kLow] = low;
  return 0;
}

template <class Recipe, class Exchange, class V, int... kStep, int... kOutput>
KEEN_NETWORK_FUNCTION void run_steps(V* wires, V* out, std::integer_sequence<int, kStep...> /*steps*/,
                                     std::integer_sequence<int, kOutput...> /*outputs*/) {
  using network::kNetwork;
  // A list, because a fold this long is more than Clang allows.
  [[maybe_unused]] const int in_order[] = {
      exchange_wires<kNetwork<Recipe>.exchanges[kStep].low, kNetwork<Recipe>.exchanges[kStep].high,
                     kNetwork<Recipe>.exchanges[kStep].both_used, Exchange>(wires)...};
  ((out[kOutput] = wires[std::integral_constant<int, kNetwork<Recipe>.result.wires[kOutput]>::value]), ...);
}

/// `wires` is used up.
template <class Recipe, class Exchange = ByMaximum, class V>
KEEN_NETWORK_FUNCTION void run_network(V (&wires)[Recipe::kInputs], V* out) {
  run_steps<Recipe, Exchange>(wires, out, std::make_integer_sequence<int, network::kNetwork<Recipe>.size>(),
                              std::make_integer_sequence<int, Recipe::kOutputs>());
}

/// The median of the shared middle and a window's own sorted row: the least, over every way to take half
/// of the values from the fronts of the two, of the largest taken.
template <int kSize, class V>
KEEN_NETWORK_FUNCTION V median_with_row(const V (&middle)[kSize + 1], const V* row) {
  V median = middle[kSize];
  for (int i = 0; i < kSize; ++i) median = smaller(median, larger(middle[i], row[kSize - 1 - i]));
  return median;
}
