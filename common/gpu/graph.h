// Starts the many kernels of a frame with one call.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "common/gpu/device.h"

namespace keen::gpu {

/// Launches are noted afresh for every frame. While their kernels and grids stay the same, one CUDA graph
/// serves, and only the arguments that have changed are sent. Nothing is captured from a stream, so other
/// users of the context cannot disturb it.
class Graph {
 public:
  struct Launch {
    const void* kernel;
    std::array<unsigned, 3> blocks, threads;
    unsigned shared_bytes;

    bool operator==(const Launch&) const = default;
  };

  template <class... Arguments>
  void add(const Launch& launch, const Arguments&... arguments) {
    noted_.nodes.push_back({launch, noted_.offsets.size(), noted_.bytes.size()});
    (append(std::as_bytes(std::span(&arguments, 1))), ...);
    noted_.nodes.back().end_byte = noted_.bytes.size();
  }

  /// Queues what has been noted, in order.
  void start(const Stream& stream);
  /// Likewise, but leaves the graph as it is. For when other work must come in between.
  void start_singly(const Stream& stream);
  void discard() { noted_.nodes.clear(), noted_.offsets.clear(), noted_.bytes.clear(); }

 private:
  struct Node {
    Launch launch;
    size_t first_argument, first_byte, end_byte = 0;
  };
  struct List {
    std::vector<Node> nodes;
    std::vector<size_t> offsets;  ///< of each argument
    std::string bytes;            ///< which compares far faster than a vector of `std::byte`
  };
  class Built;

  void append(std::span<const std::byte> argument) {
    noted_.offsets.push_back(noted_.bytes.size());
    noted_.bytes.append(reinterpret_cast<const char*>(argument.data()), argument.size());
  }

  List noted_;
  std::shared_ptr<Built> built_, built_urgent_;
};

}  // namespace keen::gpu
