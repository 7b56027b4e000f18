// Lets a decoder write straight into downstream's pool.
#pragma once

#include <mutex>

#include "gst/av/av.h"
#include "gst/base/formats.h"

namespace keen::av {

class DirectFrames {
 public:
  /// Gives a decoder's frame a buffer from the pool. False if none suits it.
  bool lend(AVCodecContext& codec, AVFrame& frame, bool still);
  /// Of a frame of video that FFmpeg allocated. A decoder addresses all its reference frames with one set of
  /// strides, so only buffers with the same are lent for video.
  void note_strides(const AVCodecContext& codec, const AVFrame& frame);

  /// Adds to a pool's configuration the padding that decoders need, if downstream can take it.
  void pad(const VideoFormat& format, bool takes_video_meta, GstBufferPool* pool, GstStructure* config);
  /// Frames of this format are decoded into `pool` from now on; null stops that.
  void use(ObjectPtr<GstBufferPool> pool, const VideoFormat& format);

  /// The buffer that `frame` was decoded into, or null. On success the frame is taken.
  BufferPtr take(FramePtr& frame);

 private:
  struct Strides {
    int format = AV_PIX_FMT_NONE, width = 0, height = 0;
    std::array<int, kMaxPlanes> bytes{};

    bool are_for(const VideoFormat& video) const;
  };

  std::mutex mutex_;
  Strides strides_;
  ObjectPtr<GstBufferPool> pool_;
  VideoFormat format_;
};

}  // namespace keen::av
