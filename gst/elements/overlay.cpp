// gst-launch-1.0 keenpanelsrc ! keeninspect ! keenoverlay ! videoconvert ! autovideosink
#include <map>
#include <utility>

#include "gst/base/buffers.h"
#include "gst/base/mapped_frame.h"
#include "gst/base/transform.h"
#include "gst/memory/pool.h"
#include "gst/results/boxes.h"

namespace keen {
namespace {

struct OverlaySettings {
  bool labels = true;
};

}  // namespace

class OverlayElement final : public WithSettings<Transform, OverlaySettings> {
 public:
  static constexpr ElementInfo kInfo{"keenoverlay", "KeenOverlay", "Result overlay", "Filter/Editor/Video",
                                     "Draws the results of the analysers upstream"};
  static CapsPtr template_caps() { return video_caps(Formats::colour, Memories::host); }

  static void describe(PropertyTable<OverlayElement>& table) {
    table.add("labels", &Settings::labels,
              "Write verdicts, scores and labels, besides drawing boxes and tracks");
  }

  using WithSettings::WithSettings;

 private:
  void set_caps(GstCaps* in, GstCaps* /*out*/) override {
    format_ = VideoFormat::of(in);
    memories_.clear();
    warned_ = false;
  }

  void propose_allocation(GstQuery* query) override { remove_picture_metas(query); }

  BufferPtr process(BufferPtr frame) override {
    const auto is_drawn = [](const NamedRecord& named) {
      return kind_of(named.record) && kind_of(named.record)->draw;
    };
    const std::vector<LabelledBox> foreign = box_metas_of(frame.get()).foreign;
    if (foreign.empty() && std::ranges::none_of(records_of(frame.get()), is_drawn)) return frame;
    frame = with_writable_metas(std::move(frame));
    if (!gst_buffer_is_all_memory_writable(frame.get()))
      log().debug("copies the frame, because others hold it too");
    const MappedFrame mapped(frame.get(), format_, GST_MAP_READ | GST_MAP_WRITE);
    Marker marker(format_, mapped.planes(), settings()->labels);
    for (const NamedRecord& named : records_of(frame.get())) {
      if (!is_drawn(named)) continue;
      const RecordKind& kind = *kind_of(named.record);
      const bool holds = still_holds(frame.get(), named, format_.bounds()),
                 fits = holds && box_of(named.record) == format_.bounds();
      kind.draw({marker, named.record, fits, memories_[named.element]});
      if (holds && !fits && kind.has_regions) {
        mark_all(marker, boxes_in(named.record, format_.bounds()));
      } else if (!fits && !is_shown_by(foreign, named.record)) {
        warn_of(named);
      }
    }
    mark_all(marker, foreign);
    return frame;
  }

  /// From GStreamer 1.28, a stock flip or crop moves our region metas, which are then drawn as another
  /// detector's.
  static bool is_shown_by(const std::vector<LabelledBox>& metas, const GstStructure* record) {
    const RecordKind& kind = *kind_of(record);
    return kind.has_regions && (list_in(record, kind.list).empty() ||
                                std::ranges::count(metas, label_of(record), &LabelledBox::label) > 0);
  }

  static void mark_all(Marker& marker, const std::vector<LabelledBox>& boxes) {
    for (const auto& [label, box] : boxes)
      marker.mark(box, boxes.size() <= kMaxLabels ? valid_utf8(label) : "", kBlue);
  }

  void warn_of(const NamedRecord& named) {
    const Rect size = box_of(named.record);
    if (!std::exchange(warned_, true)) {
      warn(text_of("the boxes from ", named.element, " are for a frame of ", size.width, "x", size.height,
                   " that has since been changed, and are not drawn; scale, crop or flip before the analyser "
                   "or after the overlay"));
    }
  }

  VideoFormat format_;
  std::map<std::string, std::any> memories_;  ///< by element
  bool warned_ = false;
};

template bool register_element<OverlayElement>(GstPlugin*);

}  // namespace keen
