#include "kernels/inspect/locate/lattice/verify.h"

#include "common/numerics.h"
#include "kernels/lattice/patch_match.h"
#include "kernels/lattice/shifted.h"

namespace keen {
namespace {

/// Enough for a median that a few large defects do not move.
constexpr size_t kPatches = 12;

/// The mean size of the differences from the plan's first neighbour; 0 if too few points have one.
double planned_mismatch(const Plane& levels, const Plan& plan, const LatticePatch& patch) {
  double sum = 0;
  size_t count = 0;
  for (const LatticePatch::Point& point : patch.points()) {
    const Neighbour& n = plan.tiles[plan.grid.index_at(point.x, point.y)].neighbours[0];
    if (!reads_inside(levels, point.x, point.y, n)) continue;
    sum += magnitude(level_at(levels, point.x, point.y) - 2 * interpolated(levels, point.x, point.y, n));
    ++count;
  }
  return 2 * count > patch.points().size() ? sum / static_cast<double>(count) : 0;
}

struct PatchVotes {
  size_t patches = 0;
  std::vector<double> staleness;  ///< of each patch that shows the lattice
};

PatchVotes patch_votes(const Luma& luma, const LatticeFit& fit) {
  const Plane levels = luma.levels.crop(fit.material);
  const LatticeField& field = fit.field;
  const std::array steps{nearest_steps(field, 0), nearest_steps(field, 1)};
  // Room for either vector.
  PatchSearch search = search_for(field, steps[0], true);
  const std::vector<Rect> areas = patches_for(levels, search);
  PatchVotes votes;
  for (size_t i = 0, count = std::min(kPatches, areas.size()); i < count; ++i) {
    const Rect& area = areas[(2 * i + 1) * areas.size() / (2 * count)];
    const Vec2 middle{area.x + 0.5 * area.width, area.y + 0.5 * area.height};
    if (luma.ignored.data && luma.ignored.sample(fit.material.x + area.x + area.width / 2,
                                                 fit.material.y + area.y + area.height / 2))
      continue;
    const LatticePatch patch(levels, area);
    // Towards the middle, so that the other repeat lies inside.
    const auto inward = [&](Vec2 v) { return dot(v, field.centre - middle) < 0 ? -v : v; };
    double best = HUGE_VAL, worst = 0, out_of_phase = 0;
    for (const Steps step : steps) {
      search = search_for(field, step, true);
      search.offset = inward(field.offset(step, middle));
      const PatchMatch match = patch.match(search);
      best = std::min(best, match.mismatch);
      worst = std::max(worst, match.mismatch / std::sqrt((1 + noise_gain(match.offset)) / 2));
    }
    for (const Vec2 step : {field.a(), field.b(), field.a() + field.b()})
      out_of_phase = std::max(out_of_phase, patch.mismatch(inward(step * 0.5).rounded()));
    ++votes.patches;
    if (worst < kShownMismatch * out_of_phase && out_of_phase - worst > 2 * faintest_pattern(luma.quantum))
      votes.staleness.push_back(planned_mismatch(levels, fit.plan, patch) /
                                (best + kRoundingNoise * luma.quantum));
  }
  return votes;
}

/// The corners of a frame are the first to show a change of lens or light.
double upper_quartile(const std::vector<double>& staleness) {
  return quantile_of(staleness, 0.75, std::identity());
}

}  // namespace

double staleness_of(const Luma& luma, const LatticeFit& fit) {
  const PatchVotes votes = patch_votes(luma, fit);
  return 2 * votes.staleness.size() > votes.patches ? upper_quartile(votes.staleness) : 0;
}

LatticeMatch verify_lattice(const Luma& luma, const LatticeFit& fit) {
  // Some material is too small or too faint for patches to tell.
  if (fit.staleness == 0) return LatticeMatch::moved;
  const PatchVotes votes = patch_votes(luma, fit);
  if (4 * votes.staleness.size() < votes.patches) return LatticeMatch::gone;
  if (2 * votes.staleness.size() <= votes.patches) return LatticeMatch::in_part;
  return upper_quartile(votes.staleness) > std::max(kStaleMismatch, kRefitResidual * fit.staleness)
             ? LatticeMatch::moved
             : LatticeMatch::in_place;
}

bool is_featureless(const Luma& luma, const Pattern& known, double noise) {
  constexpr int kMaxBlocks = 256;
  const TileGrid grid{kPeakBlock, luma.levels.width, luma.levels.height};
  std::vector<double> variances;
  // An odd step, so that the blocks lie in all columns.
  for (int i = 0; i < grid.count(); i += grid.count() / kMaxBlocks | 1) {
    const Rect block = grid.tile(i);
    if (luma.ignored.data && luma.ignored.sample(block.x + block.width / 2, block.y + block.height / 2))
      continue;
    int64_t sum = 0, squares = 0;
    for (int y = block.y; y < block.bottom(); ++y) {
      for (const int level : std::span(luma.levels.row<int16_t>(y) + block.x, block.width))
        sum += level, squares += int{level * level};
    }
    const double pixels = block.width * block.height, mean = static_cast<double>(sum) / pixels;
    variances.push_back(static_cast<double>(squares) / pixels - mean * mean);
  }
  return variances.empty() || quantile_of(variances, 0.95, std::identity()) <
                                  std::pow(faintest_beside(known), 2) / 2 + noise * noise;
}

}  // namespace keen
