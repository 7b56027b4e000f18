#include "kernels/follow/correlation.h"

#include <complex>
#include <numbers>
#include <utility>

#include "kernels/follow/tuning.h"

namespace keen {

using namespace follow;

namespace {

constexpr int kBlocks = kPatchCells / 2 + 1;
/// The response is sampled at every half cell.
constexpr int kFinePoints = 2 * kPatchCells - 1;

Vec2 cells_of(const SubpixelBox& box) {
  const double elongation =
      std::clamp(std::pow(box.size.x / box.size.y, kShapeKept), 1 / kMaxElongation, kMaxElongation);
  return {kObjectCells * elongation, kObjectCells / elongation};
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

/// Of the parabola through a maximum and its neighbours.
struct Vertex {
  double at, rise;
};
Vertex vertex_of(double before, double middle, double after) {
  const double at = (after - before) / (2 * (2 * middle - before - after) + 1e-20);
  return {at, (after - before) * at / 4};
}

/// The response to a part of a grid, whose rows are `stride` apart.
float product_of(const Floats& taps, ptrdiff_t row_length, const float* grid, ptrdiff_t stride) {
  std::array<float, kCellFeatures> sums{};
  for (const float* row = taps.data(); row != taps.data() + taps.size(); row += row_length, grid += stride) {
    for (ptrdiff_t i = 0; i < row_length; i += kCellFeatures) {
      for (int f = 0; f < kCellFeatures; ++f) sums[f] += row[i + f] * grid[i + f];
    }
  }
  return over_features([&](int f) { return sums[f]; });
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

CorrelationFilter::CorrelationFilter(const SubpixelBox& box)
    : object_cells_(cells_of(box)),
      whole_(kPatchCells, kPatchCells, kPatchCells),
      support_(kPatchCells, odd_cover(object_cells_.x), odd_cover(object_cells_.y)),
      fine_(kPatchCells, kFinePoints, kFinePoints, 0.5) {}

const uint16_t* CorrelationFilter::fetch_patches(const FollowedFrame& frame,
                                                 std::span<const SubpixelBox> boxes, int cells) const {
  ViewList& views = frame.scratch.views;
  views.clear();
  for (const SubpixelBox& box : boxes)
    add_cells_view(views, frame.pyramid, {box.centre, cell_size(box) * cells}, cells);
  return views.fetch(frame.executor, frame.pyramid);
}

void CorrelationFilter::apply_window(const FollowedFrame& frame, const SubpixelBox& box, int cells,
                                     float* features) const {
  static const auto kFade = [] {
    std::array<double, kPatchCells> fade{};
    for (int i = 0; i < kPatchCells; ++i)
      fade[i] = std::pow(std::sin(std::numbers::pi * (i + 1) / (kPatchCells + 1)), kWindowPower);
    return fade;
  }();
  // The window favours what lies near. What lies outside the frame is unknown, and counts as nothing.
  const auto window = [&](double centre, double cell, int length) {
    Floats weights(cells);
    for (int i = 0; i < cells; ++i) {
      const double place = centre + (i - (cells - 1) / 2.0) * cell;
      const double inside = std::clamp(std::min(place, length - 1 - place) / cell + 0.5, 0.0, 1.0);
      weights[i] = static_cast<float>(inside * kFade[i + (kPatchCells - cells) / 2]);
    }
    return weights;
  };
  const Vec2 size = cell_size(box);
  const Floats across = window(box.centre.x, size.x, frame.bounds().width),
               down = window(box.centre.y, size.y, frame.bounds().height);
  for (const float row : down) {
    for (const float column : across) {
      for (int f = 0; f < kCellFeatures; ++f) *features++ *= row * column;
    }
  }
}

void CorrelationFilter::read_patch(const FollowedFrame& frame, const uint16_t* levels, const SubpixelBox& box,
                                   Observation& observation, PatchScratch& scratch) const {
  scratch.grid.resize(size_t{kCellFeatures} * kPatchCells * kPatchCells);
  observation.norms = describe_cells(frame.executor, levels, kPatchCells, scratch.grid.data());
  apply_window(frame, box, kPatchCells, scratch.grid.data());
  whole_.forward(frame.executor, scratch.grid, observation.spectrum, scratch.between);
}

SubpixelBox CorrelationFilter::shifted(const SubpixelBox& box, Vec2 cells) const {
  const Vec2 cell = cell_size(box);
  return {box.centre + Vec2{cells.x * cell.x, cells.y * cell.y}, box.size};
}

void CorrelationFilter::correlate(const Executor& executor, const Floats& filter, const Floats& patch,
                                  PatchScratch& scratch) const {
  respond(filter, patch, scratch.response);
  fine_.inverse(executor, scratch.response, scratch.grid, scratch.between);
}

int CorrelationFilter::find_peak(const Floats& response, const SubpixelBox& expected,
                                 Observation& observation) const {
  const auto best = static_cast<int>(std::ranges::max_element(response) - response.begin());
  const auto refined = [&](int index, int step) {
    const double centred = index - (kFinePoints - 1) / 2.0;
    if (index == 0 || index == kFinePoints - 1) return centred / 2;
    return (centred + vertex_of(response[best - step], response[best], response[best + step]).at) / 2;
  };
  observation.shift = {refined(best % kFinePoints, 1), refined(best / kFinePoints, kFinePoints)};
  observation.peak = observation.trusted_peak = response[best];
  observation.box = shifted(expected, observation.shift);
  return best;
}

void CorrelationFilter::look(const FollowedFrame& frame, const SubpixelBox& expected,
                             Observation& observation) const {
  PatchScratch& scratch = frame.scratch.patches[0];
  read_patch(frame, fetch_patches(frame, {&expected, 1}, kPatchCells), expected, observation, scratch);
  correlate(frame.executor, filter_, observation.spectrum, scratch);
  const int best = find_peak(scratch.grid, expected, observation);
  if (is_trusted_) return;
  correlate(frame.executor, trusted_, observation.spectrum, scratch);
  observation.trusted_peak = scratch.grid[best];
}

std::optional<Observation> CorrelationFilter::glance(const FollowedFrame& frame, const SubpixelBox& expected,
                                                     const CellNorms& norms) {
  PatchScratch& scratch = frame.scratch.patches[0];
  if (taps_.empty()) support_.inverse(frame.executor, trusted_, taps_, scratch.between);
  const ptrdiff_t columns = odd_cover(object_cells_.x), rows = odd_cover(object_cells_.y);
  const int cells = static_cast<int>(std::max(columns, rows)) + 2 * kGlanceReach;
  const ptrdiff_t stride = ptrdiff_t{cells} * kCellFeatures;
  scratch.grid.resize(cells * stride);
  describe_cells(frame.executor, fetch_patches(frame, {&expected, 1}, cells), cells, scratch.grid.data(),
                 &norms);
  apply_window(frame, expected, cells, scratch.grid.data());
  const auto response = [&](int x, int y) {
    const float* corner =
        &scratch.grid[((cells - rows) / 2 + y) * stride + ((cells - columns) / 2 + x) * kCellFeatures];
    // The peak is near a Gaussian, whose logarithm is a parabola.
    return std::log(
        std::max<double>(product_of(taps_, columns * kCellFeatures, corner, stride), kFaintResponse));
  };
  for (int x = 0, y = 0; std::max(std::abs(x), std::abs(y)) < kGlanceReach;) {
    const double middle = response(x, y), left = response(x - 1, y), right = response(x + 1, y),
                 above = response(x, y - 1), below = response(x, y + 1);
    const int dx = std::max(left, right) <= middle ? 0 : left > right ? -1 : 1;
    const int dy = dx != 0 || std::max(above, below) <= middle ? 0 : above > below ? -1 : 1;
    x += dx, y += dy;
    if (dx != 0 || dy != 0) continue;
    const Vertex across = vertex_of(left, middle, right), down = vertex_of(above, middle, below);
    const Vec2 shift{x + across.at, y + down.at};
    const double peak = std::exp(middle + across.rise + down.rise);
    return Observation{shifted(expected, shift), peak, peak, shift};
  }
  return {};
}

void CorrelationFilter::look_as_trusted(const FollowedFrame& frame, std::span<const SubpixelBox> expected,
                                        std::span<Observation> observations) const {
  if (expected.empty()) return;
  constexpr ptrdiff_t kSide = patch_for_cells(kPatchCells);
  const uint16_t* levels = fetch_patches(frame, expected, kPatchCells);
  std::vector<PatchScratch>& patches = frame.scratch.patches;
  patches.resize(std::max(patches.size(), expected.size()));
  frame.executor.workers->split(static_cast<int>(expected.size()), 1, [&](int begin, int end) {
    PatchScratch& scratch = patches[begin];
    for (int i = begin; i < end; ++i) {
      read_patch(frame, levels + i * kSide * kSide, expected[i], observations[i], scratch);
      correlate(frame.executor, trusted_, observations[i].spectrum, scratch);
      find_peak(scratch.grid, expected[i], observations[i]);
    }
  });
}

void CorrelationFilter::descend(const FollowedFrame& frame, const Observation& observation, double rate) {
  PatchScratch& scratch = frame.scratch.patches[0];
  Floats& errors = scratch.response;
  const Floats& patch = observation.spectrum;
  const auto across = wanted_spectrum(observation.shift.x), down = wanted_spectrum(observation.shift.y);
  respond(filter_, patch, errors);
  step_.resize(patch.size());
  weights_.resize(errors.size());
  constexpr float kNoise = kNoisePower * kPatchCells * kPatchCells;
  for_each_frequency([&](ptrdiff_t re, ptrdiff_t im) {
    const float *c = &patch[re * kCellFeatures], *d = &patch[im * kCellFeatures];
    const float weight = 1 / (over_features([=](int f) { return c[f] * c[f] + d[f] * d[f]; }) + kNoise);
    const std::complex<float> x = across[re % kPatchCells],
                              y = down[re / (2 * kPatchCells) + kPatchCells / 2];
    const float p = errors[re] = x.real() * y.real() - x.imag() * y.imag() - errors[re];
    const float q = errors[im] = x.real() * y.imag() + x.imag() * y.real() - errors[im];
    float* __restrict real = &step_[re * kCellFeatures], * __restrict imaginary = &step_[im * kCellFeatures];
    for (int f = 0; f < kCellFeatures; ++f) {
      real[f] = (c[f] * p + d[f] * q) * weight;
      imaginary[f] = (d[f] * p - c[f] * q) * weight;
    }
    // The first block has no mirror image.
    weights_[re] = weights_[im] = re < kPatchCells ? weight / 2 : weight;
  });
  support_.inverse(frame.executor, step_, scratch.grid, scratch.between);
  support_.forward(frame.executor, scratch.grid, step_, scratch.between);
  // The loss is quadratic, so the best length of the step is known.
  respond(step_, patch, change_);
  double along = 0, length = 1e-20;
  for (size_t i = 0; i < change_.size(); ++i) {
    along += weights_[i] * change_[i] * errors[i];
    length += weights_[i] * change_[i] * change_[i];
  }
  const auto pace = static_cast<float>(rate * along / length);
  for (size_t i = 0; i < filter_.size(); ++i) filter_[i] += pace * step_[i];
}

void CorrelationFilter::learn_anew(const FollowedFrame& frame, const SubpixelBox& box) {
  memory_.assign(1, {box});
  read_patch(frame, fetch_patches(frame, {&box, 1}, kPatchCells), box, memory_[0], frame.scratch.patches[0]);
  filter_.assign(memory_[0].spectrum.size(), 0);
  for (int i = 0; i < kFirstSteps; ++i) descend(frame, memory_[0], 1);
  trust();
}

void CorrelationFilter::trust() {
  trusted_ = filter_;
  taps_.clear();
  is_trusted_ = true;
}

void CorrelationFilter::revert() {
  if (!std::exchange(is_trusted_, true)) filter_ = trusted_;
}

void CorrelationFilter::learn(const FollowedFrame& frame, const Observation& observation, bool trusted) {
  descend(frame, memory_[random_.one_in(kFirstPatchEvery) ? 0 : random_.next() % memory_.size()],
          kLearningRate);
  descend(frame, observation, kLearningRate);
  is_trusted_ = false;
  if (!trusted) return;
  trust();
  learnt_ = (learnt_ + 1) % kRememberEvery;
  if (learnt_ != 0) return;
  if (memory_.size() < kRememberedPatches) return memory_.push_back(observation);
  memory_[1 + random_.next() % (memory_.size() - 1)] = observation;
}

}  // namespace keen
