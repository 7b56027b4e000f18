#include "common/aligned_bytes.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <new>

#include "common/geometry.h"

namespace keen {
namespace {

constexpr size_t kCacheLine = 64, kHugePage = 2 << 20;

/// Intel's cores hold up a load behind a store whose address differs only above its lowest 20 bits, which
/// triples the time of a filter between two planes that both start a huge page. So planes start at other
/// places in turn, an odd number of lines apart, and further than a row's filter reaches.
size_t next_stagger() {
  constexpr size_t kPlaces = 32, kStep = 149 * kCacheLine;
  static std::atomic<size_t> made{0};
  return made++ % kPlaces * kStep;
}

}  // namespace

// A plane in huge pages takes a few faults to make, where it took a thousand, and scattered reads of it stay
// within the TLB.
void AlignedBytes::allocate(size_t size) {
  bytes_.reset();
  size_ = round_up(std::max<size_t>(size, 1), kCacheLine);
  const bool is_huge = size_ >= kHugePage;
  const size_t stagger = is_huge ? next_stagger() : 0;
  void* bytes = nullptr;
  if (posix_memalign(&bytes, is_huge ? kHugePage : kCacheLine, stagger + size_) != 0) throw std::bad_alloc();
  bytes_.reset(bytes);
  if (is_huge) madvise(bytes, stagger + size_, MADV_HUGEPAGE);
  start_ = static_cast<uint8_t*>(bytes) + stagger;
  std::memset(start_, 0, size_);
}

}  // namespace keen
