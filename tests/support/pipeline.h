// Launch lines for tests and benchmarks, with the keen elements linked in.
#pragma once

#include <gst/app/app.h>

#include <string>
#include <vector>

#include "gst/base/handles.h"

namespace keen::test {

using Bytes = std::vector<uint8_t>;

/// Starts GStreamer and registers the elements, once. Warnings from GLib then abort.
void start_gstreamer();
std::string text_of_message(GstMessage* message, decltype(gst_message_parse_error) parse);

Bytes bytes_of(GstBuffer* buffer);
BufferPtr buffer_of(const Bytes& bytes);

class Pipeline {
 public:
  explicit Pipeline(const std::string& description);
  ~Pipeline() { set_state(GST_STATE_NULL); }

  GstElement* get() const { return pipeline_.get(); }
  /// It lives as long as the pipeline.
  GstElement* operator[](const char* name) const;
  void set_state(GstState state) const { gst_element_set_state(get(), state); }

  /// Plays to the end. Returns the text of the error, or nothing if there was none.
  std::string run();
  /// Plays, and takes a frame from the appsink of that name; null at the end.
  BufferPtr pull(const char* sink = "out") const;
  /// The bytes of all frames that reach the appsink "out".
  std::vector<Bytes> pull_all() const;

  uint64_t stat(const char* element, const char* field) const;
  std::string text(const char* element, const char* property) const;
  void set(const char* element, const char* property, const char* value) const;

  std::vector<StructurePtr> messages;  ///< from elements, during `run`
  std::string warnings;

 private:
  ObjectPtr<GstElement> pipeline_;
};

}  // namespace keen::test
