// A block takes a task, and a warp a row. Weights go from the second cache straight into registers, since a
// chunk uses each only once. A file that includes this is compiled without fused multiply-adds.
#pragma once

#include "kernels/network/chunks.h"
#include "kernels/support/mma.cuh"
#include "kernels/support/team.cuh"

namespace keen {

struct BlockMachine {
  using Team = Group<kWarp>;
  using SmallTeam = Group<4>;
  static constexpr int kWarps = 16;

  /// A warp takes a panel at a time. Neither the order of inputs nor that of outputs matters to a product, so
  /// each thread takes those that it can load 16 bytes at a time: inputs from 16 t on, and outputs from 4 g
  /// on. It ends up with eight outputs from 8 t on.
  __device__ static void apply(const Layer& layer, const LayerInput& input, Matrix<float> output) {
    const int g = Team::first() / 4, t = Team::first() % 4;
    const int rows[] = {std::min(g, input.rows - 1), std::min(g + 8, input.rows - 1)};
    for (int first = warp() * Layer::kPanel; first < layer.outputs; first += kWarps * Layer::kPanel) {
      const int own = first + 8 * t;
      prefetch(layer.sums + own), prefetch(layer.scales + own), prefetch(layer.biases + own);
      int sums[4][4] = {};
      add_products(sums, &layer.weight(first + 4 * g, 16 * t), input.bytes[rows[0]] + 16 * t,
                   input.bytes[rows[1]] + 16 * t, layer.inputs);
      const auto weight_sums = eight_of(layer.sums + own);
      const auto scales = eight_of(layer.scales + own), biases = eight_of(layer.biases + own);
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        if (g + 8 * half >= input.rows) break;
        const auto [scale, zero] = input.scales[rows[half]];
        Eight<float> values;
#pragma unroll
        for (int i = 0; i < 8; ++i)
          values.at[i] = Layer::value(sums[i % 4][2 * half + i / 4] - zero * weight_sums.at[i], scales.at[i],
                                      scale, biases.at[i]);
        *reinterpret_cast<Eight<float>*>(output[rows[half]] + own) = values;
      }
    }
    __syncthreads();
  }

  /// For one tile of outputs, which would keep only two warps busy. Here they share out the inputs, and add
  /// up their sums in `room`, whose rows are as long as the input's. It is a task's last step.
  __device__ static void apply_narrow(const Layer& layer, const LayerInput& input, Matrix<float> output,
                                      Matrix<float> room) {
    constexpr int kPanels = kLayerTile / Layer::kPanel, kShares = 4;
    const int g = Team::first() / 4, t = Team::first() % 4, share = warp() / kPanels,
              first = warp() % kPanels * Layer::kPanel;
    const int tiles = layer.inputs / kLayerTile, shares = std::min(tiles, +kShares);
    const auto partial = [&](int row, int own) {
      return reinterpret_cast<int*>(room[row]) + own * kLayerTile;
    };
    if (share < shares) {
      const int begin = tiles * share / shares * kLayerTile, end = tiles * (share + 1) / shares * kLayerTile;
      int sums[4][4] = {};
      add_products(sums, &layer.weight(first + 4 * g, begin + 16 * t),
                   input.bytes[std::min(g, input.rows - 1)] + begin + 16 * t,
                   input.bytes[std::min(g + 8, input.rows - 1)] + begin + 16 * t, end - begin);
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        if (g + i / 8 * 8 < input.rows)
          partial(g + i / 8 * 8, share)[first + 8 * t + i % 8] = sums[i % 4][i / 4];
      }
    }
    __syncthreads();
    if (warp() >= input.rows) return;
    const auto [scale, zero] = input.scales[warp()];
    each_item<Team>(kLayerTile, [&, scale = scale, zero = zero](int out) {
      int sum = -zero * layer.sums[out];
      for (int own = 0; own < shares; ++own) sum += partial(warp(), own)[out];
      output[warp()][out] = Layer::value(sum, layer.scales[out], scale, layer.biases[out]);
    });
  }

  template <class Body>
  __device__ static void each_row(int count, Body body) {
    if (warp() < count) body(warp());
    __syncthreads();
  }

  template <class Body>
  __device__ static void each_small_row(int count, Body body) {
    if (const int row = static_cast<int>(threadIdx.x) / SmallTeam::step(); row < count) body(row);
    __syncthreads();
  }

 private:
  template <class T>
  struct alignas(16) Eight {
    T at[8];
  };

  __device__ static void prefetch(const void* address) { asm volatile("prefetch.L1 [%0];" ::"l"(address)); }
  __device__ static int warp() { return static_cast<int>(threadIdx.x) / kWarp; }
  template <class T>
  __device__ static Eight<T> eight_of(const T* items) {
    return *reinterpret_cast<const Eight<T>*>(items);
  }

  __device__ static void add_products(int (&sums)[4][4], const int8_t* weights, const uint8_t* upper,
                                      const uint8_t* lower, int inputs) {
    int first = 0;
#pragma unroll 1
    for (; first + 2 * kLayerTile <= inputs; first += 2 * kLayerTile)
      add_tiles<2>(sums, weights + first * Layer::kPanel, upper + first, lower + first);
    if (first < inputs) add_tiles<1>(sums, weights + first * Layer::kPanel, upper + first, lower + first);
  }

  /// All their loads are under way at once, which hides the cache's delay.
  template <int kCount>
  __device__ static void add_tiles(int (&sums)[4][4], const int8_t* weights, const uint8_t* upper,
                                   const uint8_t* lower) {
    uint4 quads[kCount][4];
#pragma unroll
    for (int i = 0; i < kCount * 4; ++i)
      quads[i / 4][i % 4] = __ldcg(reinterpret_cast<const uint4*>(
          weights + (i / 4 * kLayerTile + i % 4 * Layer::kQuad) * Layer::kPanel));
#pragma unroll
    for (int tile = 0; tile < kCount; ++tile) {
      const uint4 a = *reinterpret_cast<const uint4*>(upper + tile * kLayerTile),
                  b = *reinterpret_cast<const uint4*>(lower + tile * kLayerTile);
      add_step(sums, {a.x, b.x, a.y, b.y}, quads[tile][0], quads[tile][1]);
      add_step(sums, {a.z, b.z, a.w, b.w}, quads[tile][2], quads[tile][3]);
    }
  }

  __device__ static void add_step(int (&sums)[4][4], uint4 bytes, uint4 first, uint4 second) {
    multiply_add<false, true>(sums[0], bytes, {first.x, second.x});
    multiply_add<false, true>(sums[1], bytes, {first.y, second.y});
    multiply_add<false, true>(sums[2], bytes, {first.z, second.z});
    multiply_add<false, true>(sums[3], bytes, {first.w, second.w});
  }
};

template <class Job>
__global__ void __launch_bounds__(BlockMachine::kWarps* kWarp) chunk_kernel(const __grid_constant__ Job job) {
  extern __shared__ __align__(16) uint8_t scratch[];
  job.run(BlockMachine{}, static_cast<int>(blockIdx.x), scratch);
}

template <class Job>
void ChunkKernel<Job>::cuda(const Executor& executor, const Job& job) {
  launch(executor, {static_cast<unsigned>(job.count()), BlockMachine::kWarps * kWarp, job.scratch_bytes()},
         chunk_kernel<Job>, job);
}

}  // namespace keen
