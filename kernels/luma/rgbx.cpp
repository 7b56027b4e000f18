#include "kernels/luma/rgbx.h"

namespace keen {

const Plane& RgbxImage::read(const Executor& executor, const LumaSource& source, const Plane& luma,
                             int depth) {
  plane_ = memory_.plane_like(executor, {nullptr, 0, luma.width, luma.height, 4});
  RgbxJob job{plane_, luma};
  if (source.limited_range) job.black = 16 * kLevelsPerGrey, job.gain = job.gain * 255 / 219;
  Sweep sweep(executor);
  for (int i = 0; i < 2 && (source.rgb || source.is_yuv()); ++i) {
    const Plane plane = level_plane(executor, differences_[i], luma.width, luma.height);
    add_stage(sweep, ChromaJob{plane.crop(plane.bounds().grown(kLevelBorder)), source, luma, depth, i});
    (i == 0 ? job.blue : job.red) = plane;
  }
  sweep.finish();
  run_stage(executor, job);
  return plane_;
}

}  // namespace keen
