#include "kernels/convolve/tiny.h"

#include <numeric>

namespace keen {
namespace {

/// The defining sum is `unit` times the sum with whole weights, plus something between `minimum` and
/// `maximum`.
struct WholeForm {
  /// `defining` is the weights as they were rounded, in units of the finished sum.
  WholeForm(const WholeKernel& whole, const std::vector<double>& defining, const Finish& finish)
      : unit(std::ldexp(whole.step, finish.shift)) {
    for (size_t i = 0; i < whole.weights.size(); ++i) {
      (whole.weights[i] < 0 ? lowest_sum : highest_sum) += whole.weights[i] * UINT8_MAX;
      const double error = defining[i] - whole.weights[i] * unit;
      (error < 0 ? minimum : maximum) += error * UINT8_MAX;
    }
  }

  double unit, minimum = 0, maximum = 0;
  int lowest_sum = 0, highest_sum = 0;  ///< with whole weights
};

bool always_agrees(const TinyWeights& tiny, const WholeForm& form, const Finish& finish) {
  const auto level = [&](double sum) {
    return std::clamp(std::floor(std::ldexp(sum + finish.bias, -finish.shift)), 0.0, double{UINT8_MAX});
  };
  for (int sum = form.lowest_sum; sum <= form.highest_sum; ++sum) {
    double minimum = std::floor(sum * form.unit + form.minimum),
           maximum = std::ceil(sum * form.unit + form.maximum);
    if (finish.absolute)
      std::tie(minimum, maximum) = std::pair(std::max({minimum, -maximum, 0.0}), std::max(maximum, -minimum));
    if (level(minimum) != tiny.finish(sum) || level(maximum) != tiny.finish(sum)) return false;
  }
  return true;
}

void find_factors(TinyWeights& tiny) {
  const auto is_zero = [](const int* row) { return row[0] == 0 && row[1] == 0 && row[2] == 0; };
  const int* first = *std::find_if_not(tiny.weights, tiny.weights + 2, is_zero);
  const int pivot = first[0] != 0 ? 0 : first[1] != 0 ? 1 : 2;
  int down[3] = {tiny.weights[0][pivot], tiny.weights[1][pivot], tiny.weights[2][pivot]};
  const int common = std::gcd(std::gcd(down[0], down[1]), down[2]) * (first[pivot] < 0 ? -1 : 1);
  int across[3] = {};
  for (int i = 0; i < 3; ++i) {
    across[i] = first[i] / (first[pivot] / common);
    down[i] /= common;
  }
  for (int i = 0; i < 9; ++i) {
    if (across[i % 3] * down[i / 3] != tiny.weights[i / 3][i % 3]) return;
  }
  std::copy_n(across, 3, tiny.across);
  std::copy_n(down, 3, tiny.down);
}

/// The defining sum has a further part, between `minimum` and `maximum`, that does not follow the weights.
std::optional<TinyWeights> find_tiny(const NumberTable& exact, const std::vector<double>& defining,
                                     double minimum, double maximum, const Finish& finish) {
  for (const WholeKernel& whole : whole_forms(exact)) {
    const double step = whole.step;
    if (step > 1) continue;
    WholeForm form(whole, defining, finish);
    const double bias = std::floor(finish.bias / form.unit);
    if (form.highest_sum - form.lowest_sum + std::abs(bias) > INT16_MAX) break;
    form.minimum += minimum;
    form.maximum += maximum;
    TinyWeights tiny{.absolute = finish.absolute, .bias = static_cast<int>(bias), .shift = -std::ilogb(step)};
    if (std::ldexp(step, tiny.shift) != 1) {
      tiny.shift -= 2;  // which leaves the multiplier 15 bits
      tiny.multiplier = static_cast<int>(std::ceil(std::ldexp(step, 16 + tiny.shift)));
    }
    if (tiny.shift < 0 || tiny.shift > 15 || tiny.multiplier > INT16_MAX ||
        !always_agrees(tiny, form, finish))
      continue;
    for (int i = 0; i < 9; ++i) tiny.weights[i / 3][i % 3] = whole.weights[i];
    find_factors(tiny);
    return tiny;
  }
  return {};
}

}  // namespace

std::optional<TinyWeights> as_tiny(const NumberTable& exact, const DenseWeights& rounded) {
  if (exact.columns != 3 || exact.rows != 3 || rounded.job.scaled_rows) return {};
  std::vector<double> defining(9);
  for (int i = 0; i < 9; ++i) defining[i] = rounded.at(i % 3, i / 3);
  return find_tiny(exact, defining, 0, 0, rounded.job.finish);
}

std::optional<TinyWeights> as_tiny(const NumberTable& exact, const SeparableWeights& rounded) {
  if (exact.columns != 3 || exact.rows != 3) return {};
  const int16_t *across = rounded.across.weights, *down = rounded.down.weights;
  const int shift = rounded.middle_shift;
  std::vector<double> defining(9);
  for (int i = 0; i < 9; ++i) defining[i] = std::ldexp(across[i % 3] * down[i / 3], -shift);
  // Unless the pass along rows is exact, its shift takes up to 1 off each middle value.
  const bool is_exact = (across[0] | across[1] | across[2]) % (1 << shift) == 0;
  const double start = is_exact ? rounded.across.start >> shift : std::ldexp(rounded.across.start, -shift);
  double minimum = rounded.down.start + start * (down[0] + down[1] + down[2]), maximum = minimum;
  for (int i = 0; i < 3 && !is_exact; ++i) (down[i] > 0 ? minimum : maximum) -= down[i];
  return find_tiny(exact, defining, minimum, maximum, rounded.finish);
}

}  // namespace keen
