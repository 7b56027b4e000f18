#include "kernels/follow/views.h"

namespace keen {

void ViewsKernel::reference(const ViewsJob& job, const FrameView& view) {
  uint16_t* out = job.levels + view.offset;
  for (int y = 0; y < view.down.count; ++y) {
    for (int x = 0; x < view.across.count; ++x) *out++ = view_level(job, view, x, y);
  }
}

void ViewsKernel::reference(const ViewsJob& job) {
  for (const FrameView& view : std::span(job.views, job.count)) reference(job, view);
}

size_t ViewList::pixels() const {
  if (views_.empty()) return 0;
  const FrameView& last = views_.back();
  return last.offset + static_cast<size_t>(last.across.count) * last.down.count;
}

void ViewList::add(const ImagePyramid& frame, const SubpixelBox& area, int width, int height) {
  // Longer steps through a level would alias.
  constexpr double kLongestStep = 1.7;
  const double step = area.side() / std::sqrt(1.0 * width * height);
  int level = 0;
  while (level + 1 < frame.built && step > kLongestStep * (1 << level)) ++level;
  add(area, width, height, level, ViewChannel::luma);
}

void ViewList::add_colours(const ImagePyramid& frame, const LumaSource& source, const SubpixelBox& area,
                           int side) {
  colour_ = {.source = source, .luma = frame.luma.levels(), .depth = frame.luma.depth()};
  for (const ViewChannel channel : {ViewChannel::blue, ViewChannel::red}) add(area, side, side, 0, channel);
}

void ViewList::add(const SubpixelBox& area, int width, int height, int level, ViewChannel channel) {
  const auto axis = [&](double centre, double size, int count) {
    const double unit = 65536 >> level, pace = size / count;
    return ViewAxis{std::llround((centre - pace * (count - 1) / 2) * unit), std::llround(pace * unit), count};
  };
  views_.push_back({level, axis(area.centre.x, area.size.x, width), axis(area.centre.y, area.size.y, height),
                    pixels(), channel});
}

ViewsJob ViewList::make(const Executor& executor, const ImagePyramid& frame) {
  ViewsJob job{frame.planes, table_.resize(executor, views_.size()), static_cast<int>(views_.size())};
  for (const int which : {0, 1}) job.colours[which] = colour_, job.colours[which].which = which;
  for (const FrameView& view : views_) {
    job.widest = std::max(job.widest, view.across.count);
    job.tallest = std::max(job.tallest, view.down.count);
  }
  job.levels = levels_.resize(executor, pixels() + kViewPadding);
  if (views_.empty()) return job;
  std::ranges::copy(views_, table_.on_host().begin());
  table_.upload(executor);
  dispatch<ViewsKernel>(executor, job);
  return job;
}

const uint16_t* ViewList::queue(const Executor& executor, const ImagePyramid& frame) {
  make(executor, frame);
  return levels_.download(executor, levels_.size()).data();
}

const uint16_t* ViewList::fetch(const Executor& executor, const ImagePyramid& frame) {
  const uint16_t* levels = queue(executor, frame);
  executor.wait();
  return levels;
}

}  // namespace keen
