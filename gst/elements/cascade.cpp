// gst-launch-1.0 keensrc location=in.mp4 ! keencascade ! keenoverlay ! videoconvert ! autovideosink
#include <optional>
#include <utility>

#include "gst/base/detector.h"
#include "kernels/cascade/detector.h"

namespace keen {
namespace {

enum class Updates { every_frame, on_change, on_face, none };

/// A file comes before an installed cascade of the same name.
std::string cascade_file(const std::string& profile) {
  if (profile.find('/') != std::string::npos || g_file_test(profile.c_str(), G_FILE_TEST_EXISTS))
    return profile;
  std::vector<std::string> folders{g_get_user_data_dir()};
  for (const gchar* const* folder = g_get_system_data_dirs(); *folder; ++folder)
    folders.emplace_back(*folder);
  if (const char* prefix = g_getenv("CONDA_PREFIX")) folders.push_back(text_of(prefix, "/share"));
  folders.insert(folders.end(), {"/usr/local/share", "/usr/share"});
  return find_cascade(folders, profile.empty() ? "haarcascade_frontalface_default.xml" : profile);
}

struct CascadeSettings : DetectorSettings, DetectSettings {
  std::string profile;
  Updates updates = Updates::every_frame;
  bool display = false;
};

}  // namespace

class CascadeElement final : public DetectorElement<CascadeSettings, DetectSettings, Detector::Context> {
 public:
  static constexpr ElementInfo kInfo{"keencascade", "KeenCascade", "Cascade detection",
                                     "Filter/Analyzer/Video",
                                     "Finds faces, or the objects of any OpenCV Haar or LBP cascade"};

  static void describe(PropertyTable<CascadeElement>& table) {
    table.add("profile", &Settings::profile,
              "The cascade's XML file, or an installed one's short name; empty is frontalface_default");
    table.add("scale-factor", &Settings::scale_factor, 1.05, 10,
              "The ratio of each size searched to the one before");
    table.add("min-neighbors", &Settings::min_neighbors, 0, G_MAXINT,
              "An object needs more matching windows than this; 0 lists every window");
    table.add("min-size-width", &Settings::min_width, 0, G_MAXINT, "The least width of an object");
    table.add("min-size-height", &Settings::min_height, 0, G_MAXINT, "The least height of an object");
    table.add("updates", &Settings::updates,
              enum_type("KeenCascadeUpdates", {{"every_frame", "Every frame"},
                                               {"on_change", "When the first object comes, or the last goes"},
                                               {"on_face", "Every frame that has an object"},
                                               {"none", "No frame"}}),
              "Which frames get a message");
    table.add("display", &Settings::display, "Must be false; keenoverlay does the drawing");
    describe_detector(table);
  }

  static RecordKind record_kind() {
    return {.type = kInfo.name,
            .json_key = "detection",
            .list = "objects",
            .item = "object",
            .has_regions = true,
            .csv_columns = {"x", "y", "width", "height", "label", "neighbors", "turn"},
            .draw = draw_labelled_boxes};
  }

  using DetectorElement::DetectorElement;

 private:
  void configure(const Settings& settings) override {
    if (settings.display)
      throw Error(Fault::settings, "keencascade does not draw; leave display off, and add keenoverlay");
    DetectorElement::configure(settings);
    if (detector_ && settings.profile == config().profile) return;
    const std::string path = cascade_file(settings.profile);
    log().info("cascade: ", path);
    detector_.emplace(read_cascade(path));
  }

  void stop() override {
    DetectorElement::stop();
    detector_.reset();
    saw_objects_ = false;
  }

  double cpu_nanoseconds_per_pixel() const override {
    return 20.0 * static_cast<double>(search().turns_per_frame());
  }

  void submit(const Frame& frame, Detector::Context& context) override {
    detector_->submit(frame.executor, frame.luma, search(), context);
  }

  Record collect(const Frame& frame, Detector::Context& context) override {
    std::vector<Record> objects;
    for (const Detection& found : detector_->collect(frame.executor, search(), context))
      objects.push_back(object_at(frame.region, found.box, found.turn).set("neighbors", found.neighbors));
    log_depth(context.luma.depth());
    const bool changed = std::exchange(saw_objects_, !objects.empty()) == objects.empty();
    posts_ = config().updates == Updates::on_change ? changed
             : config().updates == Updates::on_face ? saw_objects_
                                                    : config().updates == Updates::every_frame;
    return record_of(kInfo.name, std::move(objects));
  }

  /// Adds the list that applications of stock facedetect read, with its types.
  bool prepare_message(GstStructure* message) override {
    if (!posts_) return false;
    GValue faces = G_VALUE_INIT;
    g_value_init(&faces, GST_TYPE_LIST);
    for (const GstStructure* object : list_in(message, "objects")) {
      const Rect box = box_of(object);
      GValue face = G_VALUE_INIT;
      g_value_take_boxed(
          g_value_init(&face, GST_TYPE_STRUCTURE),
          gst_structure_new("face", "x", G_TYPE_UINT, box.x, "y", G_TYPE_UINT, box.y, "width", G_TYPE_UINT,
                            box.width, "height", G_TYPE_UINT, box.height, nullptr));
      gst_value_list_append_and_take_value(&faces, &face);
    }
    gst_structure_take_value(message, "faces", &faces);
    return true;
  }

  std::optional<Detector> detector_;
  bool saw_objects_ = false, posts_ = false;
};

template bool register_element<CascadeElement>(GstPlugin*);

}  // namespace keen
