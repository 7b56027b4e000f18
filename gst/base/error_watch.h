// A source that fails posts an error and then ends its stream as usual, so only the bus tells the two apart.
#pragma once

#include <atomic>

#include "gst/base/handles.h"

namespace keen {

/// The outermost bin round it, or itself.
inline ObjectPtr<GstElement> pipeline_of(GstElement* element) {
  ObjectPtr<GstElement> top(GST_ELEMENT(gst_object_ref(element)));
  while (GstObject* parent = gst_object_get_parent(GST_OBJECT(top.get()))) top.reset(GST_ELEMENT(parent));
  return top;
}

/// Notices the errors of any element in an element's pipeline, for as long as it lives.
class ErrorWatch {
 public:
  explicit ErrorWatch(GstElement* element) {
    bus_.reset(gst_element_get_bus(pipeline_of(element).get()));
    if (!bus_) return;
    void (*note)(GstBus*, GstMessage*, Flag*) = [](GstBus*, GstMessage*, Flag* seen) { **seen = true; };
    // The handler owns the flag too, since another thread may be in it when this ends.
    handler_ = g_signal_connect_data(
        bus_.get(), "sync-message::error", G_CALLBACK(note), new Flag(seen_),
        [](gpointer seen, GClosure*) { delete static_cast<Flag*>(seen); }, GConnectFlags{});
    gst_bus_enable_sync_message_emission(bus_.get());
  }
  ~ErrorWatch() {
    if (!bus_) return;
    gst_bus_disable_sync_message_emission(bus_.get());
    g_signal_handler_disconnect(bus_.get(), handler_);
  }
  ErrorWatch(const ErrorWatch&) = delete;
  ErrorWatch& operator=(const ErrorWatch&) = delete;

  bool has_seen_error() const { return *seen_; }

 private:
  using Flag = std::shared_ptr<std::atomic<bool>>;

  Flag seen_ = std::make_shared<std::atomic<bool>>(false);
  ObjectPtr<GstBus> bus_;
  gulong handler_ = 0;
};

}  // namespace keen
