#pragma once

#include <set>

#include "gst/base/analyser.h"
#include "gst/elements/inspect/product.h"

namespace keen {

enum class Relearn { automatic, never };
enum class Channels { automatic, luma };

struct JobFile;

struct InspectElementSettings : AnalyserSettings, InspectLimits, ProductSettings {
  double edge_tolerance = -1, angle_tolerance = -1, size_tolerance = -1;
  Channels colour = Channels::automatic;
  double pitch_x = 0, pitch_y = 0;
  std::string lattice, mask, crop_location, job;
  unsigned mask_requests = 0, job_requests = 0;  ///< the same name again reads the file anew
  Relearn relearn = Relearn::never;
  bool line_scan = false;
  int span_lines = 256;
  uint64_t max_frame_interval = 0, first_line = 0;
  double pixel_size = 0, pixel_size_y = 0;
  int max_crops = 16;

  /// The properties that have been set since `job` was, and so override it.
  std::set<std::string> overrides;
  /// These two are set only once the job has been applied.
  std::shared_ptr<const JobFile> job_file;
  bool is_job_refused = false;

  void note_set(const std::string& property) {
    if (property == "job") overrides.clear();
    overrides.insert(property);
  }
  Vec2 pixel_millimetres() const { return {pixel_size, pixel_size_y > 0 ? pixel_size_y : pixel_size}; }
};

void describe_inspection(auto& table) {
  using Settings = InspectElementSettings;
  std::vector<EnumChoice> choices{
      {"auto", "The recipe's; when teaching, what suits the frames; otherwise pitch"}};
  for (const Method* method : methods()) {
    if (method->can_be_first) choices.push_back({method->name, method->description});
  }
  table.add("job", &Settings::job,
            "A TOML file of these settings, and of zones. Properties that are set after it override it");
  table.when_set([](Settings& settings) { ++settings.job_requests; });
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
  table.add("relearn", &Settings::relearn,
            enum_type("KeenRelearn", {{"auto", "Learn it"}, {"never", "Fail the frames while it lasts"}}),
            "With nothing taught, what happens when the pattern, noise or width of the material changes");
  table.add("threshold", &Settings::threshold, 1, kMaxThreshold,
            "The score at which a defect is reported; good material seldom reaches 6.5");
  table.add("min-contrast", &Settings::min_contrast, 0, 255,
            "How far a defect must stand out, in grey levels of 255 at any depth");
  table.add("min-area", &Settings::min_area, 1, G_MAXINT, "The smallest area of a defect, in pixels");
  table.add(
      "try-thresholds", &Settings::tries_thresholds,
      "With min-area or zones, try other thresholds on each frame, to report the highest at which it fails");
  table.add("max-defects", &Settings::max_defects, 1, 65536,
            "The most defects listed for a frame; the strongest are kept");

  table.add("line-scan", &Settings::line_scan, "Frames are pieces of one endless web");
  table.add("span-lines", &Settings::span_lines, 64, 8192,
            "In line scan, how many lines are judged at a time; a multiple of 8, and three cells or more");
  table.add("max-frame-interval", &Settings::max_frame_interval,
            "In line scan, frames further apart than this many nanoseconds have lost lines between them; 0 "
            "goes by their usual interval, if that is steady");
  table.add("first-line", &Settings::first_line,
            "In line scan, the number that the web's first line is given");
  table.add("mask", &Settings::mask, "A PNG file of the frame's size; what is not black in it is ignored");
  table.when_set([](Settings& settings) { ++settings.mask_requests; });
  table.add("pixel-size", &Settings::pixel_size, 0, 1e6,
            "The width of a pixel in millimetres; 0 reports sizes in pixels only");
  table.add("pixel-size-y", &Settings::pixel_size_y, 0, 1e6,
            "The height of a pixel in millimetres; 0 is the same as its width");
  table.add("crop-location", &Settings::crop_location, "A folder in which to save a picture of each defect");
  table.add("max-crops", &Settings::max_crops, 1, 65536,
            "The most crops saved for a frame, of the strongest defects");
  table.add("heat-map", &Settings::heat_map, "Attach a map of how near each place comes to the threshold");
}

/// The element's properties, by which a job names its settings.
std::span<const Property<InspectElementSettings>> inspect_properties();

}  // namespace keen
