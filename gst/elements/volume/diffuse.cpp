// gst-launch-1.0 keenmrcsrc location=in.mrc ! keendiffuse iterations=60 ! keenmrcsink location=out.mrc
#include <cstring>
#include <optional>

#include "common/resources.h"
#include "gst/base/look_ahead_filter.h"
#include "gst/base/mapped_frame.h"
#include "gst/elements/volume/geometry_caps.h"
#include "gst/elements/volume/progress.h"
#include "gst/elements/volume/slice_format.h"
#include "gst/results/record.h"
#include "kernels/diffuse/slabs.h"

namespace keen {
namespace {

/// Video then looks 5 frames ahead, and has a latency of 8.
constexpr int kVideoDepth = 3, kVideoOverlap = 3;
/// Each volume but alpha is diffused.
constexpr int kMaxColours = 3;
/// Of the host's memory, for the slices that are held.
constexpr double kHeldShareOfHost = 0.6;

/// The greatest magnitude in a slice of floats. Throws if one is not finite.
float peak_of(const Plane& slice) {
  float peak = 0;
  bool finite = true;
  for (int y = 0; y < slice.height; ++y) {
    for (int x = 0; x < slice.width; ++x) {
      float value = 0;
      std::memcpy(&value, slice.row(y) + x * sizeof value, sizeof value);
      peak = std::max(peak, std::abs(value));
      finite &= std::isfinite(value);
    }
  }
  if (!finite)
    throw Error(Fault::format,
                "a slice holds NaN or infinity, which diffusion would spread through the volume");
  return peak;
}

enum class VideoMotion { automatic, follow, ignore };

struct DiffuseElementSettings : BackendSettings, DiffuseSettings, DiffusionStrength {
  VideoMotion motion = VideoMotion::automatic;
  int depth = -1, overlap = -1;
};

}  // namespace

class DiffuseElement final : public Configured<LookAheadFilter, DiffuseElementSettings> {
 public:
  static constexpr ElementInfo kInfo{
      "keendiffuse", "KeenDiffuse", "Anisotropic diffusion", "Filter/Effect/Video",
      "Denoises video and tomograms in 3-D, keeping edges, sheets and filaments"};
  static CapsPtr template_caps() { return slice_caps(Formats::colour, Memories::host_and_cuda); }

  static void describe(PropertyTable<DiffuseElement>& table) {
    table.add("mode", &Settings::mode,
              enum_type("KeenDiffusionMode",
                        {{"eed", "Edge-enhancing: smooth along edges, and not across them"},
                         {"ced", "Coherence-enhancing: smooth along sheets and filaments"},
                         {"hybrid", "ced where structure stands above the noise, and eed elsewhere"}}),
              "The kind of diffusion");
    table.add("motion", &Settings::motion,
              enum_type("KeenVideoMotion",
                        {{"auto", "follow on video, unless mode, contrast, iterations or depth is set"},
                         {"follow", "Average frames along their motion, and then diffuse each alone"},
                         {"ignore", "Diffuse the frames as one volume"}}),
              "How video is smoothed along time");
    table.add("iterations", &Settings::iterations, -1, 100000,
              "More iterations smooth further; -1 chooses 2 to 40, by how noisy the data is");
    table.add(
        "contrast", &Settings::contrast, 0, 1e30,
        "K, the gradient that counts as an edge, in the data's units or grey levels of 255; 0 measures it");
    table.add("noise", &Settings::noise, 0, 1e30,
              "The gradient above which there is structure, in the same units; 0 measures it");
    table.add_read_only("measured", &DiffuseElement::measured,
                        "The contrast, noise and iterations in use, for the first component");
    table.add("sigma", &Settings::sigma, 0, kMaxDiffusionSigma,
              "The smoothing before gradients are taken, in voxels");
    table.add("rho", &Settings::rho, 0, kMaxDiffusionSigma,
              "The averaging of the structure tensor, in voxels");
    table.add("time-step", &Settings::time_step, 0, 1000,
              "The step of an iteration; over 1/6 is unstable, and refused");
    table.add("passes", &Settings::passes,
              enum_type("KeenPasses", {{"auto", "The fastest split"},
                                       {"1", "All four stages in one pass"},
                                       {"2", "Smoothing and structure; tensor and update"},
                                       {"3", "Smoothing and structure; tensor; update"},
                                       {"4", "A pass for each stage"},
                                       {"2p", "Smoothing, structure and tensor; update"},
                                       {"3p", "Smoothing; structure and tensor; update"}}),
              "How the four stages are split into passes");
    table.add("depth", &Settings::depth, -1, 65536,
              "The slices made at a time; 0 is the whole stream, and -1 is 0 for a volume and 3 for video");
    table.add("overlap", &Settings::overlap, -1, 65536,
              "The extra slices looked at on each side; -1 is enough to hide seams, and at most 3 if depth "
              "is -1");
    table.add("max-memory", &Settings::max_memory, 0, G_MAXINT,
              "The working memory, in MiB; 0 is most of what there is");
    describe_backend(table);
  }

  using Configured::Configured;

  StructurePtr measured() const {
    const std::lock_guard lock(mutex_);
    return Record("keendiffuse")
        .set("contrast", measured_.contrast)
        .set("noise", measured_.noise)
        .set("iterations", measured_.iterations)
        .take();
  }

 private:
  void configure(const Settings& settings) override {
    check_settings(settings);
    if (!has_format()) return;
    plan(settings);
    if (settings.sigma != config().sigma || settings.rho != config().rho ||
        settings.time_step != config().time_step)
      std::ranges::for_each(volumes_, &Slabs::measure_again);
  }

  void set_format(GstCaps* caps) override {
    slices_.emplace(caps);
    diffuser_ = {};
    volumes_.clear();
    for (int i = 0; i < slices_->channels(); ++i)
      volumes_.emplace_back(slices_->bounds(i).width, slices_->bounds(i).height);
    note_stack(geometry_in(gst_caps_get_structure(caps, 0)));
    plan(config());
  }

  void note_stack(const mrc::Header& header) {
    stack_item_ = header.slices_of_stack_item();
    if (stack_item_ >= slices_->promised_slices()) stack_item_ = 0;
    if (config().depth >= 0 || slices_->promised_slices() < 2) return;
    if (stack_item_ > 0) {
      warn(text_of("the file is a stack, so each ", stack_item_ == 1 ? "image" : "volume",
                   " is diffused alone; depth=0 would treat it as one volume"));
    } else if (header.space_group == 0) {
      warn(
          "the file's space group is that of a stack, but its grid is a volume's, so it is diffused as one; "
          "depth=1 overlap=0 would keep its images apart");
    }
  }

  void stop() override {
    Configured::stop();
    volumes_.clear();
    diffuser_ = {};
  }

  /// Chooses the size of a slab, and refuses what will not fit before any slice is held.
  void plan(const Settings& settings) {
    const bool by_item = settings.depth < 0 && stack_item_ > 0;
    const bool for_video = settings.depth < 0 && slices_->is_video();
    const bool untuned = for_video && slices_->promised_slices() == 0 &&
                         settings.mode == DiffusionMode::eed && settings.contrast == 0 &&
                         settings.iterations < 0 && settings.overlap <= kMaxPathFrames / 2;
    follows_ =
        settings.motion == VideoMotion::follow || (settings.motion == VideoMotion::automatic && untuned);
    depth_ = by_item ? stack_item_ : for_video ? kVideoDepth : std::max(settings.depth, 0);
    overlap_ = depth_ == 0 || by_item  ? 0
               : settings.overlap >= 0 ? settings.overlap
               : follows_              ? kVideoOverlap
                                       : std::min(ample_overlap(settings, settings.iterations),
                                     for_video ? kVideoOverlap : G_MAXINT);
    // A slab and its result, and the pyramids in which motion is followed.
    const int held = (depth_ > 0 ? 2 : 1) * slab_slices() +
                     (follows_ ? 3 * std::min(2 * overlap_ + 1, kMaxPathFrames) / 2 : 0);
    if (settings.motion == VideoMotion::follow &&
        (!slices_->is_video() || depth_ == 0 || overlap_ > kMaxPathFrames / 2))
      throw Error(Fault::settings,
                  "motion=follow needs video, a depth other than 0, and an overlap of at most ",
                  kMaxPathFrames / 2);
    check_room(held);
    diffuser_.capacity(choose_executor(settings, work_of(settings, slab_slices())),
                       {slices_->bounds(0).width, slices_->bounds(0).height, slab_slices()}, settings);
    set_look_ahead({depth_, overlap_, held * slice_bytes(), settings.max_memory > 0});
  }

  int slab_slices() const {
    return std::max(1, depth_ > 0 ? depth_ + 2 * overlap_ : slices_->promised_slices());
  }

  double slice_bytes() const {
    size_t values = 0;
    for (int i = 0; i < slices_->channels(); ++i) values += slices_->area(i);
    return static_cast<double>(values * sizeof(float));
  }

  void check_room(int slices) const {
    const double needed = slice_bytes() * slices,
                 limit = kHeldShareOfHost * static_cast<double>(host_memory_limit());
    if (needed <= limit) return;
    throw Error(Fault::no_space, "holding ", slices, " slices takes ", std::lround(needed / 0x1p20),
                " MiB, and ", std::lround(limit / 0x1p20),
                " may be used; set depth to a small number, to work in slabs");
  }

  Workload work_of(const Settings& settings, int slices) const {
    return {.bytes = slice_bytes() * slices,
            .cpu_nanoseconds_per_byte = 3.0 * (settings.iterations < 0 ? 10 : settings.iterations),
            .bus_crossings = 2,
            .device = output_device()};
  }
  Workload workload() const override { return work_of(config(), slab_slices()); }

  void store(const Executor& storage, const Planes& planes, GstBuffer* frame,
             GstBuffer* /*description*/) override {
    check_room(frames_waiting() + 1);
    const float peak = slices_->is_video() ? slices_->white()
                                           : peak_of(MappedFrame(frame, format(), GST_MAP_READ).planes()[0]);
    std::vector<Slice> made;
    for (int i = 0; i < slices_->channels(); ++i)
      slices_->read(storage, planes, i,
                    made.emplace_back(diffuser_.new_slice(storage, slices_->area(i)))->data());
    for (int i = 0; i < slices_->channels(); ++i) volumes_[i].add(std::move(made[i]), peak);
  }

  void make_batch(const Executor& storage, int count) override {
    const Executor worker =
        storage.on_gpu() ? storage : choose_executor(config(), work_of(config(), count + 2 * overlap_));
    const double unit = slices_->white() / 255;
    const int colours = std::min(slices_->channels(), kMaxColours);
    const int total = depth_ == 0 ? given_ + count : slices_->promised_slices();
    if (!progress_) progress_.emplace(gst());
    batch_.clear();
    const auto report = [&](double share) {
      const double of_slab = (static_cast<double>(batch_.size()) + share) / colours;
      if (given_ + count <= total) progress_->report((given_ + of_slab * count) / total);
    };
    for (int i = 0; i < slices_->channels(); ++i) {
      const DiffusionStrength given{config().contrast * unit, config().noise * unit,
                                    i < colours ? config().iterations : 0};
      const auto take = follows_ && i < colours ? &Slabs::take_moving : &Slabs::take;
      batch_.push_back(
          (volumes_[i].*take)(diffuser_, worker, config(), given, count, overlap_, {&flushing(), report}));
      if (batch_.back().empty()) throw FlowStop{GST_FLOW_FLUSHING};
    }
    given_ = std::min(given_ + count, G_MAXINT / 2);
    if (given_ == total) progress_.reset();
    const DiffusionStrength& used = volumes_[0].strength();
    const DiffusionStrength now{used.contrast / unit, used.noise / unit, used.iterations};
    const std::lock_guard lock(mutex_);
    if (std::exchange(measured_, now) != now && !follows_)
      log().info("strength: contrast=", now.contrast, " noise=", now.noise, " iterations=", now.iterations);
  }

  void write_frame(const Executor& storage, int index, const Planes& planes) override {
    for (int i = 0; i < slices_->channels(); ++i)
      slices_->write(storage, std::exchange(batch_[i][index], nullptr)->data(), planes, i);
  }

  void forget() override {
    given_ = 0;
    progress_.reset();
    batch_.clear();
    std::ranges::for_each(volumes_, &Slabs::clear);
  }

  std::optional<SliceFormat> slices_;
  int depth_ = 0, overlap_ = 0;
  bool follows_ = false;                   ///< the motion
  int stack_item_ = 0;                     ///< the slices of each image or volume in a stack; 0 if it is none
  std::vector<Slabs> volumes_;             ///< one for each channel
  std::vector<std::vector<Slice>> batch_;  ///< likewise
  int given_ = 0;
  std::optional<Progress> progress_;
  Diffuser diffuser_;
  mutable std::mutex mutex_;
  DiffusionStrength measured_;
};

template bool register_element<DiffuseElement>(GstPlugin*);

}  // namespace keen
