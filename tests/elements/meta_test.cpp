// An element must honour every meta that it lets upstream use.
#include <gst/video/video.h>

#include "tests/elements/backends.h"
#include "tests/elements/harness.h"

namespace keen::test {
namespace {

const char* const kSmallCaps = "video/x-raw,format=GRAY8,width=32,height=24,framerate=0/1";
const char* const kPixelReaders[] = {"keeninspect",         "keentrack",   "keencascade",
                                     "keenoverlay",         "keenmedian",  "keenblur",
                                     "keenpitch pitch-x=3", "keendiffuse", "keenconvolve kernel=1"};

TEST(Metas, NoneThatChangesThePictureIsOfferedUpstream) {
  for (const char* element : kPixelReaders) {
    const Harness harness(element, kSmallCaps);
    const GType changing[] = {GST_VIDEO_CROP_META_API_TYPE, GST_VIDEO_AFFINE_TRANSFORMATION_META_API_TYPE,
                              GST_VIDEO_GL_TEXTURE_UPLOAD_META_API_TYPE};
    gst_harness_add_propose_allocation_meta(harness.get(), GST_VIDEO_META_API_TYPE, nullptr);
    for (const GType api : changing) gst_harness_add_propose_allocation_meta(harness.get(), api, nullptr);
    const MiniPtr<GstQuery> query(
        gst_query_new_allocation(CapsPtr(gst_caps_from_string(kSmallCaps)).get(), TRUE));
    ASSERT_TRUE(gst_pad_peer_query(harness.get()->srcpad, query.get())) << element;
    EXPECT_TRUE(gst_query_find_allocation_meta(query.get(), GST_VIDEO_META_API_TYPE, nullptr)) << element;
    for (const GType api : changing)
      EXPECT_FALSE(gst_query_find_allocation_meta(query.get(), api, nullptr)) << element << g_type_name(api);
  }
}

TEST(Metas, ACropThatWasNotOfferedIsAnError) {
  Pipeline pipeline(text_of("appsrc name=in caps=", kSmallCaps, " ! keeninspect ! fakesink"));
  BufferPtr frame = buffer_of(Bytes(size_t{64} * 24));
  gst_buffer_add_video_meta(frame.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_GRAY8, 64, 24);
  gst_buffer_add_video_crop_meta(frame.get())->x = 32;
  pipeline.set_state(GST_STATE_PAUSED);
  gst_app_src_push_buffer(GST_APP_SRC(pipeline["in"]), frame.release());
  gst_app_src_end_of_stream(GST_APP_SRC(pipeline["in"]));
  EXPECT_THAT(pipeline.run(), HasSubstr("GstVideoCropMeta"));
}

}  // namespace
}  // namespace keen::test
