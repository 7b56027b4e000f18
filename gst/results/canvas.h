// Draws on a mapped frame of any format, touching only the pixels drawn.
#pragma once

#include <string>

#include "gst/base/formats.h"

namespace keen {

struct Colour {
  double red = 0, green = 0, blue = 0;
};

class Canvas {
 public:
  Canvas(const VideoFormat& format, const Planes& planes) : format_(format), planes_(planes) {}

  /// `opacity` is of 255.
  void fill(const Rect& area, Colour colour, int opacity = 255) const;
  /// A frame of that thickness, just outside `inner`.
  void outline(const Rect& inner, int thickness, Colour colour) const;

  /// With round ends.
  void line(Vec2 from, Vec2 to, double width, Colour colour) const;
  /// The size of the plate that `label` draws.
  static Rect label_size(const std::string& text, int font_size);
  void label(int x, int y, const std::string& text, int font_size, Colour ink, Colour plate) const;

 private:
  /// `coverage(x, y)` is from 0 to 255.
  template <class Coverage>
  void paint(const Rect& area, Colour colour, Coverage coverage) const;
  std::array<double, 4> components_of(Colour colour) const;

  const VideoFormat& format_;
  Planes planes_;
};

}  // namespace keen
