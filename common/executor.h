// Where a kernel runs.
#pragma once

#include <memory>

#include "common/gpu/graph.h"
#include "common/gpu/stream_pool.h"
#include "common/image.h"
#include "common/simd_level.h"
#include "common/threads.h"

namespace keen {

/// The reference (no SIMD level, no streams), a SIMD level with threads, or a GPU. On a GPU the planes given
/// to a kernel are device memory, and its work is only queued, on the compute stream.
struct Executor {
  SimdLevel simd = SimdLevel::none;
  std::shared_ptr<Workers> workers;
  gpu::StreamPoolPtr streams;
  gpu::Graph* graph = nullptr;  ///< if set, kernels are noted there, to be started together

  static Executor reference() { return cpu(SimdLevel::none, 1); }
  static Executor cpu(SimdLevel level, int threads) {
    return {level, std::make_shared<Workers>(threads), nullptr};
  }
  static Executor cuda(gpu::StreamPoolPtr streams) {
    return {default_simd_level(), std::make_shared<Workers>(1), std::move(streams)};
  }

  /// Itself, or in place of a GPU all cores.
  Executor host() const { return on_gpu() ? cpu(default_simd_level(), 0) : *this; }

  bool on_gpu() const { return streams != nullptr; }
  /// `simd` alone does not say this, since a GPU's executor has a level too, for its work on the host.
  bool on_simd() const { return !on_gpu() && simd != SimdLevel::none; }
  /// Null on the host.
  gpu::DevicePtr device() const { return streams ? streams->device() : nullptr; }
  /// What is queued on it comes after all kernels so far.
  const gpu::Stream& stream() const {
    if constexpr (kHaveCuda) {
      if (graph) graph->start_singly(streams->compute);
    }
    return streams->compute;
  }
  /// Until all that is queued has been done.
  void wait() const {
    if (on_gpu()) stream().wait();
  }
  const char* name() const {
    return on_gpu() ? "cuda" : simd == SimdLevel::none ? "reference" : name_of(simd);
  }

  /// Copies between planes of one shape, which both lie where this executor works.
  void copy(const Plane& from, const Plane& to) const;
  void zero(void* memory, size_t bytes) const;

  /// Copy from the host to where this executor works, and back. Both have finished when they return.
  void upload(const gpu::Copy& copy, gpu::Transfer kind = gpu::Transfer::table_up) const;
  void download(const gpu::Copy& copy, gpu::Transfer kind = gpu::Transfer::results_down) const {
    upload(copy, kind);
  }
};

gpu::Copy copy_between(const Plane& from, const Plane& to);

/// Calls `body(executor)`. On a GPU, the kernels that it queues are started with one call.
template <class Body>
void as_graph(const Executor& executor, gpu::Graph& graph, Body body) {
  if constexpr (kHaveCuda) {
    if (executor.on_gpu()) {
      Executor noting = executor;
      noting.graph = &graph;
      graph.discard();  // what an error has left
      body(noting);
      return graph.start(executor.stream());
    }
  }
  body(executor);
}

/// Runs the one of a kernel's `reference`, `simd` and `cuda` functions that suits the executor.
template <class Kernel, class... Arguments>
auto dispatch(const Executor& executor, Arguments&&... arguments) {
  if constexpr (kHaveCuda) {
    if (executor.on_gpu()) return Kernel::cuda(executor, arguments...);
  }
  if (executor.on_simd()) return Kernel::simd(executor, arguments...);
  return Kernel::reference(arguments...);
}

}  // namespace keen
