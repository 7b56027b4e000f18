// Features admit a frame by remembering what is unusual in it. The limits stay as they are.
#include "kernels/inspect/score/features/features.h"

namespace keen {
namespace {

/// The exemplar that is most like another one, and so is missed least.
int spare_exemplar(const Samples& exemplars) {
  std::pair<double, int> likest{HUGE_VAL, 0};
  for (int one = 0; one < kExemplars; ++one) {
    for (int other = 0; other < one; ++other) {
      double squares = 0;
      for (int i = 0; i < exemplars.height; ++i)
        squares += std::pow(exemplars.at(one, i) - exemplars.at(other, i), 2);
      likest = std::min(likest, {squares, one});
    }
  }
  return likest.second;
}

}  // namespace

std::shared_ptr<const Model> FeatureTrainer::admit(const Executor& host, const Model& model,
                                                   const Camera& camera, const Example& example) const {
  const auto widened = std::make_shared<FeatureModel>(static_cast<const FeatureModel&>(model));
  const auto scales = widened->scales();
  Picture picture;
  picture.set_column_gains(host, camera.column_gains);
  picture.load(host, *example.still);
  // A patch lifts those round it, so each round takes only the furthest near each that scores high.
  for (bool is_changed = true; std::exchange(is_changed, false);) {
    FeatureScorer scorer;
    std::vector<ScoreLayer> layers =
        scorer.prepare(host, *widened, {example.still->mask, camera.channels, example.location}).layers;
    Measurements measured{.fit = {example.location.alignment.value_or(Alignment{})}};
    scorer.score(host, {picture, &measured, layers.data()});
    const PatchDistances& distances = scorer.distances();
    const Rect grid = distances.counted.bounds();
    std::vector<int> rows;
    bool is_misplaced = false;
    for (int patch = 0; patch < grid.width * grid.height; ++patch) {
      const int x = patch % grid.width, y = patch / grid.width;
      const auto responses = distances.at(x, y);
      const auto is_high = [&](Response kind) {
        return responses[kind] > 0 &&
               scales[kind].score(responses[kind]) > kAddedShare * kScoreAtLimit * kScoreUnit;
      };
      is_misplaced |= is_high(kWrongLayout);
      if (!is_high(kSmallFault) && !is_high(kWideFault)) continue;
      const Rect near = intersection(Rect{x, y, 1, 1}.grown(is_high(kWideFault) ? 2 : 1), grid);
      std::pair<int, int> furthest{0, 0};
      for (int i = 0; i < near.width * near.height; ++i) {
        const int column = near.x + i % near.width, row = near.y + i / near.width;
        if (level_at(distances.counted, column, row) != 0)
          furthest = std::max(furthest, {distances.to_nearest(column, row), row * grid.width + column});
      }
      if (furthest.first > 0 && std::ranges::count(rows, furthest.second) == 0)
        rows.push_back(furthest.second);
    }
    std::ranges::copy(scorer.patches().entries(rows), std::back_inserter(widened->entries));
    if (widened->entries.size() > size_t{kMaxEntriesWithAdded} * kTokenWidth)
      throw Error(Fault::settings,
                  "teach: the recipe has no room for more added frames; teach it afresh, with them");
    is_changed = !rows.empty();
    if (is_changed || !is_misplaced) continue;
    const int spare = spare_exemplar(widened->exemplars);
    for (int i = 0; i < widened->exemplars.height; ++i)
      widened->exemplars.at(spare, i) = scorer.layout().samples[i];
    for (int& bits : widened->variants.bits) bits |= 1 << spare;
  }
  return widened;
}

}  // namespace keen
