#pragma once

#include <mutex>

#include "gst/base/formats.h"

namespace keen {

/// A video pool of keen memory, whose producer waits for a slow consumer. See BufferLimit.
ObjectPtr<GstBufferPool> new_keen_pool();

/// Returns the size of a buffer.
guint configure_pool(GstBufferPool* pool, GstCaps* caps, guint minimum, bool video_meta);
ObjectPtr<GstBufferPool> started_pool(ObjectPtr<GstBufferPool> pool, const VideoFormat& format,
                                      guint minimum);

/// How many buffers those who answered an allocation query will hold.
guint min_buffers(GstQuery* query);
void remove_allocation_offers(GstQuery* query);
/// For an element that works on the pixels as they lie: takes out the metas with which upstream could leave
/// cropping, turning or uploading to downstream.
void remove_picture_metas(GstQuery* query);

/// A pool that one thread takes buffers from, and whose waits another thread can end.
class OwnPool {
 public:
  ~OwnPool() { replace(nullptr); }

  bool exists() const { return pool_ != nullptr; }
  void replace(ObjectPtr<GstBufferPool> pool);
  void set_flushing(bool flushing);
  /// Throws FlowStop when flushing.
  BufferPtr acquire() const;

 private:
  std::mutex mutex_;
  ObjectPtr<GstBufferPool> pool_;
  bool flushing_ = false;
};

}  // namespace keen
