// gst-launch-1.0 keenmrcsrc location=in.mrc ! keendiffuse iterations=60 ! keenmrcsink location=out.mrc
#include <deque>
#include <utility>

#include "common/memory.h"
#include "gst/base/backend.h"
#include "gst/base/results_meta.h"
#include "gst/base/transform.h"
#include "gst/elements.h"
#include "gst/volume/progress.h"
#include "gst/volume/slice_format.h"
#include "kernels/diffuse/slabs.h"

namespace keen {
namespace {

/// It looks 5 frames ahead, and so has a latency of 8.
constexpr SlabShape kVideoSlab{3, 3};

class Diffuse final : public Transform {
 public:
  static constexpr ElementInfo kInfo{
      "keendiffuse", "KeenDiffuse", "Anisotropic diffusion", "Filter/Effect/Video",
      "Denoises video and tomograms in 3-D, keeping edges, sheets and filaments"};
  static CapsPtr template_caps() { return slice_caps(Formats::filtered); }

  struct Settings : SettingsBase, BackendRequest, DiffuseSettings, Dose {
    int depth = -1, overlap = -1;
  };

  static void describe(PropertyTable<Settings>& table) {
    table.add("mode", &Settings::mode, enum_type("KeenDiffusionMode", {"eed", "ced", "hybrid"}),
              "Edge-enhancing, coherence-enhancing, or the latter where structure stands above the noise");
    table.add("iterations", &Settings::iterations, -1, 100000,
              "More smooth further; -1 takes 2 to 40, by how noisy the data is");
    table.add(
        "contrast", &Settings::contrast, 0, 1e30,
        "K, the gradient that counts as an edge, in the data's units or grey levels of 255; 0 measures it");
    table.add("noise", &Settings::noise, 0, 1e30,
              "The gradient above which there is structure, likewise; 0 measures it");
    table.add_read_only("measured", &Diffuse::measured,
                        "The contrast, noise and iterations in use, for the first component");
    table.add("sigma", &Settings::sigma, 0, kMaxDiffusionSigma,
              "The smoothing before gradients are taken, in voxels");
    table.add("rho", &Settings::rho, 0, kMaxDiffusionSigma,
              "The averaging of the structure tensor, in voxels");
    table.add("time-step", &Settings::time_step, 0, 1000,
              "The step of an iteration; over 1/6 is unstable, and refused");
    table.add("passes", &Settings::passes, enum_type("KeenPasses", {"auto", "1", "2", "3", "4", "2p", "3p"}),
              "How the four stages are split into passes; auto is the fastest");
    table.add("depth", &Settings::depth, -1, 65536,
              "The slices in a slab; 0 is the whole stream, and -1 is that for a volume but 3 for video");
    table.add("overlap", &Settings::overlap, -1, 65536,
              "The slices that a slab takes on each side; -1 is enough to hide seams, and at most 3 if depth "
              "is -1");
    table.add("max-memory", &Settings::max_memory, 0, G_MAXINT,
              "The working memory, in MiB; 0 is most of what there is");
    describe_backend<Diffuse>(table);
  }

  using Transform::Transform;

  std::string active_backend() const { return chooser_.active(); }
  StructurePtr measured() const {
    const std::lock_guard lock(mutex_);
    return Record("keendiffuse")
        .set("contrast", measured_.contrast)
        .set("noise", measured_.noise)
        .set("iterations", measured_.iterations)
        .take();
  }

 private:
  void start() override {
    check_settings(*settings<Settings>());
    chooser_.choose(*settings<Settings>(), {});
  }

  void stop() override {
    forget();
    components_.clear();
    current_.reset();
    diffuser_ = {};
    chooser_.reset();
  }

  void set_flushing(bool flushing) override { flushing_ = flushing; }

  void set_caps(GstCaps* in, GstCaps* /*out*/) override {
    if (!components_.empty() && gst_caps_is_equal(in, caps_.get())) return;
    format_ = std::make_unique<SliceFormat>(in);
    caps_.reset(gst_caps_ref(in));
    components_.clear();
    for (int i = 0; i < format_->components(); ++i)
      components_.emplace_back(format_->bounds(i).width, format_->bounds(i).height);
    current_.reset();
    follow_settings();
  }

  void follow_settings() {
    const auto latest = settings<Settings>();
    if (latest == current_) return;
    check_settings(*latest);
    const bool suited = latest->depth < 0 && format_->is_video();
    shape_ = {suited ? kVideoSlab.depth : std::max(latest->depth, 0),
              latest->overlap >= 0 ? latest->overlap
                                   : std::min(ample_overlap(*latest, latest->iterations),
                                              suited ? kVideoSlab.overlap : G_MAXINT)};
    if (shape_.depth == 0) shape_.overlap = 0;
    const int slices =
        std::max(1, shape_.depth > 0 ? shape_.depth + 2 * shape_.overlap : format_->promised_slices());
    check_room(shape_.depth > 0 ? 2 * slices : slices);
    diffuser_.capacity(executor(*latest, slices),
                       {format_->bounds(0).width, format_->bounds(0).height, slices}, *latest);
    if (current_ && (latest->sigma != current_->sigma || latest->rho != current_->rho ||
                     latest->time_step != current_->time_step))
      std::for_each(components_.begin(), components_.end(), std::mem_fn(&Slabs::measure_again));
    current_ = latest;
    note_latency(format_->frame_duration());
  }

  double slice_bytes() const {
    double bytes = 0;
    for (int i = 0; i < format_->components(); ++i)
      bytes += 4.0 * format_->bounds(i).width * format_->bounds(i).height;
    return bytes;
  }

  void check_room(size_t slices) const {
    const double needed = slice_bytes() * static_cast<double>(slices),
                 limit = 0.6 * static_cast<double>(host_memory_limit());
    if (needed <= limit) return;
    throw Error(Fault::no_space, "holding ", slices, " slices takes ", std::lround(needed / 0x1p20),
                " MiB, and ", std::lround(limit / 0x1p20),
                " may be used; set depth to a small number, to work in slabs");
  }

  Executor executor(const Settings& settings, size_t slices) {
    return chooser_.choose(settings, {slice_bytes() * static_cast<double>(slices),
                                      3.0 * (settings.iterations < 0 ? 10 : settings.iterations), 2});
  }

  void note_latency(GstClockTime frame_duration) {
    if (!GST_CLOCK_TIME_IS_VALID(frame_duration)) return;
    // If the work keeps up at all, a slab takes no longer than its frames last.
    const GstClockTime latency = shape_.depth > 0 ? (shape_.look_ahead() + shape_.depth) * frame_duration : 0;
    if (latency_.exchange(latency) != latency)
      gst_element_post_message(gst(), gst_message_new_latency(GST_OBJECT(gst())));
  }

  bool on_query(GstQuery* query) override {
    if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY || !gst_pad_peer_query(base()->sinkpad, query))
      return false;
    gboolean live = FALSE;
    GstClockTime least = 0, most = 0;
    gst_query_parse_latency(query, &live, &least, &most);
    gst_query_set_latency(query, live, least + latency_,
                          GST_CLOCK_TIME_IS_VALID(most) ? most + latency_ : most);
    return true;
  }

  Outcome process(BufferPtr frame) override {
    follow_settings();
    if (latency_ == 0) note_latency(frame->duration);
    check_room(waiting_.size() + 1);
    std::vector<Slice> slices;
    for (int i = 0; i < format_->components(); ++i) {
      slices.push_back(std::make_shared<std::vector<float>>(format_->read(frame.get(), i)));
      if (!format_->is_video() &&
          !std::ranges::all_of(*slices.back(), [](float value) { return std::isfinite(value); }))
        throw Error(Fault::format,
                    "a slice holds NaN or infinity, which diffusion would spread through the volume");
    }
    waiting_.push_back(format_->stand_in_for(frame.get()));
    frame.reset();
    for (size_t i = 0; i < slices.size(); ++i) components_[i].add(std::move(slices[i]));
    GstFlowReturn flow = GST_FLOW_OK;
    while (flow == GST_FLOW_OK && shape_.depth > 0 && std::ssize(waiting_) > shape_.look_ahead())
      flow = give(shape_.depth);
    return {nullptr, flow};
  }

  /// A volume ends where the stream does, or changes its form or its time.
  void on_event(GstEvent* event) override {
    switch (GST_EVENT_TYPE(event)) {
      case GST_EVENT_FLUSH_STOP:
        return forget();
      case GST_EVENT_CAPS: {
        GstCaps* caps = nullptr;
        gst_event_parse_caps(event, &caps);
        if (caps_ && gst_caps_is_equal(caps, caps_.get())) return;
        [[fallthrough]];
      }
      case GST_EVENT_STREAM_START:
      case GST_EVENT_SEGMENT:
      case GST_EVENT_SEGMENT_DONE:
      case GST_EVENT_EOS:
        return drain();
      default:
        if (record_in(event)) drain();
    }
  }

  void drain() {
    const GstFlowReturn flow = waiting_.empty() ? GST_FLOW_OK : give(static_cast<int>(waiting_.size()));
    forget();
    check_last_delivery(flow);
  }

  void forget() {
    given_ = 0;
    progress_.reset();
    waiting_.clear();
    for (Slabs& component : components_) component.clear();
  }

  GstFlowReturn give(int count) {
    // Whatever goes wrong, no frame may be left without its slices.
    std::deque<BufferPtr> frames = std::exchange(waiting_, {});
    const std::vector<std::vector<Slice>> results = diffuse(count);
    if (results.empty()) return GST_FLOW_FLUSHING;
    waiting_.assign(std::move_iterator(frames.begin() + count), std::move_iterator(frames.end()));
    GstFlowReturn flow = GST_FLOW_OK;
    for (int z = 0; z < count && flow == GST_FLOW_OK; ++z) {
      for (int i = 0; i < std::ssize(results); ++i) format_->write(*results[i][z], frames[z].get(), i);
      flow = gst_pad_push(base()->srcpad, frames[z].release());
    }
    return flow;
  }

  /// By component; empty if it was stopped.
  std::vector<std::vector<Slice>> diffuse(int count) {
    const Executor where = executor(*current_, count + 2 * shape_.overlap);
    const double unit = format_->white() / 255;
    std::vector<std::vector<Slice>> results;
    const int total = shape_.depth == 0 ? given_ + count : format_->promised_slices();
    if (!progress_) progress_ = std::make_unique<Progress>(gst());
    const auto report = [&](double share) {
      const double of_slab = (static_cast<double>(results.size()) + share) / format_->components();
      if (given_ + count <= total) progress_->report((static_cast<double>(given_) + of_slab * count) / total);
    };
    for (Slabs& component : components_) {
      results.push_back(
          component.take(diffuser_, where, *current_,
                         {current_->contrast * unit, current_->noise * unit, current_->iterations}, count,
                         shape_.overlap, {&flushing_, report}));
      if (results.back().empty()) return {};
    }
    given_ = std::min(given_ + count, G_MAXINT / 2);
    if (given_ == total) progress_.reset();
    const std::lock_guard lock(mutex_);
    const Dose& used = components_[0].dose();
    measured_ = {used.contrast / unit, used.noise / unit, used.iterations};
    return results;
  }

  std::shared_ptr<const Settings> current_;
  CapsPtr caps_;
  std::unique_ptr<SliceFormat> format_;
  SlabShape shape_;
  std::vector<Slabs> components_;
  std::deque<BufferPtr> waiting_;  ///< stand-ins for the frames not yet given
  int given_ = 0;
  std::unique_ptr<Progress> progress_;
  Diffuser diffuser_;
  BackendChooser chooser_;

  std::atomic<bool> flushing_{false};
  std::atomic<GstClockTime> latency_{0};
  mutable std::mutex mutex_;
  Dose measured_;
};

}  // namespace

bool register_diffuse(GstPlugin* plugin) { return Registration<Diffuse>::add_to(plugin); }

}  // namespace keen
