// gst-launch-1.0 keenpanelsrc num-buffers=10 ! keeninspect ! keenreport ! fakesink
#include "gst/base/analyser.h"
#include "gst/elements/inspect/continuity.h"
#include "gst/elements/inspect/mask.h"
#include "gst/elements/inspect/product.h"
#include "gst/elements/inspect/record.h"

namespace keen {
namespace {

enum class Relearn { automatic, never };
enum class Channels { automatic, luma };

struct InspectContext {
  InspectionPass pass;
  /// In line scan: the end of the web before this frame, if there is a gap, and the frame's own lines.
  LineScanner::Context ending, piece;
  Gap gap;
  bool moved = false;  ///< to other columns, or another format
};

struct InspectElementSettings : AnalyserSettings, InspectLimits, ProductSettings {
  double edge_tolerance = -1, angle_tolerance = -1, size_tolerance = -1;
  Channels colour = Channels::automatic;
  double pitch_x = 0, pitch_y = 0;
  std::string lattice, mask, crop_location;
  unsigned mask_requests = 0;  ///< the same name again reads the file anew
  Relearn relearn = Relearn::never;
  bool line_scan = false;
  int span_lines = 256;
  uint64_t max_frame_interval = 0;
  double pixel_size = 0, pixel_size_y = 0;
  int max_crops = 16;
};

}  // namespace

class InspectElement final : public Analyser<InspectElementSettings, InspectContext> {
 public:
  static constexpr ElementInfo kInfo{
      "keeninspect", "KeenInspect", "Surface inspection", "Filter/Analyzer/Video",
      "Finds defects: in periodic or plain material with no set-up, and in any part from good pictures"};

  static CapsPtr template_caps() {
    return CapsPtr(gst_caps_merge(Analyser::template_caps().release(), sensor_caps().release()));
  }

  static void describe(PropertyTable<InspectElement>& table) {
    std::vector<EnumChoice> choices{
        {"auto", "The recipe's; when teaching, what suits the frames; otherwise pitch"}};
    for (const Method* method : methods()) {
      if (method->can_be_first) choices.push_back({method->name, method->description});
    }
    table.add("method", &Settings::method, enum_type("KeenInspectMethod", choices),
              "What says how each pixel should be");
    table.add(
        "features", &Settings::features,
        enum_type("KeenFeatures",
                  {{"auto", "The recipe's; when teaching, on unless the method sees small and faint faults"},
                   {"on", "Teach them, and refuse a recipe that has none"},
                   {"off", "Use the method alone"}}),
        "Whether pretrained features score beside the method");
    table.add(
        "teach", &Settings::teach, -1, G_MAXINT,
        "Learn from this many good frames; -1 is the whole stream. Setting it teaches anew, and 0 ends that");
    table.when_set([](Settings& settings) { ++settings.teach_requests; });
    table.add("teach-adds", &Settings::teach_adds,
              "Teaching widens the recipe that exists until its frames pass, instead of starting afresh");
    table.add("recipe", &Settings::recipe,
              "A file for what is taught: written when teaching ends, and otherwise read");
    table.when_set([](Settings& settings) { ++settings.recipe_requests; });
    table.add("edge-tolerance", &Settings::edge_tolerance, -1, kMaxEdgeTolerance,
              "How many pixels an edge may lie from the template's; -1 is as taught");
    table.add("angle-tolerance", &Settings::angle_tolerance, -1, 180,
              "How many degrees a part may be turned from the first taught one; -1 is as taught");
    table.add("size-tolerance", &Settings::size_tolerance, -1, kMaxSizeChange,
              "By what share a part may be larger or smaller than the first taught one; -1 is as taught");
    table.add("colour", &Settings::colour,
              enum_type("KeenColour",
                        {{"auto", "Judge colour frames in colour"}, {"luma", "Judge only their brightness"}}),
              "What is judged in colour frames");
    table.add("pitch-x", &Settings::pitch_x, 0, kMaxSide,
              "The horizontal period in pixels; with no pitch and no lattice, it is measured");
    table.add("pitch-y", &Settings::pitch_y, 0, kMaxSide, "The vertical period in pixels");
    table.add("lattice", &Settings::lattice,
              "The pattern's vectors, \"ax ay; bx by\", or one for stripes; in place of the pitches");
    table.add_read_only("measured-lattice", &InspectElement::measured_lattice,
                        "The lattice in use, as fitted to the material, in the form of `lattice`");
    table.add("relearn", &Settings::relearn,
              enum_type("KeenRelearn", {{"auto", "Learn it"}, {"never", "Fail the frames while it lasts"}}),
              "With nothing taught, what happens when the pattern, noise or width of the material changes");
    table.add("threshold", &Settings::threshold, 1, kMaxThreshold,
              "The score at which a defect is reported; good material seldom reaches 6.5");
    table.add("min-contrast", &Settings::min_contrast, 0, 255,
              "How far a defect must stand out, in grey levels of 255 at any depth");
    table.add("min-area", &Settings::min_area, 1, G_MAXINT, "The smallest area of a defect, in pixels");
    table.add("try-thresholds", &Settings::tries_thresholds,
              "With min-area, try other thresholds on each frame, to report the highest at which it fails");
    table.add("max-defects", &Settings::max_defects, 1, 65536,
              "The most defects listed for a frame; the strongest are kept");

    table.add("line-scan", &Settings::line_scan, "Frames are pieces of one endless web");
    table.add("span-lines", &Settings::span_lines, 64, 8192,
              "In line scan, how many lines are judged at a time; a multiple of 8, and three cells or more");
    table.add("max-frame-interval", &Settings::max_frame_interval,
              "In line scan, frames further apart than this many nanoseconds have lost lines between them; 0 "
              "goes by their usual interval, if that is steady");
    table.add("mask", &Settings::mask, "A PNG file of the frame's size; what is not black in it is ignored");
    table.when_set([](Settings& settings) { ++settings.mask_requests; });
    table.add("pixel-size", &Settings::pixel_size, 0, 1e6,
              "The width of a pixel in millimetres; 0 reports sizes in pixels only");
    table.add("pixel-size-y", &Settings::pixel_size_y, 0, 1e6,
              "The height of a pixel in millimetres; 0 is the same as its width");
    table.add("crop-location", &Settings::crop_location,
              "A folder in which to save a picture of each defect");
    table.add("max-crops", &Settings::max_crops, 1, 65536,
              "The most crops saved for a frame, of the strongest defects");
    table.add("heat-map", &Settings::heat_map, "Attach a map of how near each place comes to the threshold");
    table.add_read_only("totals", &InspectElement::totals, "Frames, verdicts and defects since the start");
    describe_analyser(table);
  }

  static RecordKind record_kind() { return inspection_kind(); }

  using Analyser::Analyser;

  std::string measured_lattice() const {
    const std::lock_guard lock(mutex_);
    std::string text;
    for (const Vec2 v : measured_.vectors())
      text += text_of(text.empty() ? "" : "; ", std::fixed, v.x, " ", v.y);
    return text;
  }

  StructurePtr totals() const {
    const std::lock_guard lock(mutex_);
    return totals_.record().take();
  }

 private:
  void configure(const Settings& settings) override {
    if (settings.span_lines % kCellSide != 0)
      throw Error(Fault::settings, "span-lines must be a multiple of 8");
    if (settings.pixel_size == 0 && settings.pixel_size_y > 0)
      throw Error(Fault::settings, "pixel-size-y needs pixel-size too");
    if (settings.line_scan && (settings.roi_y != 0 || settings.roi_height != 0))
      throw Error(
          Fault::settings,
          "roi-y and roi-height would cut lines out of the web; with line-scan use roi-x and roi-width only");
    // The lattice wins, so that an application can change from one to the other while playing.
    Lattice lattice = parse_lattice(settings.lattice);
    if (lattice.empty()) lattice = checked_lattice({{settings.pitch_x, 0}, {0, settings.pitch_y}});
    const bool other_product = product_.is_changed_by(settings);
    // Lines that have come so far belong to what is ending.
    if (config().line_scan && (!settings.line_scan || other_product)) end_web();
    product_.configure(settings, settings.post_messages);
    if (settings.mask_requests != config().mask_requests || settings.line_scan != config().line_scan) {
      mask_file_ = settings.mask.empty() ? nullptr : std::make_unique<MaskFile>(settings.mask);
      current_.mask = nullptr;
    }
    if (settings.crop_location.empty()) crops_.reset();
    if (!settings.crop_location.empty() && (!crops_ || crops_->folder() != settings.crop_location))
      crops_.emplace(settings.crop_location, name());
    current_ = {settings,
                lattice,
                settings.relearn == Relearn::automatic,
                current_.mask,
                crops_ ? settings.max_crops : 0,
                settings.chosen_method(),
                settings.colour == Channels::automatic,
                settings.line_scan,
                settings.edge_tolerance,
                {settings.angle_tolerance, settings.size_tolerance},
                current_.recipe,
                product_.teacher(),
                product_.is_waiting()};
  }

  void start() override {
    {
      const std::lock_guard lock(mutex_);
      totals_ = {};
    }
    Analyser::start();
  }

  void stop() override {
    Analyser::stop();
    inspector_.emplace();
    scanner_.emplace();
    continuity_ = {};
    has_refused_lines_ = false;
    current_ = {};
    product_.stop();
    executor_ = {};
    mask_file_.reset();
    crops_.reset();
  }

  double cpu_nanoseconds_per_pixel() const override { return 3; }
  /// A frame's many small kernels take as long as several uploads. Each frame in flight needs a dozen times
  /// its own memory, though, so large ones are fewer.
  int frames_in_flight(const VideoFormat& format) const override {
    constexpr size_t kBytesInFlight = 64 << 20;
    return static_cast<int>(
        std::clamp<size_t>(kBytesInFlight / format.info.size, kFramesInFlight, kMaxFramesInFlight));
  }
  bool needs_every_frame() const override { return true; }

  void in_stream(GstEvent* event) override {
    if (GST_EVENT_TYPE(event) == GST_EVENT_GAP) continuity_.note_gap("gap-event");
    // A flush drops frames that have been submitted.
    if (const WindowCutter& cutter = scanner_->cutter();
        GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP &&
        (cutter.is_open() || cutter.lines() != scanner_->lines()))
      continuity_.note_gap("flush");
    if (GST_EVENT_TYPE(event) != GST_EVENT_EOS) return;
    if (config().line_scan) end_web();
    current_.teacher = nullptr;
    product_.end_stream();
    announce(totals());
  }

  /// The frame that ends teaching also ends the web, which later frames must find so.
  bool may_overlap() override { return !product_.teacher(); }

  void submit(const Frame& frame, InspectContext& context) override {
    if (judged_in(frame).empty())
      throw Error(Fault::format, "a Bayer frame or region must be 3 px or more each way");
    if (!config().line_scan) return inspector_->submit(frame.executor, frame.luma.inset(), context.pass);
    drop_refused_lines();
    const WindowCutter& cutter = scanner_->cutter();
    context.moved = cutter.is_open() && (frame.region.x != first_column_ ||
                                         !cutter.continues_with(frame.luma, config().span_lines));
    first_column_ = frame.region.x;
    if (context.moved) continuity_.note_gap("format");
    const GstVideoInfo& info = format().info;
    const GstClockTime nominal =
        info.fps_n > 0 ? gst_util_uint64_scale_int(GST_SECOND, info.fps_d, info.fps_n) : GST_CLOCK_TIME_NONE;
    context.gap = {
        continuity_.gap_before(frame.buffer, frame.luma.plane.height, config().max_frame_interval, nominal),
        cutter.lines()};
    if (context.gap.cause) scanner_->submit_end(frame.executor, context.ending);
    if (has_lines(frame)) scanner_->submit(frame.executor, frame.luma, config().span_lines, context.piece);
  }

  /// The region less its rim. A web's rim lies only at its sides.
  Rect judged_in(const Frame& frame) const {
    const Rect inner = frame.region.grown(-frame.luma.rim());
    return config().line_scan ? Rect{inner.x, frame.region.y, inner.width, frame.region.height} : inner;
  }

  static bool has_lines(const Frame& frame) {
    return !GST_BUFFER_FLAG_IS_SET(frame.buffer, GST_BUFFER_FLAG_GAP);
  }

  Record collect(const Frame& frame, InspectContext& context) override {
    const RecordOptions options{
        judged_in(frame),
        {config().pixel_size, config().pixel_size_y > 0 ? config().pixel_size_y : config().pixel_size},
        crops_ ? &*crops_ : nullptr};
    executor_ = frame.executor;
    const bool ends_teaching = product_.teacher() && product_.count_frame(frame.buffer, totals_.frames());
    Record record = config().line_scan ? scan_lines(frame, context, options, ends_teaching)
                                       : inspect(frame, context, options);
    frame.executor.wait();
    if (ends_teaching) {
      current_.teacher = nullptr;
      product_.end_teaching();
    }
    return record;
  }

  Record inspect(const Frame& frame, InspectContext& context, const RecordOptions& options) {
    follow(frame, options);
    const Inspection& inspection =
        inspector_->collect(frame.executor, frame.luma.inset(), current_, context.pass);
    note(inspection, inspector_->measured_lattice(), true);
    return with_rules(record_of(inspection, options));
  }

  Record scan_lines(const Frame& frame, InspectContext& context, const RecordOptions& options,
                    bool ends_teaching) {
    try {
      if (context.gap.cause) scanner_->collect(frame.executor, current_, context.ending);
      // Their defects lie in the old columns, so they get a record of their own.
      if (context.moved) announce_rest(nullptr);
      follow(frame, options);
      if (has_lines(frame)) scanner_->collect(frame.executor, current_, context.piece);
      if (ends_teaching) scanner_->close(frame.executor, current_, true);
      return web_record(context.gap, true);
    } catch (...) {
      has_refused_lines_ = true;
      throw;
    }
  }

  /// The scanner took a refused frame's lines in when it was submitted, and no model suits them.
  void drop_refused_lines() {
    if (!has_refused_lines_) return;
    drain_output();
    has_refused_lines_ = false;
    scanner_->abandon(executor_, current_);
    continuity_.note_gap("error");
  }

  Record web_record(const Gap& gap, bool of_frame) {
    const WebReport report = scanner_->take_report(current_, gap.cause != nullptr);
    note(report, scanner_->measured_lattice(), of_frame);
    options_.crops = crops_ ? &*crops_ : nullptr;
    return with_rules(record_of(report, gap, options_));
  }

  Record with_rules(Record record) const {
    record.set("threshold", current_.threshold);
    if (current_.recipe) record.set("recipe-id", product_.recipe_id().c_str());
    return record;
  }

  void announce_rest(const char* gap) { announce(sized(web_record({gap, scanner_->lines()}, false))); }

  void end_web() {
    drop_refused_lines();
    const char* gap = continuity_.take_noted_gap();
    if (gap || scanner_->cutter().is_open()) {
      scanner_->close(executor_, current_);
      announce_rest(gap);
    }
    continuity_ = {};
  }

  /// Takes the recipe for the frame, and cuts the mask to its region.
  void follow(const Frame& frame, const RecordOptions& options) {
    current_.recipe = product_.recipe_for(frame.luma.inset());
    current_.lacks_recipe = product_.is_waiting();
    if (mask_file_) {
      const Rect area = mask_file_->area_for(format().bounds(), options.region, config().line_scan);
      if (!current_.mask || area != mask_area_) current_.mask = mask_file_->cut(area, config().line_scan);
      mask_area_ = area;
    }
    options_ = options;
  }

  void note(const Inspection& inspection, const Lattice& measured, bool of_frame) {
    bool changed = false;
    {
      const std::lock_guard lock(mutex_);
      if (of_frame) totals_.add_frame();
      totals_.add(inspection);
      totals_.set_lines(scanner_->lines());
      changed = std::exchange(measured_, measured) != measured;
    }
    for (const char* cause : {inspector_->take_learning_cause(), scanner_->take_learning_cause()}) {
      if (cause) log().info("relearning, because ", cause, "; the lattice is \"", measured_lattice(), "\"");
    }
    if (changed) g_object_notify(G_OBJECT(gst()), "measured-lattice");
  }

  InspectSettings current_;
  Executor executor_;  ///< of the latest frame
  Product product_{*this, current_, executor_};
  RecordOptions options_;
  std::unique_ptr<MaskFile> mask_file_;
  Rect mask_area_;
  std::optional<CropWriter> crops_;
  std::optional<Inspector> inspector_{std::in_place};
  std::optional<LineScanner> scanner_{std::in_place};
  /// These two go with what has been submitted.
  Continuity continuity_;
  int first_column_ = 0;
  std::atomic<bool> has_refused_lines_{false};
  mutable std::mutex mutex_;
  Lattice measured_;
  Totals totals_;
};

template bool register_element<InspectElement>(GstPlugin*);

}  // namespace keen
