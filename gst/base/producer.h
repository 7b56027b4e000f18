// What all filters share: they make new frames, in a pool of their own.
#pragma once

#include "gst/base/compute.h"

namespace keen {

class Producer : public Compute {
 public:
  static void install(GstClass* klass);

  using Compute::Compute;

 protected:
  void stop() override;
  void set_caps(GstCaps* in, GstCaps* out) override;
  void set_flushing(bool flushing) override;

  /// These two give access to the job's frame, and to one from `new_frame`.
  FrameAccess read(const Job& job);
  FrameAccess write(GstBuffer* frame, const Executor& executor);
  BufferPtr new_frame() const { return pool_.acquire(); }
  /// Null unless the output is CUDAMemory.
  const gpu::DevicePtr& output_device() const { return output_device_; }

 private:
  CapsPtr caps_across(GstCaps* caps) final;
  void decide_allocation(GstQuery* query) final;
  void propose_allocation(GstQuery* query) final;

  VideoFormat output_format_;
  gpu::DevicePtr output_device_;
  OwnPool pool_;
  SparePlanes spare_input_, spare_output_;
};

}  // namespace keen
