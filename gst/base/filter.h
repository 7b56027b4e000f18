// An element that makes a new frame, a plane at a time, from plain native samples.
#pragma once

#include "gst/base/native_planes.h"
#include "gst/base/producer.h"

namespace keen {

struct PlaneJob {
  const Executor& executor;
  Plane source, target;
  Rect region;
  bool chroma = false;
  int halvings_x = 0, halvings_y = 0;  ///< of the plane's subsampling
};

class Filter : public Producer {
 public:
  static CapsPtr template_caps() { return video_caps(Formats::colour, Memories::host_and_cuda); }

  using Producer::Producer;

 protected:
  const RegionSettings& config() const override = 0;
  /// What the work takes on one CPU core, for `backend=auto`.
  virtual double cpu_nanoseconds_per_byte() const = 0;
  /// Sees each frame's metas before its planes. It may throw.
  virtual void look_at(GstBuffer* /*frame*/) {}
  /// Must write all of the target.
  virtual void filter(const PlaneJob& job) = 0;
  /// Whether alpha is copied unfiltered, as it must be for a gradient or a difference.
  virtual bool keeps_alpha() const { return false; }

  void stop() override;

 private:
  Workload workload() const final;
  bool begin(Job& job) final;
  void filter_plane(const Job& job, int index, const Planes& source, const Planes& target);

  DeviceArray<> native_source_;
  NativePlanes native_;
};

}  // namespace keen
