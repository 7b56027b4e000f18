// Keen memory: a GstMemory over a Mirror. To stock elements it is system memory, because mapping it downloads
// it.
#pragma once

#include "common/gpu/mirror.h"
#include "gst/base/handles.h"

namespace keen {

/// It keeps a few freed blocks, so that copies of frames allocate and pin nothing.
ObjectPtr<GstAllocator> new_keen_allocator();

/// Null unless the buffer is one keen memory.
gpu::Mirror* mirror_of(GstBuffer* buffer);
/// Where such a buffer starts in its mirror.
size_t offset_in_mirror(GstBuffer* buffer);

}  // namespace keen
