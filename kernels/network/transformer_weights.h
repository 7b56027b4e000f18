// The weights of DINOv2-small (Oquab et al., 2023), a vision transformer, made ready for 8-bit arithmetic.
#pragma once

#include <functional>

#include "kernels/network/layer.h"

namespace keen {

inline constexpr int kTokenWidth = 384, kHeads = 6, kHeadWidth = 64, kHiddenWidth = 1536;
/// The hidden layer is worked out, and quantised, in so many parts.
inline constexpr int kHiddenSlices = 3, kSliceWidth = kHiddenWidth / kHiddenSlices;
/// A token starts as a square of pixels: its red bytes row by row, then its green and its blue, and padding.
inline constexpr int kPatchSide = 14, kPatchBytes = round_up(3 * kPatchSide * kPatchSide, kLayerTile);

struct TransformerWeights {
  /// Gives the tensor of that name, which must have so many values.
  using Tensors = std::function<std::span<const float>(const std::string& name, size_t size)>;
  TransformerWeights(const Executor& host, const Tensors& tensors, int block_count);

  /// What is added to each patch of a grid, row by row, and then the class token.
  std::vector<float> positions(int columns, int rows) const;

  struct Block {
    Linear attend;  ///< gives queries, keys, and values in their own steps
    std::vector<float> value_scales;
    Linear project, expand;
    std::array<Linear, kHiddenSlices> contract;  ///< their outputs add up
  };
  Linear embed;
  std::vector<Block> blocks;

 private:
  std::vector<float> class_token_, trained_positions_;
};

}  // namespace keen
