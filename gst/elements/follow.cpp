// gst-launch-1.0 keensrc location=in.mp4 ! keenfollow box="20 16 40 30" ! keenreport ! fakesink
#include "common/number_table.h"
#include "gst/base/analyser.h"
#include "gst/results/boxes.h"
#include "kernels/follow/cuts.h"
#include "kernels/follow/detection_tracker.h"

namespace keen {
namespace {

struct FollowSettings : AnalyserSettings {
  std::string box, from, label = "object";
  int hold = 150;
  bool assume_detector = false;
  unsigned seed = 1;
  unsigned boxes_set = 0;  ///< so that setting the same box again starts afresh
};

struct FollowContext {
  ImagePyramid pyramid;
  ViewList views;
  const uint16_t* thumbnail = nullptr;
};

Rect parse_box(const std::string& text) {
  const std::vector<double> numbers = parse_number_table(text, "box").values;
  if (numbers.size() != 4 ||
      std::ranges::any_of(numbers, [](double number) { return std::abs(number) > kMaxSide; }))
    throw Error(Fault::settings, "box must be \"x y width height\", in pixels up to ", kMaxSide,
                ", and not \"", text, "\"");
  const auto whole = [&](int i) { return static_cast<int>(std::lround(numbers[i])); };
  return {whole(0), whole(1), whole(2), whole(3)};
}

}  // namespace

class FollowElement final : public Analyser<FollowSettings, FollowContext> {
 public:
  static constexpr ElementInfo kInfo{
      "keenfollow", "KeenFollow", "Object following", "Filter/Analyzer/Video",
      "Follows an object and finds it again, or carries a detector's boxes through its misses"};

  static void describe(PropertyTable<FollowElement>& table) {
    table.add("box", &Settings::box,
              "The object in the next frame, as \"x y width height\"; empty follows nothing");
    table.when_set([](Settings& settings) { ++settings.boxes_set; });
    table.add("label", &Settings::label, "What the object of box is called in records and region metas");
    table.add("seed", &Settings::seed, "For the random ferns; it is read when box is set");
    table.add("from", &Settings::from,
              "Follow every upstream box with this label instead, and keep the label");
    table.add("hold", &Settings::hold, 0, 1'000'000,
              "With from, the most frames for which a box is carried without being detected");
    table.add("assume-detector", &Settings::assume_detector, kAssumeDetectorBlurb);
    describe_analyser(table);
  }

  static RecordKind record_kind() {
    return {.type = kInfo.name,
            .json_key = "following",
            .list = "objects",
            .item = "object",
            .has_regions = true,
            .csv_columns = {"x", "y", "width", "height", "label", "id", "confidence", "unconfirmed"},
            .draw = draw_labelled_boxes};
  }

  using Analyser::Analyser;

 private:
  void configure(const Settings& settings) override {
    if (!settings.box.empty() && !settings.from.empty())
      throw Error(Fault::settings, "set box or from, but not both");
    if (settings.label.empty()) throw Error(Fault::settings, "label is empty");
    if (settings.from != config().from) tracker_ = {};
    if (settings.boxes_set == config().boxes_set) return;
    given_box_ = settings.box.empty() ? std::nullopt : std::optional(parse_box(settings.box));
    follower_.reset();
  }

  void stop() override {
    Analyser::stop();
    follower_.reset();
    given_box_.reset();
    tracker_ = {};
    flow_ = {};
    cuts_ = {};
    scratch_ = {};
    reader_ = {};
    detections_.reset();
    next_id_ = 0;
  }

  /// With `from`, only the pyramid grows with the frame.
  double cpu_nanoseconds_per_pixel() const override { return config().from.empty() ? 1.5 : 0.2; }

  void in_stream(GstEvent* event) override {
    if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START) detections_.reset();
    jumped_ |=
        GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP || GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START;
  }

  static void queue_pyramid(const Frame& frame, FollowContext& context) {
    context.pyramid.rebuild(frame.executor, pyramid_levels_for(frame.region));
    context.thumbnail = queue_thumbnail(frame.executor, context.pyramid, context.views);
  }

  void submit(const Frame& frame, FollowContext& context) override {
    reader_.submit(frame.executor, frame.luma, context.pyramid.luma);
    queue_pyramid(frame, context);
  }

  Record collect(const Frame& frame, FollowContext& context) override {
    ImagePyramid& pyramid = context.pyramid;
    if (reader_.check(frame.executor, pyramid.luma)) queue_pyramid(frame, context);
    log_depth(pyramid.luma.depth());
    const bool continues = settle_in(frame.region) && flow_.can_match(frame.executor, pyramid);
    if (!continues) cuts_ = {};
    frame.executor.wait();
    const bool cut = cuts_.is_cut(context.thumbnail);
    if (cut) start_shot();
    const FollowedFrame followed{frame.executor, pyramid, continues && !cut ? &flow_ : nullptr, scratch_,
                                 frame.luma};
    const bool escorts = !config().from.empty();
    const std::string label = valid_utf8(escorts ? config().from : config().label);
    std::vector<Record> objects;
    for (const FollowedObject& object : escorts ? tracker(followed, frame.buffer) : follow_box(followed)) {
      const Rect box = intersection(object.box.moved(region_.x, region_.y), format().bounds());
      if (box.empty()) continue;
      objects.push_back(Record("object")
                            .set("label", label.c_str())
                            .set_box(box)
                            .set("id", object.id)
                            .set("confidence", object.confidence));
      if (escorts) objects.back().set("unconfirmed", object.unconfirmed);
    }
    frame.executor.wait();
    flow_.advance(pyramid);
    return Record(kInfo.name).set("label", label.c_str()).set("cut", cut).set("objects", std::move(objects));
  }

  void start_shot() {
    tracker_ = {};
    if (follower_) follower_->cut();
  }

  /// Boxes count from the region's corner. Says whether this frame follows from the last, in the same region.
  bool settle_in(const Rect& region) {
    jumped_ |= std::exchange(bounds_, format().bounds()) != format().bounds();
    const Rect before = std::exchange(region_, region);
    const Vec2 shift{1.0 * before.x - region.x, 1.0 * before.y - region.y};
    if (follower_) follower_->move(shift);
    tracker_.move(shift);
    if (jumped_) start_shot();
    return !std::exchange(jumped_, false) && before == region;
  }

  std::vector<FollowedObject> follow_box(const FollowedFrame& frame) {
    if (given_box_) {
      follower_.emplace(frame, given_box_->moved(-region_.x, -region_.y), config().seed);
      given_box_.reset();
      id_ = next_id_++;
    } else if (follower_) {
      const bool was_in_sight = follower_->in_sight();
      follower_->follow(frame);
      if (follower_->in_sight() != was_in_sight)
        log().info(was_in_sight ? "the object is out of sight" : "the object is back");
    }
    if (!follower_ || !follower_->in_sight()) return {};
    return {{id_, follower_->box().rounded(), follower_->confidence()}};
  }

  std::vector<FollowedObject> tracker(const FollowedFrame& frame, GstBuffer* buffer) {
    std::vector<Rect> boxes;
    for (const Rect& box :
         detections_.read(buffer, config().from, format().bounds(), config().assume_detector)) {
      if (!intersection(box, region_).empty())
        boxes.push_back(intersection(box, format().bounds()).moved(-region_.x, -region_.y));
    }
    return tracker_.follow(frame, boxes, config().hold, next_id_);
  }

  LumaReader reader_;
  OpticalFlow flow_;
  CutDetector cuts_;
  FollowScratch scratch_;
  Rect bounds_, region_;
  bool jumped_ = false;  ///< the next frame does not follow from the last
  std::optional<Rect> given_box_;
  std::optional<Follower> follower_;
  BoxReader detections_;
  DetectionTracker tracker_;
  uint64_t id_ = 0, next_id_ = 0;
};

template bool register_element<FollowElement>(GstPlugin*);

}  // namespace keen
