// A convolutional network as a list of blocks, in floats as it is read, and in fixed point as it runs.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "kernels/network/block.h"

namespace keen {

struct ConvNet {
  struct Convolution {
    int inputs = 0;              ///< the weights of each output
    std::vector<float> weights;  ///< output by output
    std::vector<float> biases;

    int outputs() const { return static_cast<int>(biases.size()); }
  };
  /// What an earlier block has made.
  struct Source {
    int block = -1;  ///< with none, it is the stem's
    bool is_pooled = false;
    bool operator==(const Source&) const = default;
  };
  struct Block {
    Source source;
    std::optional<Source> coarse;
    int halvings = 0;
    Convolution pointwise, depthwise;
    bool has_relu = false;
  };
  /// Some channels of a block.
  struct Output {
    int block = 0, first = 0, channels = 0;
    bool has_sigmoid = false;
  };

  Convolution stem;  ///< its inputs are blue, green and red, each of 3 x 3
  std::vector<Block> blocks;
  std::map<std::string, Output> outputs;
};

/// Holds a network where an executor works.
class PlacedConvNet {
 public:
  struct Results {
    std::vector<NetworkInput> inputs;
    std::vector<Tensor> blocks;  ///< only those with outputs have data

    /// Queues the copy to the host. The tensors then lie there.
    void download(const Executor& executor, DeviceArray<int16_t>& outputs);
  };

  /// It waits for the GPU. Throws if a weight is too large for fixed point.
  PlacedConvNet(const Executor& executor, const ConvNet& network);

  /// Queues the work on up to `BlockJob::kMaxInputs` RGBx pictures. The results lie in `outputs`.
  Results run(const Executor& executor, std::span<const Plane> pictures, DeviceArray<int16_t>& activations,
              DeviceArray<int16_t>& outputs) const;

 private:
  /// Where a block keeps a tensor. Those that are not needed at the same time share a slot.
  struct Slot {
    bool is_output = false;
    size_t size = 0;  ///< for each tile
  };
  struct Step {
    BlockJob job;  ///< with no pictures or data
    int source = -1, coarse = -1, output = -1, pooled = -1;
  };

  Pointwise place(const Executor& executor, const ConvNet::Convolution& layer, int inputs, double input_unit);
  void plan_memory(const ConvNet& network);

  std::vector<Step> steps_;
  std::vector<Slot> slots_;
  std::vector<DeviceArray<int16_t>> weights_;
  std::vector<DeviceArray<int>> biases_;
};

}  // namespace keen
