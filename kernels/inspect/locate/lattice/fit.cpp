#include "kernels/inspect/locate/lattice/fit.h"

#include "kernels/inspect/locate/lattice/verify.h"

namespace keen {
namespace {

/// Without the rows and columns at the sides that are all ignored.
Rect unmasked_bounds(const Luma& luma) {
  const Plane ignored = luma.ignored;
  if (!ignored.data) return luma.levels.bounds();
  Rect bounds;
  for (int y = 0; y < ignored.height; ++y) {
    const uint8_t* row = ignored.row(y);
    int left = 0, right = ignored.width;
    while (left < right && row[left] != 0) ++left;
    while (left < right && row[right - 1] != 0) --right;
    bounds = bounding(bounds, {left, y, right - left, 1});
  }
  return bounds;
}

LatticeFitPtr search_lattice(const Luma& luma, const Pattern& known) {
  const Rect bounds = unmasked_bounds(luma);
  if (bounds.empty()) return {};
  const Plane levels = luma.levels.crop(bounds);
  std::vector<Rect> samples{levels.bounds()};
  if (const Rect busy = busy_columns(levels); 8 * busy.width < 7 * levels.width)
    samples.insert(samples.begin(), busy);
  // A defect across the frame can drown the pattern in the whole, but leaves one end of it good.
  if (const int part = levels.height / 4; part >= 48) {
    for (const int y : {0, levels.height - part})
      samples.push_back({samples[0].x, y, samples[0].width, part});
  }
  for (const Rect& sample : samples) {
    const std::optional<Lattice> rough = find_lattice(levels.crop(sample));
    if (auto fit = rough ? fit_lattice(luma, *rough, known) : nullptr) return fit;
  }
  return {};
}

}  // namespace

bool repeats_on(const Pattern& pattern, const Lattice& lattice) {
  const double tolerance = pattern.is_rough() ? 0.1 : 0.04;
  if (same_lattice(pattern.lattice, lattice, tolerance)) return true;
  return std::ranges::any_of(lattice.vectors(), [&](Vec2 v) {
    const Vec2 from = v.unit(), to = pattern.lattice.a.unit();
    const auto rotated = [&](Vec2 u) { return u * dot(from, to) + u.perpendicular() * cross(from, to); };
    return std::abs(cross(from, to)) <= kMaxSine &&
           same_lattice(pattern.lattice, {rotated(lattice.a), rotated(lattice.b)}, tolerance);
  });
}

bool lies_on(const Lattice& coarse, const Lattice& fine) {
  constexpr double kStepError = 0.03;
  const auto is_whole = [](double steps) { return std::abs(std::remainder(steps, 1)) < kStepError; };
  return std::ranges::all_of(coarse.vectors(), [&](Vec2 v) {
    if (fine.stripes()) return is_whole(dot(v, fine.a) / dot(fine.a, fine.a));
    return is_whole(cross(v, fine.b) / cross(fine.a, fine.b)) &&
           is_whole(cross(fine.a, v) / cross(fine.a, fine.b));
  });
}

Rect material_in(const Luma& luma, const Lattice& lattice) {
  const Rect bounds = unmasked_bounds(luma);
  if (bounds.empty()) return {};
  const Rect found = find_material(luma.levels.crop(bounds), canonical(lattice));
  return {bounds.x + found.x, bounds.y, found.width, bounds.height};
}

LatticeFitPtr fit_lattice(const Luma& luma, const Lattice& rough, const Pattern& known) {
  const Rect material = material_in(luma, rough);
  if (material.empty()) return {};
  PlanInput input{luma.levels.crop(material), luma.ignored.data ? luma.ignored.crop(material) : Plane{}};
  input.quantum = luma.quantum;
  input.field = fit_lattice_field(input.levels, rough);
  input.light = Light(input.levels, input.field);
  std::optional<Image> flat;
  if (!input.light.even()) {
    input.levels = flat.emplace(input.light.flattened(input.levels)).plane();
    input.field = fit_lattice_field(input.levels, rough);
  }
  if (!known.ranking.empty() && repeats_on(known, input.field.at_centre())) input.ranking = known.ranking;
  std::optional<Plan> plan = make_plan(input);
  if (!plan || plan->strength < faintest_pattern(input.quantum)) return {};
  const Pattern pattern{input.field.at_centre(), plan->strength, plan->misfit, std::move(plan->ranking)};
  if (pattern.is_rough()) equalise(*plan, luma.levels.crop(material), input.ignored);
  LatticeFit fit{material, luma.levels.width - unmasked_bounds(luma).width, pattern, std::move(*plan),
                 input.field};
  fit.staleness = staleness_of(luma, fit);
  return std::make_shared<LatticeFit>(std::move(fit));
}

/// Samples of over 12 bits may use little of their range.
double faintest_pattern(int quantum) { return std::min(1.5 * kLevelsPerGrey, 24.0 * quantum); }

double faintest_beside(const Pattern& known) { return std::min(known.strength / 3, 6.0 * kLevelsPerGrey); }

bool shows_any_lattice(const Luma& luma) {
  const Rect bounds = unmasked_bounds(luma);
  if (bounds.empty()) return false;
  const Plane levels = luma.levels.crop(bounds);
  return glimpses_lattice(levels.crop(busy_columns(levels)));
}

LatticeFitPtr find_lattice_fit(const Luma& luma, const Lattice& given, const Pattern& known) {
  if (!given.empty()) return fit_lattice(luma, given, known);
  LatticeFitPtr found = search_lattice(luma, known);
  if (known.lattice.empty() || (found && repeats_on(known, found->pattern.lattice))) return found;
  if (found && found->pattern.strength < faintest_beside(known)) return {};
  if (found && !known.is_rough()) return found;
  // A frame too small or too spoilt to show the lattice may still bear it out. And a weave nearly repeats in
  // several ways, of which chance picks one.
  LatticeFitPtr kept = fit_lattice(luma, known.lattice, known);
  if (!found || !kept) return found ? found : kept;
  const double ratio = kept->pattern.strength / known.strength;
  const bool as_before =
      repeats_on(known, kept->pattern.lattice) && std::max(ratio, 1 / ratio) < kDetailTolerance &&
      kept->pattern.misfit < std::max(known.misfit, found->pattern.misfit) / kClearlyBetter;
  return as_before ? kept : found;
}

}  // namespace keen
