// An analyser that searches each frame as it is shown, and at other turns if asked.
#pragma once

#include "gst/base/analyser.h"
#include "gst/base/upright.h"
#include "kernels/resample/turned_view.h"

namespace keen {

struct DetectorSettings : AnalyserSettings {
  std::string label = "face", turns_text = "0";
};

/// Throws if the text is not a list of angles.
std::vector<double> parse_turns(const std::string& text);

/// `Settings` derives from `DetectorSettings`, and from `Search`, which derives from `ViewSettings`.
template <class Settings, class Search, class Context>
class DetectorElement : public Analyser<Settings, Context> {
  using Base = Analyser<Settings, Context>;

 public:
  using Base::Base;

  static void describe_detector(auto& table) {
    table.add("turns", &Settings::turns_text,
              "The turns of an object that are searched, in degrees clockwise, such as \"0 30 -30 90\"");
    table.add("spread-turns", &Settings::spread_turns,
              "Search each frame at the first turn, and at only the next of the others");
    table.add("label", &Settings::label, "What the objects are called in records and region metas");
    Base::describe_analyser(table);
  }

 protected:
  void configure(const Settings& settings) override {
    if (settings.label.empty()) throw Error(Fault::settings, "label is empty");
    search_ = settings;
    search_.turns = parse_turns(settings.turns_text);
  }

  void stop() override {
    Base::stop();
    upright_ = {};
  }

  void in_stream(GstEvent* event) override {
    if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START) upright_ = {};
    const AffineMap upright = upright_axes(event, this->base()->sinkpad).value_or(upright_);
    if (std::exchange(upright_, upright) != upright)
      this->log().info("the orientation tag changes which way is up");
  }

  Search search() const {
    Search search = search_;
    search.upright = upright_;
    search.pixel_aspect = this->format().pixel_aspect();
    return search;
  }

  /// `box` counts from the region's corner.
  Record object_at(const Rect& region, const Rect& box, double turn) const {
    Record object("object");
    object.set("label", valid_utf8(this->config().label).c_str()).set_box(box.moved(region.x, region.y));
    if (search_.turns != std::vector{0.0}) object.set("turn", turn);
    return object;
  }

  Record record_of(const char* type, std::vector<Record> objects) const {
    return Record(type)
        .set("label", valid_utf8(this->config().label).c_str())
        .set("objects", std::move(objects));
  }

 private:
  Search search_;
  AffineMap upright_;
};

}  // namespace keen
