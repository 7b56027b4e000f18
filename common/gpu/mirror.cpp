#include "common/gpu/mirror.h"

#include <algorithm>

#include "common/error.h"

namespace keen::gpu {

Mirror::~Mirror() {
  try {
    for (const Event* event : {&device_written_, &uploaded_, &downloaded_}) event->wait();
    for (const auto& read : device_reads_) read.second.wait();
  } catch (const Error&) {
    // A failed context runs nothing more, so the memory is free to go.
  }
}

DevicePtr Mirror::current_device() const {
  const std::lock_guard lock(mutex_);
  return device_current_ ? device_ : nullptr;
}

uint8_t* Mirror::read_on_host() {
  const std::lock_guard lock(mutex_);
  return settled_host_side();
}

uint8_t* Mirror::write_on_host() {
  const std::lock_guard lock(mutex_);
  uint8_t* data = settled_host_side();
  uploaded_.wait();
  device_current_ = false;
  sent_ = 0;
  return data;
}

void Mirror::upload_written(const StreamPoolPtr& streams, size_t end) {
  const std::lock_guard lock(mutex_);
  start_upload(streams, end);
}

uint8_t* Mirror::begin_device_read(const StreamPoolPtr& streams) {
  const std::lock_guard lock(mutex_);
  start_upload(streams, size_);
  uploaded_.make_wait(streams->compute);
  device_written_.make_wait(streams->compute);
  return static_cast<uint8_t*>(device_side_.get());
}

void Mirror::end_device_read(const StreamPoolPtr& streams) {
  const std::lock_guard lock(mutex_);
  const Handle stream = streams->compute.handle();
  auto read = std::find_if(device_reads_.begin(), device_reads_.end(),
                           [&](const auto& r) { return r.first == stream; });
  if (read == device_reads_.end()) read = device_reads_.emplace(read, stream, Event());
  read->second.record(streams->compute);
}

uint8_t* Mirror::begin_device_write(const StreamPoolPtr& streams) {
  const std::lock_guard lock(mutex_);
  claim_device_side(streams->compute);
  return static_cast<uint8_t*>(device_side_.get());
}

void Mirror::end_device_write(const StreamPoolPtr& streams) {
  const std::lock_guard lock(mutex_);
  device_written_.record(streams->compute);
  host_current_ = false;
  device_current_ = true;
  producer_ = streams;
  if (streams->output_is_read) start_download();
}

void Mirror::discard() {
  const std::lock_guard lock(mutex_);
  if (producer_) std::exchange(producer_, nullptr)->output_is_read = false;
  host_current_ = true;
  device_current_ = false;
  sent_ = 0;
}

uint8_t* Mirror::host_side() {
  if (!host_) host_.emplace(size_);
  return host_->data();
}

uint8_t* Mirror::settled_host_side() {
  if (!host_current_) start_download();
  if (producer_) std::exchange(producer_, nullptr)->output_is_read = true;
  downloaded_.wait();
  return host_side();
}

void Mirror::start_upload(const StreamPoolPtr& streams, size_t end) {
  if (device_current_) return;
  if (device_ != streams->device()) sent_ = 0;
  if (sent_ == 0) pin_for(*streams);
  claim_device_side(streams->upload);
  streams->upload.copy({static_cast<uint8_t*>(device_side_.get()) + sent_, host_side() + sent_, end - sent_});
  uploaded_.record(streams->upload);
  streams->traffic->count(Transfer::pixels_up, end - sent_);
  sent_ = end;
  device_current_ = end == size_;
}

void Mirror::start_download() {
  pin_for(*producer_);
  device_written_.make_wait(producer_->download);
  producer_->download.copy({host_side(), device_side_.get(), size_});
  downloaded_.record(producer_->download);
  producer_->traffic->count(Transfer::pixels_down, size_);
  host_current_ = true;
}

/// Makes `writer` wait for everything that still uses the device side.
void Mirror::claim_device_side(const Stream& writer) {
  const bool moving = device_ != writer.device();
  const auto await = [&](const Event& event) { moving ? event.wait() : event.make_wait(writer); };
  for (const Event* event : {&device_written_, &uploaded_, &downloaded_}) await(*event);
  for (const auto& read : device_reads_) await(read.second);
  if (!moving) return;
  device_reads_.clear();
  device_side_ = allocate(writer.device(), size_);
  device_ = writer.device();
}

void Mirror::pin_for(const StreamPool& streams) {
  host_side();
  if (!host_->pin(streams.device())) ++streams.traffic->pageable_copies;
}

}  // namespace keen::gpu
