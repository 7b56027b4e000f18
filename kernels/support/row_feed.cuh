// Rows of a strip on their way into shared memory, while the block works on those before.
#pragma once

#include "kernels/support/chunk.cuh"

namespace keen {

/// Starts a copy of up to `kBytes` aligned bytes, of which `valid` may be read.
template <int kBytes>
__device__ inline void start_copy(uint8_t* to, const uint8_t* from, int valid) {
#if __CUDA_ARCH__ >= 800
  const auto shared = static_cast<uint32_t>(__cvta_generic_to_shared(to));
  if constexpr (kBytes == 16)
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared), "l"(from),
                 "r"(min(valid, 16)));
  if constexpr (kBytes == 4)
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(shared), "l"(from), "r"(min(valid, 4)));
  if constexpr (kBytes == 1) *to = *from;
#else
  using Unit = std::conditional_t<kBytes == 16, uint4, std::conditional_t<kBytes == 4, uint32_t, uint8_t> >;
  if (valid >= kBytes) *reinterpret_cast<Unit*>(to) = *reinterpret_cast<const Unit*>(from);
  for (int i = 0; valid < kBytes && i < valid; ++i) to[i] = from[i];
#endif
}

/// Feeds batches of `kRows` rows through a few buffers. The block has `kThreadsPerRow` threads for each row.
template <int kRows, int kThreadsPerRow>
class RowFeed {
 public:
  /// Two batches in flight cover the latency of memory.
  static constexpr int kBuffers = 3;

  /// A buffer's rows are `stride` apart, and hold bytes [begin, end) of the source's, which are multiples of
  /// 16 and take in a whole pixel. Of the replicated border, `radius` pixels are filled in.
  __device__ RowFeed(const Plane& source, uint8_t* buffers, int stride, int begin, int end, int radius,
                     int top, int batches)
      : source_(source),
        buffers_(buffers),
        stride_(stride),
        begin_(begin),
        end_(end),
        row_bytes_(source.row_bytes()),
        radius_(radius),
        y_(top + row()),
        batches_left_(batches),
        alignment_(static_cast<int>(reinterpret_cast<uintptr_t>(source.data) | source.stride) % kChunkBytes) {
    for (int buffer = 0; buffer < kBuffers - 1; ++buffer) start_batch(buffer);
  }

  /// The next batch. All threads of the block call it, and it is a barrier.
  __device__ const uint8_t* next() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(kBuffers - 2) : "memory");
#endif
    __syncthreads();
    const int arrived = oldest_;
    start_batch(arrived == 0 ? kBuffers - 1 : arrived - 1);
    oldest_ = arrived + 1 == kBuffers ? 0 : arrived + 1;
    if (at_an_edge()) {
      replicate_edges(own_row(arrived));
      __syncthreads();
    }
    return buffers_ + arrived * kRows * stride_;
  }

 private:
  __device__ static int row() { return static_cast<int>(threadIdx.x / kThreadsPerRow); }
  __device__ static int column() { return static_cast<int>(threadIdx.x % kThreadsPerRow); }
  __device__ bool at_an_edge() const { return begin_ < 0 || end_ > row_bytes_; }
  /// Indexed by the source's bytes.
  __device__ uint8_t* own_row(int buffer) const {
    return buffers_ + (buffer * kRows + row()) * stride_ - begin_;
  }

  __device__ void start_batch(int buffer) {
    if (batches_left_-- > 0) {
      const uint8_t* from = source_.row(min(max(y_, 0), source_.height - 1));
      if (alignment_ == 0 && !at_an_edge()) {
#pragma unroll 1
        for (int at = begin_ + column() * kChunkBytes; at < end_; at += kThreadsPerRow * kChunkBytes)
          start_copy<kChunkBytes>(own_row(buffer) + at, from + at, kChunkBytes);
      } else {
        alignment_ == 0       ? start_row<16>(own_row(buffer), from)
        : alignment_ % 4 == 0 ? start_row<4>(own_row(buffer), from)
                              : start_row<1>(own_row(buffer), from);
      }
      y_ += kRows;
    }
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
  }

  template <int kBytes>
  __device__ void start_row(uint8_t* to, const uint8_t* from) const {
    const int last = min(end_, row_bytes_);
#pragma unroll 1
    for (int at = max(begin_, 0) + column() * kBytes; at < last; at += kThreadsPerRow * kBytes)
      start_copy<kBytes>(to + at, from + at, last - at);
  }

  /// From shared memory, since a read of the source here would leave the whole block waiting.
  __device__ void replicate_edges(uint8_t* own) const {
    const int pixel = source_.pixel_bytes(), last = row_bytes_ - pixel;
#pragma unroll 1
    for (int byte = 0; byte < pixel; ++byte) {
#pragma unroll 1
      for (int away = (1 + column()) * pixel; away <= radius_ * pixel; away += kThreadsPerRow * pixel) {
        if (byte - away >= begin_) own[byte - away] = own[byte];
        if (last + byte + away < end_) own[last + byte + away] = own[last + byte];
      }
    }
  }

  const Plane& source_;
  uint8_t* buffers_;
  int stride_, begin_, end_, row_bytes_, radius_;
  int y_, batches_left_, alignment_;
  int oldest_ = 0;
};

}  // namespace keen
