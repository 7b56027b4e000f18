// An element that takes a stream in, as plain virtual methods over GstBaseSink.
#pragma once

#include <gst/base/gstbasesink.h>

#include "gst/base/registration.h"

namespace keen {

class Sink : public Element {
 public:
  using Gst = GstBaseSink;
  using GstClass = GstBaseSinkClass;
  static constexpr bool kHasSourcePad = false;
  static GType gst_type() { return GST_TYPE_BASE_SINK; }

  static void install(GstClass* klass) {
    klass->start = [](Gst* base) { return attempt<Sink>(base, [](Sink& self) { self.start(); }); };
    klass->stop = [](Gst* base) { return attempt<Sink>(base, [](Sink& self) { self.stop(); }); };
    klass->set_caps = [](Gst* base, GstCaps* caps) {
      return attempt<Sink>(base, [&](Sink& self) {
        self.log().info("format: ", caps_text(caps));
        self.set_caps(caps);
      });
    };
    klass->render = [](Gst* base, GstBuffer* buffer) {
      return attempt<Sink>(base, [&](Sink& self) { self.take(buffer); }) ? GST_FLOW_OK : GST_FLOW_ERROR;
    };
    klass->event = [](Gst* base, GstEvent* event) -> gboolean {
      MiniPtr<GstEvent> owned(event);
      return attempt<Sink>(base, [&](Sink& self) { self.on_event(event); }) &&
             static_cast<GstClass*>(g_type_class_peek(gst_type()))->event(base, owned.release());
    };
  }

  /// It writes as fast as it can, and a pipeline does not wait for its first buffer.
  explicit Sink(GstElement* element) : Element(element) {
    g_object_set(element, "sync", FALSE, "async", FALSE, "enable-last-sample", FALSE, nullptr);
  }

 protected:
  virtual void start() = 0;
  virtual void stop() = 0;
  virtual void set_caps(GstCaps* caps) = 0;
  virtual void take(GstBuffer* buffer) = 0;
  /// Before the base class sees it.
  virtual void on_event(GstEvent* event) = 0;
};

}  // namespace keen
