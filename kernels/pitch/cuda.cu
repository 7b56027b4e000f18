// The floor is one read and one write of the frame. A thread makes 16 bytes of a row. It reads only
// aligned chunks, finds horizontal neighbours by funnel shifts, and interpolates with dot products.
// Planes that are not aligned take the plain kernel, a thread a sample.
#include "kernels/pitch/pitch.h"
#include "kernels/support/chunk.cuh"

namespace keen {
namespace {

__global__ void plain_kernel(PitchJob job) {
  const int x = thread_x() / job.target.channels;
  const int channel = thread_x() % job.target.channels;
  const int y = thread_y();
  if (job.target.bounds().contains(x, y)) job.target.set(x, y, channel, pitch_difference(job, x, y, channel));
}

/// The two pixels that a neighbour lies between.
struct Neighbour {
  Chunk near, far;
};

/// The aligned chunks around a neighbour. They are loaded apart from being shifted, so that all of a
/// thread's loads are in flight before its first branch. Bytes outside the row are arbitrary.
class Window {
 public:
  /// For the pixels `offset` and `offset + step` bytes from `at`.
  __device__ Window(const uint8_t* row, int at, int offset, int step, int last_chunk)
      : shift_(offset & (kChunkBytes - 1)), step_(step) {
    const int first = at + offset - shift_;
    const Chunk low = load_chunk(row + std::clamp(first, 0, last_chunk));
    const Chunk high = load_chunk(row + std::clamp(first + kChunkBytes, 0, last_chunk));
    uint2 rest{};
    if (shift_ + step > kChunkBytes)
      rest = __ldg(reinterpret_cast<const uint2*>(row + std::clamp(first + 2 * kChunkBytes, 0, last_chunk)));
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      words_[i] = low.word[i];
      words_[4 + i] = high.word[i];
    }
    words_[8] = rest.x;
    words_[9] = rest.y;
  }

  __device__ Chunk lower() const { return from(shift_); }
  __device__ Chunk upper() const { return from(shift_ + step_); }

 private:
  /// All threads take the same branch.
  __device__ Chunk from(int byte) const {
    const auto at_word = [&](int first) {
      Chunk result;
#pragma unroll
      for (int i = 0; i < 4; ++i)
        result.word[i] = __funnelshift_r(words_[first + i], words_[first + i + 1], byte * 8);
      return result;
    };
    if (byte < 8) return byte < 4 ? at_word(0) : at_word(1);
    if (byte < 16) return byte < 12 ? at_word(2) : at_word(3);
    return byte < 20 ? at_word(4) : at_word(5);
  }

  uint32_t words_[10];
  int shift_, step_;
};

template <class T>
__device__ inline Chunk difference(const Chunk& centre, const Neighbour& a, const Neighbour& b,
                                   const PitchAxis& axis) {
  Chunk result;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if constexpr (sizeof(T) == 1) {
      const uint32_t weights = (PitchAxis::kOne - axis.fraction) | axis.fraction << 16;
      const auto two_pixels = [&](uint32_t selector) {
        const uint32_t first = __byte_perm(a.near.word[i], a.far.word[i], selector);
        const uint32_t second = __byte_perm(b.near.word[i], b.far.word[i], selector);
        const uint32_t half = PitchAxis::kOne;
        return __byte_perm(__dp2a_lo(weights, first, __dp2a_lo(weights, second, half)),
                           __dp2a_hi(weights, first, __dp2a_hi(weights, second, half)), 0x0062);
      };
      result.word[i] =
          __vabsdiffu4(centre.word[i], __byte_perm(two_pixels(0x5140), two_pixels(0x7362), 0x5410));
    } else {
      const auto one_pixel = [&](int shift) {
        const auto part = [&](const Chunk& chunk) { return chunk.word[i] >> shift & 0xFFFF; };
        return __sad(axis.expected(part(a.near) + part(b.near), part(a.far) + part(b.far)),
                     static_cast<int>(part(centre)), 0);
      };
      result.word[i] = one_pixel(0) | one_pixel(16) << 16;
    }
  }
  return result;
}

/// (a + b - |a - b|) / 2 holds for all four bytes at once, in fewer instructions than __vminu4 takes.
__device__ inline uint32_t smaller_bytes(uint32_t a, uint32_t b) {
  return (uint64_t{a} + b - __vabsdiffu4(a, b)) >> 1;
}

/// The job's horizontal distances, in bytes.
struct RowLayout {
  int left, right;  ///< of the region
  int near, far;
  int bytes;
};

template <class T>
__device__ inline Chunk horizontal(const Window& left, const Window& right, int at, const Chunk& centre,
                                   const RowLayout& layout, const PitchAxis& axis, bool interior) {
  Neighbour before{left.upper(), left.lower()};
  Neighbour after{right.lower(), right.upper()};
  if (!interior) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const uint32_t has_before = byte_mask(at + 4 * i, layout.left + layout.far, layout.right);
      const uint32_t has_after = byte_mask(at + 4 * i, layout.left, layout.right - layout.far);
      before.near.word[i] = blend(has_before, before.near.word[i], after.near.word[i]);
      before.far.word[i] = blend(has_before, before.far.word[i], after.far.word[i]);
      after.near.word[i] = blend(has_after, after.near.word[i], before.near.word[i]);
      after.far.word[i] = blend(has_after, after.far.word[i], before.far.word[i]);
    }
  }
  return difference<T>(centre, before, after, axis);
}

template <class T, bool kAlongX, bool kAlongY>
__device__ inline Chunk chunk_difference(const PitchJob& job, const RowLayout& layout, int at, int y) {
  const uint8_t* row = job.source.row(y);
  const Chunk centre = load_chunk(row + at);
  const auto sides = kAlongY ? job.y.sides(y - job.region.y, job.region.height) : PitchAxis::Sides{};
  const bool interior = at >= layout.left + layout.far && at + kChunkBytes <= layout.right - layout.far;
  const int last_chunk = (layout.bytes - 1) & -kChunkBytes;
  const Window left(row, at, -layout.far, layout.far - layout.near, last_chunk);
  const Window right(row, at, layout.near, layout.far - layout.near, last_chunk);
  Chunk along_y{};
  if constexpr (kAlongY) {
    const auto neighbour = [&](int side) {
      return Neighbour{load_chunk(job.source.row(y + side * job.y.whole) + at),
                       load_chunk(job.source.row(y + side * job.y.radius()) + at)};
    };
    along_y = difference<T>(centre, neighbour(sides.first), neighbour(sides.second), job.y);
  }
  Chunk result = kAlongX ? horizontal<T>(left, right, at, centre, layout, job.x, interior) : along_y;
  if (kAlongX && sides.first != 0) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      result.word[i] = (sizeof(T) == 1 ? smaller_bytes : __vminu2)(result.word[i], along_y.word[i]);
    }
  }
  if (!interior) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const uint32_t alone = byte_mask(at + 4 * i, layout.right - layout.far, layout.left + layout.far);
      result.word[i] =
          blend(alone, along_y.word[i], result.word[i]) & byte_mask(at + 4 * i, layout.left, layout.right);
    }
  }
  return result;
}

template <class T, bool kAlongX, bool kAlongY>
__global__ void chunk_kernel(PitchJob job, RowLayout layout) {
  const int at = thread_x() * kChunkBytes;
  const int y = thread_y();
  if (at >= layout.bytes || y >= job.target.height) return;
  const bool in_region = y >= job.region.y && y < job.region.bottom();
  store_chunk(job.target.row(y), at,
              in_region ? chunk_difference<T, kAlongX, kAlongY>(job, layout, at, y) : Chunk{}, 0,
              layout.bytes);
}

}  // namespace

void PitchKernel::cuda(const Executor& executor, const PitchJob& job) {
  const Plane& target = job.target;
  if (!job.source.aligned_to(kChunkBytes) || !target.aligned_to(kChunkBytes) || job.region.empty()) {
    launch(executor, grid_over(target.row_samples(), target.height, {64, 4}), plain_kernel, job);
    return;
  }
  const int pixel = target.pixel_bytes();
  const RowLayout layout{job.region.x * pixel, job.region.right() * pixel, job.x.whole * pixel,
                         job.x.radius() * pixel, target.row_bytes()};
  const Grid grid = grid_over(ceil_div(layout.bytes, kChunkBytes), target.height, {16, 8});
  with_sample_type(target, [&]<class T>(T) {
    const auto kernel = job.x.radius() == 0   ? chunk_kernel<T, false, true>
                        : job.y.radius() == 0 ? chunk_kernel<T, true, false>
                                              : chunk_kernel<T, true, true>;
    launch(executor, grid, kernel, job, layout);
  });
}

}  // namespace keen
