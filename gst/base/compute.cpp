#include "gst/base/compute.h"

#include "gst/memory/allocator.h"
#include "gst/results/record.h"

namespace keen {
namespace {

GQuark compute_mark() { return g_quark_from_static_string("keen-compute"); }

}  // namespace

Compute::Compute(GstElement* element)
    : Transform(element), cuda_context_(element), output_([this](std::unique_ptr<Job> job) {
        return guard_flow([&] { return gst_pad_push(base()->srcpad, complete(std::move(job)).release()); });
      }) {
  g_object_set_qdata(G_OBJECT(base()->sinkpad), compute_mark(), this);
}

StructurePtr Compute::stats() const {
  const auto traffic = chooser_.traffic();
  return Record("keen-stats")
      .set("frames", frames_.load())
      .set("processing-time", nanoseconds_.load())
      .set("bytes-uploaded", traffic->bytes(gpu::Transfer::pixels_up))
      .set("bytes-downloaded", traffic->bytes(gpu::Transfer::pixels_down))
      .set("result-bytes-downloaded", traffic->bytes(gpu::Transfer::results_down))
      .set("pageable-copies", traffic->pageable_copies.load())
      .set("process-pinned-bytes", uint64_t{gpu::pinned_bytes()})
      .take();
}

void Compute::start() {
  frames_ = nanoseconds_ = 0;
  warned_of_pageable_ = false;
  format_ = {};
  chooser_.start();
  update_config();
  chooser_.choose(config(), {});  // so that a missing GPU is reported before any frame
}

void Compute::stop() {
  output_.stop();
  hand_over(nullptr, nullptr);
  stager_.reset();
  cuda_context_.reset();
  last_device_.reset();
  chooser_.stop();
}

void Compute::set_caps(GstCaps* in, GstCaps* /*out*/) {
  output_.drain();
  format_ = VideoFormat::of(in);
  output_.set_length(frames_in_flight(format_));
  stager_.reset();
}

void Compute::set_flushing(bool flushing) {
  output_.set_flushing(flushing);
  stager_.set_flushing(flushing);
}

CapsPtr Compute::caps_across(GstCaps* caps) {
  const CapsPtr usable(gst_caps_make_writable(gst_pad_get_pad_template_caps(base()->sinkpad)));
  const bool offers_cuda = gst_cuda::may_offer(latest_backend_settings().cuda_device_id);
  for (guint i = gst_caps_get_size(usable.get()); !offers_cuda && i-- > 0;) {
    if (gst_caps_features_contains(gst_caps_get_features(usable.get(), i), kCudaMemoryFeature))
      gst_caps_remove_structure(usable.get(), i);
  }
  return CapsPtr(gst_caps_intersect_full(caps, usable.get(), GST_CAPS_INTERSECT_FIRST));
}

void Compute::propose_allocation(GstQuery* query) {
  remove_picture_metas(query);
  GstCaps* caps = nullptr;
  gst_query_parse_allocation(query, &caps, nullptr);
  if (!caps) return;
  const VideoFormat proposed = VideoFormat::of(caps);
  if (proposed.floats) return;  // video pools do not take such caps
  if (guint meta = 0;
      proposed.sensor && gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, &meta))
    gst_query_remove_nth_allocation_meta(query, meta);  // it has no name for such frames
  ObjectPtr<GstBufferPool> pool =
      proposed.cuda_memory ? cuda_context_.new_pool(latest_backend_settings().cuda_device_id, query)
                           : new_keen_pool();
  const guint minimum = min_buffers(query) +
                        (latest_backend_settings().backend == Backend::cuda ? frames_in_flight(proposed) : 0);
  const guint size = configure_pool(pool.get(), caps, minimum,
                                    gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr));
  log().info("pool offered upstream: ", G_OBJECT_TYPE_NAME(pool.get()), ", at least ", minimum,
             " buffers of ", size, " bytes");
  remove_allocation_offers(query);
  // No maximum is stated, or decoders would ignore the pool; it sets its own.
  gst_query_add_allocation_pool(query, pool.get(), size, minimum, 0);
  if (!proposed.cuda_memory) gst_query_add_allocation_param(query, new_keen_allocator().get(), nullptr);
}

void Compute::on_event(GstEvent* event) {
  if (!(gst_event_type_get_flags(event->type) & GST_EVENT_TYPE_SERIALIZED)) return;
  output_.drain();
  in_stream(event);
  if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) check_last_delivery(output_.drain_and_take_flow());
}

bool Compute::on_query(GstQuery* query) {
  if (gst_query_type_get_flags(query->type) & GST_QUERY_TYPE_SERIALIZED) output_.drain();
  return GST_QUERY_TYPE(query) == GST_QUERY_CONTEXT && cuda_context_.answer(query);
}

void Compute::on_context(GstContext* context) {
  cuda_context_.accept(context, latest_backend_settings().cuda_device_id);
}

BufferPtr Compute::process(BufferPtr frame) {
  auto job = std::make_unique<Job>();
  job->frame = std::move(frame);
  bool queued = false;
  try {
    queued = start_job(*job);
  } catch (...) {
    output_.drain();  // the frames before go out ahead of the error
    throw;
  }
  const GstFlowReturn earlier =
      queued ? output_.push(std::exchange(job, nullptr)) : output_.drain_and_take_flow();
  if (earlier != GST_FLOW_OK) throw FlowStop{earlier};
  return job && job->frame ? complete(std::move(job)) : nullptr;
}

bool Compute::start_job(Job& job) {
  BufferPtr handed_over = take_handed_over(job.frame.get());
  update_config();
  GstBuffer* best_copy = handed_over ? handed_over.get() : job.frame.get();
  Workload work = workload();
  work.needs_staging = !usable_in_place(best_copy, format_, true);
  if (!work.device) work.device = device_holding(best_copy);
  job.executor = input_executor(chooser_.choose(config(), work));
  // What the frames in flight share is about to move.
  if (std::exchange(last_device_, job.executor.device()) != job.executor.device()) output_.drain();
  job.slot = output_.free_slot();

  const Stopwatch stopwatch(*this);
  stage(job, std::move(handed_over));
  const bool queued = begin(job);
  if (job.executor.on_gpu() && job.executor.streams->traffic->pageable_copies > 0 &&
      !std::exchange(warned_of_pageable_, true))
    warn(
        "frames are being copied to or from the GPU slowly, because no more memory can be pinned; "
        "KEEN_PINNED_MB raises the limit");
  return queued;
}

void Compute::stage(Job& job, BufferPtr handed_over) {
  if (usable_in_place(job.frame.get(), format_, job.executor.on_gpu())) return;
  job.staged = std::move(handed_over);
  if (job.staged) return;
  log().debug("copies the frame on the host: ",
              job.executor.on_gpu() ? "the GPU cannot use its memory" : "it is misaligned");
  job.staged = stager_.copy(job.frame.get(), format_, job.executor);
}

BufferPtr Compute::complete(std::unique_ptr<Job> job) {
  const Stopwatch stopwatch(*this);
  finish(*job);
  ++frames_;
  // The next element can use this upload, as nothing lies between to change the pixels.
  const ObjectPtr<GstPad> peer(gst_pad_get_peer(base()->srcpad));
  const ObjectPtr<GstObject> alive(peer ? gst_pad_get_parent(peer.get()) : nullptr);
  if (auto* next =
          alive ? static_cast<Compute*>(g_object_get_qdata(G_OBJECT(peer.get()), compute_mark())) : nullptr) {
    next->hand_over(job->frame.get(), std::move(job->staged));
  }
  return std::move(job->frame);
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
