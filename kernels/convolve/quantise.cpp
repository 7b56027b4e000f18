#include "kernels/convolve/quantise.h"

#include <numeric>
#include <span>

#include "common/error.h"

namespace keen {
namespace {

using Reals = std::vector<double>;
constexpr double kSumLimit = 0x1p31 - 1;
constexpr int kMaxFractionBits = 30;

double total_magnitude(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0,
                         [](double sum, double v) { return sum + std::abs(v); });
}

double largest_magnitude(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0,
                         [](double maximum, double v) { return std::max(maximum, std::abs(v)); });
}

/// The largest e, up to a limit, for which value * 2^e <= limit.
int bits_that_fit(double value, double limit) {
  return value > 0 ? std::clamp(std::ilogb(limit / value), -100, kMaxFractionBits) : kMaxFractionBits;
}

/// The most that weights' errors can add up to, over all pictures.
double worst_error(std::span<const double> errors, int max_value) {
  return (total_magnitude(errors) + std::abs(std::accumulate(errors.begin(), errors.end(), 0.0))) / 2 *
         max_value;
}

/// Rounds running sums, so that errors cancel on flat and smooth areas. Leaves the errors in `values`.
void take_integers(std::span<double> values, int bits, int16_t* integers) {
  double exact = 0;
  double given = 0;
  for (double& value : values) {
    exact += std::ldexp(value, bits);
    const double integer = std::round(exact) - given;
    given += integer;
    *integers++ = static_cast<int16_t>(integer);
    value -= std::ldexp(integer, -bits);
  }
}

/// The fraction bits with which a row fits 16-bit weights, and its sum over samples up to `maximum` fits 32.
int row_bits(std::span<const double> row, double maximum) {
  return std::min(bits_that_fit(largest_magnitude(row), 32766),
                  bits_that_fit(total_magnitude(row), kSumLimit / maximum - static_cast<double>(row.size())));
}

Finish finish_for(const Convolution& convolution, int shift) {
  return {convolution.absolute, static_cast<int>(std::floor(std::ldexp(convolution.offset + 0.5, shift))),
          shift};
}

/// With `own_scales` each row is as fine as it can be. Returns the bound on the error.
double fill_dense(const Convolution& convolution, int bits, int layers, bool own_scales,
                  DenseWeights& result) {
  NumberTable left = with_odd_sides(convolution.weights);
  const int max_value = (1 << bits) - 1;
  DenseJob& job = result.job = {{}, left.columns, left.rows, layers, own_scales};
  const auto row = [&](int index) {
    return std::span(left.values).subspan(index % left.rows * left.columns, left.columns);
  };
  // A margin of a sixteenth covers the rounding of weights.
  int sum_bits = bits_that_fit(total_magnitude(left.values) * max_value + std::abs(convolution.offset) + 1,
                               kSumLimit * 15 / 16);
  for (int y = 0; y < left.rows && !own_scales; ++y)
    sum_bits = std::min(sum_bits, row_bits(row(y), max_value));
  if (sum_bits < 0) return HUGE_VAL;

  const int rows = layers * left.rows;
  result.values.assign(job.shifts_offset() + rows, 0);
  double truncation = 0;
  for (int y = 0; y < rows; ++y) {
    const int own_bits = own_scales ? std::max(row_bits(row(y), max_value), sum_bits - 30) : sum_bits;
    int16_t* integers = &result.values[y * job.row_length() + job.lead()];
    take_integers(row(y), own_bits, integers);
    const int shift = own_bits - sum_bits;
    job.shifts_left |= shift < 0;
    result.values[job.shifts_offset() + y] = static_cast<int16_t>(shift);
    if (shift > 0 &&
        std::any_of(integers, integers + job.width, [&](int w) { return w % (1 << shift) != 0; }))
      ++truncation;
  }
  job.finish = finish_for(convolution, sum_bits);
  const double bias_error = std::abs(std::ldexp(convolution.offset + 0.5, sum_bits) - job.finish.bias);
  return worst_error(left.values, max_value) + std::ldexp(truncation + bias_error, -sum_bits);
}

/// Whole weights need no rounding and no scaled rows, so they are both more exact and faster.
std::optional<DenseWeights> as_whole(const Convolution& convolution, int bits) {
  const NumberTable exact = with_odd_sides(convolution.weights);
  const std::vector<WholeKernel> forms = whole_forms(exact);
  const double white = (1 << bits) - 1, largest_level = total_magnitude(exact.values) * white;
  // A 3 x 3 kernel has its own short cuts. Up to this level, floats keep well within `allowed_error`.
  const double max_level = 256 * (white + 1);
  if ((exact.columns == 3 && exact.rows == 3) || forms.empty() || largest_level > max_level) return {};
  const auto& [weights, step] = forms[0];
  const double largest_sum = largest_level / step;
  if (largest_sum > kSumLimit) return {};

  DenseWeights result{{{}, exact.columns, exact.rows}};
  DenseJob& job = result.job;
  result.values.resize(job.shifts_offset() + job.height);
  for (int i = 0; i < job.width * job.height; ++i)
    result.values[i / job.width * job.row_length() + job.lead() + i % job.width] =
        static_cast<int16_t>(weights[i]);
  if (const int shift = -std::ilogb(step);
      shift >= 0 && std::ldexp(step, shift) == 1 &&
      largest_sum + std::ldexp(std::abs(convolution.offset) + 1, shift) <= kSumLimit) {
    job.finish = finish_for(convolution, shift);
  } else {
    // A sum that lies halfway rounds up, though the floats err by nearly this much.
    const double nudge = (white + 1) * 0x1p-22;
    job.finish.absolute = convolution.absolute;
    job.division = {static_cast<float>(step), static_cast<float>(convolution.offset + 0.5 + nudge)};
  }
  return result;
}

struct Separated {
  SeparableWeights weights;
  Reals across, down;   ///< what the integers stand for
  double rounding = 0;  ///< the error from rounding between the passes
};

Separated separate(const Reals& across, const Reals& down, const Convolution& convolution, int bits) {
  const int max_value = (1 << bits) - 1;
  Separated made{{}, across, down};
  const auto take = [](Reals& values, int fraction_bits, Taps1D& taps) {
    taps.count = static_cast<int>(values.size());
    const bool symmetric = std::equal(values.begin(), values.end(), values.rbegin());
    take_integers(values, fraction_bits, taps.weights);
    // Symmetric taps are faster, so rounding keeps them symmetric, and the centre tap absorbs the error.
    for (int i = 0, last = taps.count - 1; symmetric && i < taps.count / 2; ++i) {
      taps.weights[last / 2] += taps.weights[last - i] - taps.weights[i];
      taps.weights[last - i] = taps.weights[i];
    }
    std::transform(taps.weights, taps.weights + taps.count, values.begin(),
                   [&](int w) { return std::ldexp(w, -fraction_bits); });
  };
  // The margins let a blur whose weights sum to 1, give or take rounding, have all its bits.
  const int across_bits =
      std::min(bits_that_fit(largest_magnitude(across), 32766),
               bits_that_fit(total_magnitude(across), bits > 8 ? 32768.25 : 0x1p22 + 0.25));
  take(made.across, across_bits, made.weights.across);
  const double range = total_magnitude(made.across) * max_value;
  const int middle_bits = std::min(across_bits, bits_that_fit(range, bits > 8 ? 65535 : 32700));
  const int shift = made.weights.middle_shift = across_bits - middle_bits;

  // Values between the passes are centred on zero, and the pass down columns adds the offset back.
  const double lowest =
      (std::accumulate(made.across.begin(), made.across.end(), 0.0) * max_value - range) / 2;
  const double centre = std::floor(std::ldexp(lowest, middle_bits) + 0.5) + (bits > 8 ? 32768 : 16352);
  made.weights.across.start = static_cast<int>(std::ldexp(-centre, shift)) + ((1 << shift) >> 1);

  const double largest_sum = total_magnitude(down) * range + std::abs(convolution.offset) + 0.5;
  const int sum_bits = std::min({bits_that_fit(largest_sum, kSumLimit - 1),
                                 bits_that_fit(largest_magnitude(down), 32766) + middle_bits});
  take(made.down, sum_bits - middle_bits, made.weights.down);
  const double start =
      std::ldexp(centre * std::accumulate(made.down.begin(), made.down.end(), 0.0), sum_bits - middle_bits);
  made.weights.down.start = static_cast<int>(std::clamp(start, -kSumLimit, kSumLimit));
  made.weights.finish = finish_for(convolution, std::max(0, sum_bits));

  const auto& integers = made.weights.across.weights;
  const bool exact =
      std::all_of(integers, integers + across.size(), [&](int w) { return w % (1 << shift) == 0; });
  made.rounding =
      (exact ? 0 : std::ldexp(total_magnitude(made.down), -middle_bits - 1)) + std::ldexp(1, -sum_bits);
  const double reached =
      total_magnitude(made.down) * range + std::abs(convolution.offset) + 0.5 + made.rounding;
  if (sum_bits < 0 || std::ldexp(reached, sum_bits) > kSumLimit || std::abs(start) > kSumLimit)
    made.rounding = HUGE_VAL;
  return made;
}

}  // namespace

NumberTable with_odd_sides(const NumberTable& table) {
  NumberTable odd{table.columns | 1, table.rows | 1};
  odd.values.resize(static_cast<size_t>(odd.columns) * odd.rows);
  for (int y = 0; y < table.rows; ++y) {
    for (int x = 0; x < table.columns; ++x) odd.values[y * odd.columns + x] = table.at(x, y);
  }
  return odd;
}

std::vector<WholeKernel> whole_forms(const NumberTable& table) {
  double smallest = HUGE_VAL;
  for (const double value : table.values) {
    if (value != 0) smallest = std::min(smallest, std::abs(value));
  }
  const double range = largest_magnitude(table.values) / smallest;
  std::vector<WholeKernel> forms;
  for (int multiple = 1; range > 0 && multiple * range < INT8_MAX + 0.25; ++multiple) {
    const double step = smallest / multiple;
    const auto is_whole = [&](double value) {
      return std::abs(value / step - std::round(value / step)) <= 1e-6;
    };
    if (!std::ranges::all_of(table.values, is_whole)) continue;
    WholeKernel& form = forms.emplace_back(WholeKernel{{}, step});
    for (const double value : table.values)
      form.weights.push_back(static_cast<int>(std::lround(value / step)));
  }
  return forms;
}

DenseWeights quantise_dense(const Convolution& convolution, int bits) {
  if (std::optional<DenseWeights> whole = as_whole(convolution, bits)) return *std::move(whole);
  DenseWeights weights;
  // One scale is faster, but 16-bit samples leave it few bits, so there it must be as good as exact.
  if (fill_dense(convolution, bits, 1, false, weights) <= 0.5) return weights;
  for (int layers = 1; layers <= 3; ++layers) {
    if (fill_dense(convolution, bits, layers, true, weights) <= allowed_error(bits)) return weights;
  }
  throw Error(Fault::settings, "kernel: its weights' magnitudes, over the divisor, sum to ",
              total_magnitude(convolution.weights.values), ", too much for ", bits,
              "-bit samples; up to 1024 always works");
}

std::optional<SeparableWeights> quantise_if_separable(const Convolution& convolution, int bits) {
  NumberTable kernel = with_odd_sides(convolution.weights);
  const auto pivot = std::max_element(kernel.values.begin(), kernel.values.end(),
                                      [](double a, double b) { return std::abs(a) < std::abs(b); });
  if (*pivot == 0 || total_magnitude(kernel.values) > 4096) return {};
  const auto index = static_cast<int>(pivot - kernel.values.begin());
  Reals across(kernel.columns), down(kernel.rows);
  for (int x = 0; x < kernel.columns; ++x) across[x] = kernel.at(x, index / kernel.columns);
  for (int y = 0; y < kernel.rows; ++y) down[y] = kernel.at(index % kernel.columns, y) / *pivot;

  // Scaled so that its smallest weight is 1, a row of small integers is exact; else it is scaled to sum to 1.
  const double smallest = std::accumulate(
      across.begin(), across.end(), HUGE_VAL,
      [](double minimum, double v) { return v != 0 ? std::min(minimum, std::abs(v)) : minimum; });
  std::optional<SeparableWeights> best;
  double best_error = allowed_error(bits);
  for (const double unit : {total_magnitude(across), std::max(smallest, std::abs(*pivot) / 1024), 1.0}) {
    Reals row = across, column = down;
    for (double& value : row) value /= unit;
    for (double& value : column) value *= unit;
    const Separated made = separate(row, column, convolution, bits);
    Reals errors = kernel.values;
    for (size_t i = 0; i < errors.size(); ++i)
      errors[i] -= made.down[i / row.size()] * made.across[i % row.size()];
    const double error = worst_error(errors, (1 << bits) - 1) + made.rounding;
    if (error <= best_error) std::tie(best, best_error) = std::pair(made.weights, error);
  }
  return best;
}

SeparableWeights quantise_blur(const Reals& across, const Reals& down, int bits) {
  return separate(across, down, {}, bits).weights;
}

}  // namespace keen
