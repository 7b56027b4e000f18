// An element with a frame in and a frame out, as plain virtual methods over GstBaseTransform.
#pragma once

#include <gst/base/gstbasetransform.h>

#include "gst/base/formats.h"
#include "gst/base/registration.h"

namespace keen {

class Transform : public Element {
 public:
  using Gst = GstBaseTransform;
  using GstClass = GstBaseTransformClass;

  static GType gst_type() { return GST_TYPE_BASE_TRANSFORM; }
  /// For an element that passes its input buffer on.
  static void install(GstClass* klass);

  using Element::Element;

 protected:
  virtual void start() {}
  virtual void stop() {}
  virtual void set_caps(GstCaps* in, GstCaps* out) = 0;
  /// Returns the frame to push, or null if there is none yet.
  virtual BufferPtr process(BufferPtr frame) = 0;

  /// These see things before the base class does. `on_query` returns true if it has answered.
  virtual void on_event(GstEvent* /*event*/) {}
  virtual bool on_query(GstQuery* /*query*/) { return false; }
  /// From any thread. True if it has dealt with an event that travels upstream.
  virtual bool on_upstream_event(GstEvent* /*event*/) { return false; }
  virtual void on_context(GstContext* /*context*/) {}
  /// From another thread, when streaming must stop waiting, and when it may again.
  virtual void set_flushing(bool /*flushing*/) {}

  /// If so, QoS stops here: neither this element nor any upstream is told to drop frames.
  virtual bool needs_every_frame() const { return false; }

  virtual CapsPtr caps_across(GstCaps* caps) { return CapsPtr(gst_caps_ref(caps)); }
  /// Downstream's answer to the allocation query for the frames that this element makes.
  virtual void decide_allocation(GstQuery* /*query*/) {}
  /// Upstream's allocation query. If frames are passed on, it already holds downstream's answer.
  virtual void propose_allocation(GstQuery* /*query*/) {}

  /// For frames pushed at the end of a stream, where no later one will carry a failure upstream.
  static void check_last_delivery(GstFlowReturn flow);

  /// On the streaming thread. Upstream is asked once after each start.
  bool upstream_is_live();

  Gst* base() const { return GST_BASE_TRANSFORM(gst()); }

 private:
  std::optional<bool> upstream_is_live_;
};

}  // namespace keen
