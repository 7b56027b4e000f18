#include "kernels/inspect/train/choose.h"

#include "common/numerics.h"
#include "kernels/inspect/score/pitch/pitch.h"
#include "kernels/inspect/score/template/template.h"
#include "kernels/inspect/score/texture/texture.h"

namespace keen {
namespace {

/// Whether the method, with no teaching, finds nothing gross in a good frame, such as a bezel.
bool explains(Evaluator& evaluator, const Method& method, const Example& example) {
  const Trained trained = method.trainer.learn(evaluator.executor(), example);
  evaluator.use(static_cast<const BankModel&>(*trained.model));
  return evaluator.score(example, kDefaultMinContrast * kLevelsPerGrey) < kUnlike * kScoreAtLimit;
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
  bool has_shape = false;  ///< a part was found by its shape, though its pixels differ from frame to frame
};

/// Of the means of small squares, where a part may be plain that is faint or small beside the noise of a
/// frame.
double coarse_size(const Plane& plane, const Plane& weights) {
  constexpr int kSide = 4;
  double squares = 0, count = 1e-9;
  for (int y = 0; y + kSide <= plane.height; y += kSide) {
    for (int x = 0; x + kSide <= plane.width; x += kSide) {
      if (level_at(weights, x, y) == 0) continue;
      double sum = 0;
      for (int i = 0; i < kSide * kSide; ++i) sum += level_at(plane, x + i % kSide, y + i / kSide);
      squares += sum * sum, ++count;
    }
  }
  return std::sqrt(squares / count);
}

TemplateTrial try_template(Evaluator& evaluator, std::span<const Still* const> stills) {
  if (std::ranges::any_of(stills, [&](const Still* still) { return still->bounds() != stills[0]->bounds(); }))
    return {};
  TemplateModel first(*stills[0]);
  TaughtPart& part = first.part;
  const Outline outline = find_outline(evaluator.executor(), part.channels, stills[0]->luma().ignored);
  // Periodic material would match at other angles and sizes too.
  if (!outline.fills_picture()) part.outline = outline;
  const std::vector<Example> examples = align_all(evaluator, part, stills.subspan(1));
  // Each frame's residual over that of a flat background.
  const auto explains_more = [&](auto size) {
    const double flat = size(flattened(evaluator, *stills[0]), part.weights.plane());
    evaluator.use(first);
    return median_of(examples, [&](const Example& example) {
             if (example.location.alignment->presence != Presence::found) return 2 * flat + 1;
             const Plane residual = evaluator.predict(example).map(0, kResidualMap);
             // Both frames add their noise.
             return size(residual, evaluator.runs().weights) / std::sqrt(2.0);
           }) < kClearlyBetter * flat;
  };
  const bool stands_still = std::ranges::all_of(examples, [](const Example& example) {
    return example.location.alignment->pose.origin.length() < kStillShift &&
           !example.location.alignment->is_wide;
  });
  if (explains_more([](const Plane& plane, const Plane&) { return root_mean_square(plane); }))
    return {true, stands_still};
  if (outline.fills_picture()) return {};
  part.weights = outline.cut(part.weights);
  if (explains_more(coarse_size)) return {true, stands_still};
  const Plane flat = flattened(evaluator, *stills[0]);
  Samples belt = part.weights;
  for (int16_t& weight : belt.values) weight = weight == 0 ? 1 : 0;
  // Shading has a shape too, but no edges.
  return {.has_shape =
              coarse_size(flat, part.weights.plane()) > kSpoiltBlock * coarse_size(flat, belt.plane()) &&
              median_of(examples, [](const Example& example) { return example.location.alignment->match; }) >
                  kSureNcc};
}

/// The frames that a template of one of them finds, and so on for the rest. The most common come first.
/// Another shape may pass for the part, but is placed by chance, and matches `far_worse` times worse than its
/// like.
std::vector<Variant> group_by_template(Evaluator& evaluator, std::vector<const Still*> rest,
                                       double far_worse) {
  constexpr size_t kMaxGroups = 4;
  std::vector<Variant> groups;
  while (!rest.empty() && groups.size() < kMaxGroups) {
    TemplateModel model(*rest[0]);
    model.part.outline = find_outline(evaluator.executor(), model.part.channels, rest[0]->luma().ignored);
    Variant& group = groups.emplace_back();
    const std::vector<Example> examples = align_all(evaluator, model.part, std::exchange(rest, {}));
    const auto mismatch = [](const Example& example) { return 1.0 - example.location.alignment->match; };
    const double maximum =
        std::max(1.0 - kSureNcc, far_worse * (quantile_of(examples, 0.15, mismatch) + 1e-3));
    for (const Example& example : examples) {
      const bool is_found = group.empty() || (example.location.alignment->presence == Presence::found &&
                                              mismatch(example) <= maximum);
      (is_found ? group : rest).push_back(example.still);
    }
  }
  std::ranges::stable_sort(groups, std::greater(), &Variant::size);
  return groups;
}

/// `must_find_all` is for a part whose shape may vary too much for a template.
const Method* template_if_one_fits(Evaluator& evaluator, TrainingSet& set, bool must_find_all) {
  const size_t count = set.stills.size();
  if (count < kMinForSpread || !set.all_have(&Rect::width) || !set.all_have(&Rect::height))
    return &kTemplateMethod;
  constexpr double kFarWorse = 10, kAnyWorse = 1e4;
  std::vector<Variant> groups = group_by_template(evaluator, set.stills, kFarWorse);
  const Variant usual =
      (groups.size() == 1 ? groups : group_by_template(evaluator, set.stills, kAnyWorse))[0];
  std::erase_if(groups, [&](const Variant& group) { return group.size() < fair_share_of(count); });
  if (groups.size() > 1) {
    set.variants = groups;
    return &kTextureMethod;
  }
  if (2 * usual.size() <= count || (must_find_all && usual.size() + 1 < count)) return &kTextureMethod;
  std::stable_partition(set.stills.begin(), set.stills.end(),
                        [&](const Still* still) { return still == usual[0]; });
  return &kTemplateMethod;
}

}  // namespace

const Method* choose_method(TrainingSet& set) {
  Evaluator evaluator(set.host);
  const std::vector<const Still*> tried = some_of(set.stills, kFramesTried);
  const TemplateTrial trial =
      set.line_scan || tried.size() == 1 ? TemplateTrial{} : try_template(evaluator, tried);
  // Only a template notices a fault that is in every repeat.
  if (trial.is_better && trial.stands_still) return template_if_one_fits(evaluator, set, false);

  // One picture cannot show whether it moves, so it is a part unless it is the same all over.
  const bool alone = tried.size() == 1 && !set.line_scan;
  if (alone && !is_uniform(evaluator, *tried[0])) return &kTemplateMethod;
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
      return &kPitchMethod;
    }
  }
  const bool lone_part = alone && !explains(evaluator, kTextureMethod, {tried[0], {tried[0]->bounds()}});
  if (trial.is_better || trial.has_shape || lone_part)
    return template_if_one_fits(evaluator, set, trial.has_shape);
  return &kTextureMethod;
}

}  // namespace keen
