#include "common/gpu/graph.h"

#include <algorithm>
#include <string_view>

#include "common/gpu/branch.h"
#include "common/gpu/cuda_check.h"

namespace keen::gpu {
namespace {

constexpr const char* kDoing = "starting kernels";

/// One launch as CUDA takes it.
class Parameters {
 public:
  Parameters(const auto& list, size_t index) {
    const auto& node = list.nodes[index];
    for (size_t i = node.first_argument; i < list.offsets.size() && list.offsets[i] < node.end_byte; ++i)
      arguments_.push_back(const_cast<char*>(&list.bytes[list.offsets[i]]));
    const auto& [kernel, blocks, threads, shared_bytes] = node.launch;
    of = {const_cast<void*>(kernel), dim3(blocks[0], blocks[1], blocks[2]),
          dim3(threads[0], threads[1], threads[2]), shared_bytes, arguments_.data()};
  }

  cudaKernelNodeParams of{};

 private:
  std::vector<void*> arguments_;
};

/// A GPU hands out all blocks of one kernel before any of the next, so a frame's small kernels would each
/// wait behind a large one of another frame. They go first. Of large ones the earliest in its frame goes
/// first, which keeps many frames under way, so that their small kernels fill the gaps.
class Priorities {
 public:
  explicit Priorities(const Device& device) {
    check(cudaDeviceGetStreamPriorityRange(&lowest_, &highest_), kDoing);
    highest_ = std::min(highest_ + 1, lowest_);  // the very highest is that of urgent streams
    check(cudaDeviceGetAttribute(&processors_, cudaDevAttrMultiProcessorCount, device.ordinal()), kDoing);
  }

  /// Lower numbers go first.
  int of(const Graph::Launch& launch, size_t index, size_t count) const {
    // For each multiprocessor: about two rounds of blocks, which are over in some 10 us.
    constexpr int64_t kMaxThreadsOfASmallKernel = 1360;
    int64_t threads = 1;
    for (int i = 0; i < 3; ++i) threads *= int64_t{launch.blocks[i]} * launch.threads[i];
    if (threads <= kMaxThreadsOfASmallKernel * processors_) return highest_;
    return lowest_ - (lowest_ - highest_) * static_cast<int>(count - 1 - index) / static_cast<int>(count);
  }

 private:
  int lowest_ = 0, highest_ = 0, processors_ = 0;
};

/// The nodes that the next one waits for.
class Dependencies {
 public:
  std::vector<cudaGraphNode_t> nodes;

  void follow(const Graph::Launch& mark) {
    if (mark == mark_of(Branch::first)) return forks_.push_back({nodes});
    // The kernels before it have been started singly.
    if (forks_.empty()) return;
    Fork& fork = forks_.back();
    for (cudaGraphNode_t node : nodes) {
      if (std::ranges::count(fork.ends, node) == 0) fork.ends.push_back(node);
    }
    nodes = mark == mark_of(Branch::next) ? fork.start : fork.ends;
    if (mark == mark_of(Branch::join)) forks_.pop_back();
  }

 private:
  struct Fork {
    std::vector<cudaGraphNode_t> start, ends;
  };
  std::vector<Fork> forks_;
};

}  // namespace

/// Its methods need the device's context.
class Graph::Built {
 public:
  explicit Built(DevicePtr device) : device_(std::move(device)) {}
  Built(const Built&) = delete;
  Built& operator=(const Built&) = delete;
  ~Built() try {
    const ContextScope scope(*device_);
    if (executable_) cudaGraphExecDestroy(executable_);
    if (graph_) cudaGraphDestroy(graph_);
  } catch (const Error&) {
    return;  // the context has taken them with it
  }

  /// On an urgent stream, the kernels keep its priority.
  void build(const List& list, bool urgent) {
    check(cudaGraphCreate(&graph_, 0), kDoing);
    const Priorities priorities(*device_);
    Dependencies before;
    for (size_t i = 0; i < list.nodes.size(); ++i) {
      cudaGraphNode_t& node = nodes_.emplace_back();
      if (!list.nodes[i].launch.kernel) {
        before.follow(list.nodes[i].launch);
        continue;
      }
      const Parameters parameters(list, i);
      check(cudaGraphAddKernelNode(&node, graph_, before.nodes.data(), before.nodes.size(), &parameters.of),
            kDoing);
      before.nodes = {node};
      cudaLaunchAttributeValue attribute{};
      attribute.priority = priorities.of(list.nodes[i].launch, i, list.nodes.size());
      check(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributePriority, &attribute), kDoing);
    }
    check(cudaGraphInstantiate(&executable_, graph_, urgent ? 0 : cudaGraphInstantiateFlagUseNodePriority),
          kDoing);
    list_ = list;
  }

  bool suits(const DevicePtr& device, const List& list) const {
    return device == device_ && std::ranges::equal(list.nodes, list_.nodes, {}, &Node::launch, &Node::launch);
  }

  /// Takes the list, and leaves another in its place.
  void start(const Stream& stream, List& list) {
    for (size_t i = 0; i < nodes_.size(); ++i) {
      const auto bytes = [i](const List& of) {
        return std::string_view(of.bytes.data() + of.nodes[i].first_byte,
                                of.bytes.data() + of.nodes[i].end_byte);
      };
      if (bytes(list) == bytes(list_)) continue;
      const Parameters parameters(list, i);
      check(cudaGraphExecKernelNodeSetParams(executable_, nodes_[i], &parameters.of), kDoing);
    }
    std::swap(list, list_);
    check(cudaGraphLaunch(executable_, static_cast<cudaStream_t>(stream.handle())), kDoing);
  }

 private:
  DevicePtr device_;
  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t executable_ = nullptr;
  std::vector<cudaGraphNode_t> nodes_;
  List list_;  ///< as the executable has it
};

void Graph::start(const Stream& stream) {
  if (noted_.nodes.empty()) return;
  const ContextScope scope(*stream.device());
  const bool urgent = stream.priority() == Priority::urgent;
  std::shared_ptr<Built>& built = urgent ? built_urgent_ : built_;
  if (!built || !built->suits(stream.device(), noted_)) {
    built = std::make_shared<Built>(stream.device());
    built->build(noted_, urgent);
  }
  built->start(stream, noted_);
  discard();
}

void Graph::start_singly(const Stream& stream) {
  for (size_t i = 0; i < noted_.nodes.size(); ++i) {
    if (!noted_.nodes[i].launch.kernel) continue;
    const ContextScope scope(*stream.device());
    const Parameters parameters(noted_, i);
    const cudaKernelNodeParams& of = parameters.of;
    check(cudaLaunchKernel(of.func, of.gridDim, of.blockDim, of.kernelParams, of.sharedMemBytes,
                           static_cast<cudaStream_t>(stream.handle())),
          kDoing);
  }
  discard();
}

}  // namespace keen::gpu
