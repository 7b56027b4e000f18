#include "kernels/follow/appearance.h"

#include <numbers>
#include <numeric>

#include "kernels/follow/tuning.h"

namespace keen {

using namespace follow;

namespace {

constexpr int kSide = kHistogramSide, kSamples = kSide * kSide;

/// The middle of a box is the likeliest to be the object. They sum to 1.
const std::array<float, kSamples>& sample_weights() {
  static const auto kWeights = [] {
    const auto hann = [](int i) { return 2 * std::pow(std::sin(std::numbers::pi * (i + 0.5) / kSide), 2); };
    std::array<float, kSamples> weights{};
    for (int i = 0; i < kSamples; ++i)
      weights[i] = static_cast<float>(hann(i / kSide) * hann(i % kSide) / kSamples);
    return weights;
  }();
  return kWeights;
}

/// A value is shared between two bins, so that a slight change moves little. 0 is the histogram's middle.
struct BinPair {
  BinPair(float value, int bins) {
    const auto last = static_cast<float>(bins - 1);
    const float place = std::clamp(value + last / 2, 0.0F, last);
    first = std::min(static_cast<int>(place), bins - 2);
    beyond = place - static_cast<float>(first);
  }
  void add(float* bins, float weight) const {
    bins[first] += weight * (1 - beyond), bins[first + 1] += weight * beyond;
  }

  int first;
  float beyond;
};

Floats roots_of(Floats shares) {
  for (float& share : shares) share = std::sqrt(share);
  return shares;
}

Floats shape_of(const Executor& executor, const uint16_t* levels) {
  Floats shape(size_t{kShapeCells} * kShapeCells * kCellFeatures);
  describe_cells(executor, levels, kShapeCells, shape.data());
  const float per_length =
      1 / std::sqrt(std::inner_product(shape.begin(), shape.end(), shape.begin(), 1e-12F));
  for (float& feature : shape) feature *= per_length;
  return shape;
}

Floats tones_of(const uint16_t* levels) {
  const auto& weights = sample_weights();
  constexpr float kDark = kDarkGrey * kLevelsPerGrey;
  const float per_mean = 1 / std::inner_product(weights.begin(), weights.end(), levels, kDark);
  Floats shares(size_t{kToneBands} * kToneBins);
  for (size_t i = 0; i < kSamples; ++i) {
    BinPair(kTonesPerOctave * std::log2((static_cast<float>(levels[i]) + kDark) * per_mean), kToneBins)
        .add(&shares[i * kToneBands / kSamples * kToneBins], weights[i]);
  }
  return roots_of(std::move(shares));
}

/// The views of blue and of red come after the levels.
Floats colours_of(const uint16_t* levels) {
  const auto& weights = sample_weights();
  Floats shares(size_t{kColourBands} * kColourBins * kColourBins);
  for (size_t i = 0; i < kSamples; ++i) {
    const float per_level = kColourScale / (static_cast<float>(levels[i]) + kDarkGrey * kLevelsPerGrey);
    const auto bins = [&](size_t view) {
      return BinPair(static_cast<float>(levels[view * kSamples + i] - kNeutralLevel) * per_level,
                     kColourBins);
    };
    const BinPair blue = bins(1), red = bins(2);
    float* row = &shares[(i * kColourBands / kSamples * kColourBins + blue.first) * kColourBins];
    red.add(row, weights[i] * (1 - blue.beyond));
    red.add(row + kColourBins, weights[i] * blue.beyond);
  }
  return roots_of(std::move(shares));
}

}  // namespace

std::vector<Appearance> appearances_of(const FollowedFrame& frame, std::span<const SubpixelBox> boxes) {
  const bool has_colour = frame.source.rgb || frame.source.is_yuv();
  ViewList& views = frame.scratch.views;
  views.clear();
  for (const SubpixelBox& box : boxes) {
    add_cells_view(views, frame.pyramid, box, kShapeCells);
    views.add(frame.pyramid, box, kSide, kSide);
    if (has_colour) views.add_colours(frame.pyramid, frame.source, box, kSide);
  }
  const uint16_t* levels = views.fetch(frame.executor, frame.pyramid);
  constexpr ptrdiff_t kShapeSide = patch_for_cells(kShapeCells);
  std::vector<Appearance> appearances(boxes.size());
  for (Appearance& appearance : appearances) {
    const uint16_t* samples = levels + kShapeSide * kShapeSide;
    appearance = {shape_of(frame.executor, levels), tones_of(samples),
                  has_colour ? colours_of(samples) : Floats()};
    levels = samples + ptrdiff_t{has_colour ? 3 : 1} * kSamples;
  }
  return appearances;
}

}  // namespace keen
