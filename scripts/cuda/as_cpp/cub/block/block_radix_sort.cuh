// The part of CUB's interface that the kernels use; see ../../device.h.
#pragma once

namespace cub {
template <class Key, int kThreads, int kKeys>
struct BlockRadixSort {
  struct TempStorage {};
  explicit BlockRadixSort(TempStorage& storage);
  void SortBlockedToStriped(Key (&keys)[kKeys], int first_bit, int end_bit);
};
}  // namespace cub
