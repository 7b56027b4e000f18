// gst-launch-1.0 keensrc location=in.mp4 ! keenfaces ! keenoverlay ! videoconvert ! autovideosink
#include "gst/base/detector.h"
#include "kernels/faces/detector.h"

namespace keen {
namespace {

struct FacesSettings : DetectorSettings, FaceSettings {
  std::string model;
};

}  // namespace

class FacesElement final : public DetectorElement<FacesSettings, FaceSettings, FaceDetector::Context> {
 public:
  static constexpr ElementInfo kInfo{"keenfaces", "KeenFaces", "Face detection", "Filter/Analyzer/Video",
                                     "Finds faces with the neural network YuNet"};

  static void describe(PropertyTable<FacesElement>& table) {
    table.add("model", &Settings::model, "An ONNX file of YuNet; empty is the installed one");
    table.add("threshold", &Settings::threshold, 0.1, 1, "The least confidence of a face");
    table.add("min-size", &Settings::min_size, kSmallestFace / 4, 1000,
              "The width of the smallest face that is sought, in pixels; twice as much takes a quarter of "
              "the time");
    describe_detector(table);
  }

  static RecordKind record_kind() {
    return {.type = kInfo.name,
            .json_key = "faces",
            .list = "objects",
            .item = "object",
            .has_regions = true,
            .csv_columns = {"x", "y", "width", "height", "label", "confidence", "turn"},
            .draw = draw_labelled_boxes};
  }

  using DetectorElement::DetectorElement;

 private:
  void configure(const Settings& settings) override {
    DetectorElement::configure(settings);
    if (!detector_ || settings.model != config().model) detector_.emplace(FaceModel::read(settings.model));
  }

  void stop() override {
    DetectorElement::stop();
    detector_.reset();
  }

  double cpu_nanoseconds_per_pixel() const override {
    return 15 * std::pow(1.0 * kSmallestFace / config().min_size, 2) *
           static_cast<double>(search().turns_per_frame());
  }

  void submit(const Frame& frame, FaceDetector::Context& context) override {
    detector_->submit(frame.executor, frame.luma, search(), context);
  }

  Record collect(const Frame& frame, FaceDetector::Context& context) override {
    std::vector<Record> objects;
    for (const Face& face : detector_->collect(frame.executor, search(), context))
      objects.push_back(object_at(frame.region, face.box, face.turn).set("confidence", face.confidence));
    log_depth(context.luma.depth());
    return record_of(kInfo.name, std::move(objects));
  }

  std::optional<FaceDetector> detector_;
};

template bool register_element<FacesElement>(GstPlugin*);

}  // namespace keen
