// An inspection as a record, and the totals of many. docs/results.md gives the fields.
#pragma once

#include <array>

#include "gst/elements/inspect/crops.h"
#include "gst/results/kind.h"
#include "gst/results/metas.h"
#include "kernels/inspect/line_scan/scanner.h"

namespace keen {

struct RecordOptions {
  Rect region;
  Vec2 millimetres;         ///< a pixel; zero if not known
  double pixel_aspect = 1;  ///< for angles
  CropWriter* crops = nullptr;
  std::shared_ptr<const ZoneMap> zones;
  uint64_t first_line = 0;  ///< added to the lines of a web
};

struct Gap {
  const char* cause = nullptr;
  int64_t line = 0;  ///< the first after it
};

Record record_of(const Inspection& inspection, const RecordOptions& options);
Record record_of(const WebReport& report, const Gap& gap, const RecordOptions& options);

Record record_of_teaching(const Recipe& recipe);

RecordKind inspection_kind();

class Totals {
 public:
  void add_frame() { ++frames_; }
  uint64_t frames() const { return frames_; }
  void add(const Inspection& inspection);
  void set_lines(int64_t lines) { lines_ = lines; }
  Record record() const;

 private:
  uint64_t frames_ = 0, defects_ = 0, truncated_ = 0, relearned_ = 0;
  int64_t lines_ = 0;
  std::array<uint64_t, 6> verdicts_{};
};

}  // namespace keen
