#include "kernels/track/tracker.h"

#include <span>

namespace keen {
namespace {

int plain_slot(int slot) { return slot < 0 ? ~slot : slot; }

void queue_corners(const Executor& executor, const TrackSettings& settings, Tracker::Context& context) {
  CornerJob& job = context.corners = {context.pyramid.luma.levels(), settings.window / 2 + 1};
  job.cells = context.cells.resize(executor, static_cast<size_t>(job.columns()) * job.rows());
  dispatch<CornerKernel>(executor, job);
  context.cells.download(executor, context.cells.size());
  job.cells = context.cells.on_host().data();
}

void queue_pyramid(const Executor& executor, const TrackSettings& settings, Tracker::Context& context) {
  context.pyramid.rebuild(executor, settings.levels);
  // A GPU finds corners in less time than it would take to wait and see whether they are needed.
  if (executor.on_gpu()) queue_corners(executor, settings, context);
}

}  // namespace

void Tracker::reset(const char* cause) {
  if (!tracks_.empty()) reset_cause_ = cause;
  keep_first(0);
}

void Tracker::keep_first(size_t count) {
  for (; tracks_.size() > count; tracks_.pop_back(), slots_.pop_back())
    free_slots_.push_back(plain_slot(slots_.back()));
}

void Tracker::submit(const Executor& executor, const LumaSource& source, const TrackSettings& settings,
                     Context& context) {
  reader_.submit(executor, source, context.pyramid.luma);
  queue_pyramid(executor, settings, context);
}

const std::vector<Track>& Tracker::collect(const Executor& executor, const TrackSettings& settings,
                                           Context& context) {
  if (reader_.check(executor, context.pyramid.luma)) queue_pyramid(executor, settings, context);
  if (!flow_.can_match(executor, context.pyramid)) reset("the frame cannot be matched with the one before");
  keep_first(settings.max_features);
  queue_matching(executor, context.pyramid, settings);
  executor.wait();
  keep_found();
  if (std::ssize(tracks_) < settings.max_features) {
    if (!executor.on_gpu()) queue_corners(executor, settings, context);
    replenish(context.corners, settings);
  }
  flow_.advance(context.pyramid);
  return tracks_;
}

void Tracker::queue_matching(const Executor& executor, const ImagePyramid& next,
                             const TrackSettings& settings) {
  const int slots = std::max(settings.max_features, static_cast<int>(slots_.size() + free_slots_.size()));
  const bool patches_held = settings.affine && flow_.hold_patches(executor, slots, settings.window);
  // A track with no first appearance cannot be checked against it, unless that was the frame before.
  const auto lacks_patch = [&](size_t i) { return tracks_[i].age > 0 && (slots_[i] < 0 || !patches_held); };
  if (settings.affine && !tracks_.empty() && lacks_patch(0))
    reset("the affine model lacks their first appearance");
  features_.resize(executor, tracks_.size());
  const std::span features = features_.on_host();
  for (size_t i = 0; i < tracks_.size(); ++i) {
    features[i] = {{tracks_[i].x, tracks_[i].y}, 0, slots_[i]};
    slots_[i] = settings.affine ? plain_slot(slots_[i]) : ~plain_slot(slots_[i]);
  }
  flow_.match(executor, next, settings, features_);
}

void Tracker::keep_found() {
  const std::span features = features_.on_host();
  size_t kept = 0;
  for (size_t i = 0; i < features.size(); ++i) {
    const Feature& now = features[i];
    if (now.residual < 0) continue;
    const Track& before = tracks_[i];
    tracks_[kept] = {before.id,
                     now.at.x,
                     now.at.y,
                     now.at.x - before.x,
                     now.at.y - before.y,
                     now.residual,
                     before.age + (before.age < UINT32_MAX)};
    std::swap(slots_[kept++], slots_[i]);
  }
  // At a scene cut, the few that still match do so by chance.
  keep_first(kept * 10 < features.size() ? 0 : kept);
}

void Tracker::replenish(const CornerJob& corners, const TrackSettings& settings) {
  for (const Point place : selector_.choose(corners, settings, tracks_)) {
    if (free_slots_.empty()) free_slots_.push_back(static_cast<int>(slots_.size()));
    tracks_.push_back({next_id_++, place.x, place.y});
    slots_.push_back(~free_slots_.back());
    free_slots_.pop_back();
  }
}

}  // namespace keen
