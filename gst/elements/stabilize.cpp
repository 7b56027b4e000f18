// gst-launch-1.0 keensrc location=in.mp4 ! keenstabilize ! videoconvert ! autovideosink
#include "common/resources.h"
#include "gst/base/look_ahead_filter.h"
#include "gst/base/native_planes.h"
#include "gst/results/boxes.h"
#include "kernels/resample/resample.h"
#include "kernels/stabilize/meter.h"
#include "kernels/stabilize/path.h"

namespace keen {
namespace {

struct StabilizeSettings : BackendSettings {
  int smoothing = 15;
  double zoom = 5;
};

struct HeldFrame {
  std::array<DeviceArray<>, kMaxPlanes> memory;
  Planes planes;
  bool featureless = false;
};

}  // namespace

class StabilizeElement final : public Configured<LookAheadFilter, StabilizeSettings> {
 public:
  static constexpr ElementInfo kInfo{"keenstabilize", "KeenStabilize", "Stabiliser", "Filter/Effect/Video",
                                     "Takes the shake out of a video, in one pass"};
  static CapsPtr template_caps() { return video_caps(Formats::colour, Memories::host_and_cuda); }

  static void describe(PropertyTable<StabilizeElement>& table) {
    table.add("smoothing", &Settings::smoothing, 0, 1000,
              "The frames looked at on each side; the latency is one more");
    table.add("zoom", &Settings::zoom, 0, 100,
              "How much the picture is enlarged, in percent, to crop its moving edges");
    describe_backend(table);
  }

  using Configured::Configured;

 private:
  void configure(const Settings& settings) override {
    if (has_format()) plan(settings);
  }

  void set_format(GstCaps* /*caps*/) override { plan(config()); }

  void plan(const Settings& settings) {
    const double bytes = (settings.smoothing + 1.0) * static_cast<double>(format().info.size);
    if (bytes > static_cast<double>(host_memory_limit()) / 2)
      throw Error(Fault::no_space, "smoothing=", settings.smoothing, " would hold ",
                  std::lround(bytes / 0x1p20), " MiB of frames, over half of all memory; lower it");
    set_look_ahead({1, settings.smoothing, bytes});
  }

  void stop() override {
    Configured::stop();
    current_ = {};
    meter_ = {};
    native_ = {};
  }

  Workload workload() const override {
    return {.bytes = static_cast<double>(format().info.size),
            .cpu_nanoseconds_per_byte = 1,
            .bus_crossings = 2,
            .device = output_device()};
  }

  void store(const Executor& storage, const Planes& planes, GstBuffer* /*frame*/) override {
    const VideoFormat& video = format();
    // The memory of the frame that was made last is used again.
    HeldFrame frame = std::exchange(current_, {});
    for (int i = 0; i < NativePlanes::count(video); ++i)
      frame.planes[i] = NativePlanes::read(storage, video, planes, i, frame.memory[i], true);
    const bool rgb = video.is_rgb();
    const LumaSource luma{
        frame.planes[0], rgb, {rgb ? video.channel_of(0) : 0, video.channel_of(1), video.channel_of(2)}};
    const Motion motion = meter_.measure(storage, luma);
    if (motion.inliers == 0 && meter_.saw_features()) log().info("a new shot begins");
    frame.featureless = !meter_.saw_features();
    held_.push_back(std::move(frame));
    path_.add(motion);
  }

  void make_batch(const Executor& /*storage*/, int /*count*/) override {}

  void write_frame(const Executor& storage, int /*index*/, const Planes& planes) override {
    const VideoFormat& video = format();
    current_ = std::move(held_.front());
    held_.pop_front();
    const double step = current_.featureless ? 1 : 100 / (100 + config().zoom);
    const Vec2 centre = centre_of(video.bounds());
    const AffineMap correction = path_.next_correction(config().smoothing, video.bounds());
    const AffineMap map = AffineMap{centre}.after(correction).after({centre * -step, {step, 0}, {0, step}});
    for (int i = 0; i < NativePlanes::count(video); ++i) {
      current_.memory[i].move_to(storage, gpu::Transfer::pixels_up, gpu::Transfer::pixels_down);
      Plane source = current_.planes[i];
      source.data = current_.memory[i].data();
      // A subsampled plane's samples lie in the middle of the pixels that they stand for.
      const double across = 1 << video.halvings_x(i), down = 1 << video.halvings_y(i);
      const AffineMap to_pixels{{(across - 1) / 2, (down - 1) / 2}, {across, 0}, {0, down}};
      const AffineMap to_samples{{(1 / across - 1) / 2, (1 / down - 1) / 2}, {1 / across, 0}, {0, 1 / down}};
      native_.write(storage, video, planes, i, source, [&](const Plane& target) {
        dispatch<ResampleKernel>(storage,
                                 ResampleJob(source, target, to_samples.after(map).after(to_pixels)));
      });
    }
  }

  void amend_description(GstBuffer* frame) override { remove_boxes(frame); }

  void forget() override {
    held_.clear();
    path_ = {};
    meter_.reset();
  }

  MotionMeter meter_;
  CameraPath path_;
  std::deque<HeldFrame> held_;
  HeldFrame current_;
  NativePlanes native_;
};

template bool register_element<StabilizeElement>(GstPlugin*);

}  // namespace keen
