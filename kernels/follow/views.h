// Resamples upright rectangles of a frame to given sizes. All that following looks at is such a view.
#pragma once

#include "common/subpixel_box.h"
#include "kernels/luma/chroma.h"
#include "kernels/track/flow.h"

namespace keen {

/// Where a view's pixels lie along one axis of a pyramid's level, in 2^-16 of its pixels.
struct ViewAxis {
  int64_t start = 0, step = 0;
  int count = 0;

  /// In 256ths. The border is replicated.
  KEEN_HD int place(int index, int size) const {
    return static_cast<int>(std::clamp<int64_t>((start + index * step) >> 8, 0, (size - 1) * 256));
  }
};

/// A colour difference has no pyramid, so its view takes the nearest of the frame's own samples.
enum class ViewChannel { luma, blue, red };
/// What no colour difference is stored as.
inline constexpr int kNeutralLevel = 1 << kLevelBits;

struct FrameView {
  int level = 0;
  ViewAxis across, down;
  size_t offset = 0;  ///< of its pixels, whose rows are not padded
  ViewChannel channel = ViewChannel::luma;
};

/// A vector may be read from any pixel of a view.
inline constexpr int kViewPadding = 64;

struct ViewsJob {
  Pyramid pyramid;
  const FrameView* views = nullptr;
  int count = 0;
  int widest = 0, tallest = 0;
  uint16_t* levels = nullptr;
  ChromaJob colours[2];  ///< blue and red, if a view needs them
};

KEEN_HD int view_level(const ViewsJob& job, const FrameView& view, int column, int row) {
  const Plane& levels = job.pyramid.levels[view.level];
  const int x = view.across.place(column, levels.width), y = view.down.place(row, levels.height);
  if (view.channel != ViewChannel::luma)
    return kNeutralLevel +
           job.colours[view.channel == ViewChannel::red].difference((x + 128) >> 8, (y + 128) >> 8);
  const auto between_rows = [&](int at) {
    const int above = level_at(levels, at, y >> 8);
    return above + (((level_at(levels, at, (y >> 8) + 1) - above) * (y & 255) + 128) >> 8);
  };
  return (between_rows(x >> 8) * (256 - (x & 255)) + between_rows((x >> 8) + 1) * (x & 255) + 128) >> 8;
}

struct ViewsKernel {
  static void reference(const ViewsJob& job, const FrameView& view);
  static void reference(const ViewsJob& job);
  static void simd(const Executor& executor, const ViewsJob& job);
  static void cuda(const Executor& executor, const ViewsJob& job);
};

/// Gathers views, and makes them all at once.
class ViewList {
 public:
  /// Views that only the host reads are best made in its memory.
  ViewList() : ViewList(Placement::pinned_host) {}
  explicit ViewList(Placement placement) : table_(placement), levels_(placement) {}

  void clear() { views_.clear(); }
  void add(const ImagePyramid& frame, const SubpixelBox& area, int width, int height);
  /// Two square views, of blue and of red. `source` is RGB or YUV, and is what the frame was read from.
  void add_colours(const ImagePyramid& frame, const LumaSource& source, const SubpixelBox& area, int side);
  /// Queues the work. The job's addresses are where the executor works.
  ViewsJob make(const Executor& executor, const ImagePyramid& frame);
  /// The views' levels on the host, one after another, once the executor has been waited for.
  const uint16_t* queue(const Executor& executor, const ImagePyramid& frame);
  /// Likewise, and it waits.
  const uint16_t* fetch(const Executor& executor, const ImagePyramid& frame);

 private:
  size_t pixels() const;
  void add(const SubpixelBox& area, int width, int height, int level, ViewChannel channel);

  ChromaJob colour_;
  std::vector<FrameView> views_;
  DeviceArray<FrameView> table_;
  DeviceArray<uint16_t> levels_;
};

}  // namespace keen
