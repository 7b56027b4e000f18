#include "common/aligned_bytes.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "common/geometry.h"

namespace keen {

// A plane in huge pages takes a few faults to make, where it took a thousand, and scattered reads of it stay
// within the TLB.
void AlignedBytes::allocate(size_t size) {
  constexpr size_t kCacheLine = 64, kHugePage = 2 << 20;
  bytes_.reset();
  size_ = round_up(std::max<size_t>(size, 1), kCacheLine);
  const bool is_huge = size_ >= kHugePage;
  void* bytes = nullptr;
  if (posix_memalign(&bytes, is_huge ? kHugePage : kCacheLine, size_) != 0) throw std::bad_alloc();
  bytes_.reset(bytes);
  if (is_huge) madvise(bytes, size_, MADV_HUGEPAGE);
  std::memset(bytes, 0, size_);
}

}  // namespace keen
