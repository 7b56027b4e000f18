#include "kernels/follow/scale.h"

#include <numbers>

#include "kernels/follow/tuning.h"

namespace keen {

using namespace follow;

namespace {

constexpr int kFrequencies = kScales / 2 + 1;
constexpr ptrdiff_t kFeatures = ptrdiff_t{kScaleCells} * kScaleCells * kCellFeatures;

double rate_of(ptrdiff_t frequency) {
  return 2 * std::numbers::pi * static_cast<double>(frequency) / kScales;
}

/// With a Hann window. Each frequency has a row of real parts, and one of imaginary parts.
const Floats& transform() {
  static const Floats kMatrix = [] {
    Floats matrix;
    for (int k = 0; k < 2 * kFrequencies; ++k) {
      for (int i = -kScales / 2; i <= kScales / 2; ++i) {
        const auto value =
            std::polar(std::pow(std::cos(std::numbers::pi * i / (kScales + 1)), 2), -rate_of(k / 2) * i);
        matrix.push_back(static_cast<float>(k % 2 ? value.imag() : value.real()));
      }
    }
    return matrix;
  }();
  return kMatrix;
}

}  // namespace

double ScaleFilter::measure(const FollowedFrame& frame, const SubpixelBox& box) {
  const Executor& executor = frame.executor;
  ViewList& views = frame.scratch.views;
  views.clear();
  for (int i = -kScales / 2; i <= kScales / 2; ++i)
    add_cells_view(views, frame.pyramid, box.scaled(std::pow(kScaleStep, i)), kScaleCells);
  const uint16_t* levels = views.fetch(executor, frame.pyramid);
  features_.resize(kScales * kFeatures);
  spectrum_.resize(2 * kFeatures * kFrequencies);
  const ptrdiff_t side = patch_for_cells(kScaleCells);
  for (int i = 0; i < kScales; ++i)
    describe_cells(executor, levels + i * side * side, kScaleCells, &features_[i * kFeatures]);
  SmallKernel::run(executor, MatrixProduct{transform().data(), features_.data(), spectrum_.data(),
                                           2 * kFrequencies, kScales, kFeatures});
  if (numerator_.empty()) return 1;

  std::vector<std::complex<double>> response(kFrequencies);
  for (int k = 1; k < kFrequencies; ++k) {
    const float *a = &numerator_[2 * kFeatures * k], *b = a + kFeatures, *c = &spectrum_[2 * kFeatures * k],
                *d = c + kFeatures;
    float real = 0, imaginary = 0;
    for (int f = 0; f < kFeatures; ++f)
      real += a[f] * c[f] + b[f] * d[f], imaginary += a[f] * d[f] - b[f] * c[f];
    response[k] = std::complex<double>(real, imaginary) / (denominator_[k] + 1e-2);
  }
  // Newton's method from the best whole step.
  const auto derivatives = [&](double at) {
    std::array<double, 3> sums{};
    for (int k = 1; k < kFrequencies; ++k) {
      const std::complex<double> term = response[k] * std::polar(1.0, rate_of(k) * at);
      sums[0] += term.real(), sums[1] -= rate_of(k) * term.imag(),
          sums[2] -= rate_of(k) * rate_of(k) * term.real();
    }
    return sums;
  };
  double best = 0;
  for (int i = -kScales / 2; i <= kScales / 2; ++i)
    best = derivatives(i)[0] > derivatives(best)[0] ? i : best;
  for (int i = 0; i < 2; ++i) {
    if (const auto [value, slope, bend] = derivatives(best); bend < 0)
      best -= std::clamp(slope / bend, -0.5, 0.5);
  }
  return std::pow(kScaleStep, best);
}

void ScaleFilter::learn(double factor) {
  const float rate = numerator_.empty() ? 1 : kScaleLearningRate;
  numerator_.resize(spectrum_.size());
  denominator_.resize(kFrequencies);
  for (int k = 1; k < kFrequencies; ++k) {
    const std::complex<float> wanted(std::polar(std::exp(-std::pow(rate_of(k) * kScaleSigma, 2) / 2),
                                                -rate_of(k) * std::log(factor) / std::log(kScaleStep)));
    float *a = &numerator_[2 * kFeatures * k], *b = a + kFeatures, power = 0;
    const float *c = &spectrum_[2 * kFeatures * k], *d = c + kFeatures;
    for (int f = 0; f < kFeatures; ++f) {
      a[f] += rate * (c[f] * wanted.real() + d[f] * wanted.imag() - a[f]);
      b[f] += rate * (d[f] * wanted.real() - c[f] * wanted.imag() - b[f]);
      power += c[f] * c[f] + d[f] * d[f];
    }
    denominator_[k] += rate * (power - denominator_[k]);
  }
}

}  // namespace keen
