// SIGTERM kills a program that does not handle it, such as gst-launch-1.0, before its streams have ended.
#pragma once

#include <gst/gst.h>

namespace keen {

/// While one lives in such a program, SIGTERM first ends the stream of the element's pipeline. It takes
/// effect when the last of them has gone, or after a few seconds. A program that handles or ignores the
/// signal is left alone.
class EndBeforeSigterm {
 public:
  explicit EndBeforeSigterm(GstElement* element);
  ~EndBeforeSigterm();
  EndBeforeSigterm(const EndBeforeSigterm&) = delete;
  EndBeforeSigterm& operator=(const EndBeforeSigterm&) = delete;

 private:
  GstElement* element_;
};

}  // namespace keen
