// A filter is made once from its settings, and then run on arrays, from any number of threads.
#include "python/binding/arrays.h"

#include <algorithm>
#include <map>

#include "common/roi.h"
#include "kernels/blur/blur.h"
#include "kernels/convolve/convolver.h"
#include "kernels/median/median.h"
#include "kernels/pitch/pitch.h"
#include "kernels/recode/recode.h"

namespace keen::python {
namespace {

constexpr int kMaxThreads = 1024, kOnHost = -1;

/// Writes all of the target. A copy has its own weights and working memory.
using Work = std::function<void(const Executor&, const WindowJob&)>;

struct Worker {
  Executor executor;
  Work work;
  DeviceArray<> source, target;  ///< for an array that cannot be used where it lies
};

struct Filter {
  Work work;  ///< never run itself
  Roi roi;
  std::string backend;
  int threads = 0;
  std::map<int, std::vector<std::unique_ptr<Worker>>> idle;  ///< by GPU; the GIL guards it

  /// It goes back among the idle ones when it is let go of, which must be with the GIL.
  std::unique_ptr<Worker, std::function<void(Worker*)>> lend(int gpu) {
    std::vector<std::unique_ptr<Worker>>& some = idle[gpu];
    if (some.empty()) {
      some.push_back(std::make_unique<Worker>(
          Worker{gpu != kOnHost ? Executor::cuda(std::make_shared<gpu::StreamPool>(gpu::open_device(gpu)))
                 : backend == "reference" ? Executor::reference()
                                          : Executor::cpu(default_simd_level(), threads),
                 work}));
    }
    Worker* const worker = some.back().release();
    some.pop_back();
    return {worker, [&some](Worker* done) { some.emplace_back(done); }};
  }
};

Filter& filter_in(PyObject* capsule) {
  auto* filter = static_cast<Filter*>(PyCapsule_GetPointer(capsule, "keen.Filter"));
  if (!filter) throw Raised();
  return *filter;
}

void check_range(const char* name, double value, double minimum, double maximum) {
  if (!(value >= minimum && value <= maximum))
    throw Error(Fault::settings, name, " must be from ", minimum, " to ", maximum);
}

/// The index of `value` among the names.
int choice_of(const char* setting, std::string_view value, const std::vector<std::string_view>& names) {
  const auto found = std::ranges::find(names, value);
  if (found != names.end()) return static_cast<int>(found - names.begin());
  std::string all;
  for (const std::string_view name : names) all += text_of(all.empty() ? "" : ", ", name);
  throw Error(Fault::settings, setting, " must be one of ", all);
}

Object make_filter(PyObject* common, Work work) {
  auto filter = std::make_unique<Filter>(Filter{std::move(work)});
  auto& [x, y, width, height] = filter->roi;
  const char* backend = nullptr;
  parse(common, "iiiisi", &x, &y, &width, &height, &backend, &filter->threads);
  for (const int side : {x, y, width, height})
    check_range("each of roi_x, roi_y, roi_width and roi_height", side, 0, kMaxSide);
  check_range("threads", filter->threads, 0, kMaxThreads);
  choice_of("backend", filter->backend = backend, {"auto", "cpu", "cuda", "reference"});
  Object capsule =
      checked(PyCapsule_New(filter.get(), "keen.Filter", [](PyObject* own) { delete &filter_in(own); }));
  std::ignore = filter.release();
  return capsule;
}

/// Gives `work` a state of its own in each copy, made on its first use.
template <class State>
Work with_state(auto work) {
  return [work, state = std::shared_ptr<State>()](const Executor& executor, const WindowJob& job) mutable {
    if (!state) state = std::make_shared<State>();
    copy_outside_region(executor, job);
    work(*state, executor, job);
  };
}

/// A gradient or a difference of alpha would make the picture transparent.
void keep_alpha(const Executor& executor, const WindowJob& job) {
  constexpr int kAlpha = 3;
  if (job.source.channels > kAlpha)
    dispatch<RecodeKernel>(executor,
                           RecodeJob{RecodeJob::Step::copy_channel, job.source, job.target, kAlpha});
}

bool overlap(const Plane& a, const Plane& b) {
  const auto end_of = [](const Plane& plane) { return plane.row(plane.height - 1) + plane.row_bytes(); };
  return std::less()(a.data, end_of(b)) && std::less()(b.data, end_of(a));
}

/// `are_elsewhere` says that the planes are on the host, and the worker on a GPU.
void apply(const Filter& filter, Worker& worker, const Plane& source, const Plane& target,
           bool are_elsewhere) {
  if (source.bounds() != target.bounds() || source.channels != target.channels || source.bits != target.bits)
    throw Error(Fault::format, "out must have the shape and the type of the array");
  const Executor& executor = worker.executor;
  WindowJob job{source, target, filter.roi.region_in(source.bounds())};
  const WithoutGil unlocked;
  if (are_elsewhere) {
    executor.upload(copy_between(source, job.source = worker.source.plane_like(executor, source)));
    job.target = worker.target.plane_like(executor, target);
  } else if (overlap(source, target)) {
    executor.copy(source, job.source = worker.source.plane_like(executor, source));
  }
  worker.work(executor, job);
  if (are_elsewhere) executor.download(copy_between(job.target, target));
  executor.wait();
}

}  // namespace

Object median(PyObject* arguments) {
  PyObject* common = nullptr;
  int size = 0;
  parse(arguments, "Oi", &common, &size);
  check_range("size", size, 3, kMaxMedianSize);
  require_odd(size);
  return make_filter(common, [size](const Executor& executor, const WindowJob& job) {
    copy_outside_region(executor, job);
    dispatch<MedianKernel>(executor, MedianJob{job, size, size});
  });
}

Object blur(PyObject* arguments) {
  PyObject* common = nullptr;
  const char* name = nullptr;
  int size = 0;
  double sigma = 0;
  parse(arguments, "Osid", &common, &name, &size, &sigma);
  check_range("size", size, 0, kMaxBlurSize);
  check_range("sigma", sigma, 0, kMaxSigma);
  const auto type = static_cast<BlurType>(choice_of("type", name, {"gaussian", "box"}));
  const BlurAxis axis = BlurAxis::of(type, size, sigma);
  return make_filter(
      common, with_state<Blurrer>([=](Blurrer& blurrer, const Executor& executor, const WindowJob& job) {
        blurrer.run(executor, job, {type, axis, axis});
      }));
}

Object convolve(PyObject* arguments) {
  PyObject* common = nullptr;
  const char *kernel = nullptr, *file = nullptr, *preset = nullptr;
  KernelSettings settings;
  int absolute = 0;
  parse(arguments, "Osysddp", &common, &kernel, &file, &preset, &settings.divisor, &settings.offset,
        &absolute);
  check_range("divisor", settings.divisor, -kMaxDivisor, kMaxDivisor);
  check_range("offset", settings.offset, -kMaxOffset, kMaxOffset);
  std::vector<std::string_view> presets;
  for (const PresetKernel& one : kPresetKernels) presets.emplace_back(one.name);
  settings.kernel = kernel, settings.kernel_file = file, settings.absolute = absolute != 0;
  settings.preset = static_cast<Preset>(choice_of("preset", preset, presets));
  using ByDepth = std::map<int, Convolver>;
  return make_filter(
      common, with_state<ByDepth>([convolution = settings.convolution()](
                                      ByDepth& all, const Executor& executor, const WindowJob& job) {
        all.try_emplace(job.source.bits, convolution, job.source.bits).first->second.run(executor, job);
        keep_alpha(executor, job);
      }));
}

Object pitch(PyObject* arguments) {
  PyObject* common = nullptr;
  double across = 0, down = 0;
  parse(arguments, "Odd", &common, &across, &down);
  check_range("pitch_x", across, 0, kMaxSide);
  check_range("pitch_y", down, 0, kMaxSide);
  return make_filter(common, [x = PitchAxis::of(across), y = PitchAxis::of(down)](const Executor& executor,
                                                                                  const WindowJob& job) {
    // A black picture would look like perfect material.
    if (!x.compares_in(job.region.width) && !y.compares_in(job.region.height))
      throw Error(Fault::settings,
                  "nothing would be compared: set pitch_x or pitch_y, to less than the region's size");
    dispatch<PitchKernel>(executor, PitchJob{job.source, job.target, job.region, x, y});
    keep_alpha(executor, job);
  });
}

Object run(PyObject* arguments) {
  PyObject *capsule = nullptr, *from = nullptr, *to = nullptr;
  parse(arguments, "OOO", &capsule, &from, &to);
  Filter& filter = filter_in(capsule);
  const HostArray input(from, false), output(to, true);
  const std::optional<Plane> source = input.plane(), target = output.plane();
  const bool on_gpu = filter.backend == "cuda";
  if (source && target) apply(filter, *filter.lend(on_gpu ? 0 : kOnHost), *source, *target, on_gpu);
  return boolean(source && target);
}

Object run_on_gpu(PyObject* arguments) {
  PyObject *capsule = nullptr, *from = nullptr, *to = nullptr;
  int gpu = 0;
  parse(arguments, "OOOi", &capsule, &from, &to, &gpu);
  Filter& filter = filter_in(capsule);
  if (filter.backend != "auto" && filter.backend != "cuda")
    throw Error(Fault::settings, "the array is on a GPU, so backend must be auto or cuda");
  const auto worker = filter.lend(gpu);
  void* const stream = worker->executor.stream().handle();
  const GpuArray input(from, stream), output(to, stream);
  const std::optional<Plane> source = input.plane(), target = output.plane();
  if (source && target) apply(filter, *worker, *source, *target, false);
  return boolean(source && target);
}

}  // namespace keen::python
