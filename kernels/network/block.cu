// A block of threads makes a tile of 14 x 14 outputs. Its warps first put the 1 x 1 convolution of 16 x 16
// pixels into shared memory, eight pixels at a time on the tensor cores.
#include "kernels/network/block.h"
#include "kernels/support/mma.cuh"
#include "kernels/support/pairs.cuh"

namespace keen {
namespace {

constexpr int kMiddleSide = 16, kOutputSide = kMiddleSide - 2;
/// A warp works out up to so many outputs, since their weights stay in registers.
constexpr int kWarpOutputs = 32;
/// So many warps share the pixels of a tile.
constexpr int kPixelWarps = 8;

KEEN_HD constexpr int threads_for(int outputs) {
  return kWarp * kPixelWarps * std::max(outputs / kWarpOutputs, 1);
}

struct TileCounts {
  int of[BlockJob::kMaxInputs];
};

/// Of an input that is that many pixels wide or high.
KEEN_HD int tiles_in(int size) { return ceil_div(size, int{kOutputSide}); }

/// Four 16-bit numbers, as their low bytes and their high ones.
__device__ inline uint32_t plane_of(Pair first, Pair second, int plane) {
  return __byte_perm(first, second, plane == 0 ? 0x6420 : 0x7531);
}

/// What a thread gives to one product. Where it can, it takes twice four neighbouring inputs.
template <int kInputs>
struct Step {
  static constexpr int kDepth = kInputs % kMmaDepth == 0 ? kMmaDepth : kMmaDepth / 2,
                       kCount = kInputs / kDepth, kPairs = kDepth / 8;
  using Samples = Words<kPairs / 2>;
  using Weights = Words<kPairs>;

  __device__ static void split(const PairRun<kPairs>& run, Samples (&planes)[2]) {
#pragma unroll
    for (int plane = 0; plane < 2; ++plane) {
      if constexpr (kPairs == 2) {
        planes[plane] = plane_of(run.pairs[0], run.pairs[1], plane);
      } else {
        planes[plane] = {plane_of(run.pairs[0], run.pairs[1], plane),
                         plane_of(run.pairs[2], run.pairs[3], plane)};
      }
    }
  }
};

/// A thread's share of the weights of 16 outputs. Rows g and g + 8 of the product are outputs 2g and 2g + 1,
/// so that a thread's sums are pairs of channels.
template <int kInputs>
class Fragments {
  using Own = Step<kInputs>;

 public:
  __device__ void load(const Pointwise& layer, int first) {
    const auto lane = static_cast<int>(threadIdx.x % kWarp);
    const int output = first + lane / 4 * 2;
    biases_ = __ldg(reinterpret_cast<const int2*>(layer.biases + output));
#pragma unroll
    for (int k = 0; k < Own::kCount; ++k) {
      PairRun<Own::kPairs> even, odd;
#pragma unroll
      for (int i = 0; i < Own::kPairs; ++i) {
        const auto both = aligned_run_at<2>(
            layer.weights + layer.place_of(output, k * Own::kDepth + 2 * (lane % 4 * Own::kPairs + i)));
        even.pairs[i] = both.pairs[0], odd.pairs[i] = both.pairs[1];
      }
      typename Own::Samples upper[2], lower[2];
      Own::split(even, upper), Own::split(odd, lower);
#pragma unroll
      for (int plane = 0; plane < 2; ++plane) {
        if constexpr (Own::kPairs == 2) {
          planes_[k][plane] = {upper[plane], lower[plane]};
        } else {
          planes_[k][plane] = {upper[plane].x, lower[plane].x, upper[plane].y, lower[plane].y};
        }
      }
    }
  }

  /// The thread's pair of channels, for each of its two pixels. Samples of two planes are signed.
  template <int kPlanes>
  __device__ uint2 times(const Pointwise& layer, const typename Own::Samples (&samples)[Own::kCount][kPlanes],
                         int floor) const {
    PlaneSums<2, kPlanes, kPlanes == 2> sums;
#pragma unroll
    for (int k = 0; k < Own::kCount; ++k) sums.add(planes_[k], samples[k]);
    const auto value = [&](int i) {
      return std::max(layer.finished(sums.total(i) + (i < 2 ? biases_.x : biases_.y)), floor);
    };
    return {pair_of(value(0), value(2)), pair_of(value(1), value(3))};
  }

 private:
  typename Own::Weights planes_[Own::kCount][2];
  int2 biases_;
};

template <int kInputs, int kOutputs, bool kHasStem>
class Tile {
  using Own = Step<kInputs>;
  using Samples = typename Own::Samples[Own::kCount][2];

 public:
  /// In words. The padding puts the four pixels that a warp stores at once in different banks.
  static constexpr int kPixelStride = std::max(kInputs, kOutputs) / 2 + 4;

  __device__ Tile(const BlockJob& job, const NetworkInput& input, int index, Pair* middle)
      : job_(job),
        input_(input),
        bounds_{0, 0, input.width(job.halvings), input.height(job.halvings)},
        left_(index % tiles_in(bounds_.width) * kOutputSide),
        top_(index / tiles_in(bounds_.width) * kOutputSide),
        middle_(middle) {}

  __device__ void multiply() const {
    const auto lane = static_cast<int>(threadIdx.x % kWarp), g = lane / 4, t = lane % 4;
    constexpr int kProducts = std::min(kOutputs, kWarpOutputs) / kMmaOutputs;
    const auto warp = static_cast<int>(threadIdx.x / kWarp), first_output = warp / kPixelWarps * kWarpOutputs;
    Fragments<kInputs> weights[kProducts];
#pragma unroll
    for (int i = 0; i < kProducts; ++i) weights[i].load(job_.pointwise, first_output + i * kMmaOutputs);
    Fragments<kStemInputs> stem;
    if constexpr (kHasStem) stem.load(job_.stem, 0);
    constexpr int kRounds = kMiddleSide * kMiddleSide / kPixelWarps / kMmaColumns;
#pragma unroll 2
    for (int round = 0; round < kRounds; ++round) {
      const int first = (round * kPixelWarps + warp % kPixelWarps) * kMmaColumns;
      const int x = left_ - 1 + first % kMiddleSide, y = top_ - 1 + first / kMiddleSide;
      Pair* own = middle_ + (first + 2 * t) * kPixelStride + first_output / 2 + g;
      Samples samples;
      if constexpr (kHasStem) {
        // The sums go through shared memory, to the threads that take them as samples.
        const uint32_t pixels[3][1] = {{pixel_at(2 * (x + g) - 1 + t, 2 * y - 1)},
                                       {pixel_at(2 * (x + g) - 1 + t, 2 * y)},
                                       {pixel_at(2 * (x + g) - 1 + t, 2 * y + 1)}};
        const uint2 values = stem.times(job_.stem, pixels, 0);
        own[0] = values.x, own[kPixelStride] = values.y;
        __syncwarp();
        const Pair* staged = middle_ + (first + g) * kPixelStride + first_output / 2 + 2 * t;
        Own::split({{staged[0], staged[1]}}, samples[0]);
        __syncwarp();
      } else {
        read_source(replicate(x + g, bounds_.width), replicate(y, bounds_.height), 2 * Own::kPairs * t,
                    samples);
      }
#pragma unroll
      for (int i = 0; i < kProducts; ++i) {
        const uint2 values = weights[i].times(job_.pointwise, samples, INT16_MIN);
        own[i * kMmaOutputs / 2] = bounds_.contains(x + 2 * t, y) ? values.x : 0;
        own[i * kMmaOutputs / 2 + kPixelStride] = bounds_.contains(x + 2 * t + 1, y) ? values.y : 0;
      }
    }
  }

  /// A thread takes a pair of channels of 2 x 2 pixels at a time.
  __device__ void filter() const {
    constexpr int kPairs = kOutputs / 2, kSquares = kOutputSide / 2;
    const auto pair = static_cast<int>(threadIdx.x % kPairs);
    int2 weights[BlockJob::kTaps + 1];
#pragma unroll
    for (int tap = 0; tap <= BlockJob::kTaps; ++tap) {
      const Pair both = __ldg(reinterpret_cast<const Pair*>(job_.depthwise) + tap * kPairs + pair);
      weights[tap] = {low_of(both), high_of(both)};
    }
    for (auto square = static_cast<int>(threadIdx.x / kPairs); square < kSquares * kSquares;
         square += threads_for(kOutputs) / kPairs) {
      const int column = square % kSquares * 2, row = square / kSquares * 2;
      if (!bounds_.contains(left_ + column, top_ + row)) continue;
      Pair values[4][4], highest = 0;
#pragma unroll
      for (int i = 0; i < 16; ++i)
        values[i / 4][i % 4] = middle_[((row + i / 4) * kMiddleSide + column + i % 4) * kPixelStride + pair];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        int2 sums = weights[BlockJob::kTaps];
#pragma unroll
        for (int tap = 0; tap < BlockJob::kTaps; ++tap) {
          const Pair both = values[i / 2 + tap / 3][i % 2 + tap % 3];
          sums.x += scale(low_of(both), weights[tap].x), sums.y += scale(high_of(both), weights[tap].y);
        }
        const Pair result = __vmaxs2(pair_of(sums.x, sums.y), pair_of(job_.floor, job_.floor));
        highest = i == 0 ? result : __vmaxs2(highest, result);
        const int x = left_ + column + i % 2, y = top_ + row + i / 2;
        if (job_.output.data && bounds_.contains(x, y))
          reinterpret_cast<Pair*>(job_.output.at(input_, x, y))[pair] = result;
      }
      if (job_.pooled.data)
        reinterpret_cast<Pair*>(job_.pooled.at(input_, (left_ + column) / 2, (top_ + row) / 2))[pair] =
            highest;
    }
  }

 private:
  __device__ uint32_t pixel_at(int x, int y) const {
    return input_.picture.bounds().contains(x, y) ? __ldg(input_.picture.row<uint32_t>(y) + x) : 0;
  }

  __device__ void read_source(int x, int y, int channel, Samples& samples) const {
#pragma unroll
    for (int k = 0; k < Own::kCount; ++k, channel += Own::kDepth) {
      auto run = aligned_run_at<Own::kPairs>(job_.source.at(input_, x, y) + channel);
      if (job_.coarse.data) {
        const auto more = aligned_run_at<Own::kPairs>(job_.coarse.at(input_, x / 2, y / 2) + channel);
#pragma unroll
        for (int i = 0; i < Own::kPairs; ++i) run.pairs[i] = __vadd2(run.pairs[i], more.pairs[i]);
      }
      Own::split(run, samples[k]);
    }
  }

  const BlockJob& job_;
  const NetworkInput& input_;
  const Rect bounds_;
  const int left_, top_;
  Pair* const middle_;
};

template <int kInputs, int kOutputs, bool kHasStem = false>
__global__ void __launch_bounds__(threads_for(kOutputs), 1024 / threads_for(kOutputs))
    block_kernel(const __grid_constant__ BlockJob job, const __grid_constant__ TileCounts counts) {
  using Own = Tile<kInputs, kOutputs, kHasStem>;
  __shared__ __align__(8) Pair middle[kMiddleSide * kMiddleSide * Own::kPixelStride];
  int index = static_cast<int>(blockIdx.x), input = 0;
  while (index >= counts.of[input]) index -= counts.of[input++];
  const Own tile(job, job.inputs[input], index, middle);
  tile.multiply();
  __syncthreads();
  tile.filter();
}

template <int kInputs, bool kHasStem = false>
auto kernel_for(int outputs) {
  return outputs == 64   ? block_kernel<kInputs, 64, kHasStem>
         : outputs == 32 ? block_kernel<kInputs, 32, kHasStem>
                         : block_kernel<kInputs, 16, kHasStem>;
}

}  // namespace

void BlockKernel::cuda(const Executor& executor, const BlockJob& job) {
  TileCounts counts{};
  unsigned total = 0;
  for (int i = 0; i < job.input_count; ++i)
    total += counts.of[i] =
        tiles_in(job.inputs[i].width(job.halvings)) * tiles_in(job.inputs[i].height(job.halvings));
  const int inputs = job.pointwise.inputs, outputs = job.pointwise.outputs;
  launch(executor, {total, static_cast<unsigned>(threads_for(outputs))},
         job.stem.weights ? kernel_for<kMinChannels, true>(outputs)
         : inputs == 64   ? kernel_for<64>(outputs)
         : inputs == 32   ? kernel_for<32>(outputs)
                          : kernel_for<16>(outputs),
         job, counts);
}

}  // namespace keen
