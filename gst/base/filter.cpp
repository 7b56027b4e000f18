#include "gst/base/filter.h"

#include "gst/base/buffers.h"
#include "kernels/recode/recode.h"

namespace keen {

void PlaneJob::copy_outside_region() const {
  for (const Rect& part : {Rect{0, 0, source.width, region.y},
                           {0, region.bottom(), source.width, source.height - region.bottom()},
                           {0, region.y, region.x, region.height},
                           {region.right(), region.y, source.width - region.right(), region.height}}) {
    if (!part.empty()) executor.copy(source.crop(part), target.crop(part));
  }
}

void Filter::stop() {
  Producer::stop();
  native_ = {};
}

Workload Filter::workload() const {
  return {.bytes = static_cast<double>(format().info.size),
          .cpu_nanoseconds_per_byte = cpu_nanoseconds_per_byte(),
          .bus_crossings = 2,
          .device = output_device()};
}

bool Filter::begin(Job& job) {
  BufferPtr output = new_frame();
  look_at(job.frame.get());
  FrameAccess source = read(job), target = write(output.get(), job.executor);
  for (int i = 0; i < format().plane_count(); ++i)
    filter_plane(job, i, source.planes()[i], target.planes()[i]);
  source.finish();
  target.finish();
  copy_description(job.frame.get(), output.get());
  job.frame = std::move(output);
  job.staged.reset();
  return job.executor.on_gpu() && job.executor.streams->output_is_read;
}

void Filter::filter_plane(const Job& job, int index, const Plane& source, const Plane& target) {
  using Step = RecodeJob::Step;
  const Executor& executor = job.executor;
  const VideoFormat& video = format();
  PlaneJob plane{executor,
                 source,
                 target,
                 video.area_in_plane(config().region_in(video.bounds()), index),
                 index > 0,
                 video.halvings_x(index),
                 video.halvings_y(index)};
  const bool recoded = video.big_endian() || video.shift() > 0;
  if (recoded) {
    plane.source = native_.plane_like(executor, source);
    dispatch<RecodeKernel>(executor, RecodeJob{video.big_endian() ? Step::swap_bytes : Step::shift_down,
                                               source, plane.source, video.shift()});
    plane.source.bits = plane.target.bits = source.bits - video.shift();
  }
  filter(plane);
  if (recoded) {
    dispatch<RecodeKernel>(executor, RecodeJob{video.big_endian() ? Step::swap_bytes : Step::shift_up, target,
                                               target, video.shift()});
  }
  if (GST_VIDEO_INFO_HAS_ALPHA(&video.info) && keeps_alpha()) {
    dispatch<RecodeKernel>(executor,
                           RecodeJob{Step::copy_channel, source, target, video.channel_of(GST_VIDEO_COMP_A)});
  }
}

}  // namespace keen
