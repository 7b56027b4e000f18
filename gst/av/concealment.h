// FFmpeg's H.264 decoder hides damage, and flags the frame. Before 6.1 the flag stays on the copy of the
// thread that decoded it, and is lost if another thread gives the frame out.
#pragma once

#include <algorithm>
#include <atomic>
#include <mutex>
#include <set>

#include "gst/av/av.h"

namespace keen::av {

/// Looks at those copies, which live as long as the decoder, and keep their flags until their thread is given
/// its next packet.
class ConcealmentWatch {
 public:
  /// From any thread, with each frame that the decoder asks to have allocated.
  void note(const AVCodecContext& codec, AVFrame& frame) {
    if (LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 0) || codec.codec_id != AV_CODEC_ID_H264) return;
    const std::lock_guard lock(mutex_);
    frames_.insert(&frame);
  }

  /// To be asked after every call into the decoder.
  bool saw_damage() {
    const std::lock_guard lock(mutex_);
    return std::ranges::any_of(frames_, [](AVFrame* frame) {
      return std::atomic_ref(frame->decode_error_flags).load(std::memory_order_relaxed) != 0;
    });
  }

 private:
  std::mutex mutex_;
  std::set<AVFrame*> frames_;
};

}  // namespace keen::av
