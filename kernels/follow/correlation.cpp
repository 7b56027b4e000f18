#include "kernels/follow/correlation.h"

#include <complex>
#include <numbers>

#include "kernels/follow/tuning.h"

namespace keen {

using namespace follow;

namespace {

constexpr int kBlocks = kPatchCells / 2 + 1;
/// The response is sampled at every half cell.
constexpr int kFinePoints = 2 * kPatchCells - 1;

Vec2 cells_of(const FineBox& box) {
  const double stretch =
      std::clamp(std::pow(box.size.x / box.size.y, kShapeKept), 1 / kMostStretch, kMostStretch);
  return {kObjectCells * stretch, kObjectCells / stretch};
}

int odd_cover(double cells) { return static_cast<int>(cells) | 1; }

/// Calls `body(real, imaginary)` with the indices of each frequency's parts, in a spectrum of one feature.
void for_each_frequency(auto body) {
  for (ptrdiff_t k = 0; k < kBlocks; ++k) {
    for (int u = 0; u < kPatchCells; ++u) body(2 * k * kPatchCells + u, (2 * k + 1) * kPatchCells + u);
  }
}

/// The sum of `term` over a cell's features, in an order that vectors keep.
float over_features(auto term) {
  float sums[4];
  for (int f = 0; f < 4; ++f) sums[f] = (term(f) + term(f + 4)) + (term(f + 8) + term(f + 12));
  return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

void respond(const Floats& filter, const Floats& patch, Floats& response) {
  response.resize(patch.size() / kCellFeatures);
  for_each_frequency([&](ptrdiff_t re, ptrdiff_t im) {
    const float *a = &filter[re * kCellFeatures], *b = &filter[im * kCellFeatures];
    const float *c = &patch[re * kCellFeatures], *d = &patch[im * kCellFeatures];
    const float real = over_features([=](int f) { return a[f] * c[f] + b[f] * d[f]; });
    response[im] = over_features([=](int f) { return a[f] * d[f] - b[f] * c[f]; });
    response[re] = real;
  });
}

/// Along one axis, the spectrum of the Gaussian that the response should be, from the lowest frequency up.
std::vector<std::complex<float>> wanted_spectrum(double shift) {
  std::vector<std::complex<float>> values(kPatchCells);
  for (int i = 0; i < kPatchCells; ++i) {
    const int frequency = i - kPatchCells / 2;
    const double rate = 2 * std::numbers::pi * frequency / kPatchCells;
    values[i] = std::polar(
        kPeakSigma * std::sqrt(2 * std::numbers::pi) * std::exp(-std::pow(rate * kPeakSigma, 2) / 2),
        -rate * shift);
  }
  return values;
}

}  // namespace

CorrelationFilter::CorrelationFilter(const FineBox& box)
    : object_cells_(cells_of(box)),
      whole_(kPatchCells, kPatchCells, kPatchCells),
      support_(kPatchCells, odd_cover(object_cells_.x), odd_cover(object_cells_.y)),
      fine_(kPatchCells, kFinePoints, kFinePoints, 0.5) {}

void CorrelationFilter::read_patch(const FollowedFrame& frame, const FineBox& box, Floats& spectrum) {
  const Executor& executor = frame.executor;
  const Vec2 size{box.size.x / object_cells_.x, box.size.y / object_cells_.y};
  ViewList& views = frame.scratch.views;
  views.clear();
  add_cells_view(views, frame.pyramid, {box.centre, size * kPatchCells}, kPatchCells);
  grid_.resize(size_t{kCellFeatures} * kPatchCells * kPatchCells);
  describe_cells(executor, views.fetch(executor, frame.pyramid), kPatchCells, grid_.data());
  // The window favours what lies near. What lies outside the frame is unknown, and counts as nothing.
  const auto window = [&](double centre, double cell, int length) {
    Floats weights(kPatchCells);
    for (int i = 0; i < kPatchCells; ++i) {
      const double place = centre + (i - (kPatchCells - 1) / 2.0) * cell;
      const double inside = std::clamp(std::min(place, length - 1 - place) / cell + 0.5, 0.0, 1.0);
      weights[i] = static_cast<float>(
          inside * std::pow(std::sin(std::numbers::pi * (i + 1) / (kPatchCells + 1)), kWindowPower));
    }
    return weights;
  };
  const Floats across = window(box.centre.x, size.x, frame.bounds().width),
               down = window(box.centre.y, size.y, frame.bounds().height);
  float* cell = grid_.data();
  for (const float row : down) {
    for (const float column : across) {
      for (int f = 0; f < kCellFeatures; ++f) *cell++ *= row * column;
    }
  }
  whole_.forward(executor, grid_, spectrum);
}

void CorrelationFilter::look(const FollowedFrame& frame, const FineBox& expected, Sighting& sighting,
                             bool as_trusted) {
  const Executor& executor = frame.executor;
  read_patch(frame, expected, sighting.spectrum);
  respond(as_trusted ? trusted_ : filter_, sighting.spectrum, response_);
  fine_.inverse(executor, response_, grid_);
  const auto best = static_cast<int>(std::ranges::max_element(grid_) - grid_.begin());
  const auto refined = [&](int index, int step) {
    const double centred = index - (kFinePoints - 1) / 2.0;
    if (index == 0 || index == kFinePoints - 1) return centred / 2;
    const double before = grid_[best - step], after = grid_[best + step];
    return (centred + (after - before) / (2 * (2.0 * grid_[best] - before - after) + 1e-20)) / 2;
  };
  const Vec2 shift =
      sighting.shift = {refined(best % kFinePoints, 1), refined(best / kFinePoints, kFinePoints)};
  sighting.peak = grid_[best];
  sighting.box = {expected.centre + Vec2{shift.x * expected.size.x / object_cells_.x,
                                         shift.y * expected.size.y / object_cells_.y},
                  expected.size};
  if (!as_trusted) {
    respond(trusted_, sighting.spectrum, response_);
    fine_.inverse(executor, response_, grid_);
  }
  sighting.trusted_peak = grid_[best];
}

void CorrelationFilter::descend(const Executor& executor, const Sighting& sighting, double rate) {
  const Floats& patch = sighting.spectrum;
  const auto across = wanted_spectrum(sighting.shift.x), down = wanted_spectrum(sighting.shift.y);
  respond(filter_, patch, response_);
  step_.resize(patch.size());
  weights_.resize(response_.size());
  constexpr float kNoise = kNoisePower * kPatchCells * kPatchCells;
  for_each_frequency([&](ptrdiff_t re, ptrdiff_t im) {
    const float *c = &patch[re * kCellFeatures], *d = &patch[im * kCellFeatures];
    const float weight = 1 / (over_features([=](int f) { return c[f] * c[f] + d[f] * d[f]; }) + kNoise);
    const std::complex<float> x = across[re % kPatchCells],
                              y = down[re / (2 * kPatchCells) + kPatchCells / 2];
    const float p = response_[re] = x.real() * y.real() - x.imag() * y.imag() - response_[re];
    const float q = response_[im] = x.real() * y.imag() + x.imag() * y.real() - response_[im];
    float* __restrict real = &step_[re * kCellFeatures], * __restrict imaginary = &step_[im * kCellFeatures];
    for (int f = 0; f < kCellFeatures; ++f) {
      real[f] = (c[f] * p + d[f] * q) * weight;
      imaginary[f] = (d[f] * p - c[f] * q) * weight;
    }
    // The first block has no mirror image.
    weights_[re] = weights_[im] = re < kPatchCells ? weight / 2 : weight;
  });
  support_.inverse(executor, step_, grid_);
  support_.forward(executor, grid_, step_);
  // The loss is quadratic, so the best length of the step is known.
  respond(step_, patch, change_);
  double along = 0, length = 1e-20;
  for (size_t i = 0; i < change_.size(); ++i) {
    along += weights_[i] * change_[i] * response_[i];
    length += weights_[i] * change_[i] * change_[i];
  }
  const auto pace = static_cast<float>(rate * along / length);
  for (size_t i = 0; i < filter_.size(); ++i) filter_[i] += pace * step_[i];
}

void CorrelationFilter::learn_anew(const FollowedFrame& frame, const FineBox& box) {
  const Executor& executor = frame.executor;
  memory_.assign(1, {box});
  read_patch(frame, box, memory_[0].spectrum);
  filter_.assign(memory_[0].spectrum.size(), 0);
  for (int i = 0; i < kFirstSteps; ++i) descend(executor, memory_[0], 1);
  trusted_ = filter_;
}

void CorrelationFilter::learn(const Executor& executor, const Sighting& sighting, bool trusted) {
  descend(executor, memory_[random_.one_in(kFirstPatchEvery) ? 0 : random_.next() % memory_.size()],
          kLearningRate);
  descend(executor, sighting, kLearningRate);
  if (!trusted) return;
  trusted_ = filter_;
  learnt_ = (learnt_ + 1) % kRememberEvery;
  if (learnt_ != 0) return;
  if (memory_.size() < kRememberedPatches) return memory_.push_back(sighting);
  memory_[1 + random_.next() % (memory_.size() - 1)] = sighting;
}

}  // namespace keen
