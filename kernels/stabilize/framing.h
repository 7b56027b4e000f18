// Chooses how much of each picture is shown, and keeps its correction within what that leaves spare.
#pragma once

#include "kernels/stabilize/path.h"

namespace keen {

enum class Edges { auto_zoom, limit, repeat };

struct FramingSettings {
  Edges edges = Edges::auto_zoom;
  double zoom = 5, max_zoom = 15;  ///< in percent
  bool tripod = false;
};

struct Framed {
  AffineMap correction;
  double kept = 1;  ///< the share of each side that is shown

  /// From the output to the picture.
  AffineMap map() const { return correction.after({{}, {kept, 0}, {0, kept}}); }
};

class Framing {
 public:
  /// For each picture in order. `size` is the frame's, in square pixels.
  Framed next(const Outlook& outlook, Vec2 size, const FramingSettings& settings);

 private:
  void adapt_crop(const Outlook& outlook, Vec2 half, const FramingSettings& settings);
  Vec2 give_way(const Outlook& outlook, Vec2 half);

  double crop_ = 0;            ///< the share of each side that is not shown
  double wanted_ = 0;          ///< what that is moving towards
  double spare_frames_ = 0;    ///< since all of that was last needed
  std::deque<Vec2> excesses_;  ///< by which the shifts before were too large, latest first
};

}  // namespace keen
