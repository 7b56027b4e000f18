#pragma once

#include <gst/check/gstharness.h>

#include "gst/base/formats.h"
#include "tests/support/pipeline.h"

namespace keen::test {

/// The names of all formats that filters take.
inline std::vector<std::string> filtered_formats() {
  start_gstreamer();
  const CapsPtr caps = video_caps(Formats::colour, Memories::host);
  const GValue* list = gst_structure_get_value(gst_caps_get_structure(caps.get(), 0), "format");
  std::vector<std::string> names(gst_value_list_get_size(list));
  for (guint i = 0; i < names.size(); ++i) names[i] = g_value_get_string(gst_value_list_get_value(list, i));
  return names;
}

class Harness {
 public:
  Harness(const std::string& line, const char* caps)
      : harness_((start_gstreamer(), gst_harness_new_parse(line.c_str()))) {
    gst_harness_set_src_caps_str(get(), caps);
  }
  GstHarness* get() const { return harness_.get(); }
  Bytes filter(BufferPtr frame) const {
    return bytes_of(BufferPtr(gst_harness_push_and_pull(get(), frame.release())).get());
  }

 private:
  std::unique_ptr<GstHarness, FreeWith<gst_harness_teardown>> harness_;
};

}  // namespace keen::test
