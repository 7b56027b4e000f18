#pragma once

#include "gst/base/handles.h"

namespace keen {

/// That of GstAnalytics metas. It is 0 until something has loaded their library.
inline GType detections_api() { return g_type_from_name("GstAnalyticsRelationMetaAPI"); }

/// A buffer whose metas may be changed. It shares the pixels, and keeps the original out of its pool
/// meanwhile.
BufferPtr with_writable_metas(BufferPtr buffer);

/// Copies flags, times and every meta that does not describe the memory.
void copy_description(GstBuffer* from, GstBuffer* to);

}  // namespace keen
