// An element that makes frames, as plain virtual methods over GstBaseSrc.
#pragma once

#include <gst/base/gstbasesrc.h>

#include "gst/base/formats.h"
#include "gst/base/registration.h"

namespace keen {

class Source : public Element {
 public:
  using Gst = GstBaseSrc;
  using GstClass = GstBaseSrcClass;
  static constexpr bool kHasSinkPad = false;
  static GType gst_type() { return GST_TYPE_BASE_SRC; }
  static void install(GstClass* klass);

  explicit Source(GstElement* element) : Element(element) {
    gst_base_src_set_format(base(), GST_FORMAT_TIME);
  }

 protected:
  virtual void start() {}
  virtual void stop() {}
  /// Null at the end of the stream.
  virtual BufferPtr create() = 0;
  /// Picks fixed caps from those that downstream allows, or none while they are not known.
  virtual CapsPtr choose_caps(GstCaps* allowed) = 0;
  /// If not, its caps need not be raw video, and it has no `format` and cannot `acquire`.
  virtual bool uses_pool() const { return true; }
  /// Sees downstream's pool, and the configuration that it is about to get.
  virtual void tune_pool(GstQuery* /*query*/, GstBufferPool* /*pool*/, GstStructure* /*config*/) {}

  /// Asked before `start`.
  virtual bool live() const { return false; }
  /// If so, a live source pushes each frame when its timestamp is due.
  virtual bool is_paced() const { return false; }
  virtual bool seekable() const { return true; }
  virtual void seek(GstClockTime position) = 0;
  virtual GstClockTime duration() const { return GST_CLOCK_TIME_NONE; }
  /// From another thread, when `create` must stop waiting, and when it may again.
  virtual void set_interrupted(bool /*interrupted*/) {}

  Gst* base() const { return GST_BASE_SRC(gst()); }
  const VideoFormat& format() const { return format_; }
  /// Asks `choose_caps` again, now.
  void renegotiate();
  /// A frame from downstream's pool; null if it has none left and this is not to wait.
  BufferPtr acquire(bool waits = true);

 private:
  bool negotiate();
  void decide_allocation(GstQuery* query);

  VideoFormat format_;
};

}  // namespace keen
