// gst-launch-1.0 keensrc location=in.mp4 ! keentrack ! keenoverlay ! videoconvert ! autovideosink
#include <iomanip>
#include <unordered_map>

#include "common/pixel_aspect.h"
#include "gst/base/analyser.h"
#include "kernels/track/motion.h"
#include "kernels/track/tracker.h"

namespace keen {
namespace {

enum class TrackModel { translation, affine };

/// Each track's latest places. New features are yellow, and turn green as they last.
void draw_tracks(const Drawing& drawing) {
  constexpr size_t kTrailPoints = 8;
  using Trails = std::unordered_map<uint64_t, std::vector<Vec2>>;
  if (!drawing.fits) return;
  auto* kept = std::any_cast<Trails>(&drawing.memory);
  Trails before = kept ? std::move(*kept) : Trails();
  auto& trails = drawing.memory.emplace<Trails>();
  const std::vector tracks = items_in<Track>(drawing.record, "tracks");
  for (const Track& track : tracks) {
    std::vector<Vec2>& trail = trails[track.id] = std::move(before[track.id]);
    if (track.age == 0) trail.clear();
    if (trail.size() == kTrailPoints) trail.erase(trail.begin());
    trail.push_back({track.x, track.y});
    drawing.marker.trail(trail, {1 - std::min(track.age, 10U) / 10.0, 1, 0.1});
  }
  std::string text = text_of(tracks.size(), tracks.size() == 1 ? " track" : " tracks");
  if (const GstStructure* motion = part_in(drawing.record, "motion")) {
    double dx = 0, dy = 0;
    gst_structure_get(motion, "dx", G_TYPE_DOUBLE, &dx, "dy", G_TYPE_DOUBLE, &dy, nullptr);
    const auto shown = [](double step) { return std::round(10 * step) / 10 + 0.0; };  // never -0
    text += text_of(std::fixed, std::setprecision(1), std::showpos, ", moving ", shown(dx), " ", shown(dy));
  }
  drawing.marker.headline(text, kGreen);
}

struct TrackElementSettings : AnalyserSettings, TrackSettings {
  TrackElementSettings() { post_messages = false; }
  TrackModel model = TrackModel::translation;
};

}  // namespace

class TrackElement final : public Analyser<TrackElementSettings, Tracker::Context> {
 public:
  static constexpr ElementInfo kInfo{"keentrack", "KeenTrack", "KLT tracking", "Filter/Analyzer/Video",
                                     "Follows features from frame to frame, and measures the frame's motion"};

  static void describe(PropertyTable<TrackElement>& table) {
    table.add("max-features", &Settings::max_features, 1, 1 << 18, "The most features followed at once");
    table.add("selection", &Settings::selection,
              enum_type("KeenSelection", {{"corners", "At the strongest corners"},
                                          {"grid", "On an even grid, leaving out flat places"}}),
              "Where new features are placed");
    table.add("min-distance", &Settings::min_distance, 1, 4096, "From a new feature to any other, in pixels");
    table.add("quality", &Settings::quality, 0, 1,
              "The weakest corner taken, as a share of the frame's best");
    table.add("window", &Settings::window, 5, kMaxWindow, "The side of the patch that is matched; odd");
    table.add("levels", &Settings::levels, 1, kMaxLevels,
              "Sizes in the pyramid, the frame's included; each doubles the motion that can be followed");
    table.add("backward-check", &Settings::backward_check,
              "Drop a feature that does not match back to its start");
    table.add("max-residual", &Settings::max_residual, 0, 255,
              "Drop a feature whose patch differs by more; RMS, in grey levels of 255");
    table.add("model", &Settings::model,
              enum_type("KeenTrackModel",
                        {{"translation", "Match each feature with the frame before"},
                         {"affine", "Also match it with its first appearance, which stops drift"}}),
              "How features are matched");
    table.add("normalize-lighting", &Settings::normalize_lighting, "Solve for each patch's gain and offset");
    describe_analyser(table);
  }

  static RecordKind record_kind() {
    return {.type = kInfo.name,
            .json_key = "tracking",
            .list = "tracks",
            .item = "track",
            .csv_columns = {"id", "x", "y", "dx", "dy", "age", "residual", "rotation", "scale", "inliers"},
            .csv_parts = {"motion"},
            .packed_size = sizeof(Track),
            .packed_fields = {{"id", G_TYPE_UINT64, offsetof(Track, id)},
                              {"x", G_TYPE_FLOAT, offsetof(Track, x)},
                              {"y", G_TYPE_FLOAT, offsetof(Track, y)},
                              {"dx", G_TYPE_FLOAT, offsetof(Track, dx)},
                              {"dy", G_TYPE_FLOAT, offsetof(Track, dy)},
                              {"age", G_TYPE_UINT, offsetof(Track, age)},
                              {"residual", G_TYPE_FLOAT, offsetof(Track, residual)}},
            .draw = draw_tracks};
  }

  using Analyser::Analyser;

 private:
  void configure(const Settings& settings) override {
    if (settings.window % 2 == 0) throw Error(Fault::settings, "window must be odd, not ", settings.window);
    current_ = TrackSettings(settings);
    current_.affine = settings.model == TrackModel::affine;
  }

  void stop() override {
    Analyser::stop();
    tracker_ = {};
  }

  double cpu_nanoseconds_per_pixel() const override {
    const double per_feature =
        2.0 * current_.window * current_.window * current_.levels * (current_.affine ? 4 : 2);
    return 1 + per_feature * current_.max_features / format().width() / format().height();
  }

  void in_stream(GstEvent* event) override {
    if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP || GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START)
      tracker_.reset("of a flush or a new stream");
  }

  void submit(const Frame& frame, Tracker::Context& context) override {
    tracker_.submit(frame.executor, frame.luma, current_, context);
  }

  Record collect(const Frame& frame, Tracker::Context& context) override {
    if (std::exchange(region_, frame.region) != frame.region) tracker_.reset("the region changed");
    tracks_ = tracker_.collect(frame.executor, current_, context);
    log_depth(context.pyramid.luma.depth());
    if (const char* cause = tracker_.take_reset_cause()) log().info("ended all tracks, because ", cause);
    for (Track& track : tracks_) {
      track.x += static_cast<float>(region_.x);
      track.y += static_cast<float>(region_.y);
    }
    Record record =
        Record(kInfo.name).set("count", static_cast<int>(tracks_.size())).set_bytes("tracks", tracks_);
    const Vec2 centre = centre_of(format().bounds());
    const double aspect = format().pixel_aspect();
    if (const Motion motion = estimate_motion(tracks_, centre, aspect); motion.inliers > 0) {
      record.set("motion", Record("motion")
                               .set("dx", motion.map.origin.x)
                               .set("dy", motion.map.origin.y)
                               .set("rotation", as_shown(motion.map, aspect).degrees())
                               .set("scale", motion.map.scale())
                               .set("inliers", motion.inliers));
    }
    return record;
  }

  TrackSettings current_;
  Tracker tracker_;
  Rect region_;
  std::vector<Track> tracks_;
};

template bool register_element<TrackElement>(GstPlugin*);

}  // namespace keen
