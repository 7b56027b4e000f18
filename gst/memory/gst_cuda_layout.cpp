// Checks our copy of GStreamer's CUDA interface, where the build has found its header.
#ifdef KEEN_HAVE_GST_CUDA_HEADER
#include <gst/cuda/gstcudamemory.h>

#include <string_view>

#include "gst/base/formats.h"
#include "gst/memory/gst_cuda.h"

namespace keen::gst_cuda {

static_assert(offsetof(GstCudaMemory, mem) == offsetof(MemoryHead, memory));
static_assert(offsetof(GstCudaMemory, context) == offsetof(MemoryHead, context));
static_assert(std::is_same_v<decltype(GstCudaMemory::context), GstCudaContext*>);
#if GST_CHECK_VERSION(1, 24, 0)
static_assert(offsetof(GstCudaStream, context) == offsetof(StreamHead, context));
#endif
static_assert(GST_MAP_CUDA == kMapFlag);
static_assert(std::string_view(GST_CUDA_MEMORY_TYPE_NAME) == kMemoryType);
static_assert(std::string_view(GST_CAPS_FEATURE_MEMORY_CUDA_MEMORY) == kCudaMemoryFeature);

}  // namespace keen::gst_cuda
#endif
