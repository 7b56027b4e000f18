// The mask and the zones, cut to the region that is judged.
#pragma once

#include "gst/elements/inspect/job_file.h"
#include "gst/elements/inspect/mask.h"

namespace keen {

class InspectionLayout {
 public:
  /// Opens the mask, if that has been set anew.
  void configure(const InspectElementSettings& settings, const InspectElementSettings& before);
  /// Throws if they do not suit the frame.
  void fit(const Rect& frame, const Rect& region, InspectSettings& current);
  /// Adds `zones` and `mask` to an inspection's record, for drawing.
  void describe(Record& record, const std::optional<AffineMap>& pose) const;

 private:
  std::unique_ptr<MaskFile> mask_file_;
  std::shared_ptr<const JobFile> job_;
  bool is_web_ = false;
  Vec2 pixel_millimetres_;
  /// The rest is made for these; empty if it is yet to be made.
  Rect frame_, region_;
  std::shared_ptr<const Image> mask_;
  std::shared_ptr<const ZoneMap> zones_;
  StructurePtr mask_record_;
};

}  // namespace keen
