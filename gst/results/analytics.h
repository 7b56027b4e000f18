// The detection metas of GStreamer's analytics library, which came with 1.24. Where that is missing, none is
// written or read.
#pragma once

#include <optional>
#include <vector>

#include "gst/results/labelled_box.h"

namespace keen {

#ifdef KEEN_HAVE_ANALYTICS
inline constexpr bool kHaveAnalytics = true;
#else
inline constexpr bool kHaveAnalytics = false;
#endif

/// With a track's id, a detection that is there already is related to that track, and is not added again.
void attach_detection(GstBuffer* buffer, const LabelledBox& found, float confidence,
                      std::optional<uint64_t> track = {});
std::vector<LabelledBox> detections_of(GstBuffer* buffer);
/// How many detections a stock element's copy of the buffer has erased, as those of GStreamer 1.28.1 do.
size_t erased_detections(GstBuffer* buffer);

}  // namespace keen
