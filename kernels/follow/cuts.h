// Notices cuts between shots.
//
// Each frame is shrunk to a thumbnail, and reduced to its fine detail with the contrast levelled. A frame
// starts a shot if that detail correlates with the last frame's far less than is usual. Before it is called a
// cut, every shift is tried, for a fast pan, and each frame is given the other's histogram, for a flash.
#pragma once

#include <optional>

#include "kernels/follow/views.h"

namespace keen {

/// Each way, whatever the frame's shape.
inline constexpr int kThumbnailSide = 48;

/// Queues the making of a frame's thumbnail. It is on the host once the executor has been waited for.
const uint16_t* queue_thumbnail(const Executor& executor, const ImagePyramid& frame, ViewList& views);

class CutDetector {
 public:
  /// For each frame in order. A blank frame is no cut, and the next is compared with the one before it.
  bool is_cut(const uint16_t* thumbnail);

 private:
  using Pixels = std::array<int16_t, size_t{kThumbnailSide} * kThumbnailSide>;
  struct Thumbnail {
    explicit Thumbnail(const Pixels& pixels);
    /// With the levels of another, in the order of its own.
    Thumbnail lit_as(const Thumbnail& other) const;
    /// The best normalised cross-correlation of the detail, at shifts of up to `reach` pixels.
    double correlation(const Thumbnail& other, int reach) const;

    Pixels levels, detail{};
    double contrast = 0;  ///< the mean size of the detail before it is levelled, in grey levels
  };

  std::optional<Thumbnail> before_;
  double usual_ = 0;  ///< correlation
};

}  // namespace keen
