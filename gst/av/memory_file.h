// For a reader that seeks, a copy of what comes from a pipe or a URL.
#pragma once

#include <sys/mman.h>

#include <span>

#include "common/error.h"
#include "gst/base/handles.h"

namespace keen::av {

/// Whoever has opened its path keeps the bytes.
class MemoryFile {
 public:
  /// `name` is for errors.
  explicit MemoryFile(std::string name) : name_(std::move(name)) {
    if (!file_) throw std::bad_alloc();
  }

  void append(std::span<const uint8_t> bytes) {
    size_ += bytes.size();
    if (size_ > kLargest) {
      throw Error(Fault::read, "\"", name_, "\" must be held in memory to be read, and has over ",
                  kLargest >> 30, " GiB; save it as a file");
    }
    if (fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size() || fflush(file_.get()) != 0)
      throw std::bad_alloc();
  }

  std::string path() const { return text_of("/proc/self/fd/", fileno(file_.get())); }

 private:
  /// That of a TIFF that is not BigTIFF. A stream with no end must not take all memory.
  static constexpr uint64_t kLargest = uint64_t{4} << 30;

  std::string name_;
  FilePtr file_{fdopen(memfd_create("keensrc", MFD_CLOEXEC), "w")};
  uint64_t size_ = 0;
};

}  // namespace keen::av
