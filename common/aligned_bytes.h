#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

namespace keen {

/// Host bytes on a cache line. They grow on demand, and are then zero.
class AlignedBytes {
 public:
  template <class T = uint8_t>
  T* reserve(size_t count) {
    if (!bytes_ || count * sizeof(T) > size_) allocate(count * sizeof(T));
    return static_cast<T*>(start_);
  }

 private:
  void allocate(size_t size);

  struct Free {
    void operator()(void* bytes) const { std::free(bytes); }
  };
  std::unique_ptr<void, Free> bytes_;
  void* start_ = nullptr;  ///< within `bytes_`
  size_t size_ = 0;
};

}  // namespace keen
