// A template admits a frame by giving less weight to the places where that differs, so that it sees as well
// as before everywhere else.
#include "kernels/inspect/score/template/template.h"

namespace keen {
namespace {

/// A window takes in the pixels round its cell, and so a round may leave a little for the next.
constexpr int kRounds = 3, kCellsAround = 1;

/// For each cell of the frame, in Q15: the share of its weight that leaves it under `kAddedShare` of the
/// limit.
Samples shares_to_keep(const Executor& host, const TemplateModel& model, const Example& example) {
  constexpr double kWanted = kAddedShare * kScoreAtLimit * kScoreUnit;
  Picture picture;
  picture.load(host, *example.still);
  Scoring scoring;
  scoring.score_example(host, std::array<const Model*, 1>{&model}, picture, example);
  const TileGrid cells{kCellSide, example.location.area.width, example.location.area.height};
  Samples shares(cells.columns(), cells.rows(), kQ15One);
  for (int i = 0; i < cells.count(); ++i) {
    const int score = scoring.highest_score(cells.tile(i));
    if (score <= kWanted) continue;
    const Rect near = intersection(Rect{i % shares.width, i / shares.width, 1, 1}.grown(kCellsAround),
                                   shares.plane().bounds());
    for (int j = 0; j < near.width * near.height; ++j) {
      int16_t& share = shares.at(near.x + j % near.width, near.y + j / near.width);
      share = std::min(share, to_q15(kWanted / score));
    }
  }
  return shares;
}

}  // namespace

std::optional<Location> TemplateTrainer::locate(const Executor& host, const Model& model,
                                                const Camera& /*camera*/, const Still& still) const {
  Evaluator evaluator(host);
  const TaughtPart& part = *model.taught_part();
  Location location = align_all(evaluator, part, std::array{&still})[0].location;
  location.edge_tolerance = part.edge_tolerance;
  return location.alignment->presence == Presence::found ? std::optional(location) : std::nullopt;
}

std::shared_ptr<const Model> TemplateTrainer::admit(const Executor& host, const Model& model,
                                                    const Camera& camera, const Example& example) const {
  TemplateModel widened = static_cast<const TemplateModel&>(model);
  Samples& weights = widened.part.weights;
  const Alignment& alignment = *example.location.alignment;
  const WarpMap to_frame = warp_map(alignment.pose, example.location.area, example.location.area);
  widened.part.accepted.admit(alignment);
  for (int round = 0; round < kRounds; ++round) {
    const Samples shares = shares_to_keep(host, widened, example);
    for (int y = 0; y < weights.height; ++y) {
      for (int x = 0; x < weights.width; ++x) {
        const auto [u, v] = to_frame(x, y);
        const int share = shares.at(replicate((u >> 8) / kCellSide, shares.width),
                                    replicate((v >> 8) / kCellSide, shares.height));
        if (int16_t& weight = weights.at(x, y); weight > 0 && share < kQ15One)
          weight = static_cast<int16_t>(std::max(1, scale(weight, share)));
      }
    }
  }
  return BankTrainer::admit(host, widened, camera, example);
}

}  // namespace keen
