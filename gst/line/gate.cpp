// Turns the verdicts on frames into a controller's coils. docs/reference/gate.md describes them.
#include "gst/base/buffers.h"
#include "gst/base/transform.h"
#include "gst/line/gate_driver.h"
#include "gst/results/metas.h"
#include "gst/results/signals.h"

namespace keen {
namespace {

int code_of(std::span<const char* const> names, std::string_view name, int otherwise) {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? otherwise : static_cast<int>(found - names.begin());
}

}  // namespace

class GateElement final : public WithSettings<Transform, GateSettings> {
 public:
  static constexpr ElementInfo kInfo{
      "keengate", "KeenGate", "Reject gate", "Filter/Analyzer/Video",
      "Tells a controller of each verdict, over Modbus TCP, and passes frames on"};
  static CapsPtr template_caps() { return any_frame_caps(); }

  static void describe(PropertyTable<GateElement>& table) {
    table.from_here_on_only_at_start();
    table.add("host", &Settings::host, "The controller's name or address");
    table.add("port", &Settings::port, 1, 65535, "Its TCP port");
    table.add("unit", &Settings::unit, 0, 255, "Its unit id: 0 to 247, or 255");
    table.add("coil", &Settings::coil, 0, 65533,
              "The address of accept, from 0; verdict and heartbeat follow it");
    table.add("registers", &Settings::registers, -1, 65525,
              "The address of the first of the handshake's eleven holding registers; -1 is none");
    table.add("hold", &Settings::hold, 0.001, 3600,
              "Seconds from a frame's capture for which its pass is valid; less than lie between two parts");
    table.add("dwell", &Settings::dwell, 0, 3600,
              "The fewest seconds that a reject lasts; more than the controller's cycle");
    table.add("silence", &Settings::silence, 0.001, 86400,
              "Seconds with no frame or sign of life after which the heartbeat stops");
    table.add("timeout", &Settings::timeout, 0.001, 60,
              "Seconds with no answer after which the connection is lost");
    table.add_read_only("stats", &GateElement::stats,
                        "Whether it is connected, and the parts accepted, rejected, late and undelivered");
  }

  using WithSettings::WithSettings;

  StructurePtr stats() const {
    const std::lock_guard lock(mutex_);
    return driver_ ? driver_->stats().take() : StructurePtr(gst_structure_copy(last_stats_.get()));
  }

 private:
  void start() override {
    const auto current = settings();
    if (current->host.empty()) throw Error(Fault::settings, "host must name the controller");
    if (current->unit > 247 && current->unit < 255)
      throw Error(Fault::settings, "unit must be 0 to 247, or 255");
    auto driver = std::make_unique<GateDriver>(*this, *current);
    const std::lock_guard lock(mutex_);
    driver_ = std::move(driver);
  }

  void stop() override {
    std::unique_ptr<GateDriver> outlives_the_lock;
    const std::lock_guard lock(mutex_);
    if (driver_) last_stats_ = driver_->stats().take();
    outlives_the_lock = std::move(driver_);
  }

  void set_caps(GstCaps* /*in*/, GstCaps* /*out*/) override {}
  bool needs_every_frame() const override { return true; }

  BufferPtr process(BufferPtr frame) override {
    GateVerdict verdict = judge(records_of(frame.get()), captured(frame.get()));
    verdict.pts = frame->pts;
    // First, since an amendment must come after its frame.
    announce_amendments();
    driver_->submit(verdict);
    pass_job_request_on();
    if (!verdict.cause && verdict.part_id == 0) return frame;
    frame = with_writable_metas(std::move(frame));
    attach_record(frame.get(), name(), verdict.record("gate").take());
    return frame;
  }

  void on_event(GstEvent* event) override {
    if (gst_event_has_name(event, kAliveEvent)) {
      const GstStructure* fields = gst_event_get_structure(event);
      driver_->note_life(gst_structure_has_field(fields, "ready")
                             ? std::optional(InspectorState{flag_in(fields, "ready"), job_number_in(fields)})
                             : std::nullopt);
      pass_job_request_on();
      announce_amendments();
    } else if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) {
      driver_->finish();
      announce_amendments();
    } else if (const std::optional<NamedRecord> named = record_in(event)) {
      GateVerdict verdict{GateDriver::Clock::now()};
      if (gst_structure_has_name(named->record, "keeninspect")) {
        verdict = judge({*named}, verdict.captured);
        driver_->submit(verdict);
      } else if (gst_structure_has_name(named->record, kDroppedFrames)) {
        verdict.reject(GateReason::dropped);
        verdict.parts = static_cast<uint64_t>(std::clamp(number_in(named->record, "count"), 1.0, 1e18));
        driver_->submit(verdict);
      }
    }
  }

  static int job_number_in(const GstStructure* record) {
    return static_cast<int>(number_in(record, "job-number"));
  }

  /// It passes only if there is an inspector, and all pass it.
  GateVerdict judge(const std::vector<NamedRecord>& records, GateDriver::Clock::time_point time) {
    GateVerdict verdict{time};
    verdict.reject(GateReason::not_inspected);
    std::optional<InspectorState> state;
    for (const auto& [element, record] : records) {
      if (!gst_structure_has_name(record, "keeninspect") || (state && verdict.verdict != Verdict::pass))
        continue;
      verdict.verdict = static_cast<Verdict>(
          code_of(kVerdictNames, text_in(record, "verdict"), static_cast<int>(Verdict::fail)));
      verdict.reason = code_of(kReasonNames, text_in(record, "reason"), 0);
      const auto reason = static_cast<Reason>(verdict.reason);
      state = {
          verdict.verdict != Verdict::teaching && reason != Reason::no_job && reason != Reason::no_recipe,
          job_number_in(record)};
    }
    driver_->note_life(state.value_or(InspectorState{}));
    return verdict;
  }

  GateDriver::Clock::time_point captured(GstBuffer* frame) {
    const GstSegment& segment = base()->segment;
    const GstClockTime now = gst_element_get_current_running_time(gst()),
                       then = upstream_is_live() && segment.format == GST_FORMAT_TIME
                                  ? gst_segment_to_running_time(&segment, GST_FORMAT_TIME, frame->pts)
                                  : GST_CLOCK_TIME_NONE;
    const bool is_known = GST_CLOCK_TIME_IS_VALID(now) && then < now;
    return GateDriver::Clock::now() - std::chrono::nanoseconds(is_known ? now - then : 0);
  }

  void announce_amendments() {
    for (const GateVerdict& verdict : driver_->take_amendments()) {
      const Record record = verdict.record("gate-amendment").set("pts", uint64_t{verdict.pts});
      gst_pad_push_event(base()->srcpad, new_results_event(name(), record.get()));
    }
  }

  void pass_job_request_on() {
    if (const int number = driver_->take_job_request(); number != 0)
      gst_pad_push_event(base()->sinkpad,
                         new_event(GST_EVENT_CUSTOM_UPSTREAM, Record(kJobEvent).set("number", number)));
  }

  mutable std::mutex mutex_;  ///< for `stats`
  std::unique_ptr<GateDriver> driver_;
  StructurePtr last_stats_ = Record("keen-stats").take();
};

template bool register_element<GateElement>(GstPlugin*);

}  // namespace keen
