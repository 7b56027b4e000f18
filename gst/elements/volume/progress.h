#pragma once

#include <chrono>

#include "gst/base/element.h"

namespace keen {

/// Posts GStreamer's progress messages, which gst-launch prints, for work that turns out to be long.
class Progress {
 public:
  explicit Progress(GstElement* element) : element_(element) {}
  ~Progress() {
    if (percent_ >= 0) post(percent_ == 100 ? GST_PROGRESS_TYPE_COMPLETE : GST_PROGRESS_TYPE_CANCELED);
  }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// Posts at most twice a second.
  void report(double share) {
    const bool started = percent_ >= 0, due = Clock::now() - last_ > std::chrono::milliseconds(500);
    if (!started && !due) return;
    percent_ = static_cast<int>(100 * share + 1e-6);
    if (due && percent_ < 100) post(started ? GST_PROGRESS_TYPE_CONTINUE : GST_PROGRESS_TYPE_START);
  }

 private:
  using Clock = std::chrono::steady_clock;

  void post(GstProgressType type) {
    const std::string text = text_of(percent_, "%");
    GstMessage* message = gst_message_new_progress(GST_OBJECT(element_), type, "diffuse", text.c_str());
    gst_structure_set(gst_message_writable_structure(message), "percent", G_TYPE_INT, percent_, nullptr);
    gst_element_post_message(element_, message);
    last_ = Clock::now();
  }

  GstElement* element_;
  Clock::time_point last_ = Clock::now();
  int percent_ = -1;
};

}  // namespace keen
