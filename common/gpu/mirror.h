// Bytes with a copy on the host and one on a GPU. They are transferred only when the stale copy is asked for.
#pragma once

#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "common/gpu/host_bytes.h"
#include "common/gpu/stream_pool.h"

namespace keen::gpu {

/// Each side is allocated when first used. Device access only queues work; host access waits for just the
/// events that it depends on. Any number of threads may read at once; a writer must be alone.
class Mirror {
 public:
  explicit Mirror(size_t size) : size_(size) {}
  ~Mirror();

  size_t size() const { return size_; }
  /// The device whose copy is current, or is on its way; null if there is none.
  DevicePtr current_device() const;

  uint8_t* read_on_host();
  uint8_t* write_on_host();
  /// Starts to upload the bytes before `end`, which are final, while the host writes the rest.
  void upload_written(const StreamPoolPtr& streams, size_t end);

  /// Work queued on the compute stream between these two calls may read the bytes. The first starts an
  /// upload, unless the device side is current.
  uint8_t* begin_device_read(const StreamPoolPtr& streams);
  void end_device_read(const StreamPoolPtr& streams);
  /// Likewise, to replace all of them. The download starts at once if the host read the frame before.
  uint8_t* begin_device_write(const StreamPoolPtr& streams);
  void end_device_write(const StreamPoolPtr& streams);

  /// Gives up the contents before reuse, so that nobody copies them.
  void discard();

 private:
  uint8_t* host_side();
  uint8_t* settled_host_side();
  void start_upload(const StreamPoolPtr& streams, size_t end);
  void start_download();
  void claim_device_side(const Stream& writer);
  void pin_for(const StreamPool& streams);

  size_t size_;
  mutable std::mutex mutex_;
  std::optional<HostBytes> host_;
  DevicePtr device_;
  Allocation device_side_;
  bool host_current_ = true, device_current_ = false;
  size_t sent_ = 0;  ///< of an upload that goes in parts

  StreamPoolPtr producer_;  ///< wrote the device side, and the host has not read it yet
  Event device_written_, uploaded_, downloaded_;
  std::vector<std::pair<Handle, Event>> device_reads_;  ///< the latest on each stream
};

}  // namespace keen::gpu
