// Products of 8-bit matrices: by oneDNN on the CPU, and by CUTLASS on the GPU. Every back end gives the same
// integers.
#pragma once

#include "common/device_array.h"

namespace keen {

/// The right-hand matrix stays within this. Processors with no dot products add pairs of products in 16 bits,
/// which larger values would saturate.
inline constexpr int kMaxWeight = 63;
/// Rows, columns and the depth are multiples of this on a GPU. On the host, any number of rows will do.
inline constexpr int kMatmulTile = 64;

struct MatmulShape {
  int rows = 0, columns = 0, depth = 0, batches = 1;

  size_t right_size() const { return static_cast<size_t>(batches) * columns * depth; }
};

/// A right-hand matrix, which lies where the executor works. Several threads may multiply by it at once.
class Matmul {
 public:
  /// Gives the memory for its values, as [batch][column][depth]. They are zero.
  int8_t* prepare(const Executor& executor, const MatmulShape& shape);
  /// After its values have changed.
  void pack();
  /// All in one, for values that will not change. It waits for the GPU.
  void assign(const Executor& executor, const MatmulShape& shape, std::span<const int8_t> values);

  /// From [batch][row][depth] to [batch][row][column], on the calling thread.
  void multiply(const Executor& executor, const uint8_t* left, int32_t* product) const;

 private:
  struct Packed;
  void multiply_on_gpu(const Executor& executor, const uint8_t* left, int32_t* product) const;

  MatmulShape shape_;
  DeviceArray<int8_t> values_;
  std::shared_ptr<Packed> packed_;  ///< in oneDNN's own layout
};

}  // namespace keen
