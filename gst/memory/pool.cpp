#include "gst/memory/pool.h"

#include <gst/video/video.h>

#include "gst/base/element.h"
#include "gst/memory/allocator.h"
#include "gst/memory/buffer_limit.h"

namespace keen {
namespace {

struct Pool {
  GstVideoBufferPool base;
  BufferLimit* limit;
};

BufferLimit& limit_of(void* pool) { return *static_cast<Pool*>(pool)->limit; }

GstBufferPoolClass* parent() {
  return static_cast<GstBufferPoolClass*>(g_type_class_peek(GST_TYPE_VIDEO_BUFFER_POOL));
}

gboolean set_config(GstBufferPool* pool, GstStructure* config) {
  GstCaps* caps = nullptr;
  guint size = 0, minimum = 0, maximum = 0;
  if (!gst_buffer_pool_config_get_params(config, &caps, &size, &minimum, &maximum) || !caps) return FALSE;
  limit_of(pool).reset(size, minimum);

  // Elements put whichever allocator the query listed into the configuration, or none.
  GstAllocationParams params;
  gst_allocation_params_init(&params);
  gst_buffer_pool_config_get_allocator(config, nullptr, &params);
  gst_buffer_pool_config_set_allocator(config, new_keen_allocator().get(), &params);
  return parent()->set_config(pool, config);
}

GstFlowReturn acquire_buffer(GstBufferPool* pool, GstBuffer** buffer, GstBufferPoolAcquireParams* params) {
  const bool may_wait = !params || !(params->flags & GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT);
  if (!limit_of(pool).take(may_wait)) return may_wait ? GST_FLOW_FLUSHING : GST_FLOW_EOS;
  const GstFlowReturn flow = parent()->acquire_buffer(pool, buffer, params);
  if (flow != GST_FLOW_OK) limit_of(pool).give_back();
  return flow;
}

void release_buffer(GstBufferPool* pool, GstBuffer* buffer) {
  gpu::Mirror* mirror = mirror_of(buffer);
  if (mirror && gst_buffer_is_all_memory_writable(buffer)) mirror->discard();
  parent()->release_buffer(pool, buffer);
  limit_of(pool).give_back();
}

}  // namespace

ObjectPtr<GstBufferPool> new_keen_pool() {
  static const GType type = g_type_register_static_simple(
      GST_TYPE_VIDEO_BUFFER_POOL, "KeenBufferPool", sizeof(GstVideoBufferPoolClass),
      [](gpointer klass, gpointer) {
        GST_BUFFER_POOL_CLASS(klass)->set_config = set_config;
        GST_BUFFER_POOL_CLASS(klass)->acquire_buffer = acquire_buffer;
        GST_BUFFER_POOL_CLASS(klass)->release_buffer = release_buffer;
        GST_BUFFER_POOL_CLASS(klass)->flush_start = [](GstBufferPool* pool) {
          limit_of(pool).set_flushing(true);
        };
        GST_BUFFER_POOL_CLASS(klass)->flush_stop = [](GstBufferPool* pool) {
          limit_of(pool).set_flushing(false);
        };
        G_OBJECT_CLASS(klass)->finalize = [](GObject* pool) {
          const std::unique_ptr<BufferLimit> outlives_the_parent(&limit_of(pool));
          G_OBJECT_CLASS(parent())->finalize(pool);
        };
      },
      sizeof(Pool),
      [](GTypeInstance* pool, gpointer) { reinterpret_cast<Pool*>(pool)->limit = new BufferLimit; },
      GTypeFlags{});
  return ObjectPtr<GstBufferPool>(GST_BUFFER_POOL(gst_object_ref_sink(g_object_new(type, nullptr))));
}

guint configure_pool(GstBufferPool* pool, GstCaps* caps, guint minimum, bool video_meta) {
  GstStructure* config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, caps, VideoFormat::of(caps).info.size, minimum, 0);
  if (video_meta) gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  if (!gst_buffer_pool_set_config(pool, config)) {
    throw Error(Fault::format, "no buffer pool takes ", caps_text(caps));
  }
  guint size = 0;
  const StructurePtr settled(gst_buffer_pool_get_config(pool));
  gst_buffer_pool_config_get_params(settled.get(), nullptr, &size, nullptr, nullptr);
  return size;
}

ObjectPtr<GstBufferPool> started_pool(ObjectPtr<GstBufferPool> pool, const VideoFormat& format,
                                      guint minimum) {
  configure_pool(pool.get(), format.pool_caps().get(), minimum, !format.floats);
  if (!gst_buffer_pool_set_active(pool.get(), TRUE))
    throw Error(Fault::gpu, "out of memory for a pool of frames");
  return pool;
}

guint min_buffers(GstQuery* query) {
  guint minimum = 0;
  if (gst_query_get_n_allocation_pools(query) > 0)
    gst_query_parse_nth_allocation_pool(query, 0, nullptr, nullptr, &minimum, nullptr);
  return minimum;
}

void remove_allocation_offers(GstQuery* query) {
  while (gst_query_get_n_allocation_pools(query) > 0) gst_query_remove_nth_allocation_pool(query, 0);
  while (gst_query_get_n_allocation_params(query) > 0) gst_query_remove_nth_allocation_param(query, 0);
}

void remove_picture_metas(GstQuery* query) {
  for (guint i = gst_query_get_n_allocation_metas(query); i-- > 0;) {
    const GType api = gst_query_parse_nth_allocation_meta(query, i, nullptr);
    const auto is_about = [&](const char* tag) {
      return gst_meta_api_type_has_tag(api, g_quark_from_string(tag));
    };
    const bool harmless = api == GST_VIDEO_META_API_TYPE ||
                          api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE ||
                          api == GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE;
    if (!harmless && (is_about(GST_META_TAG_VIDEO_SIZE_STR) || is_about(GST_META_TAG_VIDEO_ORIENTATION_STR) ||
                      is_about(GST_META_TAG_MEMORY_STR)))
      gst_query_remove_nth_allocation_meta(query, i);
  }
}

void OwnPool::replace(ObjectPtr<GstBufferPool> pool) {
  const std::lock_guard lock(mutex_);
  if (pool_) gst_buffer_pool_set_active(pool_.get(), FALSE);
  pool_ = std::move(pool);
  if (pool_) gst_buffer_pool_set_flushing(pool_.get(), flushing_);
}

void OwnPool::set_flushing(bool flushing) {
  const std::lock_guard lock(mutex_);
  flushing_ = flushing;
  if (pool_) gst_buffer_pool_set_flushing(pool_.get(), flushing);
}

BufferPtr OwnPool::acquire() const {
  GstBuffer* buffer = nullptr;
  const GstFlowReturn flow =
      pool_ ? gst_buffer_pool_acquire_buffer(pool_.get(), &buffer, nullptr) : GST_FLOW_FLUSHING;
  if (flow == GST_FLOW_FLUSHING) throw FlowStop{flow};
  if (flow != GST_FLOW_OK) throw Error(Fault::gpu, "out of memory for another frame");
  return BufferPtr(buffer);
}

}  // namespace keen
