// The runtime API works in whichever context is current, so pushing one with the driver API serves the
// primary context and GStreamer's alike. The driver is looked up at run time and never linked.
#include <cuda.h>

#include <map>
#include <mutex>
#include <set>

#include "common/gpu/cuda_check.h"
#include "common/gpu/device.h"
#include "common/gpu/free_memory.h"
#include "common/gpu/probe.h"

namespace keen::gpu {
namespace {

template <class Function>
Function* driver_function(const char* name) {
  void* address = nullptr;
#if CUDART_VERSION >= 12050
  const cudaError_t status =
      cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault, nullptr);
#else
  const cudaError_t status = cudaGetDriverEntryPoint(name, &address, cudaEnableDefault, nullptr);
#endif
  check(status, "loading the driver");
  if (!address) throw Error(Fault::gpu, "CUDA is not usable: the driver lacks ", name);
  return reinterpret_cast<Function*>(address);
}

struct Driver {
  decltype(&cuCtxPushCurrent) push = driver_function<decltype(cuCtxPushCurrent)>("cuCtxPushCurrent");
  decltype(&cuCtxPopCurrent) pop = driver_function<decltype(cuCtxPopCurrent)>("cuCtxPopCurrent");
  decltype(&cuDevicePrimaryCtxRetain) retain_primary =
      driver_function<decltype(cuDevicePrimaryCtxRetain)>("cuDevicePrimaryCtxRetain");
};

const Driver& driver() {
  static const Driver loaded;
  return loaded;
}

cudaStream_t stream_of(Handle handle) { return static_cast<cudaStream_t>(handle); }
cudaEvent_t event_of(Handle handle) { return static_cast<cudaEvent_t>(handle); }

class CudaDevice final : public Device {
 public:
  CudaDevice(CUcontext context, std::shared_ptr<void> owner) : context_(context), owner_(std::move(owner)) {
    call("finding the GPU", cudaGetDevice, &ordinal_);
    int major = 0;
    int minor = 0;
    call("finding the GPU", cudaDeviceGetAttribute, &major, cudaDevAttrComputeCapabilityMajor, ordinal_);
    call("finding the GPU", cudaDeviceGetAttribute, &minor, cudaDevAttrComputeCapabilityMinor, ordinal_);
    if (major * 10 + minor < 75) {
      throw Error(Fault::gpu, "CUDA is not usable: GPU ", ordinal_, " has compute capability ", major, ".",
                  minor, ", and 7.5 is needed");
    }
    static std::set<int> proven;  // under the lock of `adopt_context`
    if (!proven.contains(ordinal_)) probe(major, minor);
    proven.insert(ordinal_);
  }

  int ordinal() const override { return ordinal_; }
  void push_context() override {
    if (driver().push(context_) != CUDA_SUCCESS) throw Error(Fault::gpu, "the CUDA context is gone");
  }
  void pop_context() noexcept override { driver().pop(nullptr); }

  void* allocate(size_t bytes) override {
    const ContextScope scope(*this);
    void* memory = nullptr;
    const cudaError_t status = cudaMalloc(&memory, bytes);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      throw Error(Fault::gpu, "GPU ", ordinal_, " is out of memory: ", bytes, " more bytes were needed");
    }
    check(status, "allocating memory");
    return memory;
  }
  void release(void* memory) noexcept override { attempt(cudaFree, memory); }
  size_t free_bytes() override {
    size_t free = 0, total = 0;
    call("asking for free memory", cudaMemGetInfo, &free, &total);
    int is_integrated = 0;
    call("asking for the kind of memory", cudaDeviceGetAttribute, &is_integrated, cudaDevAttrIntegrated,
         ordinal());
    return is_integrated ? free_shared_bytes(free) : free;
  }
  bool pin(void* host, size_t bytes) override {
    return attempt(cudaHostRegister, host, bytes, cudaHostRegisterPortable);
  }
  void unpin(void* host) noexcept override { attempt(cudaHostUnregister, host); }

  bool reaches_pinned_memory() const override {
    int reaches = 0;
    return cudaDeviceGetAttribute(&reaches, cudaDevAttrCanUseHostPointerForRegisteredMem, ordinal()) ==
               cudaSuccess &&
           reaches != 0;
  }

  Handle create_stream(Priority priority) override {
    int lowest = 0, highest = 0;
    call("creating a stream", cudaDeviceGetStreamPriorityRange, &lowest, &highest);
    cudaStream_t stream = nullptr;
    call("creating a stream", cudaStreamCreateWithPriority, &stream, cudaStreamNonBlocking,
         priority == Priority::urgent ? highest : lowest);
    return stream;
  }
  void destroy_stream(Handle stream) noexcept override { attempt(cudaStreamDestroy, stream_of(stream)); }
  Handle create_event() override {
    cudaEvent_t event = nullptr;
    call("creating an event", cudaEventCreateWithFlags, &event, cudaEventDisableTiming);
    return event;
  }
  void destroy_event(Handle event) noexcept override { attempt(cudaEventDestroy, event_of(event)); }

  void copy(Handle stream, const Copy& copy) override {
    if (copy.rows == 1 || (copy.to_stride == copy.row_bytes && copy.from_stride == copy.row_bytes)) {
      call("copying", cudaMemcpyAsync, copy.to, copy.from, copy.row_bytes * copy.rows, cudaMemcpyDefault,
           stream_of(stream));
    } else {
      call("copying", cudaMemcpy2DAsync, copy.to, copy.to_stride, copy.from, copy.from_stride, copy.row_bytes,
           copy.rows, cudaMemcpyDefault, stream_of(stream));
    }
  }
  void zero(Handle stream, void* memory, size_t bytes) override {
    call("clearing memory", cudaMemsetAsync, memory, 0, bytes, stream_of(stream));
  }
  void record(Handle event, Handle stream) override {
    call("recording an event", cudaEventRecord, event_of(event), stream_of(stream));
  }
  void make_wait(Handle stream, Handle event) override {
    call("ordering streams", cudaStreamWaitEvent, stream_of(stream), event_of(event), 0U);
  }
  void wait_for_event(Handle event) override { call("working", cudaEventSynchronize, event_of(event)); }
  void wait_for_stream(Handle stream) override { call("working", cudaStreamSynchronize, stream_of(stream)); }

 private:
  void probe(int major, int minor) {
    const ContextScope scope(*this);
    const cudaError_t status = run_probe_kernel(cudaStreamPerThread);
    if (status == cudaSuccess) return;
    cudaGetLastError();
    throw Error(Fault::gpu, "CUDA is not usable: GPU ", ordinal_, ", of compute capability ", major, ".",
                minor, ", cannot run this build's kernels: ", cudaGetErrorString(status),
                "; update the driver, or build with that GPU in gpu_architectures");
  }

  template <class Function, class... Arguments>
  void call(const char* doing, Function function, Arguments... arguments) {
    const ContextScope scope(*this);
    check(function(arguments...), doing);
  }

  /// For clean-up, which may come after the driver has shut down, and for calls that may be refused.
  template <class Function, class... Arguments>
  bool attempt(Function function, Arguments... arguments) noexcept {
    if (driver().push(context_) != CUDA_SUCCESS) return false;
    const bool worked = function(arguments...) == cudaSuccess;
    if (!worked) cudaGetLastError();
    pop_context();
    return worked;
  }

  CUcontext context_;
  std::shared_ptr<void> owner_;
  int ordinal_ = 0;
};

int count_devices() {
  int version = 0;
  if (cudaDriverGetVersion(&version) != cudaSuccess || version == 0) {
    throw Error(Fault::gpu, "CUDA is not usable: no NVIDIA driver is installed");
  }
  // Code from one release of CUDA runs on any driver of the same major version.
  if (version / 1000 < CUDART_VERSION / 1000) {
    throw Error(Fault::gpu, "CUDA is not usable: this build needs a driver for CUDA ", CUDART_VERSION / 1000,
                ", and the one installed is for CUDA ", version / 1000);
  }
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess) throw Error(Fault::gpu, "CUDA is not usable: ", cudaGetErrorString(status));
  return count;
}

}  // namespace

DevicePtr open_device(int ordinal) {
  const int count = count_devices();
  if (ordinal < 0 || ordinal >= count) {
    throw Error(Fault::gpu, "CUDA is not usable: there is no GPU ", ordinal, "; this machine has ", count);
  }
  // Never released: making the context again for each pipeline would cost a large part of a second.
  CUcontext context = nullptr;
  if (const CUresult status = driver().retain_primary(&context, ordinal); status != CUDA_SUCCESS) {
    throw Error(Fault::gpu, "CUDA is not usable: GPU ", ordinal,
                " gave no context: ", cudaGetErrorString(static_cast<cudaError_t>(status)));
  }
  return adopt_context(context, nullptr);
}

DevicePtr adopt_context(Handle context, std::shared_ptr<void> owner) {
  static std::mutex mutex;
  static std::map<Handle, std::weak_ptr<Device>> known;
  const std::lock_guard lock(mutex);
  std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
  DevicePtr device = known[context].lock();
  if (!device) {
    device = std::make_shared<CudaDevice>(static_cast<CUcontext>(context), std::move(owner));
    known[context] = device;
  }
  return device;
}

}  // namespace keen::gpu
