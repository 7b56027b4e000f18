// A tile in shared memory with a plane for each byte of a pixel, and the way back out for interleaved
// results.
#pragma once

#include <cstring>

#include "kernels/support/chunk.cuh"
#include "kernels/support/window.h"

namespace keen {

__device__ inline int thread_in_block() {
  return static_cast<uint16_t>((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x);
}

/// Eight adjacent pixels.
template <int kPixelBytes>
struct PixelGroup {
  static constexpr int kPixels = 8;
  /// The widest load that an aligned group can take.
  using Widest = std::conditional_t<kPixelBytes % 2 == 0, uint4, uint2>;

  template <class Unit>
  __device__ void load(const uint8_t* from) {
#pragma unroll
    for (unsigned i = 0; i < kPixels * kPixelBytes / sizeof(Unit); ++i) {
      const Unit unit = __ldg(reinterpret_cast<const Unit*>(from) + i);
      memcpy(words + i * sizeof(Unit) / 4, &unit, sizeof unit);
    }
  }

  __device__ uint2 plane(int byte) const {
    if constexpr (kPixelBytes == 1) return {words[0], words[1]};
    const auto pair = [&](int pixel) {
      const int first = pixel * kPixelBytes + byte, second = first + kPixelBytes;
      return __byte_perm(words[first / 4], words[second / 4], first % 4 | (4 + second % 4) << 4);
    };
    return {__byte_perm(pair(0), pair(2), 0x5410), __byte_perm(pair(4), pair(6), 0x5410)};
  }

  uint32_t words[kPixels * kPixelBytes / 4];
};

/// Loads `kWidth` x `height` pixels, which may reach into the replicated border. `left` is a multiple of 8.
template <int kPixelBytes, int kWidth, int kThreads>
__device__ inline void load_byte_planes(const Plane& source, int left, int top, int height, uint8_t* tile,
                                        int stride, int plane_bytes) {
  using Group = PixelGroup<kPixelBytes>;
  // A thread keeps to one column, so it decides once how to read, and its loads overlap.
  constexpr int kColumns = kWidth / Group::kPixels, kRowsAtOnce = kThreads / kColumns;
  const int first_row = thread_in_block() / kColumns, at = thread_in_block() % kColumns * Group::kPixels;
  if (first_row >= kRowsAtOnce) return;
  const int x = left + at;
  const auto row_at = [&](int row) { return source.row(min(max(top + row, 0), source.height - 1)); };
  const auto copy_column = [&](auto unit) {
    constexpr int kInFlight = (8 + kPixelBytes - 1) / kPixelBytes;
#pragma unroll 1
    for (int row = first_row; row < height; row += kInFlight * kRowsAtOnce) {
      Group groups[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        if (row + i * kRowsAtOnce < height)
          groups[i].template load<decltype(unit)>(row_at(row + i * kRowsAtOnce) + x * kPixelBytes);
      }
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        if (row + i * kRowsAtOnce >= height) break;
#pragma unroll
        for (int byte = 0; byte < kPixelBytes; ++byte)
          *reinterpret_cast<uint2*>(tile + byte * plane_bytes + (row + i * kRowsAtOnce) * stride + at) =
              groups[i].plane(byte);
      }
    }
  };
  const auto alignment = reinterpret_cast<uintptr_t>(source.data) | source.stride;
  const bool inside = x >= 0 && x + Group::kPixels <= source.width;
  if (inside && alignment % sizeof(typename Group::Widest) == 0) return copy_column(typename Group::Widest{});
  if (inside && alignment % 4 == 0) return copy_column(uint32_t{});
  const bool outside = x < 0 || x >= source.width;
#pragma unroll 2
  for (int i = 0; i < ceil_div(height - first_row, kRowsAtOnce) * kPixelBytes; ++i) {
    const int row = first_row + i / kPixelBytes * kRowsAtOnce, byte = i % kPixelBytes;
    const auto sample = [&](int pixel) -> uint64_t {
      return __ldg(row_at(row) + replicate(x + pixel, source.width) * kPixelBytes + byte);
    };
    uint64_t bytes = sample(0) * (outside ? 0x0101010101010101 : 1);
#pragma unroll
    for (int pixel = 1; pixel < Group::kPixels; ++pixel) bytes |= outside ? 0 : sample(pixel) << 8 * pixel;
    *reinterpret_cast<uint64_t*>(tile + byte * plane_bytes + row * stride + at) = bytes;
  }
}

/// Writes what lies in the region of a tile of whole pixels. `left` is a multiple of 16.
template <int kPixelBytes, int kWidth, int kHeight, int kThreads>
__device__ inline void store_tile(const WindowJob& job, int left, int top, const uint8_t* tile, int stride) {
  const Plane& target = job.target;
  const int begin = job.region.x * kPixelBytes, end = job.region.right() * kPixelBytes;
  constexpr int kColumns = kWidth * kPixelBytes / kChunkBytes;
  static_assert(kThreads % kColumns == 0);
  const int at = thread_in_block() % kColumns * kChunkBytes, x = left * kPixelBytes + at;
  const bool whole = (reinterpret_cast<uintptr_t>(target.data) | target.stride) % kChunkBytes == 0 &&
                     x >= begin && x + kChunkBytes <= end;
#pragma unroll 1
  for (int row = thread_in_block() / kColumns; row < min(kHeight, job.region.bottom() - top);
       row += kThreads / kColumns) {
    const uint8_t* from = tile + row * stride + at;
    uint8_t* to = target.row(top + row);
    if (whole) {
      *reinterpret_cast<uint4*>(to + x) = *reinterpret_cast<const uint4*>(from);
      continue;
    }
#pragma unroll 1
    for (int i = 0; i < kChunkBytes; i += 4)
      store_word(to, x + i, *reinterpret_cast<const uint32_t*>(from + i), begin, end);
  }
}

}  // namespace keen
