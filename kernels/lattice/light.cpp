#include "kernels/lattice/light.h"

#include <numeric>
#include <utility>

#include "common/normal_equations.h"
#include "common/numerics.h"
#include "kernels/lattice/probe.h"

namespace keen {
namespace {

constexpr int kPatch = 24;
constexpr int kPatchesEachWay = 28;

/// The sum over a patch that starts between pixels, with a little added so that black has a logarithm.
double patch_sum(const Plane& levels, Vec2 corner) {
  const auto left = static_cast<int>(corner.x), top = static_cast<int>(corner.y);
  const auto weight = [](int i, double fraction) {
    return i == 0 ? 1 - fraction : i == kPatch ? fraction : 1;
  };
  double sum = 64.0 * kPatch * kPatch;
  for (int y = 0; y <= kPatch; ++y) {
    const uint16_t* row = levels.row<uint16_t>(top + y) + left;
    sum += weight(y, corner.y - top) *
           (std::accumulate(row, row + kPatch, 0) + (corner.x - left) * (row[kPatch] - row[0]));
  }
  return sum;
}

struct Ratio {
  Vec2 from, to;
  double logarithm;
};

std::vector<Ratio> ratios_of(const Plane& levels, const LatticeField& field) {
  const Plane corners = levels.crop({0, 0, levels.width - kPatch - 1, levels.height - kPatch - 1});
  const int columns = std::min(kPatchesEachWay, corners.width / kPatch + 1);
  const int rows = std::min(kPatchesEachWay, corners.height / kPatch + 1);
  const Vec2 middle{0.5 * kPatch, 0.5 * kPatch};
  const auto repeats = [](Vec2 vector) { return static_cast<int>(std::ceil(40 / vector.length())); };
  std::vector<Ratio> ratios;
  for (int i = 0; columns > 1 && rows > 1 && i < columns * rows; ++i) {
    const auto [row, column] = std::div(i, columns);
    const Vec2 from{std::floor((corners.width - 1.0) * column / (columns - 1)),
                    std::floor((corners.height - 1.0) * row / (rows - 1))};
    for (const Steps steps : {Steps{repeats(field.a()), 0}, Steps{0, repeats(field.b())}}) {
      Vec2 to = from + field.offset(steps, from + middle);
      if (!inside(corners, to)) to = from + field.offset(-steps, from + middle);
      if (inside(corners, to))
        ratios.push_back(
            {from + middle, to + middle, std::log(patch_sum(levels, to) / patch_sum(levels, from))});
    }
  }
  return ratios;
}

}  // namespace

Light::Terms Light::terms_at(Vec2 position) const {
  const Vec2 unit{position.x / centre_.x - 1, position.y / centre_.y - 1};
  Terms terms{unit.x, unit.y};
  // Each degree's terms are the last degree's times x, and its last times y.
  for (size_t degree = 2, next = 2; degree <= kDegree; ++degree) {
    for (size_t i = 0; i < degree; ++i, ++next) terms[next] = terms[next - degree] * unit.x;
    terms[next] = terms[next - degree - 1] * unit.y;
    ++next;
  }
  return terms;
}

Light::Light(const Plane& levels, const LatticeField& field) : centre_(field.centre) {
  const std::vector<Ratio> ratios = ratios_of(levels, field);
  if (ratios.size() < 4 * coefficients_.size()) return;
  std::vector<Terms> steps(ratios.size());
  std::vector<double> errors(ratios.size());
  for (size_t n = 0; n < ratios.size(); ++n)
    std::ranges::transform(terms_at(ratios[n].to), terms_at(ratios[n].from), steps[n].begin(), std::minus());
  const auto usual_error = [&] {
    for (size_t n = 0; n < ratios.size(); ++n)
      errors[n] = std::abs(
          std::inner_product(steps[n].begin(), steps[n].end(), coefficients_.begin(), -ratios[n].logarithm));
    return median_of(errors, std::identity());
  };
  const double if_even = usual_error();
  if (if_even < 3e-4) return;
  // Reweighted least squares, so that patches spoilt by defects do not count.
  for (int round = 0; round < 10; ++round) {
    const double scale = 3 * usual_error() + 1e-4;
    NormalEquations<std::tuple_size_v<Terms>, double> equations;
    for (size_t n = 0; n < ratios.size(); ++n)
      equations.add(steps[n], ratios[n].logarithm, 1 / (1 + fourth_power(errors[n] / scale)));
    equations.damp(1e-4);
    coefficients_ = equations.solution();
  }
  if (!(usual_error() < 0.8 * if_even)) coefficients_ = {};
}

double Light::at(Vec2 position) const {
  if (even()) return 1;
  const Terms terms = terms_at(position);
  return std::exp(
      std::clamp(std::inner_product(terms.begin(), terms.end(), coefficients_.begin(), 0.0), -4.0, 4.0));
}

Image Light::flattened(const Plane& levels) const {
  Image flat(levels.width, levels.height, 1, 16);
  // The light is worked out at the corners of squares.
  constexpr int kSide = 16;
  const auto gains_at = [&](int y) {
    std::vector<float> gains(round_up(levels.width, kSide));
    double next = 1 / at({0, 1.0 * y});
    for (int run = 0; run * kSide < levels.width; ++run) {
      const double gain = std::exchange(next, 1 / at({1.0 * (run + 1) * kSide, 1.0 * y}));
      for (int i = 0; i < kSide; ++i)
        gains[run * kSide + i] = static_cast<float>(gain + (next - gain) * i / kSide);
    }
    return gains;
  };
  std::vector<float> above, below = gains_at(0);
  for (int y = 0; y < levels.height; ++y) {
    if (y % kSide == 0) above = std::exchange(below, gains_at(y + kSide));
    const float share = static_cast<float>(y % kSide) / kSide;
    const uint16_t* in = levels.row<uint16_t>(y);
    auto* out = flat.plane().row<uint16_t>(y);
    for (int x = 0, width = levels.width; x < width; ++x) {
      const float level = static_cast<float>(in[x]) * (above[x] + (below[x] - above[x]) * share);
      out[x] = static_cast<uint16_t>(
          std::min(static_cast<int>(level + 0.5F), 65535));  // NOLINT(*-incorrect-roundings)
    }
  }
  return flat;
}

}  // namespace keen
