#include "common/gpu/host_bytes.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <new>
#include <string_view>

#include "common/error.h"
#include "common/portable.h"
#include "common/resources.h"

namespace keen::gpu {
namespace {

std::atomic<size_t> pinned_total{0};

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

}  // namespace

// Whole pages, because two pinned ranges may not share one. One more lies after them, since vector code in
// other elements, such as x264, reads a little past a frame's end.
HostBytes::HostBytes(size_t size)
    : size_(round_up(std::max<size_t>(size, 1), page_size())),
      data_(static_cast<uint8_t*>(
          mmap(nullptr, size_ + page_size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
  if (data_ == MAP_FAILED) throw std::bad_alloc();
  madvise(data_, size_, MADV_HUGEPAGE);
}

HostBytes::~HostBytes() {
  if (pinned_by_) {
    pinned_by_->unpin(data_);
    pinned_total -= size_;
  }
  munmap(data_, size_ + page_size());
}

bool HostBytes::pin(const DevicePtr& device) {
  if (pinned_by_ || refused_) return !refused_;
  const size_t cap = pinned_bytes_cap();
  size_t total = pinned_total;
  do {
    if (total + size_ > cap) return false;
  } while (!pinned_total.compare_exchange_weak(total, total + size_));
  refused_ = !device->pin(data_, size_);
  if (refused_) {
    pinned_total -= size_;
  } else {
    pinned_by_ = device;
  }
  return !refused_;
}

size_t pinned_bytes() { return pinned_total; }

size_t pinned_bytes_cap() {
  const char* setting = std::getenv("KEEN_PINNED_MB");
  if (!setting || !*setting) return std::min(size_t{2} << 30, host_memory_limit() / 4);
  const std::string_view text = setting;
  uint32_t megabytes = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), megabytes);
  if (result.ec != std::errc{} || result.ptr != text.data() + text.size()) {
    throw Error(Fault::settings, "KEEN_PINNED_MB is \"", text, "\"; use a whole number of megabytes");
  }
  return size_t{megabytes} << 20;
}

}  // namespace keen::gpu
