// A block's part of the source in shared memory, with its borders, read as aligned 16-byte chunks.
// After this, kernels need know nothing of strides, alignment or edges.
#pragma once

#include "kernels/support/chunk.cuh"
#include "kernels/support/window.h"

namespace keen {

/// Sizes across are in bytes. A block makes `width` x `height` of the target.
struct Tiling {
  int width, height;
  int left, top;  ///< the margins before the block's own pixels
  int stride, rows;
  int first_x;  ///< where the first block starts in a row

  /// The reaches are in pixels, to either side.
  Tiling(const WindowJob& job, int tile_width, int tile_height, int radius_x, int radius_y)
      : width(tile_width),
        height(tile_height),
        left(round_up(std::max(1, radius_x * job.source.pixel_bytes()), kChunkBytes)),
        top(radius_y),
        stride(width + 2 * left),
        rows(height + 2 * radius_y),
        first_x(job.region.x * job.source.pixel_bytes() / kChunkBytes * kChunkBytes) {}

  Grid grid(const WindowJob& job, dim3 threads) const {
    return {{ceil_div<unsigned>(job.region.right() * job.source.pixel_bytes() - first_x, width),
             ceil_div<unsigned>(job.region.height, height)},
            threads,
            static_cast<size_t>(stride) * rows + kChunkBytes};
  }

  __device__ int x() const { return first_x + static_cast<int>(blockIdx.x) * width; }
  __device__ int y(const WindowJob& job) const {
    return job.region.y + static_cast<int>(blockIdx.y) * height;
  }
};

/// A chunk that is not aligned, or lies partly outside the row.
__device__ inline uint4 gather_chunk(const uint8_t* row, int at, int row_bytes, int pixel_bytes) {
  if (pixel_bytes == 1 && (at < 0 || at >= row_bytes)) {
    const uint32_t edge = row[at < 0 ? 0 : row_bytes - 1] * 0x01010101U;
    return make_uint4(edge, edge, edge, edge);
  }
  uint32_t words[4] = {};
  int within_pixel = (at % pixel_bytes + pixel_bytes) % pixel_bytes;
#pragma unroll
  for (int i = 0; i < kChunkBytes; ++i) {
    const int from = at + i < 0           ? within_pixel
                     : at + i < row_bytes ? at + i
                                          : row_bytes - pixel_bytes + within_pixel;
    words[i / 4] |= static_cast<uint32_t>(__ldg(row + from)) << (i % 4 * 8);
    within_pixel = within_pixel + 1 == pixel_bytes ? 0 : within_pixel + 1;
  }
  return make_uint4(words[0], words[1], words[2], words[3]);
}

/// Returns where the block's own first byte lies in the tile. All threads of the block must call it.
__device__ inline const uint8_t* load_tile(const WindowJob& job, const Tiling& tiling) {
  extern __shared__ uint4 tile[];
  const Plane& source = job.source;
  const int columns = tiling.stride / kChunkBytes;
  const int threads = static_cast<int>(blockDim.x * blockDim.y);
  const int thread = static_cast<int>(threadIdx.y * blockDim.x + threadIdx.x);
  // A thread keeps to one column, so it decides once how to read, and its loads overlap.
  const int rows_at_once = threads / columns;
  const int first_row = thread / columns;
  const int at = tiling.x() - tiling.left + (thread - first_row * columns) * kChunkBytes;
  const int top = tiling.y(job) - tiling.top;
  const auto copy_column = [&](auto read) {
    constexpr int kInFlight = 4;
    for (int row = first_row; row < tiling.rows; row += kInFlight * rows_at_once) {
      uint4 chunks[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        if (row + i * rows_at_once < tiling.rows)
          chunks[i] = read(source.row(replicate(top + row + i * rows_at_once, source.height)));
      }
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        if (row + i * rows_at_once < tiling.rows)
          tile[thread + (row - first_row + i * rows_at_once) * columns] = chunks[i];
      }
    }
  };
  if (first_row < rows_at_once) {
    const bool aligned = (reinterpret_cast<uintptr_t>(source.data) | source.stride) % kChunkBytes == 0;
    if (aligned && at >= 0 && at + kChunkBytes <= source.row_bytes()) {
      copy_column([&](const uint8_t* row) { return __ldg(reinterpret_cast<const uint4*>(row + at)); });
    } else {
      copy_column([&](const uint8_t* row) {
        return gather_chunk(row, at, source.row_bytes(), source.pixel_bytes());
      });
    }
  }
  __syncthreads();
  return reinterpret_cast<const uint8_t*>(tile) + tiling.top * tiling.stride + tiling.left;
}

/// Writes one word in each of a thread's rows, which are `step` apart, from the top down, keeping to the
/// region.
template <class Word>
class ColumnWriter {
 public:
  ColumnWriter() = default;
  __device__ ColumnWriter(const WindowJob& job, int at, int y, int step = 1)
      : row_(job.target.row(y)),
        stride_(job.target.stride * step),
        at_(at),
        begin_(job.region.x * job.target.pixel_bytes()),
        end_(job.region.right() * job.target.pixel_bytes()),
        rows_left_(ceil_div(job.region.bottom() - y, step)),
        whole_(at >= begin_ && at + static_cast<int>(sizeof(Word)) <= end_ &&
               (reinterpret_cast<uintptr_t>(row_) | stride_) % sizeof(Word) == 0) {}

  __device__ bool has_work() const { return rows_left_ > 0 && at_ < end_; }

  template <int kRows>
  __device__ void write(const Word (&words)[kRows]) {
    if (whole_ && rows_left_ >= kRows) {
#pragma unroll
      for (int i = 0; i < kRows; ++i) *reinterpret_cast<Word*>(row_ + i * stride_ + at_) = words[i];
    } else {
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        if (i < rows_left_) store_word(row_ + i * stride_, at_, words[i], begin_, end_);
      }
    }
    row_ += kRows * stride_;
    rows_left_ -= kRows;
  }

 private:
  uint8_t* row_;
  ptrdiff_t stride_;
  int at_, begin_, end_, rows_left_;
  bool whole_;
};

}  // namespace keen
