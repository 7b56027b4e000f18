#include "gst/results/marker.h"

namespace keen {
namespace {

constexpr Colour kBlack{0, 0, 0};
constexpr Colour kWhite{1, 1, 1};

}  // namespace

Marker::Marker(const VideoFormat& format, const Planes& planes, bool labels)
    : canvas_(format, planes), frame_(format.bounds()), grey_(GST_VIDEO_INFO_IS_GRAY(&format.info)) {
  const int extent =
      std::min(std::max(frame_.width, frame_.height), 8 * std::min(frame_.width, frame_.height));
  line_ = std::max(extent < 240 ? 1 : 2, (extent + 150) / 330);
  font_ = std::clamp(extent / 48, 11, 1024);
  labels_ = labels && frame_.height >= 3 * font_ && frame_.width >= 8 * font_;
}

Colour Marker::ink(Colour colour) const { return grey_ ? kWhite : colour; }
Colour Marker::plate(Colour colour) const { return grey_ ? kBlack : colour; }

void Marker::mark(const Rect& box, const std::string& text, Colour colour) const {
  if (intersection(box, frame_).empty()) return;
  const Rect inner = box.grown(2 * line_);
  const int halo = std::max(1, line_ / 3);
  canvas_.outline(inner.grown(-halo), line_ + 2 * halo, kBlack);
  canvas_.outline(inner, line_, ink(colour));
  if (!labels_ || text.empty()) return;
  const Rect outer = inner.grown(line_ + halo);
  const Rect size = Canvas::label_size(text, font_);
  const bool above = outer.y >= size.height;
  const bool below = outer.bottom() + size.height <= frame_.height;
  const int beside = outer.right() + size.width <= frame_.width ? outer.right() : outer.x - size.width;
  const int x = std::clamp(above || below ? outer.x : beside, 0, std::max(0, frame_.width - size.width));
  const int y = above ? outer.y - size.height : below ? outer.bottom() : frame_.height / 2;
  canvas_.label(x, y, text, font_, kWhite, plate(colour));
}

void Marker::span(int left, int right, Colour colour) const {
  for (const int x : {left - 2 * line_, right}) {
    canvas_.fill({x, 0, 2 * line_, frame_.height}, kBlack);
    canvas_.fill({x + line_ / 2, 0, line_, frame_.height}, ink(colour));
  }
}

void Marker::trail(const std::vector<Vec2>& points, Colour colour) const {
  const double width = std::max(1.0, line_ / 2.5);
  for (size_t i = 1; i < points.size(); ++i) canvas_.line(points[i - 1], points[i], width, ink(colour));
  canvas_.line(points.back(), points.back(), 2.5 * width + 2, kBlack);
  canvas_.line(points.back(), points.back(), 2.5 * width, ink(colour));
}

void Marker::polygon(std::vector<Vec2> corners, const std::string& text, Colour colour) const {
  const auto is_far = [](Vec2 corner) { return !(corner.length() < 4 * kMaxSide); };
  if (corners.empty() || std::ranges::any_of(corners, is_far)) return;
  corners.push_back(corners[0]);
  for (size_t i = 1; i < corners.size(); ++i)
    canvas_.line(corners[i - 1], corners[i], std::max(1.0, line_ / 1.5), ink(colour));
  if (labels_)
    canvas_.label(static_cast<int>(corners[0].x), static_cast<int>(corners[0].y), text, font_, kWhite,
                  plate(colour));
}

void Marker::hatch(const Rect& area, Colour colour, const std::function<bool(int, int)>& covers) const {
  const Rect inside = intersection(area, frame_);
  const int apart = 6 * line_;
  for (int y = inside.y; y < inside.bottom(); ++y) {
    for (int x = inside.x + y % apart; x < inside.right(); x += apart) {
      if (covers(x, y)) canvas_.fill({x, y, line_, 1}, ink(colour), 160);
    }
  }
}

void Marker::tint(const Rect& area, Colour colour, int opacity) const {
  canvas_.fill(area, ink(colour), opacity);
}

void Marker::headline(const std::string& text, Colour colour) {
  if (!labels_) return;
  canvas_.label(0, headline_y_, text, font_, kWhite, plate(colour));
  headline_y_ += Canvas::label_size(text, font_).height;
}

}  // namespace keen
