// The library's headers need CUDA's and OpenGL's, and call its interface unstable. The few entry points used
// here are the same from 1.22 to 1.26; allocation, which is not, is left to the library's own pool.
#include "gst/memory/gst_cuda.h"

#include <dlfcn.h>

#include "common/error.h"
#include "common/portable.h"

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
  void (*sync_memory)(GstMemory*) = find<void(GstMemory*)>("gst_cuda_memory_sync");  // from 1.24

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

}  // namespace

bool gst_cuda::usable() { return library().usable; }

gpu::DevicePtr gst_cuda::device_of(GstBuffer* buffer) {
  GstMemory* memory = gst_buffer_n_memory(buffer) == 1 ? gst_buffer_peek_memory(buffer, 0) : nullptr;
  if (!memory || !gst_memory_is_type(memory, kMemoryType) || !usable()) return nullptr;
  return device_of_context(reinterpret_cast<MemoryHead*>(memory)->context);
}

void gst_cuda::wait_for_producer(GstBuffer* buffer) {
  if (library().sync_memory) library().sync_memory(gst_buffer_peek_memory(buffer, 0));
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

ObjectPtr<GstBufferPool> SharedCudaContext::new_pool(int device_id) {
  const ObjectPtr<GstObject> context = ensure(device_id);
  return ObjectPtr<GstBufferPool>(library().new_pool(context.get()));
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
