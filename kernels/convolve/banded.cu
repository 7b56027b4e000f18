// Dense convolution on tensor cores. Each row of the kernel is a banded matrix that takes a few chunks of 16
// adjacent pixels to 16 sums, for 8 rows at once. A block splits its tile into a plane for each byte of a
// pixel, and a warp makes 64 x 16 samples of one channel. The floor is the rate of those products: for each
// row of the kernel and 128 samples, one for each two chunks, byte of a weight and byte of a sample.
#include "kernels/convolve/banded.h"

#include "kernels/support/byte_planes.cuh"
#include "kernels/support/mma.cuh"

namespace keen {

extern __shared__ uint4 banded_memory[];

namespace {

constexpr int kTilesAcross = 4, kTilesDown = 2;
constexpr int kWarpWidth = kTilesAcross * kMmaOutputs, kWarpHeight = kTilesDown * kMmaColumns;
/// Small blocks, so that one loads while another multiplies.
constexpr int kBlockWarps = 4;
KEEN_HD constexpr int warps_down(int channels) { return kBlockWarps / channels; }
KEEN_HD constexpr int threads_for(int channels) { return warps_down(channels) * channels * kWarp; }

/// From here on, a tile of deep samples may not fit shared memory, and takes the kernel's rows in parts.
constexpr int kChunksInParts = 4, kTallestWhole = 57;

/// How many chunks hold the windows of 16 outputs.
constexpr int chunks_for(int width, int height) {
  return std::max(1 + ceil_div(width / 2, 8), height > kTallestWhole ? kChunksInParts : 2);
}
KEEN_HD constexpr int margin_for(int chunks) { return 8 * (chunks - 1); }
/// An odd number of chunks, so that eight rows lie in different banks.
KEEN_HD constexpr int stride_for(int chunks) { return ((kTilesAcross + chunks - 1) | 1) * kChunkBytes; }
KEEN_HD constexpr int out_stride_for(int pixel_bytes) { return kWarpWidth * pixel_bytes + kChunkBytes; }
static_assert(8 * stride_for(kChunksInParts - 1) * (kWarpHeight + kTallestWhole - 1) <=
              kSharedBytesOnRequest);

// Rows g and g + 8 of a product are outputs 2g and 2g + 1. A thread's weights then depend only on 2t - g, so
// a band is stored once for each value of that.
constexpr int kBandEntries = 16, kMinEntry = -7;

struct BandedPlan {
  int first_x;       ///< in pixels
  int height;        ///< that a block makes
  int rows_at_once;  ///< of the kernel
  int plane;         ///< the bytes in one of the tile's
};

template <int kBytes>
using Unsigned =
    std::conditional_t<kBytes == 1, uint8_t, std::conditional_t<kBytes == 2, uint16_t, uint32_t>>;

template <class Body>
__device__ inline void with_channels(int channels, Body body) {
  if (channels == 1) return body.template operator()<1>();
  if (channels == 2) return body.template operator()<2>();
  if (channels == 3) return body.template operator()<3>();
  body.template operator()<4>();
}

/// As shifted_by, in one instruction.
__device__ inline int shifted_either_way(int value, int shift) {
  int result = 0;
  asm("{ .reg .b64 wide; mov.b64 wide, {0, %1}; shr.s64 wide, wide, %2; cvt.u32.u64 %0, wide; }"
      : "=r"(result)
      : "r"(value), "r"(32 + shift));
  return result;
}

/// Reads `kCount` adjacent chunks of eight rows. `address` is that of row lane % 8 in chunk lane / 8 % 2.
template <int kCount>
__device__ inline void read_chunks(uint32_t address, uint32_t (&chunks)[kCount]) {
#pragma unroll
  for (int i = 0; i < kCount; i += 2) {
    if (i + 1 < kCount) {
      asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0,%1}, [%2];"
                   : "=r"(chunks[i]), "=r"(chunks[i + 1])
                   : "r"(address + i * kChunkBytes));
    } else {
      asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];"
                   : "=r"(chunks[i])
                   : "r"(address + i * kChunkBytes));
    }
  }
}

/// A warp's sums. With `kScaledRows` each row of the kernel is totalled and shifted by itself.
template <int kBytes, bool kScaledRows, int kChunks>
class WarpSums {
  static constexpr int kSteps = (kChunks + 1) / 2;
  using Sums = PlaneSums<2, kBytes>;

 public:
  __device__ void add_row(const DenseJob& job, const BandedPlan& plan, int row, uint32_t address) {
    const int lane = static_cast<int>(threadIdx.x);
    const auto* entries = reinterpret_cast<const uint4*>(job.bands) + (lane % 4 * 2 - lane / 4 - kMinEntry);
    uint4 bands[kSteps][2];
#pragma unroll
    for (int i = 0; i < 2 * kSteps; ++i)
      bands[i / 2][i % 2] = __ldg(entries + (row * 2 * kSteps + i) * kBandEntries);
    const int shift = kScaledRows ? __ldg(job.shifts + row) : 0;

#pragma unroll
    for (int down = 0; down < kTilesDown; ++down) {
      // Tiles that share their chunks save reads, but must copy registers, which deep samples have no time
      // for.
      constexpr int kSharing = kBytes == 1 ? kTilesAcross : 1;
      uint32_t chunks[kBytes][kSharing + kChunks - 1];
#pragma unroll
      for (int across = 0; across < kTilesAcross; ++across) {
        const int first = across % kSharing;
#pragma unroll
        for (int byte = 0; byte < kBytes; ++byte) {
          if (first == 0)
            read_chunks(
                address + down * kMmaColumns * stride_for(kChunks) + across * kChunkBytes + byte * plan.plane,
                chunks[byte]);
        }
        Sums sums = kScaledRows ? Sums() : sums_[down][across];
#pragma unroll
        for (int chunk = 0; chunk < kChunks; chunk += 2) {
          const uint4(&band)[2] = bands[chunk / 2];
          if (chunk + 1 < kChunks) {
            uint2 samples[kBytes];
#pragma unroll
            for (int byte = 0; byte < kBytes; ++byte)
              samples[byte] = {chunks[byte][first + chunk], chunks[byte][first + chunk + 1]};
            sums.add(band, samples);
          } else {
            uint32_t samples[kBytes];
#pragma unroll
            for (int byte = 0; byte < kBytes; ++byte) samples[byte] = chunks[byte][first + chunk];
            const uint2 halves[] = {{band[0].x, band[0].y}, {band[1].x, band[1].y}};
            sums.add(halves, samples);
          }
        }
        if constexpr (kScaledRows) {
#pragma unroll
          for (int i = 0; i < 4; ++i) totals_[down][across][i] += shifted_either_way(sums.total(i), shift);
        } else {
          sums_[down][across] = sums;
        }
      }
    }
  }

  /// Finishes this thread's sums, and puts them among interleaved pixels. `out` is the place of its first.
  template <int kChannels, bool kAbsolute>
  __device__ void put(const DenseJob& job, uint8_t* out) const {
    constexpr int kPixel = kChannels * kBytes, kStride = out_stride_for(kPixel);
#pragma unroll
    for (int tile = 0; tile < kTilesDown * kTilesAcross; ++tile) {
      const int down = tile / kTilesAcross, across = tile % kTilesAcross;
      int values[4];  // two of one row, and two of the next
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int index = i % 2 * 2 + i / 2;
        const int sum = kScaledRows ? totals_[down][across][index] : sums_[down][across].total(index);
        values[i] = ((kAbsolute ? abs(sum) : sum) + job.finish.bias) >> job.finish.shift;
      }
      if (job.division.scale != 0) {
#pragma unroll
        for (int& value : values) value = job.division(value);
      }
      const uint64_t packed =
          kBytes == 1 ? saturated_bytes(values) : saturated_words(values, job.target.max_value());
      uint8_t* own = out + down * kMmaColumns * kStride + across * kMmaOutputs * kPixel;
      constexpr int kTogether = kChannels == 1 ? 2 : 1;
      using Unit = Unsigned<kTogether * kBytes>;
#pragma unroll
      for (int i = 0; i < 4; i += kTogether)
        *reinterpret_cast<Unit*>(own + i / 2 * kStride + i % 2 * kPixel) =
            static_cast<Unit>(packed >> 8 * kBytes * i);
    }
  }

 private:
  Sums sums_[kTilesDown][kTilesAcross];
  int totals_[kTilesDown][kTilesAcross][4] = {};
};

template <class T, bool kScaledRows, int kChunks>
__global__ void __launch_bounds__(kBlockWarps* kWarp, kChunks >= kChunksInParts      ? 3
                                                      : kChunks == 2 && !kScaledRows ? 5
                                                                                     : 4)
    banded_kernel(const __grid_constant__ DenseJob job, const __grid_constant__ BandedPlan plan) {
  constexpr int kBytes = sizeof(T), kStride = stride_for(kChunks), kMargin = margin_for(kChunks);
  auto* tile = reinterpret_cast<uint8_t*>(banded_memory);
  const int lane = static_cast<int>(threadIdx.x), own_y = static_cast<int>(threadIdx.y) * kWarpHeight;
  const int channel = static_cast<int>(threadIdx.z);
  const int x = plan.first_x + static_cast<int>(blockIdx.x) * kWarpWidth;
  const int y = job.region.y + static_cast<int>(blockIdx.y) * plan.height;
  const auto own = static_cast<uint32_t>(__cvta_generic_to_shared(
      tile + channel * kBytes * plan.plane + (own_y + lane % 8) * kStride + lane / 8 % 2 * kChunkBytes));

  WarpSums<kBytes, kScaledRows, kChunks> sums;
  const auto add_rows = [&](int first, int rows) {
    with_channels(job.source.channels, [&]<int kChannels>() {
      load_byte_planes<kChannels * kBytes, kWarpWidth + 2 * kMargin, threads_for(kChannels)>(
          job.source, x - kMargin, y - job.height / 2 + first, plan.height + rows - 1, tile, kStride,
          plan.plane);
    });
    __syncthreads();
    // One loop that runs at least once: around any other, the compiler keeps two copies of the sums.
    int layer = 0, row = 0;
#pragma unroll 1
    do {
      sums.add_row(job, plan, layer * job.height + first + row, own + row * kStride);
      if (++row == rows) row = 0, ++layer;
    } while (layer < job.layers);
    __syncthreads();
  };
  if constexpr (kBytes == 1 || kChunks < kChunksInParts) {
    add_rows(0, job.height);
  } else {
    int first = 0;
#pragma unroll 1
    do {
      add_rows(first, min(plan.rows_at_once, job.height - first));
    } while ((first += plan.rows_at_once) < job.height);
  }

  // The results are interleaved again where the tile was.
  with_channels(job.source.channels, [&]<int kChannels>() {
    constexpr int kPixel = kChannels * kBytes, kOutStride = out_stride_for(kPixel);
    uint8_t* out = tile + (own_y + lane % 4 * 2) * kOutStride + lane / 4 * 2 * kPixel + channel * kBytes;
    job.finish.absolute ? sums.template put<kChannels, true>(job, out)
                        : sums.template put<kChannels, false>(job, out);
    __syncthreads();
    store_tile<kPixel, kWarpWidth, warps_down(kChannels) * kWarpHeight, threads_for(kChannels)>(
        job, x, y, tile, kOutStride);
  });
}

template <class T, bool kScaledRows>
auto kernel_for(int chunks) {
  static_assert(chunks_for(kMaxKernelSide, 1) == 5);
  return chunks == 2   ? banded_kernel<T, kScaledRows, 2>
         : chunks == 3 ? banded_kernel<T, kScaledRows, 3>
         : chunks == 4 ? banded_kernel<T, kScaledRows, 4>
                       : banded_kernel<T, kScaledRows, 5>;
}

}  // namespace

std::vector<uint32_t> band_matrices(const DenseJob& job) {
  const int chunks = chunks_for(job.width, job.height);
  std::vector<uint32_t> words;
  for (int row = 0; row < job.layers * job.height; ++row) {
    const auto weight = [&](int tap) -> int { return tap >= 0 && tap < job.width ? job.row(row)[tap] : 0; };
    for (int chunk = 0; chunk < chunks; chunk += 2) {
      for (int i = 0; i < 2 * kBandEntries * 4; ++i) {
        const int plane = i / 4 / kBandEntries, entry = i / 4 % kBandEntries + kMinEntry, word = i % 4;
        const int tap =
            (chunk + word / 2) * kChunkBytes + 2 * entry - word % 2 - margin_for(chunks) + job.width / 2;
        words.push_back(byte_plane(plane, weight(tap), weight(tap + 1), weight(tap + 2), weight(tap + 3)));
      }
    }
  }
  return words;
}

void convolve_by_bands(const Executor& executor, const DenseJob& job) {
  const int channels = job.source.channels, pixel = job.source.pixel_bytes(),
            chunks = chunks_for(job.width, job.height);
  const int row_bytes = pixel * stride_for(chunks);
  BandedPlan plan{job.region.x / kChunkBytes * kChunkBytes, warps_down(channels) * kWarpHeight};
  plan.rows_at_once = std::min(job.height, kSharedBytesOnRequest / row_bytes - plan.height + 1);
  plan.plane = (plan.height + plan.rows_at_once - 1) * stride_for(chunks);
  const Grid grid{
      dim3(ceil_div(job.region.right() - plan.first_x, kWarpWidth), ceil_div(job.region.height, plan.height)),
      dim3(kWarp, warps_down(channels), channels), static_cast<size_t>(pixel) * plan.plane};
  const auto kernel = job.source.bits > 8 ? kernel_for<uint16_t, true>(chunks)
                      : job.scaled_rows   ? kernel_for<uint8_t, true>(chunks)
                                          : kernel_for<uint8_t, false>(chunks);
  launch(executor, grid, kernel, job, plan);
}

}  // namespace keen
