// Boxes, labels and headlines. Sizes follow the frame, so that marks look alike at any size of frame.
#pragma once

#include <functional>

#include "gst/results/canvas.h"

namespace keen {

inline constexpr Colour kRed{1, 0.1, 0.1}, kGreen{0, 0.55, 0.15}, kAmber{0.8, 0.45, 0}, kBlue{0.1, 0.5, 1};
/// More labels than this would hide the picture.
inline constexpr size_t kMaxLabels = 32;

class Marker {
 public:
  Marker(const VideoFormat& format, const Planes& planes, bool labels);

  /// The box is drawn a little outside what it marks, so that this stays visible.
  void mark(const Rect& box, const std::string& text, Colour colour) const;
  /// Lines down the frame, just outside those columns.
  void span(int left, int right, Colour colour) const;
  /// A line through the points, with a dot on the last.
  void trail(const std::vector<Vec2>& points, Colour colour) const;
  /// A closed one, with the text at its first corner.
  void polygon(std::vector<Vec2> corners, const std::string& text, Colour colour) const;
  /// Slanting lines over those pixels of the area for which `covers` holds.
  void hatch(const Rect& area, Colour colour, const std::function<bool(int, int)>& covers) const;
  void tint(const Rect& area, Colour colour, int opacity) const;
  /// Headlines stack up from the top left corner.
  void headline(const std::string& text, Colour colour);

 private:
  Colour ink(Colour colour) const;
  Colour plate(Colour colour) const;

  Canvas canvas_;
  Rect frame_;
  bool grey_, labels_;
  int line_, font_;
  int headline_y_ = 0;
};

}  // namespace keen
