// Each vector is measured on patches all over the plane, across ever more repeats: the error of a match is
// about the same at any distance, so the farthest that still matches gives the finest value.
#include "common/normal_equations.h"
#include "common/numerics.h"
#include "kernels/lattice/lattice.h"
#include "kernels/lattice/patch_match.h"
#include "kernels/lattice/probe.h"

namespace keen {
namespace {

using Coefficients = LatticeField::Coefficients;
constexpr size_t kTerms = std::tuple_size_v<Coefficients>;

Vec2 evaluate(const Coefficients& coefficients, const LatticeField::Terms& terms) {
  Vec2 sum;
  for (size_t i = 0; i < kTerms; ++i) sum = sum + coefficients[i] * terms[i];
  return sum;
}

/// Reweighted least squares from the median, so that patches spoilt by defects do not count.
Coefficients robust_fit(const LatticeField& field, const std::vector<PatchMatch>& matches, bool drifting) {
  Coefficients fit{{{median_of(matches, [](const PatchMatch& m) { return m.offset.x; }),
                     median_of(matches, [](const PatchMatch& m) { return m.offset.y; })}}};
  const auto error = [&](const PatchMatch& m) {
    return (m.offset - evaluate(fit, field.terms_at(m.midpoint))).length();
  };
  for (int round = 0; round < 8; ++round) {
    const double scale = 2 * median_of(matches, error) + 1e-3;
    NormalEquations<kTerms, double, Vec2> equations;
    for (const PatchMatch& match : matches)
      equations.add(field.terms_at(match.midpoint), match.offset,
                    1 / (1 + fourth_power(error(match) / scale)));
    // Holds at zero the terms that the patches cannot tell, or that a rigid lattice lacks.
    equations.damp(drifting ? 0.03 : 1e12, 1);
    fit = equations.solution();
  }
  return fit;
}

/// In pixels. A rough lattice is still good to a small part of a repeat this far away.
constexpr double kNearestDistance = 10;

Steps steps_spanning(const LatticeField& field, int axis, double distance) {
  const int repeats = std::max(1, static_cast<int>(std::lround(distance / field.vectors[axis][0].length())));
  return axis == 0 ? Steps{repeats, 0} : Steps{0, repeats};
}

void refine_vector(const Plane& levels, LatticeField& field, int axis, bool drifting) {
  field.drifts = drifting;
  int previous_repeats = 0;
  double first_mismatch = 0;
  const Vec2 direction = field.vectors[axis][0].unit();
  const double extent = std::min(levels.width / std::abs(direction.x), levels.height / std::abs(direction.y));
  for (const double wanted : {kNearestDistance, 36.0, 140.0, 560.0}) {
    const double distance = std::min(wanted, 0.5 * extent);
    const Steps steps = steps_spanning(field, axis, distance);
    const int repeats = steps.a + steps.b;
    if (repeats == previous_repeats || (drifting && wanted > 40)) continue;
    PatchSearch search = search_for(field, steps, previous_repeats == 0);

    std::vector<PatchMatch> matches;
    const std::vector<Rect> patches = patches_for(levels, search);
    for (size_t i = 0; i < patches.size(); i += !drifting && patches.size() > 24 ? 2 : 1) {
      const Rect& patch = patches[i];
      search.offset = field.offset(steps, {patch.x + 0.5 * patch.width, patch.y + 0.5 * patch.height});
      matches.push_back(LatticePatch(levels, patch).match(search));
    }
    if (matches.empty()) return;
    const double mismatch = median_of(matches, [](const PatchMatch& m) { return m.mismatch; });
    if (previous_repeats == 0) first_mismatch = mismatch;
    // Beyond where the material keeps its phase, a match is chance. Sharp edges alone can double the
    // mismatch.
    if (mismatch > 3 * first_mismatch + 16) return;
    const Coefficients fit = robust_fit(field, matches, drifting);
    const auto scatter = [&](const PatchMatch& m) {
      return (m.offset - evaluate(fit, field.terms_at(m.midpoint))).length();
    };
    if (previous_repeats != 0 && median_of(matches, scatter) > 0.3) return;
    for (size_t i = 0; i < kTerms; ++i) field.vectors[axis][i] = fit[i] * (1.0 / repeats);
    previous_repeats = repeats;
  }
}

}  // namespace

Steps nearest_steps(const LatticeField& field, int axis) {
  return steps_spanning(field, axis, kNearestDistance);
}

LatticeField::Terms LatticeField::terms_at(Vec2 position) const {
  const double x = position.x / centre.x - 1;
  const double y = position.y / centre.y - 1;
  return {1, x, y, x * x, x * y, y * y};
}

Lattice LatticeField::at_centre() const {
  // Any step to the next stripe matches; the shortest is square to them.
  return canonical(stripes ? Lattice{a() - b().unit() * dot(a(), b().unit()), {}} : Lattice{a(), b()});
}

LatticeField fit_lattice_field(const Plane& levels, const Lattice& rough) {
  const Lattice basis = canonical(rough);
  LatticeField start{{0.5 * levels.width, 0.5 * levels.height}, basis.stripes()};
  start.vectors[0][0] = basis.a;
  // An irrational share of the pitch, so that steps along stripes reach all sub-pixel phases.
  start.vectors[1][0] = basis.stripes() ? basis.a.perpendicular() * 0.618034 : basis.b;

  const Probe probe(levels, start);
  const auto misfit = [&](const LatticeField& field, int axis) {
    const Steps steps = steps_spanning(start, axis, 24);
    return probe.mismatch(Probe::Pixels::any, field, steps).capped() +
           probe.mismatch(Probe::Pixels::edges, field, steps).capped();
  };
  LatticeField best = start;
  for (const int axis : {0, 1}) {
    LatticeField rigid = start;
    LatticeField drifting = start;
    refine_vector(levels, rigid, axis, false);
    refine_vector(levels, drifting, axis, true);
    const double rigid_misfit = misfit(rigid, axis), minimum = std::min(rigid_misfit, misfit(start, axis));
    if (misfit(drifting, axis) < 0.9 * minimum) {
      best.drifts = true;
      best.vectors[axis] = drifting.vectors[axis];
    } else if (rigid_misfit <= 1.2 * minimum) {
      best.vectors[axis][0] = rigid.vectors[axis][0];
    }
  }
  return best;
}

}  // namespace keen
