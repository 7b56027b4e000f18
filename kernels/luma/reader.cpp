#include "kernels/luma/reader.h"

#include <atomic>

namespace keen {

void LumaImage::move_to(const Executor& executor) {
  memory_.move_to(executor);
  job_.levels = level_plane(executor, memory_, job_.levels.width, job_.levels.height);
}

void LumaImage::read(const Executor& executor, int depth) {
  const LumaSource& source = job_.source;
  const bool checked = stated_depth(source) == 0 || can_overflow(source);
  job_.depth = depth;
  job_.levels = level_plane(executor, memory_, source.plane.width, source.plane.height);
  job_.range = range_.resize(executor, 1);
  if (checked) executor.zero(job_.range, sizeof(SampleRange));
  dispatch<LumaKernel>(executor, job_);
  range_on_host_ = checked ? range_.download(executor, 1).data() : nullptr;
}

void LumaReader::submit(const Executor& executor, const LumaSource& source, LumaImage& image) {
  image.job_.source = source;
  image.read(executor, stated_depth(source) != 0 ? stated_depth(source) : std::atomic_ref(depth_).load());
}

bool LumaReader::check(const Executor& executor, LumaImage& image) {
  if (!image.range_on_host_) return false;
  executor.wait();
  if (const int stated = stated_depth(image.job_.source); stated != 0)
    return check_depth(image.range_on_host_->bits, stated), false;

  const std::atomic_ref depth(depth_);
  const auto read_if_stale = [&] {
    if (image.job_.depth == depth) return false;
    image.read(executor, depth);
    executor.wait();
    return true;
  };
  // An earlier frame may have changed the depth since this one was submitted.
  const bool was_stale = read_if_stale();
  if (estimator_.needs_estimate(*image.range_on_host_, depth))
    depth = estimator_.estimate(executor, image.job_.source, depth);
  return read_if_stale() || was_stale;
}

}  // namespace keen
