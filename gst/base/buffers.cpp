#include "gst/base/buffers.h"

#include <gst/video/video.h>

namespace keen {
namespace {

void copy_meta(GstMeta* meta, GstBuffer* from, GstBuffer* to) {
  // GStreamer 1.28.1 erases detections in a plain copy, and keeps them in a scaling by 1.
  if (meta->info->api == detections_api()) {
    GstVideoInfo any;
    gst_video_info_set_format(&any, GST_VIDEO_FORMAT_GRAY8, 1, 1);
    GstVideoMetaTransform same{&any, &any};
    if (meta->info->transform_func(to, meta, from, gst_video_meta_transform_scale_get_quark(), &same)) return;
  }
  GstMetaTransformCopy whole{FALSE, 0, static_cast<gsize>(-1)};
  meta->info->transform_func(to, meta, from, g_quark_from_static_string("gst-copy"), &whole);
}

}  // namespace

BufferPtr with_writable_metas(BufferPtr buffer) {
  if (gst_buffer_is_writable(buffer.get())) return buffer;
  BufferPtr copy(gst_buffer_copy(buffer.get()));
  if (!copy) throw std::bad_alloc();
  if (const GType api = detections_api();
      GstMeta* copied = api ? gst_buffer_get_meta(copy.get(), api) : nullptr) {
    gst_buffer_remove_meta(copy.get(), copied);
    copy_meta(gst_buffer_get_meta(buffer.get(), api), buffer.get(), copy.get());
  }
  if (buffer->pool) gst_buffer_add_parent_buffer_meta(copy.get(), buffer.get());
  return copy;
}

void copy_description(GstBuffer* from, GstBuffer* to) {
  gst_buffer_copy_into(
      to, from, static_cast<GstBufferCopyFlags>(GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS), 0, -1);
  GST_BUFFER_FLAG_UNSET(to, GST_BUFFER_FLAG_GAP);  // a filter's output need not be blank where its input is
  gpointer state = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta(from, &state)) {
    const GType api = meta->info->api;
    if (api == GST_VIDEO_META_API_TYPE || api == GST_PARENT_BUFFER_META_API_TYPE ||
        !meta->info->transform_func ||
        gst_meta_api_type_has_tag(api, g_quark_from_static_string(GST_META_TAG_MEMORY_STR))) {
      continue;
    }
    copy_meta(meta, from, to);
  }
}

}  // namespace keen
