#include "common/numerics.h"
#include "kernels/inspect/score/pitch/pitch.h"
#include "kernels/inspect/score/template/template.h"
#include "kernels/inspect/score/texture/texture.h"
#include "kernels/inspect/train/teacher.h"

namespace keen {
namespace {

/// Whether the method, with no teaching, finds nothing gross in a good frame, such as a bezel.
bool explains(Evaluator& evaluator, const Method& method, const Example& example) {
  const Trained trained = method.trainer.learn(evaluator.executor(), example);
  evaluator.use(static_cast<const BankModel&>(*trained.model));
  return evaluator.score(example, 2 * kLevelsPerGrey) < kUnlike * kScoreAtLimit;
}

/// The frame less its background. It lasts until the evaluator's next frame.
Plane flattened(Evaluator& evaluator, const Still& still) {
  const TextureModel blank(still);
  evaluator.use(blank);
  return evaluator.predict({&still, {still.bounds()}}).map(0, kDifferenceMap);
}

double root_mean_square(const Plane& plane) {
  double sum = 0;
  for (int y = 0; y < plane.height; ++y) {
    int64_t row = 0;
    for (const int value : std::span(plane.row<int16_t>(y), plane.width)) row += int64_t{value} * value;
    sum += static_cast<double>(row);
  }
  return std::sqrt(sum / plane.width / plane.height);
}

/// A texture is about as busy everywhere. A part has plain areas and edges.
bool is_uniform(Evaluator& evaluator, const Still& still) {
  const Plane flat = flattened(evaluator, still);
  constexpr int kMinAcross = 16;
  const TileGrid grid{std::clamp(std::max(flat.width, flat.height) / kMinAcross, kCellSide, kPeakBlock),
                      flat.width, flat.height};
  std::vector<double> sizes(grid.count());
  for (int i = 0; i < grid.count(); ++i) sizes[i] = root_mean_square(flat.crop(grid.tile(i)));
  return quantile_of(sizes, 0.9, std::identity()) <=
         kSpoiltBlock *
             std::max(quantile_of(sizes, 0.2, std::identity()), 1.0 * quantum_of(still.tones.depth));
}

struct TemplateTrial {
  bool is_better = false;  ///< than a flat background
  bool stands_still = false;
};

TemplateTrial try_template(Evaluator& evaluator, std::span<const Still* const> stills) {
  if (std::ranges::any_of(stills, [&](const Still* still) { return still->bounds() != stills[0]->bounds(); }))
    return {};
  const double flat = root_mean_square(flattened(evaluator, *stills[0]));
  const TemplateModel first(*stills[0]);
  evaluator.use(first);
  std::vector<double> residuals, shifts;
  for (const Example& example : align_all(evaluator, first.part, stills.subspan(1))) {
    const Alignment& alignment = *example.location.alignment;
    // Both frames add their noise.
    residuals.push_back(alignment.presence == Presence::found
                            ? root_mean_square(evaluator.predict(example).map(0, kResidualMap)) /
                                  std::sqrt(2.0)
                            : 2 * flat + 1);
    shifts.push_back(alignment.pose.origin.length());
  }
  return {median_of(residuals, std::identity()) < kClearlyBetter * flat,
          std::ranges::max(shifts) < kStillShift};
}

}  // namespace

const Method& choose_method(TrainingSet& set) {
  Evaluator evaluator(set.host);
  const std::vector<const Still*> tried = some_of(set.stills, kFramesTried);
  const TemplateTrial trial =
      set.line_scan || tried.size() == 1 ? TemplateTrial{} : try_template(evaluator, tried);
  // Only a template notices a fault that is in every repeat.
  if (trial.is_better && trial.stands_still) return kTemplateMethod;

  // One picture cannot show whether it moves, so it is a part unless it is the same all over.
  const bool alone = tried.size() == 1 && !set.line_scan;
  if (alone && !is_uniform(evaluator, *tried[0])) return kTemplateMethod;
  for (const Still* still : std::span(tried).first(std::min<size_t>(2, tried.size()))) {
    const LatticeFitPtr fit = find_lattice_fit(still->luma(), set.lattice, {});
    if (!fit) continue;
    const auto repeats = [&](const Still* other) {
      const LatticeFitPtr own = other == still ? fit : fit_lattice(other->luma(), fit->pattern.lattice);
      return own && repeats_on(fit->pattern, own->pattern.lattice) && own->pattern.misfit < kMaxPitchMisfit;
    };
    // Pieces of one cloth may differ in their lattice, and are then better taught as a texture.
    const ptrdiff_t min_count = fit->pattern.is_rough() ? std::ssize(tried) : std::ssize(tried) / 2 + 1;
    if (fit->pattern.misfit < kMaxPitchMisfit &&
        explains(evaluator, kPitchMethod, {still, {fit->material, fit}}) &&
        std::ranges::count_if(tried, repeats) >= min_count) {
      set.known_fit = fit;
      return kPitchMethod;
    }
  }
  const bool lone_part = alone && !explains(evaluator, kTextureMethod, {tried[0], {tried[0]->bounds()}});
  return trial.is_better || lone_part ? kTemplateMethod : kTextureMethod;
}

}  // namespace keen
