#include "kernels/track/flow.h"

namespace keen {

void ImagePyramid::extend(const Executor& executor, int count) {
  planes.levels[0] = luma.levels();
  for (built = std::max(built, 1); built < count; ++built) {
    const Plane& below = planes.levels[built - 1];
    planes.levels[built] =
        level_plane(executor, memory[built], ceil_div(below.width, 2), ceil_div(below.height, 2));
    dispatch<HalveKernel>(executor, HalveJob{below, planes.levels[built]});
  }
}

bool OpticalFlow::can_match(const Executor& executor, const ImagePyramid& next) {
  // Tracks outlive a change of back end.
  patches_.move_to(executor);
  warps_.move_to(executor);
  if (previous_.built == 0 || previous_.luma.levels().bounds() != next.luma.levels().bounds()) return false;
  if (previous_.luma.device() != executor.device()) {
    previous_.luma.move_to(executor);
    previous_.built = 1;
  }
  previous_.extend(executor, next.built);
  return true;
}

bool OpticalFlow::hold_patches(const Executor& executor, int slots, int window) {
  if (static_cast<size_t>(slots) <= warps_.size() && window == patch_window_) return true;
  patch_window_ = 0;
  patches_.resize(executor, static_cast<size_t>(slots) * patch_side(window) * patch_side(window));
  warps_.resize(executor, slots);
  patch_window_ = window;
  return false;
}

void OpticalFlow::match(const Executor& executor, const ImagePyramid& next, const MatchSettings& settings,
                        DeviceArray<Feature>& features) {
  if (features.size() == 0) return;
  features.upload(executor);
  dispatch<MatchKernel>(executor,
                        MatchJob{previous_.planes, next.planes, settings, features.data(),
                                 static_cast<int>(features.size()), patches_.data(), warps_.data()});
  features.download(executor, features.size());
}

}  // namespace keen
