#include "gst/base/filter.h"

#include "gst/base/buffers.h"
#include "kernels/recode/recode.h"

namespace keen {

void Filter::stop() {
  Producer::stop();
  native_source_ = {};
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
  for (int i = 0; i < NativePlanes::count(format()); ++i)
    filter_plane(job, i, source.planes(), target.planes());
  source.finish();
  target.finish();
  copy_description(job.frame.get(), output.get());
  job.frame = std::move(output);
  job.staged.reset();
  return job.executor.on_gpu() && job.executor.streams->output_is_read;
}

void Filter::filter_plane(const Job& job, int index, const Planes& source, const Planes& target) {
  const Executor& executor = job.executor;
  const VideoFormat& video = format();
  const Rect region = video.area_in_plane(config().region_in(video.bounds()), index);
  const Plane from = NativePlanes::read(executor, video, source, index, native_source_);
  native_.write(executor, video, target, index, from, [&](const Plane& to) {
    filter({executor, from, to, region, index > 0, video.halvings_x(index), video.halvings_y(index)});
  });
  if (GST_VIDEO_INFO_HAS_ALPHA(&video.info) && keeps_alpha()) {
    dispatch<RecodeKernel>(executor, RecodeJob{RecodeJob::Step::copy_channel, source[0], target[0],
                                               video.channel_of(GST_VIDEO_COMP_A)});
  }
}

}  // namespace keen
