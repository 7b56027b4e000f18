// A filter that needs later frames to make each one. It stores what it needs of a frame as that arrives, so
// that no upstream buffer is held, and makes its output a batch at a time. Times and metas are kept.
#pragma once

#include <deque>

#include "gst/base/branch_watch.h"
#include "gst/base/producer.h"

namespace keen {

struct LookAhead {
  int batch = 0;            ///< the frames made at a time; 0 waits for the end of the sequence
  int beyond = 0;           ///< the frames that are needed after a batch's last
  double stored_bytes = 0;  ///< the most that the element holds, if `batch` is not 0
  bool spares_gpu = false;  ///< whether that must lie on the host in any case

  bool operator==(const LookAhead&) const = default;
  /// How many frames must follow a batch's first.
  int frames() const { return batch - 1 + beyond; }
};

/// A sequence ends with the stream, the segment or the caps, and at a record that belongs to no frame.
class LookAheadFilter : public Producer {
 public:
  using Producer::Producer;

 protected:
  /// Before the first frame with new caps. It may throw.
  virtual void set_format(GstCaps* caps) = 0;
  /// `storage` is the GPU that does the work, if what the element holds fits there, and else the host.
  /// `frame` has the pixels, and may be a staged copy; `description` has the times, flags and metas.
  virtual void store(const Executor& storage, const Planes& planes, GstBuffer* frame,
                     GstBuffer* description) = 0;
  /// Works out the next `count` frames. It throws FlowStop if it sees `flushing`.
  virtual void make_batch(const Executor& storage, int count) = 0;
  /// Writes the whole of one frame of that batch.
  virtual void write_frame(const Executor& storage, int index, const Planes& planes) = 0;
  /// May change the times and metas that a frame has been given.
  virtual void amend_description(GstBuffer* /*frame*/) {}
  /// Drops what it has stored: a sequence has ended.
  virtual void forget() = 0;

  void set_look_ahead(const LookAhead& look_ahead);
  bool has_format() const { return caps_ != nullptr; }
  int frames_waiting() const { return static_cast<int>(waiting_.size()); }
  const std::atomic<bool>& flushing() const { return flushing_; }
  void stop() override;

 private:
  void set_caps(GstCaps* in, GstCaps* out) final;
  void set_flushing(bool flushing) final;
  bool on_query(GstQuery* query) final;
  void in_stream(GstEvent* event) final;
  BufferPtr process(BufferPtr frame) final;
  Executor input_executor(const Executor& worker) final;
  bool begin(Job& job) final;

  BufferPtr new_output();
  void push_batch(int count);
  void end_sequence(bool push_rest);
  void update_latency(GstClockTime frame_duration);

  CapsPtr caps_;
  LookAhead look_ahead_;
  std::deque<BufferPtr> waiting_;  ///< the times and metas of the frames that are still to be made
  ObjectPtr<GstAllocator> allocator_;
  Executor storage_;
  gpu::DevicePtr sized_for_;  ///< the GPU of which `fits_on_gpu_` speaks
  bool fits_on_gpu_ = false;
  std::atomic<bool> flushing_{false};
  std::atomic<GstClockTime> latency_{0};
  BranchWatch branch_watch_{*this};
};

}  // namespace keen
