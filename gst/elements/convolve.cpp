// gst-launch-1.0 videotestsrc ! keenconvolve kernel="1 2 1; 2 4 2; 1 2 1" ! videoconvert ! autovideosink
#include <map>
#include <numeric>

#include "gst/base/window_filter.h"
#include "kernels/convolve/convolver.h"

namespace keen {
namespace {

struct ConvolveSettings : WindowSettings, KernelSettings {};

}  // namespace

class ConvolveElement final : public Configured<WindowFilter, ConvolveSettings> {
 public:
  static constexpr ElementInfo kInfo{"keenconvolve", "KeenConvolve", "Convolution", "Filter/Effect/Video",
                                     "Applies a kernel of up to 63 x 63, as OpenCV's filter2D does"};

  static void describe(PropertyTable<ConvolveElement>& table) {
    // Whichever of these three was set last holds, so that one call changes the kernel while playing.
    table.add("kernel", &Settings::kernel, "Rows of weights, such as \"1 2 1; 2 4 2; 1 2 1\"");
    table.when_set([](Settings& s) {
      if (!s.kernel.empty()) s.kernel_file.clear(), s.preset = Preset::none;
    });
    table.add("kernel-file", &Settings::kernel_file, "A text file that holds the rows of weights");
    table.when_set([](Settings& s) {
      if (!s.kernel_file.empty()) s.kernel.clear(), s.preset = Preset::none;
    });
    std::vector<EnumChoice> presets;
    for (const PresetKernel& preset : kPresetKernels) presets.push_back({preset.name, preset.description});
    table.add("preset", &Settings::preset, enum_type("KeenPreset", presets), "A ready kernel");
    table.when_set([](Settings& s) {
      if (s.preset != Preset::none) s.kernel.clear(), s.kernel_file.clear();
    });
    table.add("divisor", &Settings::divisor, -kMaxDivisor, kMaxDivisor,
              "Divides the sum; 0 is the sum of the weights, or 1 if that is 0");
    table.add("offset", &Settings::offset, -kMaxOffset, kMaxOffset, "Added last, in the format's own levels");
    table.add("absolute", &Settings::absolute, "Take the magnitude, before the offset is added");
    describe_window(table);
  }

  using Configured::Configured;

 private:
  void configure(const Settings& settings) override {
    Convolution wanted = settings.convolution();
    if (wanted == convolution_) return;
    convolvers_.clear();
    convolution_ = std::move(wanted);
    separable_ = quantise_if_separable(convolution_, 8).has_value();
  }

  void stop() override {
    Configured::stop();
    convolvers_.clear();
  }

  double cpu_nanoseconds_per_byte() const override {
    const NumberTable& weights = convolution_.weights;
    return 0.05 +
           (separable_ ? 0.02 * (weights.columns + weights.rows) : 0.01 * weights.columns * weights.rows);
  }
  bool keeps_alpha() const override { return true; }

  /// Chroma is filtered about its neutral value, so that grey stays grey under any kernel.
  Convolution for_chroma(const PlaneJob& plane) const {
    const auto& values = convolution_.weights.values;
    return {subsampled_kernel(convolution_.weights, plane.halvings_x, plane.halvings_y),
            std::ldexp(1 - std::accumulate(values.begin(), values.end(), 0.0), plane.source.bits - 1)};
  }

  void filter_region(const PlaneJob& plane) override {
    const std::array<int, 4> kind{plane.source.bits, plane.chroma, plane.halvings_x, plane.halvings_y};
    if (!convolvers_.contains(kind))
      convolvers_.try_emplace(kind, plane.chroma ? for_chroma(plane) : convolution_, plane.source.bits);
    convolvers_.at(kind).run(plane.executor, {plane.source, plane.target, plane.region});
  }

  Convolution convolution_;
  bool separable_ = false;
  std::map<std::array<int, 4>, Convolver> convolvers_;
};

template bool register_element<ConvolveElement>(GstPlugin*);

}  // namespace keen
