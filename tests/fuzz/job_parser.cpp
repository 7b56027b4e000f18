#include "gst/elements/inspect/job_file.h"
#include "tests/fuzz/parsers.h"
#include "tests/support/pipeline.h"

namespace keen::test {
namespace {

void use_job(const std::string& input) {
  start_gstreamer();
  static const ObjectPtr<GstElement> kInspector(
      gst_element_factory_make("keeninspect", nullptr));  // which describes the properties
  const JobFile job(file_with(input));
  InspectElementSettings settings;
  job.apply_to(settings);
  if (!job.zones.empty())
    ZoneMap(job.zones, {0, 0, 48, 32}, settings.line_scan, settings.pixel_millimetres()).added_to(nullptr);
}

}  // namespace

Parser job_parser() {
  return {"job", use_job, {R"(name = "a"
number = 7
recipe = 'a\b.recipe'
Pixel_Size = 0.1
method = "texture"
heat-map = true
max-defects = 9
[[zones]]
name = "label"
polygon = [[1, 3], [18, 3.5], [18, 11]]
ignore = true
[[zones]]
name = "body"
polygon = [[-2, 3], [120, 3], [12, 110], [20, 11]]
threshold = 9
tolerate = { length-mm = 1.0, count = 2 }
)"}};
}

}  // namespace keen::test
