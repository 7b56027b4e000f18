// One block of a depthwise-separable network: a 1 x 1 convolution, a 3 x 3 one on each channel, and what
// comes just before and after them. What lies between never leaves a core's cache or a GPU's shared memory.
//
// Activations are 16-bit fixed point, and sums wrap, so every back end gives the same bits. `Layer` cannot
// serve: with 16 to 64 channels, finding each pixel's scale would cost as much as its products.
#pragma once

#include "kernels/luma/levels.h"

namespace keen {

/// Activations reach 32. After batch normalisation, YuNet's stay under 8 on photographs.
inline constexpr int kActivationBits = 10;
/// A block has 16, 32 or 64 channels.
inline constexpr int kMinChannels = 16, kMaxBlockChannels = 64;
/// A network halves a picture up to so many times, so pictures are padded with black to whole tiles.
inline constexpr int kMaxHalvings = 5, kTileSide = 1 << kMaxHalvings;

struct Pointwise {
  int inputs = 0, outputs = 0;
  int shift = 0;
  const int16_t* weights = nullptr;  ///< an output's lie in pairs, as multiply-add instructions take them
  const int* biases = nullptr;       ///< with the half that rounds

  KEEN_HD int place_of(int output, int input) const { return (input / 2 * outputs + output) * 2 + input % 2; }
  KEEN_HD int finished(int sum) const { return saturated(sum >> shift); }
};

/// The first convolution is 3 x 3 with a stride of 2, on RGBx bytes. As a `Pointwise` it has four pixels of
/// each row for inputs, of which the last has no weight.
inline constexpr int kStemRowInputs = 16, kStemInputs = 3 * kStemRowInputs;

/// One of the pictures that go through a network together.
struct NetworkInput {
  Plane picture;       ///< RGBx
  int first_tile = 0;  ///< the tiles of those before it

  KEEN_HD int width(int halvings) const { return round_up(picture.width, kTileSide) >> halvings; }
  KEEN_HD int height(int halvings) const { return round_up(picture.height, kTileSide) >> halvings; }
};

/// Activations of all the pictures, one after another, with each pixel's channels together.
struct Tensor {
  /// The fast paths read this many samples before and after.
  static constexpr int kMargin = 16 * kMaxBlockChannels;

  int16_t* data = nullptr;
  int channels = 0, halvings = 0;

  KEEN_HD ptrdiff_t size_of(int tiles) const {
    return (ptrdiff_t{tiles} << 2 * (kMaxHalvings - halvings)) * channels;
  }
  KEEN_HD int16_t* at(const NetworkInput& input, int x, int y) const {
    return data + size_of(input.first_tile) + ptrdiff_t{y * input.width(halvings) + x} * channels;
  }
};

struct BlockJob {
  static constexpr int kMaxInputs = 6, kTaps = 9;

  NetworkInput inputs[kMaxInputs];
  int input_count = 0;
  int halvings = 0;
  Pointwise stem;  ///< if it has weights, the block reads the pictures through it and a ReLU
  Tensor source;   ///< or else this,
  Tensor coarse;   ///< plus this at twice its size, if it has data
  Pointwise pointwise;
  const int16_t* depthwise = nullptr;  ///< all channels' Q15 weights for each tap, and then their biases
  int floor = INT16_MIN;               ///< 0 is a ReLU
  Tensor output, pooled;               ///< either may have no data; the second has the maxima of 2 x 2
};

struct BlockKernel {
  static void reference(const BlockJob& job);
  static void simd(const Executor& executor, const BlockJob& job);
  static void cuda(const Executor& executor, const BlockJob& job);
};

}  // namespace keen
