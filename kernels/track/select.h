// Chooses new features where a frame has none.
#pragma once

#include <span>

#include "common/results.h"
#include "kernels/track/track.h"

namespace keen {

enum class Selection { corners, grid };

struct SelectSettings {
  int max_features = 1000;
  Selection selection = Selection::corners;
  double min_distance = 8;
  double quality = 0.01;  ///< the least score of a corner, as a share of the frame's best
};

class Selector {
 public:
  /// Places on whole pixels that fill `tracks` up to the most allowed. `corners` has its cells on the host.
  const std::vector<Point>& choose(const CornerJob& corners, const SelectSettings& settings,
                                   std::span<const Track> tracks);

 private:
  /// Points in square bins, for finding those near a place.
  class Bins {
   public:
    void clear(const Rect& frame, double distance);
    void add(Point point);
    bool any_near(Point place) const;

   private:
    struct Entry {
      Point point;
      int next;
    };
    float distance_ = 0, per_pixel_ = 0;
    int columns_ = 0;
    std::vector<int> heads_;
    std::vector<Entry> entries_;
  };

  void choose_corners(const CornerJob& corners, const SelectSettings& settings, size_t wanted);
  void choose_grid(const CornerJob& corners, const SelectSettings& settings, std::span<const Track> tracks);

  Bins bins_;
  std::vector<uint64_t> candidates_;
  std::vector<bool> taken_;
  std::vector<Point> chosen_;
};

}  // namespace keen
