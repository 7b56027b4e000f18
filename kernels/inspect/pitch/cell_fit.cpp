#include "kernels/inspect/pitch/cell_fit.h"

#include "kernels/inspect/pitch/equalise.h"
#include "kernels/inspect/pitch/material.h"

namespace keen {
namespace {

/// In levels. Samples of over 12 bits may use little of their range.
double faintest_pattern(int quantum) { return std::min(1.5 * kLevelsPerGrey, 24.0 * quantum); }

Plane ignored_in(const Still& still) { return mask_plane(still.mask.get(), still.bounds().height); }

/// Without the rows and columns at the sides that are all ignored.
Rect unmasked_bounds(const Still& still) {
  const Plane ignored = ignored_in(still);
  if (!ignored.data) return still.bounds();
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

CellFitPtr search_cells(const Still& still, const Pattern& known) {
  const Rect bounds = unmasked_bounds(still);
  if (bounds.empty()) return {};
  const Plane levels = still.channels[0].plane().crop(bounds);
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
    if (auto fit = rough ? fit_cells(still, *rough, known) : nullptr) return fit;
  }
  return {};
}

}  // namespace

bool repeats_on(const Pattern& pattern, const Lattice& lattice) {
  const double tolerance = pattern.is_rough() ? 0.1 : 0.04;
  if (same_lattice(pattern.lattice, lattice, tolerance)) return true;
  return std::ranges::any_of(lattice.vectors(), [&](Vec2 v) {
    const Vec2 from = v.unit(), to = pattern.lattice.a.unit();
    const auto turned = [&](Vec2 u) { return u * dot(from, to) + u.perpendicular() * cross(from, to); };
    return std::abs(cross(from, to)) <= kMostTurn &&
           same_lattice(pattern.lattice, {turned(lattice.a), turned(lattice.b)}, tolerance);
  });
}

Rect material_in(const Still& still, const Lattice& lattice) {
  const Rect bounds = unmasked_bounds(still);
  if (bounds.empty()) return {};
  const Rect found = find_material(still.channels[0].plane().crop(bounds), canonical(lattice));
  return {bounds.x + found.x, bounds.y, found.width, bounds.height};
}

CellFitPtr fit_cells(const Still& still, const Lattice& rough, const Pattern& known) {
  const Rect material = material_in(still, rough);
  if (material.empty()) return {};
  PlanInput input{still.channels[0].plane().crop(material),
                  still.mask ? ignored_in(still).crop(material) : Plane{}};
  input.quantum = quantum_of(still.tones.depth);
  input.field = fit_lattice_field(input.levels, rough);
  input.light = Light(input.levels, input.field);
  std::optional<Image> flat;
  if (!input.light.even()) {
    input.levels = flat.emplace(input.light.flattened(input.levels)).plane();
    input.field = fit_lattice_field(input.levels, rough);
  }
  if (!known.ranking.empty() && repeats_on(known, input.field.at_centre())) input.ranking = known.ranking;
  std::optional<Plan> plan = make_plan(input);
  // Sensors have faint patterns of their own, which would let an empty line pass.
  if (!plan || plan->strength < faintest_pattern(input.quantum)) return {};
  const Pattern pattern{input.field.at_centre(), plan->strength, plan->misfit, std::move(plan->ranking)};
  if (pattern.is_rough()) equalise(*plan, still.channels[0].plane().crop(material), input.ignored);
  return std::make_shared<CellFit>(
      CellFit{material, still.bounds().width - unmasked_bounds(still).width, pattern, std::move(*plan)});
}

CellFitPtr find_cells(const Still& still, const Lattice& given, const Pattern& known) {
  if (!given.empty()) return fit_cells(still, given, known);
  CellFitPtr found = search_cells(still, known);
  if (known.lattice.empty() || (found && repeats_on(known, found->pattern.lattice))) return found;
  // What is far fainter than the product is the belt or the lamp.
  if (found && found->pattern.strength < std::min(known.strength / 3, 6.0 * kLevelsPerGrey)) return {};
  if (found && !known.is_rough()) return found;
  // A frame too small or too spoilt to show the lattice may still bear it out. And a weave nearly repeats in
  // several ways, of which chance picks one.
  CellFitPtr kept = fit_cells(still, known.lattice, known);
  if (!found || !kept) return found ? found : kept;
  const double ratio = kept->pattern.strength / known.strength;
  const bool as_before =
      repeats_on(known, kept->pattern.lattice) && std::max(ratio, 1 / ratio) < kDetailTolerance &&
      kept->pattern.misfit < std::max(known.misfit, found->pattern.misfit) / kClearlyBetter;
  return as_before ? kept : found;
}

}  // namespace keen
