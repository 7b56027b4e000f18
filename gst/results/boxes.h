// The boxes on a frame: those of our own records, and those of any other detector's metas.
#pragma once

#include "gst/results/kind.h"
#include "gst/results/labelled_box.h"

namespace keen {

/// Whether the record's positions hold in this frame, once they are scaled to its size.
bool still_holds(GstBuffer* buffer, const NamedRecord& named, const Rect& frame);
/// Those of a record, scaled so that they cover what they did.
std::vector<LabelledBox> boxes_in(const GstStructure* record, const Rect& frame);

/// The region metas and analytics detections, by whether a keen element attached them.
struct BoxMetas {
  std::vector<LabelledBox> foreign, ours;
};
BoxMetas box_metas_of(GstBuffer* buffer);

/// Takes off what no longer holds once the picture has been moved.
void remove_boxes(GstBuffer* buffer);

inline constexpr const char* kAssumeDetectorBlurb =
    "Take a frame with no boxes to have been searched, even before another detector has given its first";

/// A record says that its detector ran even if it lists nothing. Metas cannot, so a frame with none counts as
/// searched only once such a box has come, or if the user vouches for it.
class BoxReader {
 public:
  /// Throws if no detector is known to have run, or if its boxes no longer hold, were cut short or cannot be
  /// read.
  std::vector<Rect> read(GstBuffer* buffer, const std::string& label, const Rect& frame,
                         bool assume_detector);
  /// For a new stream.
  void reset() { foreign_label_.clear(); }

 private:
  std::string foreign_label_;  ///< that another detector has given
};

}  // namespace keen
