// Every kernel on frames that are already on the device, beside NPP and a device copy. Launches go back to
// back through a ring of frames several times the size of the L2 cache, and are timed by events.
#include <npp.h>

#include "common/gpu/cuda_check.h"
#include "kernels/blur/blur.h"
#include "tests/bench/cases.h"
#include "tests/bench/vision.h"
#include "tests/support/executors.h"

namespace keen::bench {
namespace {

using Kind = Case::Kind;
constexpr size_t kRingBytes = size_t{256} << 20;
/// NPP reads outside the frame, which is therefore given spare rows.
constexpr int kSpareRows = 64;

NppStreamContext npp_context(const Executor& executor) {
  cudaDeviceProp gpu{};
  gpu::check(cudaGetDeviceProperties(&gpu, 0), "asking for properties");
  return {static_cast<cudaStream_t>(executor.stream().handle()),
          0,
          gpu.multiProcessorCount,
          gpu.maxThreadsPerMultiProcessor,
          gpu.maxThreadsPerBlock,
          gpu.sharedMemPerBlock,
          gpu.major,
          gpu.minor,
          cudaStreamNonBlocking};
}

void check(NppStatus status) {
  if (status < 0) throw Error(Fault::gpu, "NPP status ", status);
}

/// Calls the one of NPP's 8u_C1, 16u_C1 and 8u_C4 functions that suits the plane.
template <class Call, class Grey8, class Grey16, class Rgba>
void by_format(const Plane& source, const Plane& target, Call call, Grey8 grey8, Grey16 grey16, Rgba rgba) {
  if (source.bits > 8) return check(call(grey16, source.row<Npp16u>(0), target.row<Npp16u>(0)));
  check(source.channels == 4 ? call(rgba, source.data, target.data) : call(grey8, source.data, target.data));
}

Work npp_window(const Case& what, const Executor& executor, const NppiSize size) {
  const NppStreamContext context = npp_context(executor);
  const NppiSize mask{what.size, what.size};
  const NppiPoint centre{what.size / 2, what.size / 2};
  const auto memory = std::make_shared<DeviceArray<float>>();
  const float* weights = nullptr;
  Npp8u* buffer = nullptr;
  if (what.kind == Kind::median) {
    Npp32u bytes = 0;
    check((what.bits > 8        ? nppiFilterMedianGetBufferSize_16u_C1R_Ctx
           : what.channels == 4 ? nppiFilterMedianGetBufferSize_8u_C4R_Ctx
                                : nppiFilterMedianGetBufferSize_8u_C1R_Ctx)(size, mask, &bytes, context));
    buffer = reinterpret_cast<Npp8u*>(memory->resize(executor, bytes / sizeof(float) + 1));
  } else {
    const std::vector<double> taps = gaussian_weights({what.size});
    weights = memory->assign(
        executor, what.convolves() ? dense_weights(what) : std::vector<float>(taps.begin(), taps.end()));
  }
  return [=, kept = memory](const Plane& source, const Plane& target) {
    const auto step = static_cast<int>(source.stride);
    const auto bordered = [&](auto... middle) {
      return [=](auto filter, auto* in, auto* out) {
        return filter(in, step, size, {0, 0}, out, step, size, middle..., NPP_BORDER_REPLICATE, context);
      };
    };
    if (what.kind == Kind::median) {
      by_format(
          source, target,
          [&](auto filter, auto* in, auto* out) {
            return filter(in, step, out, step, size, mask, centre, buffer, context);
          },
          nppiFilterMedian_8u_C1R_Ctx, nppiFilterMedian_16u_C1R_Ctx, nppiFilterMedian_8u_C4R_Ctx);
    } else if (what.convolves()) {
      by_format(source, target, bordered(weights, mask, centre), nppiFilterBorder32f_8u_C1R_Ctx,
                nppiFilterBorder32f_16u_C1R_Ctx, nppiFilterBorder32f_8u_C4R_Ctx);
    } else if (what.kind == Kind::box) {
      by_format(source, target, bordered(mask, centre), nppiFilterBoxBorder_8u_C1R_Ctx,
                nppiFilterBoxBorder_16u_C1R_Ctx, nppiFilterBoxBorder_8u_C4R_Ctx);
    } else if (what.size <= 15) {
      const NppiMaskSize fixed = what.size == 3   ? NPP_MASK_SIZE_3_X_3
                                 : what.size == 7 ? NPP_MASK_SIZE_7_X_7
                                                  : NPP_MASK_SIZE_15_X_15;
      by_format(source, target, bordered(fixed), nppiFilterGaussBorder_8u_C1R_Ctx,
                nppiFilterGaussBorder_16u_C1R_Ctx, nppiFilterGaussBorder_8u_C4R_Ctx);
    } else {
      by_format(source, target, bordered(what.size, weights), nppiFilterGaussAdvancedBorder_8u_C1R_Ctx,
                nppiFilterGaussAdvancedBorder_16u_C1R_Ctx, nppiFilterGaussAdvancedBorder_8u_C4R_Ctx);
    }
  };
}

Work npp_pitch(const Case& what, const Executor& executor) {
  const NppStreamContext context = npp_context(executor);
  const auto memory = std::make_shared<DeviceArray<float>>();
  const std::vector<float> weights = pitch_weights(what.kind == Kind::pitch_x ? kPitchX : kPitchY);
  const int taps = static_cast<int>(weights.size());
  const NppiSize mask = what.kind == Kind::pitch_x ? NppiSize{taps, 1} : NppiSize{1, taps};
  return [=, kernel = memory->assign(executor, weights), kept = memory](const Plane& source,
                                                                        const Plane& target) {
    const NppiSize size{source.width, source.height};
    const auto step = static_cast<int>(source.stride);
    by_format(
        source, target,
        [&](auto filter, auto* in, auto* out) {
          return filter(in, step, out, step, size, kernel, mask, {mask.width / 2, mask.height / 2}, context);
        },
        nppiFilter32f_8u_C1R_Ctx, nppiFilter32f_16u_C1R_Ctx, nppiFilter32f_8u_C4R_Ctx);
    by_format(
        source, target,
        [&](auto difference, auto* in, auto* out) {
          return difference(in, step, out, step, out, step, size, context);
        },
        nppiAbsDiff_8u_C1R_Ctx, nppiAbsDiff_16u_C1R_Ctx, nppiAbsDiff_8u_C4R_Ctx);
  };
}

class Ring {
 public:
  Ring(const Executor& executor, const Plane& frame)
      : executor_(executor), count_(ceil_div(kRingBytes, 2 * frame.span_bytes())) {
    Plane all = frame;
    all.height = static_cast<int>(2 * count_) * frame.height + 2 * kSpareRows;
    static DeviceArray<> memory;  // shared, as allocating takes longer than timing
    all = memory.plane_like(executor, all);
    for (size_t i = 0; i < 2 * count_; ++i) {
      frames_.push_back(
          all.crop({0, kSpareRows + static_cast<int>(i) * frame.height, frame.width, frame.height}));
      executor.upload(copy_between(i == 0 ? frame : frames_[0], frames_[i]));
    }
    for (cudaEvent_t& event : events_) gpu::check(cudaEventCreate(&event), "creating an event");
  }
  ~Ring() {
    for (cudaEvent_t event : events_) cudaEventDestroy(event);
  }

  /// Slow work is timed on fewer frames.
  double time(const Work& work) {
    auto* stream = static_cast<cudaStream_t>(executor_.stream().handle());
    const auto launches = static_cast<size_t>(std::clamp(0.004 / seconds_, 1.0, 200.0));
    cudaEventRecord(events_[0], stream);
    for (size_t i = 0; i < launches; ++i, next_ = (next_ + 1) % count_)
      work(frames_[next_], frames_[count_ + next_]);
    cudaEventRecord(events_[1], stream);
    executor_.stream().wait();
    float milliseconds = 0;
    cudaEventElapsedTime(&milliseconds, events_[0], events_[1]);
    return seconds_ = milliseconds / 1e3 / static_cast<double>(launches);
  }

 private:
  Executor executor_;
  size_t count_, next_ = 0;
  std::vector<Plane> frames_;
  cudaEvent_t events_[2] = {};
  double seconds_ = 1;
};

void add_row(const Executor& executor, const Case& what, int width, int height) {
  const auto column = [&](const char* name, const std::function<Work()>& make) {
    add(text_of(what.name(), " ", width, "x", height), name, [=]() -> Timed {
      return [ring = std::make_shared<Ring>(executor, test_frame(what, width, height)), work = make()] {
        return ring->time(work);
      };
    });
  };
  column("keen", [=] { return keen_work(what, executor); });
  column("copy",
         [=] { return [=](const Plane& source, const Plane& target) { executor.copy(source, target); }; });
  if (what.kind == Kind::pitch_x || what.kind == Kind::pitch_y)
    column("NPP", [=] { return npp_pitch(what, executor); });
  if (what.size != 0 && what.size <= 31)
    column("NPP", [=] { return npp_window(what, executor, {width, height}); });
}

}  // namespace
}  // namespace keen::bench

int main(int argc, char** argv) try {
  using namespace keen;
  using namespace keen::bench;
  const Executor executor = test::first_gpu();
  for (const Case& what : all_cases()) {
    if (what.kind == Case::Kind::small_weights) continue;  // only CPUs tell them from others
    add_row(executor, what, 3840, 2160);
    if (what.size != 0 || what.channels != 1 || what.bits != 8) continue;
    add_row(executor, what, 8192, 512);
    add_row(executor, what, 8192, 8 * 512);  // eight frames stacked, so that launching costs little
  }
  for (const VisionCase& what : vision_cases()) add(what.name, "keen", [=] { return what.keen(executor); });
  return run(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
