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
  /// A grid with one candidate place in each cell. A feature rules out the places near it once, when it is
  /// added, so that a candidate needs no search.
  class Places {
   public:
    /// Along each axis, the place of cell `i` lies between `start + i * pitch` and a pitch further.
    void reset(int columns, int rows, Point start, Point pitch, double distance);
    void set(int cell, Point place);
    Point at(int cell) const { return {xs_[cell], ys_[cell]}; }
    bool is_free(int cell) const { return taken_[cell] == 0; }
    void rule_out_near(Point point);

   private:
    /// A row of cells is tested this many at a time, with no branch.
    static constexpr int kAtOnce = 4;

    int columns_ = 0, rows_ = 0;
    Point start_, per_pixel_;
    float distance_ = 0;
    std::vector<float> xs_, ys_;
    std::vector<int32_t> taken_;
  };

  void choose_corners(const CornerJob& corners, const SelectSettings& settings,
                      std::span<const Track> tracks);
  void choose_grid(const CornerJob& corners, const SelectSettings& settings, std::span<const Track> tracks);
  /// Strongest first. Of equal ones, the later cell comes first.
  void sort_candidates();

  Places places_;
  std::vector<uint64_t> candidates_, spare_;
  std::vector<bool> occupied_;
  std::vector<Point> chosen_;
};

}  // namespace keen
