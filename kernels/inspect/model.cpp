#include "kernels/inspect/model.h"

#include "kernels/inspect/material.h"

namespace keen {
namespace {

/// In levels. Samples of over 12 bits may use little of their range.
double faintest_pattern(int quantum) { return std::min(1.5 * kLevelsPerGrey, 24.0 * quantum); }

/// Without the rows and columns at the sides that are all ignored.
Rect unmasked_bounds(const LearningFrame& learning_frame) {
  const Plane& ignored = learning_frame.ignored;
  if (!ignored.data) return learning_frame.levels.bounds();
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

}  // namespace

Rect material_in(const LearningFrame& learning_frame, const Lattice& lattice) {
  const Rect bounds = unmasked_bounds(learning_frame);
  if (bounds.empty()) return {};
  const Rect found = find_material(learning_frame.levels.crop(bounds), canonical(lattice));
  return {bounds.x + found.x, bounds.y, found.width, bounds.height};
}

std::optional<Model> fit_model(const LearningFrame& learning_frame, const Lattice& rough) {
  const Rect material = material_in(learning_frame, rough);
  if (material.empty()) return {};
  PlanInput input{learning_frame.levels.crop(material),
                  learning_frame.ignored.data ? learning_frame.ignored.crop(material) : Plane{}};
  input.quantum = learning_frame.quantum;
  input.field = fit_lattice_field(input.levels, rough);
  input.light = Light(input.levels, input.field);
  std::optional<Image> flat;
  if (!input.light.even()) {
    input.levels = flat.emplace(input.light.flattened(input.levels)).plane();
    input.field = fit_lattice_field(input.levels, rough);
  }
  std::optional<Plan> plan = make_plan(input);
  // Sensors have faint patterns of their own, which would let an empty line pass.
  if (!plan || plan->strength < faintest_pattern(learning_frame.quantum)) return {};
  return Model{material, input.field.at_centre(), std::move(*plan)};
}

std::optional<Model> find_model(const LearningFrame& learning_frame) {
  const Rect bounds = unmasked_bounds(learning_frame);
  if (bounds.empty()) return {};
  const Plane levels = learning_frame.levels.crop(bounds);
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
    if (auto model = rough ? fit_model(learning_frame, *rough) : std::nullopt) return model;
  }
  return {};
}

}  // namespace keen
