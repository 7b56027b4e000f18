// Where a kernel runs.
#pragma once

#include <memory>

#include "common/gpu/lanes.h"
#include "common/image.h"
#include "common/simd_level.h"
#include "common/threads.h"

namespace keen {

/// The reference (no SIMD level, no lanes), a SIMD level with threads, or a GPU. On a GPU the planes given
/// to a kernel are device memory, and its work is only queued, on the compute lane.
struct Executor {
  SimdLevel simd = SimdLevel::none;
  std::shared_ptr<Workers> workers;
  gpu::LanesPtr lanes;

  static Executor reference() { return cpu(SimdLevel::none, 1); }
  static Executor cpu(SimdLevel level, int threads) {
    return {level, std::make_shared<Workers>(threads), nullptr};
  }
  static Executor cuda(gpu::LanesPtr lanes) {
    return {SimdLevel::none, std::make_shared<Workers>(1), std::move(lanes)};
  }

  bool on_gpu() const { return lanes != nullptr; }
  /// Null on the host.
  gpu::DevicePtr device() const { return lanes ? lanes->device() : nullptr; }
  const gpu::Stream& stream() const { return lanes->compute; }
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

  /// Bring tables to where this executor works, and results back. Both have finished when they return.
  void upload(const gpu::Copy& copy) const;
  void download(const gpu::Copy& copy) const;
};

gpu::Copy copy_between(const Plane& from, const Plane& to);

/// Working memory that lies wherever the executor works, and is kept from frame to frame.
class Scratch {
 public:
  template <class T = uint8_t>
  T* reserve(const Executor& executor, size_t count) {
    return executor.on_gpu() ? device_.reserve<T>(executor.device(), count) : host_.reserve<T>(count);
  }

  /// A copy of a table.
  template <class T>
  const T* holding(const Executor& executor, const std::vector<T>& table) {
    T* copy = reserve<T>(executor, table.size() + 1);
    if (!table.empty()) executor.upload({copy, table.data(), table.size() * sizeof(T)});
    return copy;
  }

  Plane plane_like(const Executor& executor, const Plane& shape) {
    Plane plane = shape.padded_shape();
    plane.data = reserve(executor, plane.span_bytes());
    return plane;
  }

 private:
  AlignedBytes host_;
  gpu::DeviceBytes device_;
};

/// Runs the one of a kernel's `reference`, `simd` and `cuda` functions that suits the executor.
template <class Kernel, class... Arguments>
auto dispatch(const Executor& executor, Arguments&&... arguments) {
  if constexpr (kHaveCuda) {
    if (executor.on_gpu()) return Kernel::cuda(executor, arguments...);
  }
  if (executor.simd != SimdLevel::none) return Kernel::simd(executor, arguments...);
  return Kernel::reference(arguments...);
}

}  // namespace keen
