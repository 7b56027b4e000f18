#include "gst/base/transform.h"

#include <utility>

namespace keen {
namespace {

GstBaseTransformClass* parent() {
  return static_cast<GstBaseTransformClass*>(g_type_class_peek(GST_TYPE_BASE_TRANSFORM));
}

}  // namespace

void Transform::check_last_delivery(GstFlowReturn flow) {
  if (flow == GST_FLOW_NOT_LINKED || flow == GST_FLOW_NOT_NEGOTIATED)
    throw Error(Fault::format, "the last frames could not be delivered: ", gst_flow_get_name(flow));
}

bool Transform::upstream_is_live() {
  if (upstream_is_live_) return *upstream_is_live_;
  const MiniPtr<GstQuery> query(gst_query_new_latency());
  gboolean live = FALSE;
  if (gst_pad_peer_query(base()->sinkpad, query.get()))
    gst_query_parse_latency(query.get(), &live, nullptr, nullptr);
  return upstream_is_live_.emplace(live != FALSE);
}

void Transform::install(GstClass* klass) {
  // Never called, since generate_output does the work, but it tells the base class that no pool is needed.
  klass->transform_ip = [](Gst*, GstBuffer*) { return GST_FLOW_ERROR; };
  klass->generate_output = [](Gst* base, GstBuffer** output) {
    auto& self = object_of<Transform>(base);
    BufferPtr input(std::exchange(base->queued_buf, nullptr));
    if (!input) return GST_FLOW_OK;
    return self.guard_flow([&] {
      if (!gst_pad_has_current_caps(base->sinkpad))
        throw Error(Fault::format, "a buffer came before any caps");
      self.sync_controls(base->segment, input->pts);
      *output = self.process(std::move(input)).release();
      return GST_FLOW_OK;
    });
  };
  klass->start = [](Gst* base) {
    return attempt<Transform>(base, [](Transform& self) {
      self.set_flushing(false);
      self.upstream_is_live_.reset();
      self.start();
    });
  };
  klass->stop = [](Gst* base) { return attempt<Transform>(base, [](Transform& self) { self.stop(); }); };
  klass->set_caps = [](Gst* base, GstCaps* in, GstCaps* out) {
    return attempt<Transform>(base, [&](Transform& self) {
      self.log().info("format in: ", caps_text(in));
      if (!gst_caps_is_equal(in, out)) self.log().info("format out: ", caps_text(out));
      self.set_caps(in, out);
    });
  };
  klass->transform_caps = [](Gst* base, GstPadDirection, GstCaps* caps, GstCaps* filter) {
    auto& self = object_of<Transform>(base);
    CapsPtr across = self.guard(CapsPtr(gst_caps_new_empty()), [&] { return self.caps_across(caps); });
    return filter ? gst_caps_intersect_full(filter, across.get(), GST_CAPS_INTERSECT_FIRST)
                  : across.release();
  };
  klass->sink_event = [](Gst* base, GstEvent* event) {
    MiniPtr<GstEvent> owned(event);
    const gboolean seen = attempt<Transform>(base, [&](Transform& self) {
      if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_START) self.set_flushing(true);
      self.on_event(event);
      if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) self.set_flushing(false);
    });
    return seen ? parent()->sink_event(base, owned.release()) : FALSE;
  };
  klass->src_event = [](Gst* base, GstEvent* event) -> gboolean {
    auto& self = object_of<Transform>(base);
    const bool ends_here = GST_EVENT_TYPE(event) == GST_EVENT_QOS
                               ? self.needs_every_frame()
                               : self.guard(false, [&] { return self.on_upstream_event(event); });
    if (!ends_here) return parent()->src_event(base, event);
    gst_event_unref(event);
    return TRUE;
  };
  klass->query = [](Gst* base, GstPadDirection direction, GstQuery* query) -> gboolean {
    // Upstream stops later, and GStreamer lets its queries in meanwhile. They would make pools during `stop`.
    if (gst_query_type_get_flags(query->type) & GST_QUERY_TYPE_SERIALIZED) {
      GST_OBJECT_LOCK(base->sinkpad);
      const bool flushing = GST_PAD_IS_FLUSHING(base->sinkpad);
      GST_OBJECT_UNLOCK(base->sinkpad);
      if (flushing) return FALSE;
    }
    bool answered = false;
    attempt<Transform>(base, [&](Transform& self) { answered = self.on_query(query); });
    return answered ? TRUE : parent()->query(base, direction, query);
  };
  klass->decide_allocation = [](Gst* base, GstQuery* query) {
    return attempt<Transform>(base, [&](Transform& self) { self.decide_allocation(query); });
  };
  klass->propose_allocation = [](Gst* base, GstQuery* own_query, GstQuery* query) -> gboolean {
    const bool answered = !own_query && gst_pad_peer_query(base->srcpad, query);
    return attempt<Transform>(base, [&](Transform& self) { self.propose_allocation(query); }) &&
           (answered || gst_query_get_n_allocation_pools(query) > 0);
  };

  GST_ELEMENT_CLASS(klass)->set_context = [](GstElement* element, GstContext* context) {
    attempt<Transform>(element, [&](Transform& self) { self.on_context(context); });
    GST_ELEMENT_CLASS(parent())->set_context(element, context);
  };
  GST_ELEMENT_CLASS(klass)->change_state = [](GstElement* element, GstStateChange change) {
    if (change == GST_STATE_CHANGE_PAUSED_TO_READY)
      attempt<Transform>(element, [](Transform& self) { self.set_flushing(true); });
    return GST_ELEMENT_CLASS(parent())->change_state(element, change);
  };
}

}  // namespace keen
