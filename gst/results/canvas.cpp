#include "gst/results/canvas.h"

#include <cairo.h>

namespace keen {
namespace {

/// Text as coverage, drawn by cairo.
class TextMask {
 public:
  TextMask(const Rect& size, int font_size)
      : surface_(cairo_image_surface_create(CAIRO_FORMAT_A8, size.width, size.height)),
        pen_(cairo_create(surface_.get())) {
    if (cairo_status(pen_.get()) != CAIRO_STATUS_SUCCESS) throw std::bad_alloc();
    cairo_select_font_face(pen_.get(), "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_BOLD);
    cairo_set_font_size(pen_.get(), font_size);
  }

  int width_of(const std::string& text) const {
    cairo_text_extents_t extents;
    cairo_text_extents(pen_.get(), text.c_str(), &extents);
    return static_cast<int>(std::ceil(extents.x_advance));
  }

  Plane draw(const std::string& text, int x, int baseline) const {
    cairo_move_to(pen_.get(), x, baseline);
    cairo_show_text(pen_.get(), text.c_str());
    cairo_surface_flush(surface_.get());
    return {cairo_image_surface_get_data(surface_.get()), cairo_image_surface_get_stride(surface_.get())};
  }

 private:
  std::unique_ptr<cairo_surface_t, FreeWith<cairo_surface_destroy>> surface_;
  std::unique_ptr<cairo_t, FreeWith<cairo_destroy>> pen_;
};

int margin_for(int font_size) { return (font_size + 3) / 4; }

}  // namespace

/// Sample values, in the format's own matrix and range.
std::array<double, 4> Canvas::components_of(Colour colour) const {
  const GstVideoInfo& info = format_.info;
  std::array<double, 4> unit{colour.red, colour.green, colour.blue, 1};
  if (!format_.is_rgb()) {
    double red_share = 0.299;
    double blue_share = 0.114;
    gst_video_color_matrix_get_Kr_Kb(info.colorimetry.matrix, &red_share, &blue_share);
    const double luma =
        red_share * colour.red + (1 - red_share - blue_share) * colour.green + blue_share * colour.blue;
    unit = {luma, (colour.blue - luma) / (2 - 2 * blue_share), (colour.red - luma) / (2 - 2 * red_share), 1};
  }
  gint offsets[GST_VIDEO_MAX_COMPONENTS];
  gint scales[GST_VIDEO_MAX_COMPONENTS];
  const bool limited = GST_VIDEO_INFO_IS_YUV(&info) && info.colorimetry.range != GST_VIDEO_COLOR_RANGE_0_255;
  gst_video_color_range_offsets(limited ? GST_VIDEO_COLOR_RANGE_16_235 : GST_VIDEO_COLOR_RANGE_0_255,
                                info.finfo, offsets, scales);
  for (guint i = 0; i < info.finfo->n_components; ++i) {
    unit[i] = std::clamp(offsets[i] + scales[i] * unit[i], 0.0, (1 << info.finfo->depth[i]) - 1.0);
  }
  return unit;
}

template <class Coverage>
void Canvas::paint(const Rect& area, Colour colour, Coverage coverage) const {
  const Rect visible = intersection(area, format_.bounds());
  if (visible.empty()) return;
  const GstVideoFormatInfo& layout = *format_.info.finfo;
  const auto values = components_of(colour);
  const SampleCoding coding = format_.coding();
  for (int c = 0; c < static_cast<int>(layout.n_components); ++c) {
    const Rect part = format_.area_in_plane(visible, c);
    for (int y = part.y; y < part.bottom(); ++y) {
      for (int x = part.x; x < part.right(); ++x) {
        const int cover =
            coverage(std::max(x << layout.w_sub[c], visible.x), std::max(y << layout.h_sub[c], visible.y));
        if (cover == 0) continue;
        uint8_t* bytes =
            planes_[layout.plane[c]].row(y) + ptrdiff_t{x} * layout.pixel_stride[c] + layout.poffset[c];
        const int old = coding.read(bytes);
        coding.write(static_cast<int>(std::lround(old + (values[c] - old) * cover / 255)), bytes);
      }
    }
  }
}

void Canvas::fill(const Rect& area, Colour colour, int opacity) const {
  paint(area, colour, [=](int, int) { return opacity; });
}

void Canvas::outline(const Rect& inner, int thickness, Colour colour) const {
  const Rect outer = inner.grown(thickness);
  fill({outer.x, outer.y, outer.width, thickness}, colour);
  fill({outer.x, inner.bottom(), outer.width, thickness}, colour);
  fill({outer.x, inner.y, thickness, inner.height}, colour);
  fill({inner.right(), inner.y, thickness, inner.height}, colour);
}

void Canvas::line(Vec2 from, Vec2 to, double width, Colour colour) const {
  if (!(from.length() < 2 * kMaxSide && to.length() < 2 * kMaxSide)) return;
  const auto around = [=](Vec2 p) {
    return Rect{static_cast<int>(p.x), static_cast<int>(p.y), 2, 2}.grown(
        static_cast<int>(std::lround(width / 2)));
  };
  const Vec2 along = to - from;
  const double inverse = 1 / std::max(dot(along, along), 1e-9);
  paint(bounding(around(from), around(to)), colour, [&](int x, int y) {
    const Vec2 offset = Vec2{1.0 * x, 1.0 * y} - from;
    const double distance = (offset - along * std::clamp(dot(offset, along) * inverse, 0.0, 1.0)).length();
    return static_cast<int>(255 * std::clamp(width / 2 + 0.5 - distance, 0.0, 1.0));
  });
}

Rect Canvas::label_size(const std::string& text, int font_size) {
  const int margin = margin_for(font_size);
  return {0, 0, std::min(16384, TextMask({0, 0, 1, 1}, font_size).width_of(text) + 2 * margin),
          font_size + margin};
}

void Canvas::label(int x, int y, const std::string& text, int font_size, Colour ink, Colour plate) const {
  const Rect size = label_size(text, font_size);
  const Rect area{x, y, size.width, size.height};
  const TextMask mask(size, font_size);
  const Plane coverage = mask.draw(text, margin_for(font_size), font_size);
  fill(area, plate);
  paint(area, ink, [&](int px, int py) { return coverage.row(py - y)[px - x]; });
}

}  // namespace keen
