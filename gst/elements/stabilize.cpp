// gst-launch-1.0 keensrc location=in.mp4 ! keenstabilize ! videoconvert ! autovideosink
#include "common/pixel_aspect.h"
#include "common/resources.h"
#include "gst/base/fields.h"
#include "gst/base/look_ahead_filter.h"
#include "gst/base/native_planes.h"
#include "gst/results/boxes.h"
#include "kernels/resample/resample.h"
#include "kernels/stabilize/framing.h"
#include "kernels/stabilize/meter.h"

namespace keen {
namespace {

/// A smaller region has no room for enough places to track.
constexpr int kMinRegionSide = 48;

struct StabilizeSettings : RegionSettings, FramingSettings {
  int smoothing = 15;
};

struct HeldFrame {
  std::array<DeviceArray<>, kMaxPlanes> memory;
  Planes planes;
  std::vector<Field> fields;
  bool featureless = false;
};

/// From the frame's pixels to square ones about its centre, in which the camera's path is kept.
AffineMap to_path(const VideoFormat& video) {
  return to_square_pixels(video.pixel_aspect()).after({-centre_of(video.bounds())});
}

/// A subsampled plane's samples lie in the middle of the pixels that they stand for.
AffineMap samples_to_pixels(const VideoFormat& video, int plane) {
  const double across = 1 << video.halvings_x(plane), down = 1 << video.halvings_y(plane);
  return {{(across - 1) / 2, (down - 1) / 2}, {across, 0}, {0, down}};
}

}  // namespace

class StabilizeElement final : public Configured<LookAheadFilter, StabilizeSettings> {
 public:
  static constexpr ElementInfo kInfo{"keenstabilize", "KeenStabilize", "Stabiliser", "Filter/Effect/Video",
                                     "Takes the shake out of a video, in one pass"};
  static CapsPtr template_caps() { return video_caps(Formats::colour, Memories::host_and_cuda); }

  static void describe(PropertyTable<StabilizeElement>& table) {
    table.add("smoothing", &Settings::smoothing, 0, 1000,
              "The frames looked at on each side; the latency is one more");
    table.add("tripod", &Settings::tripod,
              "Hold the view still, and do not follow a pan while there is room");
    table.add(
        "edges", &Settings::edges,
        enum_type("KeenEdges",
                  {{"auto-zoom", "Zoom as far as the shake needs, up to max-zoom; no edge shows"},
                   {"limit", "Zoom by zoom, and correct no further than that hides; no edge shows"},
                   {"repeat", "Zoom by zoom, and repeat the edge's pixels where that does not hide it"}}),
        "What is done about the picture's moving edges");
    table.add("max-zoom", &Settings::max_zoom, 0, 100, "The most that edges=auto-zoom enlarges, in percent");
    table.add("zoom", &Settings::zoom, 0, 100,
              "A fixed enlargement, in percent; setting it turns edges=auto-zoom into repeat");
    table.when_set([](Settings& settings) {
      if (settings.edges == Edges::auto_zoom) settings.edges = Edges::repeat;
    });
    describe_region_and_backend(table);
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
    const Rect frame = format().bounds();
    region_ = settings.region_in(frame);
    if (region_.width < std::min(kMinRegionSide, frame.width) ||
        region_.height < std::min(kMinRegionSide, frame.height))
      throw Error(Fault::settings, "the region has ", region_.width, "x", region_.height,
                  " pixels inside the frame; to measure motion it needs ", kMinRegionSide, " each way");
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

  void store(const Executor& storage, const Planes& planes, GstBuffer* /*frame*/,
             GstBuffer* description) override {
    const VideoFormat& video = format();
    // The memory of the frame that was made last is used again.
    HeldFrame frame = std::exchange(current_, {});
    for (int i = 0; i < NativePlanes::count(video); ++i)
      frame.planes[i] = NativePlanes::read(storage, video, planes, i, frame.memory[i], true);
    frame.fields = fields_of(video, description);
    // A whole frame among interlaced ones is measured on a field too, so that it can be matched with them.
    for (const Field& field : frame.fields)
      path_.add(measure(storage, frame.planes[0], {field.first_row, may_have_fields(video) ? 2 : 1}),
                1.0 / field.row_step);
    frame.featureless = !meter_.saw_features();
    held_.push_back(std::move(frame));
  }

  Motion measure(const Executor& storage, const Plane& plane, const Field& field) {
    const VideoFormat& video = format();
    // Both fields must have the same size.
    const Rect area{region_.x, region_.y / field.row_step, region_.width, region_.height / field.row_step};
    const bool rgb = video.is_rgb();
    const LumaSource luma{field.of(plane).crop(area),
                          rgb,
                          {rgb ? video.channel_of(0) : 0, video.channel_of(1), video.channel_of(2)}};
    const AffineMap placing = to_path(video).after(field.to_plane()).after({{1.0 * area.x, 1.0 * area.y}});
    const Motion motion = meter_.measure(storage, luma, placing, config().tripod);
    if (motion.inliers == 0 && meter_.saw_features()) log().info("a new shot begins");
    return motion;
  }

  /// For the next picture: from the output to the input, as the path has them.
  AffineMap next_map() {
    const Settings& settings = config();
    const Vec2 size =
        to_square_pixels(format().pixel_aspect())({1.0 * format().width(), 1.0 * format().height()});
    const Framed framed = framing_.next(
        settings.tripod ? path_.still() : path_.smooth(settings.smoothing, size), size, settings);
    path_.advance(framed.correction, settings.smoothing);
    log().debug("zoom ", 100 / framed.kept - 100, "%, shift ", framed.correction.origin.x, " ",
                framed.correction.origin.y);
    return current_.featureless && settings.edges == Edges::repeat ? framed.correction : framed.map();
  }

  void make_batch(const Executor& /*storage*/, int /*count*/) override {}

  void write_frame(const Executor& storage, int /*index*/, const Planes& planes) override {
    const VideoFormat& video = format();
    current_ = std::move(held_.front());
    held_.pop_front();
    std::vector<AffineMap> maps(current_.fields.size());
    std::ranges::generate(maps, [&] { return next_map(); });
    for (int i = 0; i < NativePlanes::count(video); ++i) {
      current_.memory[i].move_to(storage, gpu::Transfer::pixels_up, gpu::Transfer::pixels_down);
      Plane source = current_.planes[i];
      source.data = current_.memory[i].data();
      native_.write(storage, video, planes, i, source, [&](const Plane& target) {
        for (size_t k = 0; k < maps.size(); ++k) {
          const Field& field = current_.fields[k];
          if (maps[k] == AffineMap{}) {
            storage.copy(field.of(source), field.of(target));
            continue;
          }
          const AffineMap placing = to_path(video).after(samples_to_pixels(video, i)).after(field.to_plane());
          dispatch<ResampleKernel>(storage, ResampleJob(field.of(source), field.of(target),
                                                        placing.inverse().after(maps[k]).after(placing)));
        }
      });
    }
  }

  void amend_description(GstBuffer* frame) override { remove_boxes(frame); }

  void forget() override {
    held_.clear();
    path_ = {};
    framing_ = {};
    meter_.reset();
  }

  MotionMeter meter_;
  CameraPath path_;
  Framing framing_;
  Rect region_;
  std::deque<HeldFrame> held_;
  HeldFrame current_;
  NativePlanes native_;
};

template bool register_element<StabilizeElement>(GstPlugin*);

}  // namespace keen
