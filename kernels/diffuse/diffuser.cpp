#include "kernels/diffuse/diffuser.h"

#include <utility>

#include "common/error.h"
#include "common/resources.h"

namespace keen {
namespace {

constexpr size_t kMebibyte = 1 << 20;
/// More would only make the host's second copy of a volume larger, and no faster.
constexpr size_t kAmpleOnHost = 2048 * kMebibyte;

void check_range(const Volume& volume, double contrast) {
  // Beyond this the squares of gradients could overflow.
  const auto limit = static_cast<float>(std::min(1e30, 1e16 * contrast));
  if (!(volume.peak <= limit))
    throw Error(Fault::format, "the volume has values beyond ", limit, ", too large for a contrast of ",
                contrast);
}

}  // namespace

void check_settings(const DiffuseSettings& settings) {
  if (!(settings.time_step > 0 && settings.time_step <= kMaxTimeStep))
    throw Error(Fault::settings, "time-step=", settings.time_step,
                " would be unstable; it must be over 0 and at most 1/6");
}

DiffusionRule rule_of(const DiffuseSettings& settings, const DiffusionStrength& strength) {
  const double contrast = std::max(strength.contrast, 1e-35);
  return {settings.mode,
          gaussian_taps(settings.sigma),
          gaussian_taps(settings.rho),
          static_cast<float>(1 / contrast),
          static_cast<float>(std::clamp(std::pow(strength.noise / contrast, 2), 1e-12, 1e30)),
          static_cast<float>(settings.time_step)};
}

Slice Diffuser::new_slice(const Executor& executor, size_t area) {
  const auto is_free = [](const Slice& slice) { return slice.use_count() == 1; };
  const auto free = std::ranges::find_if(gpu_slices_, [&](const Slice& slice) {
    return is_free(slice) && slice->size() == area && slice->device() == executor.device();
  });
  if (executor.on_gpu() && free != gpu_slices_.end()) return *free;
  std::erase_if(gpu_slices_,
                [&](const Slice& slice) { return is_free(slice) && slice->device() != executor.device(); });
  auto slice = std::make_shared<DeviceArray<float>>();
  slice->resize(executor, area);
  if (executor.on_gpu()) gpu_slices_.push_back(slice);
  return slice;
}

int Diffuser::capacity(const Executor& executor, const VolumeSize& extent,
                       const DiffuseSettings& settings) const {
  const DiffusionRule rule = rule_of(settings, {});
  const size_t slice_bytes = extent.area() * PassRunner::bytes_per_voxel(executor, settings.passes, rule);
  const size_t minimum = std::min(extent.depth, 2 * rule.halo() + 1);
  size_t budget = executor.on_gpu()
                      ? (executor.device()->free_bytes() + runner_.gpu_bytes()) / 10 * 8
                      : std::min(host_memory_limit() / 3, std::max(kAmpleOnHost, 8 * minimum * slice_bytes));
  if (settings.max_memory > 0) budget = std::min(budget, settings.max_memory * kMebibyte);
  if (budget / slice_bytes < minimum) {
    throw Error(Fault::no_space, "slices of ", extent.width, "x", extent.height, " need ",
                ceil_div(minimum * slice_bytes, kMebibyte), " MiB of working memory on the ",
                executor.on_gpu() ? "GPU" : "host", ", and ", budget / kMebibyte,
                " may be used; lower sigma or rho, set passes=1, or raise max-memory");
  }
  return static_cast<int>(std::min<size_t>(budget / slice_bytes, extent.depth));
}

bool Diffuser::run(const Executor& executor, Volume& volume, const DiffuseSettings& settings,
                   const DiffusionStrength& strength, const Monitor& monitor) {
  check_settings(settings);
  if (strength.contrast == 0 || strength.iterations <= 0 || volume.slices.empty()) return true;
  check_range(volume, strength.contrast);
  const DiffusionRule rule = rule_of(settings, strength);
  const VolumeSize whole = volume.extent();
  const size_t slice_bytes = whole.area() * sizeof(float);
  const Executor storage = volume.slices[0]->device() ? executor : Executor{};
  const auto copy_slice = [&](float* to, const float* from, gpu::Transfer direction) {
    if (storage.on_gpu()) return executor.stream().copy({to, from, slice_bytes});
    executor.upload({to, from, slice_bytes}, direction);
  };
  const int room = capacity(executor, whole, settings);
  // A part is exact only for as many iterations as its overlap covers. Overlaps get about a quarter of the
  // room.
  const int per_round = room == whole.depth ? strength.iterations : std::max(1, room / (8 * rule.halo()));
  for (int done = 0; done < strength.iterations; done += per_round) {
    const int iterations = std::min(per_round, strength.iterations - done);
    const int overlap = room == whole.depth ? 0 : iterations * rule.halo();
    std::vector<Slice> before = std::exchange(volume.slices, {});
    for (int begin = 0, end = 0; begin < whole.depth; begin = end) {
      const int low = std::max(0, begin - overlap), high = std::min(whole.depth, low + room);
      end = high == whole.depth ? high : high - overlap;
      float* image =
          runner_.prepare(executor, {whole.width, whole.height, high - low}, settings.passes, rule);
      for (int z = low; z < high; ++z) {
        copy_slice(image + (z - low) * whole.area(), before[z]->data(), gpu::Transfer::pixels_up);
        if (z < end - overlap) before[z].reset();
      }
      const float* result = image;
      for (int i = 1; i <= iterations; ++i) {
        result = runner_.iterate(executor, monitor.stopped);
        executor.wait();
        if (monitor.stopped && *monitor.stopped) return false;
        if (monitor.progress)
          monitor.progress((done + (1.0 * iterations * begin + 1.0 * i * (end - begin)) / whole.depth) /
                           strength.iterations);
      }
      for (int z = begin; z < end; ++z) {
        const Slice& slice = volume.slices.emplace_back(new_slice(storage, whole.area()));
        copy_slice(slice->data(), result + (z - low) * whole.area(), gpu::Transfer::pixels_down);
      }
    }
  }
  return true;
}

}  // namespace keen
