#include "kernels/track/tracker.h"

#include <span>

namespace keen {
namespace {

int plain_slot(int slot) { return slot < 0 ? ~slot : slot; }

}  // namespace

void Tracker::reset() { keep_first(0); }

void Tracker::keep_first(size_t count) {
  for (; tracks_.size() > count; tracks_.pop_back(), slots_.pop_back())
    free_slots_.push_back(plain_slot(slots_.back()));
}

const std::vector<Track>& Tracker::track(const Executor& executor, const LumaSource& source,
                                         const TrackSettings& settings) {
  if (!flow_.advance(executor, source, settings.levels)) reset();
  keep_first(settings.max_features);
  queue_matching(executor, settings);
  // A GPU finds corners in less time than a second wait would take.
  if (executor.on_gpu()) queue_corners(executor, settings);
  executor.wait();
  keep_found();
  if (std::ssize(tracks_) == settings.max_features) return tracks_;
  if (!executor.on_gpu()) queue_corners(executor, settings);
  replenish(settings);
  return tracks_;
}

void Tracker::queue_matching(const Executor& executor, const TrackSettings& settings) {
  const int slots = std::max(settings.max_features, static_cast<int>(slots_.size() + free_slots_.size()));
  const bool patches_held = settings.affine && flow_.hold_patches(executor, slots, settings.window);
  // A track with no first appearance cannot be checked against it, unless that was the frame before.
  const auto lacks_patch = [&](size_t i) { return tracks_[i].age > 0 && (slots_[i] < 0 || !patches_held); };
  if (settings.affine && !tracks_.empty() && lacks_patch(0)) reset();
  const std::span features = features_.resize(executor, tracks_.size());
  for (size_t i = 0; i < tracks_.size(); ++i) {
    features[i] = {{tracks_[i].x, tracks_[i].y}, 0, slots_[i]};
    slots_[i] = settings.affine ? plain_slot(slots_[i]) : ~plain_slot(slots_[i]);
  }
  flow_.match(executor, settings, features_);
}

void Tracker::keep_found() {
  const std::span features = features_.items();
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
  // At a cut, the few that still match do so by chance.
  keep_first(kept * 10 < features.size() ? 0 : kept);
}

void Tracker::queue_corners(const Executor& executor, const TrackSettings& settings) {
  corners_ = {flow_.latest(), settings.window / 2 + 1};
  cells_.resize(executor, static_cast<size_t>(corners_.columns()) * corners_.rows());
  corners_.cells = cells_.placed();
  dispatch<CornerKernel>(executor, corners_);
  cells_.fetch(executor);
  corners_.cells = cells_.items().data();
}

void Tracker::replenish(const TrackSettings& settings) {
  for (const Point place : selector_.choose(corners_, settings, tracks_)) {
    if (free_slots_.empty()) free_slots_.push_back(static_cast<int>(slots_.size()));
    tracks_.push_back({next_id_++, place.x, place.y});
    slots_.push_back(~free_slots_.back());
    free_slots_.pop_back();
  }
}

}  // namespace keen
