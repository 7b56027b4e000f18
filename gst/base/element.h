// What every element has: settings, a log, and a barrier that turns exceptions into error messages.
#pragma once

#include <mutex>

#include "gst/base/handles.h"
#include "gst/base/log.h"

namespace keen {

/// Text with each byte that is not UTF-8 written as \xNN, since GStreamer and JSON take nothing else.
std::string valid_utf8(std::string_view bytes);

/// Thrown to give up a frame with a flow result, and no error message.
struct FlowStop {
  GstFlowReturn flow;
};

struct ElementInfo {
  const char* name;
  const char* type_name;
  const char* title;
  const char* classification;
  const char* description;
};

class Element {
 public:
  static constexpr bool kHasSinkPad = true, kHasSourcePad = true;

  explicit Element(GstElement* element);
  virtual ~Element() = default;

  GstElement* gst() const { return element_; }
  std::string name() const { return take_string(gst_element_get_name(element_)); }
  const Log& log() const { return log_; }

  /// Runs `body`. If it throws, posts the error and returns `failure`.
  template <class Result, class Body>
  Result guard(Result failure, Body&& body) const noexcept {
    try {
      return body();
    } catch (...) {
      post_current_exception();
      return failure;
    }
  }

  /// Likewise, for the streaming thread, where `body` may throw FlowStop too.
  template <class Body>
  GstFlowReturn guard_flow(Body&& body) const noexcept {
    return guard(GST_FLOW_ERROR, [&] {
      try {
        return body();
      } catch (const FlowStop& stop) {
        return stop.flow;
      }
    });
  }

  void warn(const std::string& message) const;
  /// Sets the properties that have a control binding to their values for a frame.
  void sync_controls(const GstSegment& segment, GstClockTime pts) const;

 private:
  void post_current_exception() const noexcept;

  GstElement* element_;
  Log log_;
};

/// Gives an element its settings, which properties write. Their member initialisers are the defaults.
template <class Base, class OwnSettings>
class WithSettings : public Base {
 public:
  using Settings = OwnSettings;
  using Base::Base;

  /// A snapshot, which never changes. A new pointer means new settings.
  std::shared_ptr<const Settings> settings() const {
    const std::lock_guard lock(settings_mutex_);
    return settings_;
  }

  void change_settings(const auto& change) {
    const std::lock_guard lock(settings_mutex_);
    auto changed = std::make_shared<Settings>(*settings_);
    change(*changed);
    settings_ = std::move(changed);
  }

 private:
  mutable std::mutex settings_mutex_;
  std::shared_ptr<const Settings> settings_ = std::make_shared<Settings>();
};

/// The GObject instance: a GStreamer base class, and the object that gives it behaviour.
template <class Gst>
struct Instance {
  Gst base;
  Element* object;
};

template <class Kind>
Kind& object_of(void* instance) {
  return static_cast<Kind&>(*static_cast<Instance<typename Kind::Gst>*>(instance)->object);
}

/// For a method of a GStreamer class that says whether it worked.
template <class Kind, class Body>
gboolean attempt(void* instance, Body body) {
  auto& self = object_of<Kind>(instance);
  return self.guard(FALSE, [&] { return body(self), TRUE; });
}

}  // namespace keen
