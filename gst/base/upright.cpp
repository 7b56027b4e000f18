#include "gst/base/upright.h"

#include <gst/video/video.h>

#include <vector>

#include "gst/base/handles.h"

namespace keen {
namespace {

/// The directions of the videoflips upstream. Before GStreamer 1.24 one passes on the tag that it has
/// applied.
std::vector<GstVideoOrientationMethod> flips_upstream(GstPad* sink) {
  std::vector<GstVideoOrientationMethod> flips;
  constexpr int kMaxPads = 1000;  // a pipeline may have a loop
  ObjectPtr<GstPad> pad(gst_pad_get_peer(sink));
  for (int i = 0; pad && i < kMaxPads; ++i) {
    const ObjectPtr<GstElement> element(gst_pad_get_parent_element(pad.get()));
    GstVideoOrientationMethod direction = GST_VIDEO_ORIENTATION_IDENTITY;
    if (element && GST_IS_VIDEO_DIRECTION(element.get()))
      g_object_get(element.get(), "video-direction", &direction, nullptr);
    if (direction != GST_VIDEO_ORIENTATION_IDENTITY) flips.push_back(direction);
    const std::unique_ptr<GstIterator, FreeWith<gst_iterator_free>> links(
        gst_pad_iterate_internal_links(pad.get()));
    GValue link = G_VALUE_INIT;
    if (!links || gst_iterator_next(links.get(), &link) != GST_ITERATOR_OK) break;
    pad.reset(gst_pad_get_peer(static_cast<GstPad*>(g_value_get_object(&link))));
    g_value_unset(&link);
  }
  return flips;
}

}  // namespace

std::optional<AffineMap> upright_axes(GstEvent* event, GstPad* sink) {
  if (GST_EVENT_TYPE(event) != GST_EVENT_TAG) return {};
  GstTagList* tags = nullptr;
  gst_event_parse_tag(event, &tags);
  GstVideoOrientationMethod method = GST_VIDEO_ORIENTATION_IDENTITY;
  if (!gst_video_orientation_from_tag(tags, &method)) return {};
  // In the order of the methods: none, the three turns clockwise, and the four mirrors.
  constexpr Vec2 kRight{1, 0}, kLeft{-1, 0}, kDown{0, 1}, kUp{0, -1};
  constexpr Vec2 kAxes[][2] = {{kRight, kDown}, {kUp, kRight}, {kLeft, kUp},    {kDown, kLeft},
                               {kLeft, kDown},  {kRight, kUp}, {kDown, kRight}, {kUp, kLeft}};
  if (method == GST_VIDEO_ORIENTATION_IDENTITY || method > GST_VIDEO_ORIENTATION_UR_LL) return AffineMap{};
  AffineMap axes{{}, kAxes[method][0], kAxes[method][1]};
  for (const GstVideoOrientationMethod flip : flips_upstream(sink)) {
    // Whoever turns the picture has set it upright. A mirror leaves it on its side.
    if (flip != GST_VIDEO_ORIENTATION_HORIZ && flip != GST_VIDEO_ORIENTATION_VERT) return AffineMap{};
    axes = AffineMap{{}, kAxes[flip][0], kAxes[flip][1]}.after(axes);
  }
  return axes;
}

}  // namespace keen
