#include "gst/base/backend.h"

#include <utility>

namespace keen {
namespace {

constexpr double kGpuFixedNanoseconds = 40e3;
constexpr double kBusNanosecondsPerByte = 0.025;
constexpr double kStagingNanosecondsPerByte = 0.1;
/// Threads wake slowly and share memory, so each needs this much work and n of them give n^0.6.
constexpr double kNanosecondsWorthAThread = 30e3;
constexpr double kThreadScaling = 0.6;

double cpu_nanoseconds(double on_one_core, int threads) {
  return on_one_core /
         std::pow(std::clamp<double>(on_one_core / kNanosecondsWorthAThread, 1, threads), kThreadScaling);
}

}  // namespace

bool gpu_is_faster(const Workload& work, int threads) {
  const double staging =
      work.needs_staging ? cpu_nanoseconds(work.bytes * kStagingNanosecondsPerByte, threads) : 0;
  return kGpuFixedNanoseconds + work.bytes * work.bus_crossings * kBusNanosecondsPerByte + staging <
         cpu_nanoseconds(work.bytes * work.cpu_nanoseconds_per_byte, threads);
}

std::function<gpu::DevicePtr(int)>& device_opener() {
  static std::function<gpu::DevicePtr(int)> opener = gpu::open_device;
  return opener;
}

void BackendChooser::start() {
  auto traffic = std::make_shared<gpu::Traffic>();
  // A frame may be downloaded after its element has gone, so this keeps only the name.
  traffic->log = [log = Log{element_.log().category}, name = element_.name()](gpu::Transfer kind,
                                                                              size_t bytes) {
    constexpr const char* kTransfers[] = {"uploads pixels", "downloads pixels", "uploads a table",
                                          "downloads results"};
    log.debug("<", name, "> ", kTransfers[static_cast<int>(kind)], ": ", bytes, " bytes");
  };
  const std::lock_guard lock(traffic_mutex_);
  traffic_ = std::move(traffic);
}

std::shared_ptr<const gpu::Traffic> BackendChooser::traffic() const {
  const std::lock_guard lock(traffic_mutex_);
  return traffic_;
}

Executor BackendChooser::choose(const BackendSettings& settings, const Workload& work) {
  if (!cpu_ || cpu_threads_ != settings.threads) {
    cpu_ = Executor::cpu(default_simd_level(), settings.threads);
    cpu_threads_ = settings.threads;
    logged_ = {};
  }
  Executor executor = *cpu_;
  if (settings.backend == Backend::reference) executor.simd = SimdLevel::none;
  const auto [device, reason] = device_for(settings, work);
  if (device) {
    if (streams_ && streams_->device() != device) streams_->compute.wait();  // its arrays are about to go
    if (!streams_ || streams_->device() != device)
      streams_ = std::make_shared<gpu::StreamPool>(device, traffic_);
    executor.streams = streams_;
  }
  active_ = executor.on_gpu() ? "cuda" : executor.simd == SimdLevel::none ? "reference" : "cpu";
  if (const std::pair choice(executor.name(), reason);
      work.bytes > 0 && std::exchange(logged_, choice) != choice) {
    element_.log().info(
        "back end: ", executor.name(),
        device ? text_of(" on GPU ", device->ordinal()) : text_of(", threads=", cpu_->workers->count()),
        ", because ", reason);
  }
  return executor;
}

BackendChooser::Choice BackendChooser::device_for(const BackendSettings& settings, const Workload& work) {
  constexpr const char* kAskedFor = "the backend property says so";
  if (settings.backend == Backend::cpu || settings.backend == Backend::reference) return {nullptr, kAskedFor};
  const bool required = settings.backend == Backend::cuda, named = settings.cuda_device_id >= 0;
  const auto suits = [&](const gpu::DevicePtr& device) {
    return !named || device->ordinal() == settings.cuda_device_id;
  };
  if (work.device && suits(work.device)) return {work.device, "the frame lies there, or must end up there"};
  if (!required && !gpu_is_faster(work, cpu_->workers->count()))
    return {nullptr, "the CPU is estimated to be faster"};
  const char* reason = required ? kAskedFor : "the GPU is estimated to be faster";
  if (streams_ && suits(streams_->device())) return {streams_->device(), reason};
  // A GPU that was named is wanted, even under `auto`.
  if (required || named) return {device_opener()(std::max(0, settings.cuda_device_id)), reason};
  try {
    if (!has_no_gpu_) return {device_opener()(0), reason};
  } catch (const Error& error) {
    element_.log().info(error.what());
    has_no_gpu_ = true;
  }
  return {nullptr, "no GPU is usable"};
}

void BackendChooser::stop() {
  cpu_.reset();
  has_no_gpu_ = false;
  if (const gpu::StreamPoolPtr streams = std::exchange(streams_, nullptr)) streams->compute.wait();
}

}  // namespace keen
