#pragma once

namespace keen::av {

/// Sends what FFmpeg would print on stderr to the debug category "keenav". As with gst-libav, this holds for
/// the whole process.
void take_over_ffmpeg_log();

}  // namespace keen::av
