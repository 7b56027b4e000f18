#include "gst/base/compute.h"

#include "gst/base/record.h"
#include "gst/memory/allocator.h"

namespace keen {
namespace {

/// Frames that the courier can hold, and one more being uploaded.
constexpr guint kFramesInFlight = 4;

class Stopwatch {
 public:
  explicit Stopwatch(std::atomic<uint64_t>& total) : total_(total) {}
  ~Stopwatch() { total_ += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::atomic<uint64_t>& total_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

GQuark compute_mark() { return g_quark_from_static_string("keen-compute"); }

}  // namespace

Rect ComputeSettings::region_in(const Rect& frame) const {
  const Rect asked{roi_x, roi_y, roi_width ? roi_width : frame.width, roi_height ? roi_height : frame.height};
  const Rect region = intersection(asked, frame);
  if (region.empty()) {
    throw Error(Fault::settings, "the region at roi-x=", roi_x, " roi-y=", roi_y,
                " lies outside the frame of ", frame.width, "x", frame.height);
  }
  return region;
}

Compute::Compute(GstElement* element)
    : Transform(element), cuda_context_(element), courier_([this](Job job) {
        return guard(GST_FLOW_ERROR,
                     [&] { return gst_pad_push(base()->srcpad, complete(std::move(job)).release()); });
      }) {
  g_object_set_qdata(G_OBJECT(base()->sinkpad), compute_mark(), this);
}

StructurePtr Compute::stats() const {
  const gpu::Traffic& traffic = chooser_.traffic();
  return Record("keen-stats")
      .set("frames", frames_.load())
      .set("processing-time", nanoseconds_.load())
      .set("bytes-uploaded", traffic.uploaded.load())
      .set("bytes-downloaded", traffic.downloaded.load())
      .set("result-bytes-downloaded", traffic.other_downloaded.load())
      .set("pageable-copies", traffic.pageable_copies.load())
      .set("process-pinned-bytes", uint64_t{gpu::pinned_bytes()})
      .take();
}

void Compute::start() {
  frames_ = nanoseconds_ = 0;
  warned_of_pageable_ = false;
  chooser_.clear_traffic();
  configured_.reset();
  chooser_.choose(*current_settings(), {});  // so that a missing GPU is reported before any frame
}

void Compute::stop() {
  courier_.stop();
  hand_over(nullptr, nullptr);
  staging_.replace(nullptr);
  cuda_context_.reset();
  chooser_.reset();
}

void Compute::set_caps(GstCaps* in, GstCaps* /*out*/) {
  courier_.drain();
  format_ = VideoFormat::of(in);
  staging_.replace(nullptr);
}

void Compute::set_flushing(bool flushing) {
  courier_.set_flushing(flushing);
  staging_.set_flushing(flushing);
}

CapsPtr Compute::caps_across(GstCaps* caps) {
  const CapsPtr usable =
      video_caps(Formats::analysed, gst_cuda::usable() ? Memories::host_and_cuda : Memories::host);
  return CapsPtr(gst_caps_intersect_full(caps, usable.get(), GST_CAPS_INTERSECT_FIRST));
}

void Compute::propose_allocation(GstQuery* query) {
  GstCaps* caps = nullptr;
  gst_query_parse_allocation(query, &caps, nullptr);
  if (!caps) return;
  const VideoFormat proposed = VideoFormat::of(caps);
  ObjectPtr<GstBufferPool> pool = proposed.cuda_memory
                                      ? cuda_context_.new_pool(settings<ComputeSettings>()->cuda_device_id)
                                      : new_keen_pool();
  const guint least =
      least_buffers(query) + (settings<ComputeSettings>()->backend == Backend::cuda ? kFramesInFlight : 0);
  const guint size = configure_pool(pool.get(), caps, least,
                                    gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr));
  remove_allocation_offers(query);
  // No maximum is stated, or decoders would ignore the pool; it sets its own.
  gst_query_add_allocation_pool(query, pool.get(), size, least, 0);
  if (!proposed.cuda_memory) gst_query_add_allocation_param(query, new_keen_allocator().get(), nullptr);
}

void Compute::on_event(GstEvent* event) {
  if (!(gst_event_type_get_flags(event->type) & GST_EVENT_TYPE_SERIALIZED)) return;
  courier_.drain();
  in_stream(event);
  if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) check_last_delivery(courier_.finish());
}

bool Compute::on_query(GstQuery* query) {
  if (gst_query_type_get_flags(query->type) & GST_QUERY_TYPE_SERIALIZED) courier_.drain();
  return GST_QUERY_TYPE(query) == GST_QUERY_CONTEXT && cuda_context_.answer(query);
}

void Compute::on_context(GstContext* context) {
  cuda_context_.accept(context, settings<ComputeSettings>()->cuda_device_id);
}

std::shared_ptr<const ComputeSettings> Compute::current_settings() {
  auto latest = settings<ComputeSettings>();
  if (latest != configured_) {
    courier_.drain();
    configure(*latest);
    configured_ = std::move(latest);
  }
  return configured_;
}

Transform::Outcome Compute::process(BufferPtr frame) {
  BufferPtr handed_over = take_handed_over(frame.get());
  Job job{std::move(frame), nullptr, current_settings()};
  bool waits = false;
  {
    const Stopwatch stopwatch(nanoseconds_);
    GstBuffer* best_copy = handed_over ? handed_over.get() : job.frame.get();
    Workload work = workload();
    work.cpu_nanoseconds_per_byte = cpu_nanoseconds_per_byte();
    work.needs_staging = !usable_in_place(best_copy, format_, true);
    if (!work.device) work.device = device_holding(best_copy);
    job.executor = chooser_.choose(*job.settings, work);
    if (const GstFlowReturn flow = stage(job, std::move(handed_over)); flow != GST_FLOW_OK)
      return {nullptr, flow};
    waits = begin(job);
  }
  if (!job.frame) return {nullptr, GST_FLOW_FLUSHING};
  if (chooser_.traffic().pageable_copies > 0 && !std::exchange(warned_of_pageable_, true)) {
    warn(
        "frames are being copied to or from the GPU slowly, for want of pinned memory; KEEN_PINNED_MB raises "
        "the cap");
  }
  if (waits) return {nullptr, courier_.send(std::move(job))};
  const GstFlowReturn earlier = courier_.finish();
  if (earlier != GST_FLOW_OK) return {nullptr, earlier};
  return {complete(std::move(job))};
}

GstFlowReturn Compute::stage(Job& job, BufferPtr handed_over) {
  if (usable_in_place(job.frame.get(), format_, job.executor.on_gpu())) return GST_FLOW_OK;
  job.staged = std::move(handed_over);
  if (job.staged) return GST_FLOW_OK;
  if (!staging_.exists()) {
    const CapsPtr caps(gst_video_info_to_caps(&format_.info));
    staging_.replace(started_pool(new_keen_pool(), caps.get(), kFramesInFlight));
  }
  job.staged = staging_.acquire();
  if (!job.staged) return GST_FLOW_FLUSHING;
  copy_on_host(job.frame.get(), job.staged.get(), format_, job.executor.workers);
  return GST_FLOW_OK;
}

BufferPtr Compute::complete(Job job) {
  const Stopwatch stopwatch(nanoseconds_);
  finish(job);
  ++frames_;
  // The next element can use this upload, as nothing lies between to change the pixels.
  const ObjectPtr<GstPad> peer(gst_pad_get_peer(base()->srcpad));
  const ObjectPtr<GstObject> alive(peer ? gst_pad_get_parent(peer.get()) : nullptr);
  if (auto* next =
          alive ? static_cast<Compute*>(g_object_get_qdata(G_OBJECT(peer.get()), compute_mark())) : nullptr) {
    next->hand_over(job.frame.get(), std::move(job.staged));
  }
  return std::move(job.frame);
}

/// Called before every push, so that a copy whose frame was dropped on the way cannot meet a later one.
void Compute::hand_over(GstBuffer* frame, BufferPtr staged) {
  const std::lock_guard lock(handover_mutex_);
  handover_ = {frame, std::move(staged)};
}

BufferPtr Compute::take_handed_over(GstBuffer* frame) {
  const std::lock_guard lock(handover_mutex_);
  auto [meant_for, staged] = std::exchange(handover_, {});
  return meant_for == frame ? std::move(staged) : nullptr;
}

}  // namespace keen
