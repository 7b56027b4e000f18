#include "gst/base/producer.h"

namespace keen {

void Producer::install(GstClass* klass) {
  Transform::install(klass);
  // Never called either; it tells the base class to ask downstream about allocation.
  klass->transform_ip = nullptr;
  klass->transform = [](Gst*, GstBuffer*, GstBuffer*) { return GST_FLOW_ERROR; };
}

void Producer::stop() {
  Compute::stop();
  pool_.replace(nullptr);
  output_device_.reset();
  spare_input_ = {};
  spare_output_ = {};
}

void Producer::set_caps(GstCaps* in, GstCaps* out) {
  Compute::set_caps(in, out);
  output_format_ = VideoFormat::of(out);
}

void Producer::set_flushing(bool flushing) {
  Compute::set_flushing(flushing);
  pool_.set_flushing(flushing);
}

/// The same frames in either memory. Plain caps come first: keen memory stays on the GPU under them too.
CapsPtr Producer::caps_across(GstCaps* caps) {
  CapsPtr either(gst_caps_new_empty());
  for (const char* feature : {GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY, kCudaMemoryFeature}) {
    GstCaps* copy = gst_caps_copy(caps);
    if (!gst_caps_is_any(copy)) gst_caps_set_features_simple(copy, gst_caps_features_from_string(feature));
    either.reset(gst_caps_merge(either.release(), copy));
  }
  return Compute::caps_across(either.get());
}

void Producer::decide_allocation(GstQuery* query) {
  const int device_id = latest_backend_settings().cuda_device_id;
  const bool cuda = output_format_.cuda_memory;
  pool_.replace(started_pool(cuda ? cuda_context().new_pool(device_id, query) : new_keen_pool(),
                             output_format_, min_buffers(query)));
  output_device_ = cuda ? cuda_context().device(device_id) : nullptr;
  log().info("pool for the output: ", cuda ? "CUDAMemory" : "keen memory", ", at least ", min_buffers(query),
             " buffers");
  remove_allocation_offers(query);
}

void Producer::propose_allocation(GstQuery* query) {
  gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
  Compute::propose_allocation(query);
}

FrameAccess Producer::read(const Job& job) {
  return {job.pixels(), format(), job.executor, FrameAccess::Mode::read, spare_input_, log()};
}

FrameAccess Producer::write(GstBuffer* frame, const Executor& executor) {
  return {frame, output_format_, executor, FrameAccess::Mode::write, spare_output_, log()};
}

}  // namespace keen
