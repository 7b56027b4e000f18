#include "kernels/inspect/base/planes.h"

#include <bit>

namespace keen {

const Plane& WorkPlane::shape(const Executor& executor, int width, int height) {
  // The end of each row is the start of the next one's border. Spare rows take what overruns the last.
  constexpr int kSpareRows = 4;
  // Halving reads two of the widest vectors. None may reach into the next row, which another thread may
  // write.
  constexpr int kWidestRead = 64;
  const bool same = plane_.data && plane_.width == width && plane_.height == height &&
                    memory_.device() == executor.device();
  const Plane all = memory_.plane_like(executor, {nullptr, 0, round_up(width, kWidestRead) + 2 * kBorder,
                                                  height + 2 * (kBorder + kSpareRows), 1, kLevelBits});
  if (!same) executor.zero(all.data, all.span_bytes());
  return plane_ = all.crop({0, kBorder + kSpareRows, width, height});
}

const Plane& WorkPlane::assign(const Executor& executor, const Plane& host) {
  executor.upload(copy_between(host, shape(executor, host.width, host.height)));
  return plane_;
}

Plane HostCopy::fetch(const Executor& executor, const Plane& plane) {
  if (!executor.on_gpu()) return plane;
  Plane copy = plane.padded_shape();
  // Pinning is slow, so the memory grows in few steps.
  constexpr size_t kMinBytes = 1 << 16;
  if (!memory_ || memory_->size() < copy.span_bytes())
    memory_.emplace(std::bit_ceil(std::max(copy.span_bytes(), kMinBytes)));
  memory_->pin(executor.device());
  copy.data = memory_->data();
  executor.download(copy_between(plane, copy));
  return copy;
}

Samples::Samples(const Executor& executor, const Plane& source) : Samples(source.width, source.height) {
  executor.download(copy_between(source, plane()));
}

Plane mask_plane(const Image* mask, int height) {
  const Plane plane = mask ? mask->plane() : Plane{};
  return plane.height == 1 ? Plane{plane.data, 0, plane.width, height} : plane;
}

Samples masked(Samples weights, const Plane& ignored) {
  for (int y = 0; ignored.data && y < weights.height; ++y) {
    for (int x = 0; x < weights.width; ++x) {
      if (ignored.row(y)[x] != 0) weights.at(x, y) = 0;
    }
  }
  return weights;
}

}  // namespace keen
