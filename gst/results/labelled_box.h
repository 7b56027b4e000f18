// A box as metas have it.
#pragma once

#include <gst/video/video.h>

#include <string>

#include "common/geometry.h"

namespace keen {

struct LabelledBox {
  std::string label;
  Rect box;
};

/// Another detector's numbers may be anything, and sums of ours must not overflow.
inline Rect bounded(const Rect& box) {
  const auto place = [](int64_t value) {
    return static_cast<int>(std::clamp<int64_t>(value, -kMaxSide, kMaxSide));
  };
  return {place(box.x), place(box.y), place(int64_t{box.x} + box.width) - place(box.x),
          place(int64_t{box.y} + box.height) - place(box.y)};
}

inline Rect box_of(const GstVideoRegionOfInterestMeta& region) {
  return bounded({static_cast<int>(region.x), static_cast<int>(region.y), static_cast<int>(region.w),
                  static_cast<int>(region.h)});
}

/// But for how a scaler has rounded them.
inline bool are_alike(const Rect& a, const Rect& b) {
  return std::max({std::abs(a.x - b.x), std::abs(a.y - b.y), std::abs(a.right() - b.right()),
                   std::abs(a.bottom() - b.bottom())}) <= 2;
}
inline bool are_alike(const LabelledBox& a, const LabelledBox& b) {
  return a.label == b.label && are_alike(a.box, b.box);
}

}  // namespace keen
