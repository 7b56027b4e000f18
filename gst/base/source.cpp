#include "gst/base/source.h"

namespace keen {
namespace {

GstBaseSrcClass* parent() { return static_cast<GstBaseSrcClass*>(g_type_class_peek(GST_TYPE_BASE_SRC)); }

}  // namespace

void Source::install(GstClass* klass) {
  klass->start = [](Gst* base) { return attempt<Source>(base, [](Source& self) { self.start(); }); };
  klass->stop = [](Gst* base) { return attempt<Source>(base, [](Source& self) { self.stop(); }); };
  klass->unlock = [](Gst* base) {
    return attempt<Source>(base, [](Source& self) { self.set_interrupted(true); });
  };
  klass->unlock_stop = [](Gst* base) {
    return attempt<Source>(base, [](Source& self) { self.set_interrupted(false); });
  };
  klass->get_times = [](Gst* base, GstBuffer* frame, GstClockTime* start, GstClockTime* end) {
    *start = *end = object_of<Source>(base).is_paced() ? frame->pts : GST_CLOCK_TIME_NONE;
  };
  klass->is_seekable = [](Gst* base) -> gboolean { return object_of<Source>(base).seekable(); };
  // Refused here, before the base class has flushed anything.
  klass->event = [](Gst* base, GstEvent* event) -> gboolean {
    gdouble rate = 1;
    if (GST_EVENT_TYPE(event) == GST_EVENT_SEEK)
      gst_event_parse_seek(event, &rate, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
    return rate > 0 && parent()->event(base, event);
  };
  klass->do_seek = [](Gst* base, GstSegment* segment) -> gboolean {
    segment->time = segment->start;
    return attempt<Source>(base, [&](Source& self) { self.seek(segment->position); });
  };
  klass->negotiate = [](Gst* base) -> gboolean {
    auto& self = object_of<Source>(base);
    return self.guard(false, [&] { return self.negotiate(); });
  };
  klass->decide_allocation = [](Gst* base, GstQuery* query) {
    return attempt<Source>(base, [&](Source& self) { self.decide_allocation(query); });
  };
  klass->query = [](Gst* base, GstQuery* query) -> gboolean {
    GstFormat format = GST_FORMAT_UNDEFINED;
    const auto& self = object_of<Source>(base);
    const auto duration = static_cast<gint64>(self.duration());
    if (GST_QUERY_TYPE(query) == GST_QUERY_DURATION) {
      gst_query_parse_duration(query, &format, nullptr);
      if (format == GST_FORMAT_TIME) return gst_query_set_duration(query, format, duration), duration >= 0;
    } else if (GST_QUERY_TYPE(query) == GST_QUERY_SEEKING) {
      gst_query_parse_seeking(query, &format, nullptr, nullptr, nullptr);
      if (format == GST_FORMAT_TIME)
        return gst_query_set_seeking(query, format, self.seekable(), 0, duration), TRUE;
    }
    return parent()->query(base, query);
  };
  klass->create = [](Gst* base, guint64, guint, GstBuffer** output) {
    auto& self = object_of<Source>(base);
    return self.guard_flow([&] {
      BufferPtr frame = self.create();
      const GstClockTime stop = base->segment.stop;
      if (!frame || (GST_CLOCK_TIME_IS_VALID(stop) && GST_BUFFER_PTS(frame.get()) >= stop))
        return GST_FLOW_EOS;
      *output = frame.release();
      return GST_FLOW_OK;
    });
  };
  // The base class decides whether it will preroll before it calls `start`.
  GST_ELEMENT_CLASS(klass)->change_state = [](GstElement* element, GstStateChange change) {
    if (change == GST_STATE_CHANGE_READY_TO_PAUSED)
      attempt<Source>(element, [](Source& self) { gst_base_src_set_live(self.base(), self.live()); });
    return GST_ELEMENT_CLASS(parent())->change_state(element, change);
  };
}

bool Source::negotiate() {
  const CapsPtr own(gst_pad_get_pad_template_caps(base()->srcpad));
  const CapsPtr allowed(gst_pad_peer_query_caps(base()->srcpad, own.get()));
  if (gst_caps_is_empty(allowed.get())) return false;
  const CapsPtr caps = choose_caps(allowed.get());
  if (!caps) return true;
  log().info("format: ", caps_text(caps.get()));
  if (uses_pool()) format_ = VideoFormat::of(caps.get());
  return gst_base_src_set_caps(base(), caps.get());
}

void Source::renegotiate() {
  if (gst_base_src_negotiate(base())) return;
  throw FlowStop{GST_PAD_IS_FLUSHING(base()->srcpad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED};
}

void Source::decide_allocation(GstQuery* query) {
  GstCaps* caps = nullptr;
  gst_query_parse_allocation(query, &caps, nullptr);
  if (!caps || !uses_pool()) return;
  GstBufferPool* offered = nullptr;
  guint size = 0, minimum = 0, maximum = 0;
  if (gst_query_get_n_allocation_pools(query) > 0)
    gst_query_parse_nth_allocation_pool(query, 0, &offered, &size, &minimum, &maximum);
  size = std::max<guint>(size, format_.info.size);

  ObjectPtr<GstBufferPool> pool(offered);
  const auto configure = [&] {
    GstStructure* config = gst_buffer_pool_get_config(pool.get());
    gst_buffer_pool_config_set_params(config, caps, size, minimum, maximum);
    if (gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr)) {
      gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
    }
    tune_pool(query, pool.get(), config);
    return gst_buffer_pool_set_config(pool.get(), config);
  };
  if (!pool || !configure()) {
    pool.reset(gst_video_buffer_pool_new());
    if (!configure()) throw Error(Fault::format, "no buffer pool takes ", caps_text(caps));
  }
  log().info("pool: ", pool.get() == offered ? "downstream's " : "its own ", G_OBJECT_TYPE_NAME(pool.get()));
  if (gst_query_get_n_allocation_pools(query) > 0) {
    gst_query_set_nth_allocation_pool(query, 0, pool.get(), size, minimum, maximum);
  } else {
    gst_query_add_allocation_pool(query, pool.get(), size, minimum, maximum);
  }
}

BufferPtr Source::acquire(bool waits) {
  const ObjectPtr<GstBufferPool> pool(gst_base_src_get_buffer_pool(base()));
  GstBuffer* buffer = nullptr;
  GstBufferPoolAcquireParams how{.flags = waits ? GST_BUFFER_POOL_ACQUIRE_FLAG_NONE
                                                : GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT};
  const GstFlowReturn flow =
      pool ? gst_buffer_pool_acquire_buffer(pool.get(), &buffer, &how) : GST_FLOW_NOT_NEGOTIATED;
  if (flow != GST_FLOW_OK && (waits || flow != GST_FLOW_EOS)) throw FlowStop{flow};
  return BufferPtr(buffer);
}

}  // namespace keen
