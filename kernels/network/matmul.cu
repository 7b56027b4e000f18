// CUTLASS gives the main loop of a block. The kernel is ours, so that it can join a frame's graph.
#include <cutlass/gemm/threadblock/default_mma.h>

#include "kernels/network/matmul.h"
#include "kernels/support/launch.cuh"

namespace keen {
namespace {

namespace gemm = cutlass::gemm;
using cutlass::layout::ColumnMajor, cutlass::layout::RowMajor;

template <class Architecture, class Instruction, int kStages>
using BlockMma = typename gemm::threadblock::DefaultMma<
    uint8_t, RowMajor, 16, int8_t, ColumnMajor, 16, int32_t, RowMajor, cutlass::arch::OpClassTensorOp,
    Architecture, gemm::GemmShape<kMatmulTile, kMatmulTile, kMatmulTile>,
    gemm::GemmShape<kMatmulTile / 2, kMatmulTile / 2, kMatmulTile>, Instruction, kStages,
    cutlass::arch::OpMultiplyAddSaturate>::ThreadblockMma;

constexpr int kWarps = 4;

__global__ void __launch_bounds__(kWarps* kWarp)
    matmul_kernel(MatmulShape shape, const uint8_t* left, const int8_t* right, int32_t* product) {
#if __CUDA_ARCH__ >= 800
  using Mma = BlockMma<cutlass::arch::Sm80, gemm::GemmShape<16, 8, 32>, 4>;
#else
  using Mma = BlockMma<cutlass::arch::Sm75, gemm::GemmShape<8, 8, 16>, 2>;
#endif
  __shared__ typename Mma::SharedStorage shared;
  const auto [rows, columns, depth, batches] = shape;
  const auto thread = static_cast<int>(threadIdx.x), row = static_cast<int>(blockIdx.y),
             column = static_cast<int>(blockIdx.x);
  const int warp = __shfl_sync(kWholeWarp, thread / kWarp, 0);
  const size_t batch = blockIdx.z;
  typename Mma::IteratorA from_left({RowMajor(depth)}, const_cast<uint8_t*>(left) + batch * rows * depth,
                                    {rows, depth}, thread, {row * kMatmulTile, 0});
  typename Mma::IteratorB from_right({ColumnMajor(depth)},
                                     const_cast<int8_t*>(right) + batch * columns * depth, {depth, columns},
                                     thread, {0, column * kMatmulTile});
  typename Mma::FragmentC sums;
  sums.clear();
  Mma(shared, thread, warp, thread % kWarp)(depth / kMatmulTile, sums, from_left, from_right, sums);

  typename Mma::Operator::IteratorC to({product + batch * rows * columns, RowMajor(columns)}, thread % kWarp);
  to.add_tile_offset({2 * row + warp % 2, 2 * column + warp / 2});
  to.store(sums);
}

}  // namespace

void Matmul::multiply_on_gpu(const Executor& executor, const uint8_t* left, int32_t* product) const {
  const dim3 blocks(shape_.columns / kMatmulTile, shape_.rows / kMatmulTile, shape_.batches);
  launch(executor, {blocks, kWarps * kWarp}, matmul_kernel, shape_, left, values_.data(), product);
}

}  // namespace keen
