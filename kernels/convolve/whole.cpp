#include "kernels/convolve/whole.h"

#include <numeric>

namespace keen {
namespace {

constexpr int kWhite = UINT8_MAX;

/// A lane sums the first two of every four taps, or the last two.
int rows_that_fit_words(const WholeWeights& whole) {
  int heaviest = 1;
  for (auto row = whole.rows.begin(); row != whole.rows.end(); row += whole.row_length) {
    int halves[2] = {};
    for (int i = 0; i < whole.row_length; ++i) halves[i / 2 % 2] += magnitude<int>(row[i]);
    heaviest = std::max({heaviest, halves[0], halves[1]});
  }
  return INT16_MAX / kWhite / heaviest;
}

/// As if every sum were as likely as the next.
double share_in_doubt(const WholeWeights& whole) {
  constexpr int kOne = 1 << WholeWeights::kFractionBits, kSums = 4096;
  const int margin = whole.margin(0, kWhite);
  int doubts = 0;
  for (int sum = 0; sum < kSums; ++sum)
    doubts += (std::llround(sum * double{whole.scale} + whole.bias + margin) & (kOne - 1)) < 2 * margin;
  return static_cast<double>(doubts) / kSums;
}

}  // namespace

std::optional<WholeForm> WholeForm::of(const NumberTable& exact, double step,
                                       const std::vector<double>& defining, const Finish& finish) {
  WholeForm form{.unit = std::ldexp(step, finish.shift)};
  for (size_t i = 0; i < exact.values.size(); ++i) {
    const double multiple = exact.values[i] / step;
    if (std::abs(multiple) > INT8_MAX + 0.25 || std::abs(multiple - std::round(multiple)) > 1e-6) return {};
    const int weight = form.weights.emplace_back(std::lround(multiple));
    (weight < 0 ? form.lowest_sum : form.highest_sum) += weight * kWhite;
    const double error = defining[i] - weight * form.unit;
    (error < 0 ? form.minimum : form.maximum) += error * kWhite;
  }
  return form;
}

std::vector<double> possible_steps(const NumberTable& exact) {
  double smallest = HUGE_VAL, largest = 0;
  for (const double value : exact.values) {
    if (value != 0) smallest = std::min(smallest, std::abs(value));
    largest = std::max(largest, std::abs(value));
  }
  std::vector<double> steps;
  for (int multiple = 1; largest > 0 && multiple * largest / smallest < INT8_MAX + 0.25; ++multiple)
    steps.push_back(smallest / multiple);
  return steps;
}

std::optional<std::vector<double>> defining_weights(const DenseWeights& dense) {
  DenseJob job = dense.job;
  if (job.scaled_rows) return {};
  job.weights = dense.values.data();
  std::vector<double> weights;
  for (int y = 0; y < job.height; ++y) weights.insert(weights.end(), job.row(y), job.row(y) + job.width);
  return weights;
}

std::optional<WholeWeights> as_whole(const NumberTable& exact, const DenseWeights& dense) {
  const Finish& finish = dense.job.finish;
  const auto defining = defining_weights(dense);
  if (!defining) return {};
  std::optional<WholeForm> form;
  for (const double step : possible_steps(exact)) {
    if ((form = WholeForm::of(exact, step, *defining, finish))) break;
  }
  if (!form) return {};

  const auto fixed = [&](double sum) { return std::ldexp(sum, WholeWeights::kFractionBits - finish.shift); };
  const double scale = fixed(form->unit), largest_sum = std::max(form->highest_sum, -form->lowest_sum);
  // Sums must be exact as floats, and levels must fit their fixed point.
  if (largest_sum > 0x1p24 || largest_sum * scale + std::abs(fixed(finish.bias)) > 0x1p31 - 0x1p20) return {};

  WholeWeights whole{round_up(exact.columns, 4)};
  whole.rows.resize(static_cast<size_t>(whole.row_length) * exact.rows);
  for (int i = 0; i < exact.columns * exact.rows; ++i)
    whole.rows[i / exact.columns * whole.row_length + i % exact.columns] =
        static_cast<int8_t>(form->weights[i]);
  whole.total = std::accumulate(form->weights.begin(), form->weights.end(), 0);
  whole.rows_in_words = rows_that_fit_words(whole);
  whole.scale = static_cast<float>(scale);
  const double error = std::max(-form->minimum, form->maximum),
               steps_in_bias = std::floor(finish.bias / form->unit);
  if (error == 0 && scale >= 1 && scale == std::exp2(std::ilogb(scale)) &&
      largest_sum + std::abs(steps_in_bias) < 0x1p24) {
    whole.bias = steps_in_bias * scale;  // nothing is ever rounded
    return whole;
  }
  // Floats round a few times, by 2^-24 of no more than this, in any sample that is not clamped.
  const double radius =
      std::ldexp(kWhite + 2, WholeWeights::kFractionBits) + 2 * std::abs(fixed(finish.bias));
  whole.slack = radius * 0x1p-22 + 1;
  whole.bias = fixed(finish.bias);
  whole.over = fixed(form->maximum) / kWhite;
  whole.under = fixed(-form->minimum) / kWhite;
  if (share_in_doubt(whole) > kMaxDoubts) return {};
  return whole;
}

}  // namespace keen
