// gst-launch-1.0 keenpanelsrc num-buffers=10 ! keeninspect ! keenreport ! fakesink
#include <filesystem>

#include "gst/base/sigterm.h"
#include "gst/elements/inspect/continuity.h"
#include "gst/elements/inspect/job_keeper.h"
#include "gst/elements/inspect/layout.h"
#include "gst/elements/inspect/record.h"
#include "gst/results/signals.h"

namespace keen {
namespace {

struct InspectContext {
  InspectionPass pass;
  /// In line scan: the end of the web before this frame, if there is a gap, and the frame's own lines.
  LineScanner::Context ending, piece;
  Gap gap;
  bool moved = false;  ///< to other columns, or another format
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
    describe_inspection(table);
    table.add_read_only("measured-lattice", &InspectElement::measured_lattice,
                        "The lattice in use, as fitted to the material, in the form of `lattice`");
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
    layout_.configure(settings, config());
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
                refusal_under(settings),
                current_.zones};
  }

  Reason refusal_under(const Settings& settings) const {
    return settings.is_job_refused ? Reason::no_job
           : product_.is_waiting() ? Reason::no_recipe
                                   : Reason::none;
  }

  std::shared_ptr<const Settings> wanted_settings() const override { return jobs_.settings(); }

  /// Calls `work`, and again if a job that is on trial makes it fail.
  auto with_job(auto work) {
    jobs_.follow(settings());
    try {
      return work();
    } catch (const Error& error) {
      if (!jobs_.is_on_trial()) throw;
      jobs_.refuse(error.what());
      return work();
    }
  }

  BufferPtr process(BufferPtr frame) override {
    return with_job([&] {
      BufferPtr judged =
          Analyser::process(jobs_.is_on_trial() ? BufferPtr(gst_buffer_ref(frame.get())) : std::move(frame));
      jobs_.accept();
      return judged;
    });
  }

  /// A controller waits for the job before it sends a part, so the job must not wait for a frame.
  void tell_of_job() {
    with_job([&] { update_config(); });
    Record state = Record(kAliveEvent).set("ready", current_.refusal == Reason::none && !product_.teacher());
    if (config().job_file) state.set("job-number", config().job_file->number);
    gst_pad_push_event(base()->srcpad, new_event(GST_EVENT_CUSTOM_DOWNSTREAM, std::move(state)));
  }

  bool on_upstream_event(GstEvent* event) override {
    if (!gst_event_has_name(event, kJobEvent)) return false;
    try {
      if (settings()->job.empty())
        throw Error(Fault::settings, "job must name one, in the folder of the others");
      const auto number = static_cast<int>(number_in(gst_event_get_structure(event), "number"));
      const std::string path = find_job(std::filesystem::path(settings()->job).parent_path(), number);
      g_object_set(gst(), "job", path.c_str(), nullptr);
    } catch (const Error& error) {
      warn(text_of("the controller asks for a job, but ", error.what()));
    }
    return true;
  }

  void start() override {
    {
      const std::lock_guard lock(mutex_);
      totals_ = {};
    }
    jobs_.start(settings());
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
    layout_ = {};
    crops_.reset();
    end_before_sigterm_.reset();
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
    if (gst_event_has_name(event, kAliveEvent)) tell_of_job();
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

  /// The frame that ends teaching also ends the web, which later frames must find so. A job's first frame may
  /// have to be judged again.
  bool may_overlap() override { return !product_.teacher() && !jobs_.is_on_trial(); }

  void submit(const Frame& frame, InspectContext& context) override {
    if (judged_in(frame).empty())
      throw Error(Fault::format, "a Bayer frame or region must be 3 px or more each way");
    if (!config().line_scan) return inspector_->submit(frame.executor, frame.luma.inset(), context.pass);
    // The end of the stream would finish teaching, and so replace a recipe.
    if (product_.teacher()) {
      end_before_sigterm_.reset();
    } else if (!end_before_sigterm_) {
      end_before_sigterm_.emplace(gst());
    }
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
    const Vec2 millimetres = config().pixel_millimetres();
    const double aspect = config().pixel_size_y > 0 ? millimetres.x / millimetres.y : format().pixel_aspect();
    const RecordOptions options{judged_in(frame), millimetres,        aspect, crops_ ? &*crops_ : nullptr,
                                nullptr,          config().first_line};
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
    return with_rules(record_of(inspection, options_), inspection.pose);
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

  Record with_rules(Record record, const std::optional<AffineMap>& pose = {}) const {
    record.set("threshold", current_.threshold);
    if (current_.recipe) record.set("recipe-id", product_.recipe_id().c_str());
    if (const JobFile* job = config().job_file.get()) {
      record.set("job", job->name.c_str()).set("job-id", job->id.c_str());
      if (job->number > 0) record.set("job-number", job->number);
    }
    layout_.describe(record, pose);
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

  /// Takes the recipe for the frame, and cuts the mask and the zones to its region.
  void follow(const Frame& frame, const RecordOptions& options) {
    current_.recipe = product_.recipe_for(frame.luma.inset());
    current_.refusal = refusal_under(config());
    layout_.fit(format().bounds(), options.region, current_);
    options_ = options;
    options_.zones = current_.zones;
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
  JobKeeper jobs_{*this};
  InspectionLayout layout_;
  std::optional<CropWriter> crops_;
  std::optional<Inspector> inspector_{std::in_place};
  std::optional<LineScanner> scanner_{std::in_place};
  /// These two go with what has been submitted.
  Continuity continuity_;
  int first_column_ = 0;
  std::atomic<bool> has_refused_lines_{false};
  std::optional<EndBeforeSigterm> end_before_sigterm_;  ///< so that the last lines of a web are judged
  mutable std::mutex mutex_;
  Lattice measured_;
  Totals totals_;
};

std::span<const Property<InspectElementSettings>> inspect_properties() {
  return Registration<InspectElement>::properties();
}

template bool register_element<InspectElement>(GstPlugin*);

}  // namespace keen
