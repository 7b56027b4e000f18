// A block takes a task, and a warp a row. Weights go from the second cache straight into registers, since a
// chunk uses each only once. A file that includes this is compiled without fused multiply-adds.
#pragma once

#include "kernels/network/chunks.h"
#include "kernels/support/mma.cuh"
#include "kernels/support/team.cuh"

namespace keen {

struct BlockMachine {
  using Team = Group<kWarp>;
  static constexpr int kWarps = 16;

  /// A warp takes a panel at a time. Neither the order of inputs nor that of outputs matters to a product, so
  /// each thread takes those that it can load 16 bytes at a time: inputs from 16 t on, and outputs from 4 g
  /// on. It ends up with eight outputs from 8 t on.
  __device__ static void apply(const Layer& layer, const LayerInput& input, Matrix<float> output) {
    const int g = Team::first() / 4, t = Team::first() % 4;
    const int rows[] = {std::min(g, input.rows - 1), std::min(g + 8, input.rows - 1)};
    for (int first = warp() * Layer::kPanel; first < layer.outputs; first += kWarps * Layer::kPanel) {
      const int own = first + 8 * t;
      const auto weight_sums = eight_of(layer.sums + own);
      const auto scales = eight_of(layer.scales + own), biases = eight_of(layer.biases + own);
      int sums[4][4] = {};
      add_products(sums, &layer.weight(first + 4 * g, 16 * t), input.bytes[rows[0]] + 16 * t,
                   input.bytes[rows[1]] + 16 * t, layer.inputs);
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

  template <class Body>
  __device__ static void each_row(int count, Body body) {
    if (warp() < count) body(warp());
    __syncthreads();
  }

 private:
  template <class T>
  struct alignas(16) Eight {
    T at[8];
  };

  __device__ static int warp() { return static_cast<int>(threadIdx.x) / kWarp; }
  template <class T>
  __device__ static Eight<T> eight_of(const T* items) {
    return *reinterpret_cast<const Eight<T>*>(items);
  }

  __device__ static void add_products(int (&sums)[4][4], const int8_t* weights, const uint8_t* upper,
                                      const uint8_t* lower, int inputs) {
    // So many loads are under way at once, which hides the cache's delay.
    constexpr int kSteps = 3, kQuadBytes = Layer::kPanel * Layer::kQuad;
    for (int first = 0; first < inputs; first += kSteps * kLayerTile) {
      uint4 quads[kSteps][4];
#pragma unroll
      for (int i = 0; i < kSteps * 4; ++i) {
        const int in = first + i / 4 * kLayerTile;
        if (in < inputs)
          quads[i / 4][i % 4] =
              __ldcg(reinterpret_cast<const uint4*>(weights + in * Layer::kPanel + i % 4 * kQuadBytes));
      }
#pragma unroll
      for (int step = 0; step < kSteps; ++step) {
        const int in = first + step * kLayerTile;
        if (in >= inputs) break;
        const uint4 a = *reinterpret_cast<const uint4*>(upper + in),
                    b = *reinterpret_cast<const uint4*>(lower + in);
        add_step(sums, {a.x, b.x, a.y, b.y}, quads[step][0], quads[step][1]);
        add_step(sums, {a.z, b.z, a.w, b.w}, quads[step][2], quads[step][3]);
      }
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
  launch(executor,
         {static_cast<unsigned>(job.count()), BlockMachine::kWarps * kWarp, job.scratch_bytes(),
          attribute_of(executor, cudaDevAttrMaxSharedMemoryPerBlockOptin)},
         chunk_kernel<Job>, job);
}

}  // namespace keen
