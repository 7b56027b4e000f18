// gst-launch-1.0 keenpanelsrc num-buffers=2 ! keeninspect ! keenarchive location=rejects ! keenreport !
//   fakesink
#include "gst/base/buffers.h"
#include "gst/base/transform.h"
#include "gst/elements/archive/picture_store.h"
#include "gst/memory/pool.h"
#include "gst/results/kind.h"

namespace keen {
namespace {

enum class Keep { rejects, near_misses, all };

struct ArchiveSettings {
  std::string location = "rejects";
  uint64_t max_size = 10'000'000'000;
  Keep keep = Keep::rejects;
  int pass_interval = 0;
  double near_miss = 0.8;
};

/// A piece of a web whose lines have not all been reported on.
struct Piece {
  std::shared_ptr<const KeptFrame> frame;
  double first_line = 0, end_line = 0;
  std::string path;  ///< once it has been kept
};

}  // namespace

class ArchiveElement final : public WithSettings<Transform, ArchiveSettings> {
 public:
  static constexpr ElementInfo kInfo{"keenarchive", "KeenArchive", "Picture archive", "Filter/Analyzer/Video",
                                     "Saves rejected frames without loss, and passes frames on"};
  static CapsPtr template_caps() {
    return CapsPtr(gst_caps_merge(video_caps(Formats::colour, Memories::host_and_cuda).release(),
                                  sensor_caps().release()));
  }

  static void describe(PropertyTable<ArchiveElement>& table) {
    table.add("keep", &Settings::keep,
              enum_type("KeenKeep", {{"rejects", "Frames that are rejected"},
                                     {"near-misses", "Also those that nearly were"},
                                     {"all", "Every frame, judged or not"}}),
              "Which frames are saved");
    table.add("near-miss", &Settings::near_miss, 0, 1,
              "A pass that scores this share of the threshold is a near miss");
    table.add("pass-interval", &Settings::pass_interval, 0, G_MAXINT,
              "Also save one pass in so many; 0 is none");
    table.from_here_on_only_at_start();
    table.add("location", &Settings::location, "The folder");
    table.add("max-size", &Settings::max_size,
              "Past so many bytes, the oldest of its own pictures are removed; 0 is no limit");
    table.add_read_only("stats", &ArchiveElement::stats,
                        "The pictures saved, lost and removed, and the size of all");
  }

  static RecordKind record_kind() {
    return {.type = "keenarchive", .json_key = "archive", .csv_flags = {"picture"}};
  }

  using WithSettings::WithSettings;

  StructurePtr stats() const {
    const std::lock_guard lock(mutex_);
    return (store_ ? store_->stats() : Record("keen-stats")).take();
  }

 private:
  void start() override {
    if (settings()->location.empty()) throw Error(Fault::settings, "location must name a folder");
    auto store = std::make_unique<PictureStore>(*this, settings()->location, settings()->max_size);
    passes_ = 0;
    const std::lock_guard lock(mutex_);
    std::swap(store_, store);
  }

  void stop() override {
    pieces_.clear();
    if (store_) store_->finish();
  }

  void set_caps(GstCaps* in, GstCaps* /*out*/) override { format_ = VideoFormat::of(in); }
  void propose_allocation(GstQuery* query) override { remove_picture_metas(query); }
  bool needs_every_frame() const override { return true; }

  BufferPtr process(BufferPtr frame) override {
    announce_losses();
    const GstStructure* inspection = worst_inspection(frame.get());
    std::optional<Record> record;
    if (inspection && gst_structure_has_field(inspection, "first-line")) {
      const double first = number_in(inspection, "first-line");
      pieces_.push_back({std::make_shared<KeptFrame>(frame.get(), format_), first, first + format_.height()});
      record = keep_pieces(inspection);
    } else if (const char* kind = kind_to_keep(inspection)) {
      record = record_of(
          store_->add(std::make_shared<KeptFrame>(frame.get(), format_), kind, !upstream_is_live()));
    }
    if (!record) return frame;
    frame = with_writable_metas(std::move(frame));
    attach_record(frame.get(), name(), std::move(*record).take());
    return frame;
  }

  void on_event(GstEvent* event) override {
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) store_->finish();
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS || GST_EVENT_TYPE(event) == GST_EVENT_CUSTOM_DOWNSTREAM)
      announce_losses();
    const std::optional<NamedRecord> named = record_in(event);
    if (!named || !gst_structure_has_name(named->record, "keeninspect")) return;
    if (const std::optional<Record> record = keep_pieces(named->record))
      gst_pad_push_event(base()->srcpad, new_results_event(name(), record->get()));
  }

  void announce_losses() {
    for (const Record& loss : store_->take_losses())
      gst_pad_push_event(base()->srcpad, new_results_event(name(), loss.get()));
  }

  static const GstStructure* worst_inspection(GstBuffer* frame) {
    const GstStructure* worst = nullptr;
    for (const auto& [element, record] : records_of(frame)) {
      if (!gst_structure_has_name(record, "keeninspect")) continue;
      if (const auto severity = kind_of(record)->severity; !worst || severity(record) > severity(worst))
        worst = record;
    }
    return worst;
  }

  /// Null if such a frame is not to be kept.
  const char* kind_to_keep(const GstStructure* inspection) {
    const auto current = settings();
    if (!inspection && current->keep != Keep::all)
      throw Error(Fault::settings,
                  "a frame has no verdict; put keenarchive after keeninspect, or set keep=all");
    const Severity severity = inspection ? kind_of(inspection)->severity(inspection) : Severity::pending;
    if (severity == Severity::pending) return current->keep == Keep::all ? "frame" : nullptr;
    if (severity != Severity::passed) return "reject";
    const bool is_sampled = current->pass_interval > 0 && ++passes_ % current->pass_interval == 0;
    if (current->keep != Keep::rejects &&
        number_in(inspection, "score") >= current->near_miss * number_in(inspection, "threshold"))
      return "near-miss";
    return current->keep == Keep::all || is_sampled ? "pass" : nullptr;
  }

  static Record record_of(const std::string& path) {
    return Record("keenarchive").set("picture", valid_utf8(path).c_str());
  }

  /// A verdict on a web is about lines of earlier frames, so those are the ones to keep.
  std::optional<Record> keep_pieces(const GstStructure* inspection) {
    const double through = number_in(inspection, "inspected-through");
    const auto defects = list_in(inspection, "defects");
    double end = through;
    for (const GstStructure* defect : defects)
      end = std::max(end, number_in(defect, "web-line") + box_of(defect).height);
    const char* kind = kind_to_keep(inspection);
    std::vector<Record> kept;
    std::string shown;
    for (Piece& piece : pieces_) {
      if (!kind || (piece.first_line >= end && !kept.empty())) break;
      if (piece.path.empty()) piece.path = store_->add(piece.frame, kind, !upstream_is_live());
      if (shown.empty() || (!defects.empty() && piece.first_line <= number_in(defects[0], "web-line")))
        shown = piece.path;
      kept.push_back(Record("piece")
                         .set("picture", valid_utf8(piece.path).c_str())
                         .set("first-line", static_cast<uint64_t>(piece.first_line)));
    }
    std::erase_if(pieces_, [&](const Piece& piece) { return piece.end_line <= through; });
    return kept.empty() ? std::nullopt : std::optional(record_of(shown).set("pieces", std::move(kept)));
  }

  VideoFormat format_;
  std::deque<Piece> pieces_;
  uint64_t passes_ = 0;
  mutable std::mutex mutex_;  ///< for `stats`
  std::unique_ptr<PictureStore> store_;
};

template bool register_element<ArchiveElement>(GstPlugin*);

}  // namespace keen
