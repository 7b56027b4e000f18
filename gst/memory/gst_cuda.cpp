// The library's headers need CUDA's and OpenGL's, and call its interface unstable. The few entry points used
// here are the same from 1.22 to 1.26; allocation, which is not, is left to the library's own pool.
#include "gst/memory/gst_cuda.h"

#include <dlfcn.h>

#include <map>

#include "common/error.h"
#include "common/portable.h"
#include "gst/base/log.h"

namespace keen {
namespace {

class Library {
  void* handle_ = kHaveCuda ? dlopen("libgstcuda-1.0.so.0", RTLD_NOW | RTLD_NODELETE) : nullptr;

  template <class Function>
  Function* find(const char* name) {
    return handle_ ? reinterpret_cast<Function*>(dlsym(handle_, name)) : nullptr;
  }

 public:
  gboolean (*load_driver)() = find<gboolean()>("gst_cuda_load_library");
  gboolean (*ensure_context)(GstElement*, gint, GstObject**) =
      find<gboolean(GstElement*, gint, GstObject**)>("gst_cuda_ensure_element_context");
  gboolean (*take_context)(GstElement*, GstContext*, gint, GstObject**) =
      find<gboolean(GstElement*, GstContext*, gint, GstObject**)>("gst_cuda_handle_set_context");
  gboolean (*answer_query)(GstElement*, GstQuery*, GstObject*) =
      find<gboolean(GstElement*, GstQuery*, GstObject*)>("gst_cuda_handle_context_query");
  gpointer (*context_handle)(GstObject*) = find<gpointer(GstObject*)>("gst_cuda_context_get_handle");
  GstBufferPool* (*new_pool)(GstObject*) = find<GstBufferPool*(GstObject*)>("gst_cuda_buffer_pool_new");

  // From 1.24.
  using StreamHead = gst_cuda::StreamHead;
  void (*sync_memory)(GstMemory*) = find<void(GstMemory*)>("gst_cuda_memory_sync");
  StreamHead* (*new_stream)(GstObject*) = find<StreamHead*(GstObject*)>("gst_cuda_stream_new");
  gpointer (*stream_handle)(StreamHead*) = find<gpointer(StreamHead*)>("gst_cuda_stream_get_handle");
  StreamHead* (*stream_of_memory)(GstMemory*) = find<StreamHead*(GstMemory*)>("gst_cuda_memory_get_stream");
  StreamHead* (*stream_of_config)(GstStructure*) =
      find<StreamHead*(GstStructure*)>("gst_buffer_pool_config_get_cuda_stream");
  void (*set_stream)(GstStructure*, StreamHead*) =
      find<void(GstStructure*, StreamHead*)>("gst_buffer_pool_config_set_cuda_stream");
  bool has_streams = new_stream && stream_handle && stream_of_memory && stream_of_config && set_stream;

  bool usable = load_driver && ensure_context && take_context && answer_query && context_handle && new_pool &&
                load_driver();
};

const Library& library() {
  static const Library loaded;
  return loaded;
}

gpu::DevicePtr device_of_context(GstObject* context) {
  return gpu::adopt_context(library().context_handle(context), {gst_object_ref(context), gst_object_unref});
}

MiniPtr<gst_cuda::StreamHead> stream_offered_in(GstQuery* allocation) {
  GstBufferPool* offered = nullptr;
  if (gst_query_get_n_allocation_pools(allocation) > 0)
    gst_query_parse_nth_allocation_pool(allocation, 0, &offered, nullptr, nullptr, nullptr);
  const ObjectPtr<GstBufferPool> pool(offered);
  if (!pool) return nullptr;
  return MiniPtr<gst_cuda::StreamHead>(
      library().stream_of_config(StructurePtr(gst_buffer_pool_get_config(offered)).get()));
}

}  // namespace

bool gst_cuda::usable() { return library().usable; }

bool gst_cuda::may_offer(int device_id) {
  // Starting CUDA takes a large part of a second and much memory, so a process that has not done so is
  // spared.
  if (!usable() || g_type_from_name("GstCudaContext") == 0) return usable();
  static std::mutex mutex;
  static std::map<int, bool> runs_kernels;
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = runs_kernels.emplace(std::max(device_id, 0), false);
  try {
    if (is_new) entry->second = gpu::open_device(entry->first) != nullptr;
  } catch (const Error& error) {
    Log::shared().write(GST_LEVEL_WARNING, text_of("CUDAMemory is not offered. ", error.what()).c_str());
  }
  return entry->second;
}

gpu::DevicePtr gst_cuda::device_of(GstBuffer* buffer) {
  GstMemory* memory = gst_buffer_n_memory(buffer) == 1 ? gst_buffer_peek_memory(buffer, 0) : nullptr;
  if (!memory || !gst_memory_is_type(memory, kMemoryType) || !usable()) return nullptr;
  return device_of_context(reinterpret_cast<MemoryHead*>(memory)->context);
}

void gst_cuda::wait_for_producer(GstBuffer* buffer) {
  if (library().sync_memory) library().sync_memory(gst_buffer_peek_memory(buffer, 0));
}

void gst_cuda::wait_for_consumer(GstBuffer* buffer) {
  StreamHead* stream =
      library().has_streams ? library().stream_of_memory(gst_buffer_peek_memory(buffer, 0)) : nullptr;
  if (stream) device_of(buffer)->wait_for_stream(library().stream_handle(stream));
}

void SharedCudaContext::accept(GstContext* context, int device_id) {
  if (!gst_context_has_context_type(context, "gst.cuda.context") || !gst_cuda::usable()) return;
  const std::lock_guard lock(mutex_);
  library().take_context(element_, context, device_id, &context_);
}

bool SharedCudaContext::answer(GstQuery* query) {
  // A neighbour may ask while this element is asking it; then there is no answer yet.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  return lock && context_ && library().answer_query(element_, query, context_);
}

gpu::DevicePtr SharedCudaContext::device(int device_id) { return device_of_context(ensure(device_id).get()); }

ObjectPtr<GstBufferPool> SharedCudaContext::new_pool(int device_id, GstQuery* allocation) {
  const ObjectPtr<GstObject> context = ensure(device_id);
  ObjectPtr<GstBufferPool> pool(library().new_pool(context.get()));
  if (!library().has_streams) return pool;
  MiniPtr<gst_cuda::StreamHead> stream = stream_offered_in(allocation);
  if (!stream || stream->context != context.get()) stream.reset(library().new_stream(context.get()));
  if (!stream) throw Error(Fault::gpu, "GStreamer could not make a CUDA stream");
  GstCaps* caps = nullptr;
  gst_query_parse_allocation(allocation, &caps, nullptr);
  GstStructure* config = gst_buffer_pool_get_config(pool.get());
  gst_buffer_pool_config_set_params(config, caps, 0, 0, 0);
  library().set_stream(config, stream.get());
  if (!gst_buffer_pool_set_config(pool.get(), config))
    throw Error(Fault::format, "no buffer pool takes ", caps_text(caps));
  return pool;
}

void SharedCudaContext::reset() {
  const std::lock_guard lock(mutex_);
  gst_clear_object(&context_);
}

ObjectPtr<GstObject> SharedCudaContext::ensure(int device_id) {
  const std::lock_guard lock(mutex_);
  if (!gst_cuda::usable() || !library().ensure_context(element_, device_id, &context_)) {
    throw Error(Fault::gpu, "CUDA memory was negotiated, but GStreamer could not make a CUDA context");
  }
  return ObjectPtr<GstObject>(GST_OBJECT(gst_object_ref(context_)));
}

}  // namespace keen
