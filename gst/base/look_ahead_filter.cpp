#include "gst/base/look_ahead_filter.h"

#include "gst/base/buffers.h"
#include "gst/memory/allocator.h"
#include "gst/results/metas.h"

namespace keen {
namespace {

/// Stored frames may take this share of a GPU's free memory. The rest is left for the work on them.
constexpr double kStoredShareOfGpu = 0.25;

bool has_padding(const VideoFormat& format) {
  size_t pixel_bytes = 0;
  for (int i = 0; i < format.plane_count(); ++i)
    pixel_bytes += format.shape(i).row_bytes() * format.shape(i).height;
  return (format.is_packed_yuv() && format.width() % 2 != 0) || format.info.size > pixel_bytes;
}

}  // namespace

void LookAheadFilter::stop() {
  branch_watch_.stop();
  end_sequence(false);
  caps_.reset();
  storage_ = {};
  sized_for_.reset();
  allocator_.reset();
  Producer::stop();
}

void LookAheadFilter::set_caps(GstCaps* in, GstCaps* out) {
  Producer::set_caps(in, out);
  if (caps_ && gst_caps_is_equal(in, caps_.get())) return;
  caps_.reset();
  update_config();
  set_format(in);
  caps_.reset(gst_caps_ref(in));
}

void LookAheadFilter::set_flushing(bool flushing) {
  Producer::set_flushing(flushing);
  flushing_ = flushing;
}

void LookAheadFilter::set_look_ahead(const LookAhead& look_ahead) {
  if (look_ahead != look_ahead_) sized_for_.reset();
  look_ahead_ = look_ahead;
  const GstVideoInfo& info = format().info;
  if (info.fps_n > 0) update_latency(gst_util_uint64_scale_int_ceil(GST_SECOND, info.fps_d, info.fps_n));
}

void LookAheadFilter::update_latency(GstClockTime frame_duration) {
  if (!GST_CLOCK_TIME_IS_VALID(frame_duration)) return;
  // If the work keeps up at all, a batch takes no longer than its frames last.
  const GstClockTime latency =
      look_ahead_.batch > 0 ? (look_ahead_.frames() + look_ahead_.batch) * frame_duration : 0;
  if (latency_.exchange(latency) != latency)
    gst_element_post_message(gst(), gst_message_new_latency(GST_OBJECT(gst())));
}

bool LookAheadFilter::on_query(GstQuery* query) {
  if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY) return Producer::on_query(query);
  if (!gst_pad_peer_query(base()->sinkpad, query)) return false;
  gboolean live = FALSE;
  GstClockTime minimum = 0, maximum = 0;
  gst_query_parse_latency(query, &live, &minimum, &maximum);
  gst_query_set_latency(query, live, minimum + latency_,
                        GST_CLOCK_TIME_IS_VALID(maximum) ? maximum + latency_ : maximum);
  return true;
}

void LookAheadFilter::in_stream(GstEvent* event) {
  GstCaps* caps = nullptr;
  switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_FLUSH_STOP:
      return end_sequence(false);
    case GST_EVENT_CAPS:
      gst_event_parse_caps(event, &caps);
      if (caps_ && gst_caps_is_equal(caps, caps_.get())) return;
      [[fallthrough]];
    case GST_EVENT_STREAM_START:
    case GST_EVENT_SEGMENT:
    case GST_EVENT_SEGMENT_DONE:
    case GST_EVENT_EOS:
      return end_sequence(true);
    default:
      if (record_in(event)) end_sequence(true);
  }
}

Executor LookAheadFilter::input_executor(const Executor& worker) {
  if (!worker.on_gpu()) return worker;
  if (std::exchange(sized_for_, worker.device()) != worker.device()) {
    fits_on_gpu_ =
        look_ahead_.batch > 0 && !look_ahead_.spares_gpu &&
        look_ahead_.stored_bytes <= kStoredShareOfGpu * static_cast<double>(worker.device()->free_bytes());
    log().info("stores frames ",
               fits_on_gpu_ ? "on the GPU" : "on the host, because they may not fit on the GPU");
  }
  return fits_on_gpu_ ? worker : Executor{worker.simd, worker.workers};
}

bool LookAheadFilter::begin(Job& job) {
  if (latency_ == 0) update_latency(job.frame->duration);
  BufferPtr description(gst_buffer_new());
  copy_description(job.frame.get(), description.get());
  {
    FrameAccess input = read(job);
    store(job.executor, input.planes(), job.pixels(), description.get());
    waiting_.push_back(std::move(description));
    input.finish();
  }
  storage_ = job.executor;
  job.frame.reset();
  return false;
}

BufferPtr LookAheadFilter::process(BufferPtr frame) {
  branch_watch_.rest();
  Producer::process(std::move(frame));
  if (const int missing = look_ahead_.frames() + 1 - frames_waiting(); look_ahead_.batch > 0 && missing > 0)
    branch_watch_.expect(missing, look_ahead_.frames() + 1);
  while (look_ahead_.batch > 0 && frames_waiting() > look_ahead_.frames()) push_batch(look_ahead_.batch);
  return nullptr;
}

/// A pool would make it wait for an application that keeps every slice of a volume. The allocator reuses
/// memory too.
BufferPtr LookAheadFilter::new_output() {
  if (output_device()) return new_frame();
  if (!allocator_) allocator_ = new_keen_allocator();
  BufferPtr frame(gst_buffer_new_allocate(allocator_.get(), format().info.size, nullptr));
  if (!frame) throw std::bad_alloc();
  return frame;
}

void LookAheadFilter::push_batch(int count) {
  const std::vector<BufferPtr> batch(std::move_iterator(waiting_.begin()),
                                     std::move_iterator(waiting_.begin() + count));
  waiting_.erase(waiting_.begin(), waiting_.begin() + count);
  try {
    const Stopwatch stopwatch(*this);
    make_batch(storage_, count);
  } catch (...) {
    end_sequence(false);  // the element's store may no longer match the frames that wait
    throw;
  }
  // A push may wait for a download, so the next few frames are queued before it.
  std::deque<BufferPtr> made;
  for (int next = 0; next < count || !made.empty();) {
    for (; next < count && made.size() < kFramesInFlight; ++next) {
      const Stopwatch stopwatch(*this);
      GstBuffer* frame = made.emplace_back(new_output()).get();
      FrameAccess output = write(frame, storage_);
      // Padding would otherwise be whatever the memory held.
      if (!output_device() && has_padding(format()))
        storage_.zero(output.planes()[0].data, format().info.size);
      write_frame(storage_, next, output.planes());
      output.finish();
      copy_description(batch[next].get(), frame);
      amend_description(frame);
    }
    count_frame();
    const GstFlowReturn flow = gst_pad_push(base()->srcpad, made.front().release());
    made.pop_front();
    if (flow != GST_FLOW_OK) throw FlowStop{flow};
  }
}

void LookAheadFilter::end_sequence(bool push_rest) {
  branch_watch_.rest();
  GstFlowReturn flow = GST_FLOW_OK;
  try {
    if (push_rest && !waiting_.empty()) push_batch(frames_waiting());
  } catch (const FlowStop& stop) {
    flow = stop.flow;
  }
  waiting_.clear();
  forget();
  check_last_delivery(flow);
}

}  // namespace keen
