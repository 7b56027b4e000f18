#include "kernels/track/flow.h"

#include <span>
#include <utility>

namespace keen {
namespace {

void build_levels(const Executor& executor, Pyramid& pyramid, std::span<Scratch> memory, int first, int end) {
  for (int level = first; level < end; ++level) {
    const Plane& below = pyramid.levels[level - 1];
    pyramid.levels[level] =
        level_plane(executor, memory[level], ceil_div(below.width, 2), ceil_div(below.height, 2));
    dispatch<HalveKernel>(executor, HalveJob{below, pyramid.levels[level]});
  }
}

}  // namespace

/// Tracks outlive a change of back end.
void Flow::move_to(const Executor& executor) {
  const Executor before = std::exchange(executor_, executor);
  if (built_ == 0 || before.device() == executor.device()) return;
  Plane& plane = pyramids_[current_].levels[0];
  const Image copy(plane.width, plane.height, 1, kLevelBits);
  before.download(copy_between(plane, copy.plane()));
  plane = level_plane(executor, memory_[current_][0], plane.width, plane.height);
  executor.upload(copy_between(copy.plane(), plane));
  built_ = 1;
  if (slots_ == 0) return;
  const auto carry = [&]<class T>(Scratch& memory, T*& items, size_t count) {
    std::vector<T> held(count);
    before.download({held.data(), items, count * sizeof(T)});
    items = const_cast<T*>(memory.holding(executor, held));
  };
  carry(patch_memory_, patches_,
        static_cast<size_t>(slots_) * patch_side(patch_window_) * patch_side(patch_window_));
  carry(warp_memory_, warps_, slots_);
}

bool Flow::advance(const Executor& executor, const LumaSource& source, int levels) {
  move_to(executor);
  const bool comparable = built_ > 0 && latest().bounds() == source.plane.bounds();
  if (comparable) build_levels(executor, pyramids_[current_], memory_[current_], built_, levels);
  built_ = 0;
  current_ ^= 1;
  pyramids_[current_].levels[0] = reader_.read(executor, source, memory_[current_][0]);
  build_levels(executor, pyramids_[current_], memory_[current_], 1, levels);
  built_ = levels;
  return comparable;
}

bool Flow::hold_patches(const Executor& executor, int slots, int window) {
  if (slots <= slots_ && window == patch_window_) return true;
  slots_ = 0;
  patches_ = patch_memory_.reserve<int16_t>(
      executor, static_cast<size_t>(slots) * patch_side(window) * patch_side(window));
  warps_ = warp_memory_.reserve<Warp>(executor, slots);
  slots_ = slots;
  patch_window_ = window;
  return false;
}

void Flow::match(const Executor& executor, const MatchSettings& settings, const Exchange<Feature>& features) {
  if (features.items().empty()) return;
  features.send(executor);
  dispatch<MatchKernel>(executor,
                        MatchJob{pyramids_[current_ ^ 1], pyramids_[current_], settings, features.placed(),
                                 static_cast<int>(features.items().size()), patches_, warps_});
  features.fetch(executor);
}

}  // namespace keen
