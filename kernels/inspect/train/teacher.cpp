#include "kernels/inspect/train/teacher.h"

#include "common/numerics.h"

namespace keen {
namespace {

/// Of the pictures alone, with no prediction.
std::vector<Condition> plain_conditions(const Executor& host, std::span<const Still* const> stills) {
  std::vector<Condition> conditions;
  Picture picture;
  WorkPlane weights;
  for (const Still* still : stills) {
    const Rect bounds = still->bounds();
    picture.load(host, *still);
    Residual residual;
    if (still->mask)
      residual.weights =
          weights.assign(host, masked({bounds.width, bounds.height, kQ15One}, still->luma().ignored).plane());
    HealthSums sums{};
    const HealthJob job(picture, bounds, residual, &sums);
    dispatch<HealthKernel>(host, job);
    conditions.push_back(job.condition(sums, 0));
  }
  return conditions;
}

/// Drops frames with far more or less light or detail than most, such as those of an empty belt.
void drop_strays(const Executor& host, std::vector<const Still*>& stills) {
  if (stills.size() < 3) return;
  const std::vector<Condition> conditions = plain_conditions(host, stills);
  const auto is_stray = [&](size_t index, auto figure) {
    const double ratio = (figure(conditions[index]) + 1) / (median_of(conditions, figure) + 1);
    return std::max(ratio, 1 / ratio) > kUnlike;
  };
  std::vector<const Still*> kept;
  for (size_t i = 0; i < stills.size(); ++i) {
    if (!is_stray(i, [](const Condition& c) { return c.light; }) &&
        !is_stray(i, [](const Condition& c) { return c.across + c.down; }))
      kept.push_back(stills[i]);
  }
  if (!kept.empty()) stills = kept;
}

}  // namespace

Recipe recipe_of(const Executor& host, const Trained& trained, const Still& still) {
  Recipe recipe{trained.camera,
                trained.baseline ? *trained.baseline : Baseline(plain_conditions(host, trained.kept)),
                {trained.model}};
  recipe.camera.depth = still.tones.depth;
  recipe.camera.channels = still.channel_count();
  return recipe;
}

void Teacher::add(Still still) {
  const auto bytes =
      static_cast<int64_t>(still.channels.size() * still.channels[0].values.size() * sizeof(int16_t));
  capacity_ = std::min<uint64_t>(capacity_, std::max<int64_t>(kMaxTaughtBytes / bytes, 2 * kMinForSpread));
  while (frames_.size() >= capacity_)
    frames_.erase(frames_.begin() + random_.between(1, static_cast<int>(frames_.size()) - 1));
  frames_.push_back({std::move(still), name_});
}

/// Colour counts only if all frames have it, and an estimated depth is that of the brightest frame.
void Teacher::make_alike() {
  size_t channels = kMaxChannels;
  Tones deepest = frames_[0].still.tones;
  for (const Frame& frame : frames_) {
    channels = std::min(channels, frame.still.channels.size());
    if (frame.still.tones.estimated && frame.still.tones.depth > deepest.depth) deepest = frame.still.tones;
  }
  for (Frame& frame : frames_) {
    frame.still.channels.resize(channels);
    if (!frame.still.tones.estimated || !deepest.estimated) continue;
    const int shift = deepest.depth - std::exchange(frame.still.tones, deepest).depth;
    for (Samples& channel : frame.still.channels) {
      for (int16_t& level : channel.values) level = static_cast<int16_t>(level >> shift);
    }
  }
}

TrainingResult Teacher::teach(const Executor& executor, const TrainingOptions& options) {
  make_alike();
  const Executor host = executor.host();
  TrainingSet set{host, {}, options.lattice, options.edge_tolerance, options.line_scan};
  for (const Frame& frame : frames_) set.stills.push_back(&frame.still);
  drop_strays(host, set.stills);
  const Trainer& trainer = (options.method ? *options.method : choose_method(set)).trainer;
  Trained trained = trainer.teach(set);
  // A frame that was left out of the limits has still had its part in the prediction.
  if (trained.kept.size() < trained.frames) {
    set.stills = trained.kept;
    trained = trainer.teach(set);
  }
  if (trained.trouble != Reason::none)
    throw Error(Fault::settings,
                trained.trouble == Reason::too_dark
                    ? "teach: the frames are too dark to be judged"
                    : "teach: most pixels of the frames are black or white, so they cannot be judged");
  TrainingResult result{recipe_of(host, trained, *set.stills[0])};
  result.recipe.camera.taught_frames = static_cast<int>(trained.frames);
  for (const Frame& frame : frames_) {
    if (std::ranges::count(trained.kept, &frame.still) == 0) result.unlike.push_back(frame.name);
  }
  return result;
}

}  // namespace keen
