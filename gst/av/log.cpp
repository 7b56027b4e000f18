#include "gst/av/log.h"

#include "gst/av/av.h"
#include "gst/av/secrets.h"
#include "gst/base/log.h"

namespace keen::av {
namespace {

GstDebugLevel level_of(int ffmpeg_level) {
  // Not an error of ours yet: the element reports those that end the stream.
  if (ffmpeg_level <= AV_LOG_WARNING) return GST_LEVEL_WARNING;
  if (ffmpeg_level <= AV_LOG_INFO) return GST_LEVEL_INFO;
  return ffmpeg_level <= AV_LOG_DEBUG ? GST_LEVEL_DEBUG : GST_LEVEL_TRACE;
}

const Log& ffmpeg_log() {
  static const Log log = Log::named("keenav", "FFmpeg's own messages");
  return log;
}

void write_line(void* context, int ffmpeg_level, const char* format, va_list arguments) {
  const GstDebugLevel level = level_of(ffmpeg_level);
  if (level > gst_debug_category_get_threshold(ffmpeg_log().category)) return;
  char line[1024] = {};
  int names_context = 1;
  av_log_format_line2(context, ffmpeg_level, format, arguments, line, sizeof line, &names_context);
  ffmpeg_log().write(level, without_secrets(g_strchomp(line)).c_str());
}

}  // namespace

void take_over_ffmpeg_log() {
  ffmpeg_log();
  av_log_set_callback(write_line);
}

}  // namespace keen::av
