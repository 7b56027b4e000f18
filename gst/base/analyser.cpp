#include "gst/base/analyser.h"

#include <utility>

#include "gst/base/buffers.h"
#include "gst/memory/allocator.h"

namespace keen {
namespace {

ChromaPlane chroma_of(const VideoFormat& video, const Planes& planes, int component, const Rect& region) {
  const Plane plane = video.component_in(planes, component);
  const int across = video.halvings_x(component), down = video.halvings_y(component);
  return {plane.crop(video.area_in_plane(region, component)),
          video.channel_of(component),
          across,
          down,
          region.x % (1 << across),
          region.y % (1 << down)};
}

}  // namespace

void AnalyserBase::stop() {
  Compute::stop();
  slots_ = {};
  collect_streams_.reset();
  logged_depth_ = 0;
}

Workload AnalyserBase::workload() const {
  const Plane luma = format().shape(0);
  return {.bytes = static_cast<double>(luma.span_bytes()),
          .cpu_nanoseconds_per_byte = cpu_nanoseconds_per_pixel() / luma.pixel_bytes()};
}

AnalyserBase::Frame AnalyserBase::frame_of(const Job& job) const {
  const int bit_depth = config().bit_depth;
  if (bit_depth > 0 && bit_depth < 8) throw Error(Fault::settings, "bit-depth must be 0, or 8 to 16");
  const VideoFormat& video = format();
  const Rect region = config().region_in(video.bounds());
  // The caps of a sensor's frames state the depth, but 16 may be only that of their words.
  const int stated = video.shift() > 0                                               ? 16
                     : !video.sensor || (video.sensor->depth == 16 && bit_depth > 0) ? bit_depth
                                                                                     : video.sensor->depth;
  LumaSource luma{slots_[job.slot].samples.crop(region),
                  video.is_rgb(),
                  {video.channel_of(0), video.channel_of(1), video.channel_of(2)},
                  video.big_endian(),
                  stated};
  if (video.sensor) luma.mosaic = video.sensor->mosaic.from(region.x, region.y);
  for (int i = 0; i < 2 && GST_VIDEO_INFO_IS_YUV(&video.info); ++i)
    luma.chroma[i] = chroma_of(video, job.input->planes(), 1 + i, region);
  luma.limited_range = video.info.colorimetry.range == GST_VIDEO_COLOR_RANGE_16_235;
  return {job.executor, luma, region, job.frame.get()};
}

bool AnalyserBase::begin(Job& job) {
  Slot& slot = slots_[job.slot];
  // A frame from no pool is finished with at once: a camera may refill a buffer that it has pushed.
  const bool queued =
      job.executor.on_gpu() && may_overlap() && (job.frame->pool || mirror_of(job.frame.get()));
  if (const gpu::StreamPoolPtr shared = job.executor.streams) {
    const auto own = [&](gpu::StreamPoolPtr& streams, gpu::Priority priority) {
      if (!streams || streams->upload.handle() != shared->upload.handle())
        streams = std::make_shared<gpu::StreamPool>(*shared, gpu::Stream(shared->device(), priority));
      return streams;
    };
    job.executor.streams = own(collect_streams_, gpu::Priority::urgent);
    if (queued) job.executor.streams = own(slot.streams, gpu::Priority::normal);
  }
  job.input.emplace(job.pixels(), format(), job.executor, FrameAccess::Mode::read, slot.spare, log());
  slot.samples = job.input->planes()[0];
  if (const auto& sensor = format().sensor; sensor && sensor->packing != Packing::none) {
    const Plane words =
        slot.unpacked.plane_like(job.executor, {nullptr, 0, sensor->width, format().height(), 1, 16});
    dispatch<UnpackKernel>(job.executor,
                           UnpackJob{sensor->packing, std::exchange(slot.samples, words), words});
  }
  submit_slot(frame_of(job), job.slot);
  if (queued) slot.submitted.record(job.executor.stream());
  return queued;
}

void AnalyserBase::finish(Job& job) {
  if (job.executor.on_gpu() && job.executor.streams != collect_streams_) {
    slots_[job.slot].submitted.make_wait(collect_streams_->compute);
    job.executor.streams = collect_streams_;
  }
  StructurePtr record = sized(collect_slot(frame_of(job), job.slot));
  job.input->finish();
  job.frame = with_writable_metas(std::move(job.frame));
  attach_regions(job.frame.get(), record.get());
  if (config().post_messages) post(job.frame.get(), record.get());
  attach_record(job.frame.get(), name(), std::move(record));
}

void AnalyserBase::log_depth(int bits) {
  if (std::exchange(logged_depth_, bits) != bits) log().info("reads samples as ", bits, " bits");
}

StructurePtr AnalyserBase::sized(Record record) const {
  return record.set("width", format().width()).set("height", format().height()).take();
}

void AnalyserBase::announce(const StructurePtr& record) {
  if (config().post_messages) post(nullptr, record.get());
  // Before any caps a sink would warn that the event is out of order.
  if (gst_pad_has_current_caps(base()->srcpad))
    gst_pad_push_event(base()->srcpad, new_results_event(name(), record.get()));
}

void AnalyserBase::post(GstBuffer* frame, const GstStructure* record) {
  StructurePtr message(gst_structure_copy(record));
  if (!prepare_message(message.get())) return;
  const GstSegment& segment = base()->segment;
  const GstClockTime pts = frame ? GST_BUFFER_PTS(frame) : GST_CLOCK_TIME_NONE;
  const auto convert = [&](auto function) {
    return segment.format == GST_FORMAT_TIME ? function(&segment, GST_FORMAT_TIME, pts) : GST_CLOCK_TIME_NONE;
  };
  gst_structure_set(message.get(), "timestamp", G_TYPE_UINT64, pts, "stream-time", G_TYPE_UINT64,
                    convert(gst_segment_to_stream_time), "running-time", G_TYPE_UINT64,
                    convert(gst_segment_to_running_time), "duration", G_TYPE_UINT64,
                    frame ? GST_BUFFER_DURATION(frame) : GST_CLOCK_TIME_NONE, nullptr);
  if (const char* source = frame ? source_name_of(frame) : nullptr)
    gst_structure_set(message.get(), "source", G_TYPE_STRING, source, nullptr);
  gst_element_post_message(gst(), gst_message_new_element(GST_OBJECT(gst()), message.release()));
}

}  // namespace keen
