#include "kernels/luma/rgbx.h"

namespace keen {

const Plane& RgbxImage::read(const Executor& executor, const LumaSource& source, const Plane& luma,
                             int depth) {
  plane_ = memory_.plane_like(executor, {nullptr, 0, luma.width, luma.height, 4});
  const int black = source.limited_range ? 16 * kLevelsPerGrey : 0,
            white = (source.limited_range ? 235 : 255) * kLevelsPerGrey;
  run_rows(executor,
           ExposureJob{.luma = luma, .black = black, .white = white, .gain = gain_.resize(executor, 1)});
  RgbxJob job{.target = plane_, .luma = luma, .black = black, .gain = gain_.data()};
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
