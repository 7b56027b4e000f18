#include "kernels/inspect/train/choose.h"

#include "common/error.h"
#include "common/numerics.h"
#include "kernels/inspect/score/surface/train.h"
#include "kernels/inspect/score/template/train.h"

namespace keen {
namespace {

/// With this many, one odd frame does not decide.
constexpr size_t kFramesTried = 4;

/// Whether the method, with no teaching, finds nothing gross in a good frame, such as a bezel.
bool explains(Evaluator& evaluator, Method method, const Example& example) {
  evaluator.use(learn_untaught(evaluator, method, example));
  return evaluator.score(example, 2 * kLevelsPerGrey) < kUnlike * kScoreAtLimit;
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
  evaluator.use(blank_model(Method::texture, still));
  const Plane flat = evaluator.predict({&still, {still.bounds()}}).bank().map(0, kDifferenceMap);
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
  evaluator.use(blank_model(Method::texture, *stills[0]));
  const double flat =
      root_mean_square(evaluator.predict({stills[0], {stills[0]->bounds()}}).bank().map(0, kDifferenceMap));
  std::vector<double> residuals, shifts;
  for (const Example& example : align_all(evaluator, template_of(*stills[0]), stills.subspan(1))) {
    const Alignment& alignment = example.location.alignment;
    // Both frames add their noise.
    residuals.push_back(alignment.found
                            ? root_mean_square(evaluator.predict(example).bank().map(0, kResidualMap)) /
                                  std::sqrt(2.0)
                            : 2 * flat + 1);
    shifts.push_back(alignment.pose.shift.length());
  }
  return {median_of(residuals, std::identity()) < kClearlyBetter * flat,
          std::ranges::max(shifts) < kStillShift};
}

}  // namespace

Choice choose_method(Evaluator& evaluator, const TrainingOptions& options,
                     std::span<const Still* const> stills) {
  if (options.method == Method::texture || options.method == Method::part_template) return {options.method};
  std::vector<const Still*> tried(std::min(kFramesTried, stills.size()));
  for (size_t i = 0; i < tried.size(); ++i) tried[i] = stills[i * stills.size() / tried.size()];
  const bool forced = options.method == Method::pitch;
  const TemplateTrial trial =
      forced || options.line_scan || tried.size() == 1 ? TemplateTrial{} : try_template(evaluator, tried);
  // Only a template notices a fault that is in every cell.
  if (trial.is_better && trial.stands_still) return {Method::part_template};

  // One picture cannot show whether it moves, so it is a part unless it is the same all over.
  const bool alone = tried.size() == 1 && !options.line_scan && !forced;
  if (alone && !is_uniform(evaluator, *tried[0])) return {Method::part_template};
  for (const Still* still :
       std::span(tried).first(forced ? tried.size() : std::min<size_t>(2, tried.size()))) {
    const LatticeFitPtr cells = find_lattice_fit(still->luma(), options.lattice, {});
    if (!cells) continue;
    const auto repeats = [&](const Still* other) {
      const LatticeFitPtr own = other == still ? cells : fit_lattice(other->luma(), cells->pattern.lattice);
      return own && repeats_on(cells->pattern, own->pattern.lattice) && own->pattern.misfit < kMaxPitchMisfit;
    };
    // Pieces of one cloth may differ in their lattice, and are then better taught as a texture.
    const ptrdiff_t min_count = cells->pattern.is_rough() ? std::ssize(tried) : std::ssize(tried) / 2 + 1;
    if (forced || (cells->pattern.misfit < kMaxPitchMisfit &&
                   explains(evaluator, Method::pitch, {still, {cells->material, cells}}) &&
                   std::ranges::count_if(tried, repeats) >= min_count)) {
      return {Method::pitch, cells};
    }
  }
  if (forced)
    throw Error(Fault::settings, "teach: method=pitch needs a repeating pattern, and the frames have none");
  const bool lone_part = alone && !explains(evaluator, Method::texture, {tried[0], {tried[0]->bounds()}});
  return {trial.is_better || lone_part ? Method::part_template : Method::texture};
}

}  // namespace keen
