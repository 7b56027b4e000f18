// gst-launch-1.0 keenpanelsrc angle=12 defects=5 ! videoconvert ! autovideosink
#include "gst/base/mapped_frame.h"
#include "gst/base/source.h"
#include "gst/results/kind.h"
#include "kernels/lattice/lattice.h"
#include "kernels/panel/panel.h"

namespace keen {
namespace {

Record truth_of(const PanelSpec& spec, const std::vector<PlantedDefect>& defects, const Rect& frame) {
  constexpr const char* kShapes[] = {"point", "blob", "line"};
  std::vector<Record> planted;
  planted.reserve(defects.size());
  for (const PlantedDefect& defect : defects) {
    planted.push_back(Record("planted")
                          .set_box(defect.box)
                          .set("area", static_cast<int>(defect.pixels.size()))
                          .set("contrast", std::abs(defect.contrast))
                          .set("polarity", defect.contrast > 0 ? "bright" : "dark")
                          .set("shape", kShapes[static_cast<int>(defect.shape)]));
  }
  return Record("keenpanelsrc")
      .set("lattice", spec.lattice().vectors())
      .set("noise", spec.noise)
      .set("planted", std::move(planted))
      .set("width", frame.width)
      .set("height", frame.height);
}

}  // namespace

class PanelSourceElement final : public WithSettings<Source, PanelSpec> {
 public:
  static constexpr ElementInfo kInfo{
      "keenpanelsrc", "KeenPanelSrc", "Panel test source", "Source/Video",
      "An LCD-like pattern with planted defects, and a record of where they are"};
  static CapsPtr template_caps() { return video_caps(Formats::grey, Memories::host); }

  static void describe(PropertyTable<PanelSourceElement>& table) {
    table.add("pitch-x", &Settings::pitch_x, 0, 4096,
              "The width of a cell in pixels, 2 or more; 0 turns the axis off");
    table.add("pitch-y", &Settings::pitch_y, 0, 4096,
              "The height of a cell in pixels, 2 or more; 0 turns the axis off");
    table.add("angle", &Settings::angle, -360, 360, "The rotation, in degrees clockwise");
    table.add("noise", &Settings::noise, 0, 64, "The sigma of the noise, in grey levels of 255");
    table.add("lens-blur", &Settings::blur, 0.1, 16, "The sigma of the lens, in pixels");
    table.add("defects", &Settings::defects, 0, 10000, "The defects planted in each frame");
    table.add("strength", &Settings::strength, 0, 255,
              "The weakest defect in noise sigmas; the strongest has twice that");
    table.add("part", &Settings::part,
              "Draw a part: the panel in a bezel, on a belt, turned and shifted a little in each frame");
    table.add("casting", &Settings::casting,
              "Draw a casting in place of the panel: it lies at any angle, its shape varies, and it has up "
              "to 3 dents");
    table.add("seed", &Settings::seed, "Picks the phase, the noise and the defects");
  }

  static RecordKind record_kind() {
    return {.type = kInfo.name,
            .json_key = "panel",
            .list = "planted",
            .item = "planted",
            .csv_columns = {"x", "y", "width", "height", "area", "contrast", "polarity"}};
  }

  using WithSettings::WithSettings;

 private:
  CapsPtr choose_caps(GstCaps* allowed) override {
    GstCaps* caps = gst_caps_copy_nth(allowed, 0);
    GstStructure* structure = gst_caps_get_structure(caps, 0);
    gst_structure_fixate_field_nearest_int(structure, "width", 640);
    gst_structure_fixate_field_nearest_int(structure, "height", 480);
    gst_structure_fixate_field_nearest_fraction(structure, "framerate", 30, 1);
    if (gst_structure_has_field(structure, "pixel-aspect-ratio")) {
      gst_structure_fixate_field_nearest_fraction(structure, "pixel-aspect-ratio", 1, 1);
    }
    return CapsPtr(gst_caps_fixate(caps));
  }

  void seek(GstClockTime position) override { position_ = position; }

  BufferPtr create() override {
    sync_controls(base()->segment, position_);
    const auto spec = settings();
    checked_lattice({{spec->pitch_x, 0}, {0, spec->pitch_y}});
    // A rate of 0 is one still picture.
    const bool still = format().info.fps_n == 0;
    if (still && position_ > 0) return nullptr;
    const auto frames = static_cast<guint64>(still ? 1 : format().info.fps_n);
    const guint64 per = GST_SECOND * format().info.fps_d;
    const guint64 index = gst_util_uint64_scale(position_, frames, per);

    BufferPtr frame = acquire();
    const auto defects = plant_defects(*spec, index, format().width(), format().height());
    draw_panel(*spec, index, defects, MappedFrame(frame.get(), format(), GST_MAP_WRITE).planes()[0]);
    attach_record(frame.get(), name(), truth_of(*spec, defects, format().bounds()).take());
    position_ = gst_util_uint64_scale_ceil(index + 1, per, frames);
    frame->pts = gst_util_uint64_scale_ceil(index, per, frames);
    frame->duration = still ? GST_CLOCK_TIME_NONE : position_ - frame->pts;
    frame->offset = index;
    frame->offset_end = index + 1;
    return frame;
  }

  GstClockTime position_ = 0;
};

template bool register_element<PanelSourceElement>(GstPlugin*);

}  // namespace keen
