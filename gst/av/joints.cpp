#include "gst/av/joints.h"

#include <algorithm>

namespace keen::av {
namespace {

/// The demuxer flags the packet before a joint, and the parser may hand that flag to the one before that.
constexpr int kPacketsToKeyFrame = 3;
/// The counters have four bits, so they run on by chance at one joint in 16. A pause this long shows it too.
constexpr double kLongPauseSeconds = 0.5;

}  // namespace

void Joints::follow(AVPacket& packet, AVRational time_base) {
  if ((packet.flags & AV_PKT_FLAG_CORRUPT) && packets_of_grace_ == 0) packets_of_grace_ = kPacketsToKeyFrame;
  packet.flags &= ~AV_PKT_FLAG_CORRUPT;
  const bool at_joint = packets_of_grace_ > 0 && (packet.flags & AV_PKT_FLAG_KEY);
  if (at_joint) packets_of_grace_ = 0;
  if (packets_of_grace_ > 0 && --packets_of_grace_ == 0) packet.flags |= AV_PKT_FLAG_CORRUPT;
  if (packet.dts == AV_NOPTS_VALUE) return;

  const int64_t shown = packet.pts != AV_NOPTS_VALUE ? packet.pts : packet.dts;
  const int64_t step = last_dts_ != AV_NOPTS_VALUE ? av_sat_sub64(packet.dts, last_dts_) : 0;
  const bool pauses =
      (packet.flags & AV_PKT_FLAG_KEY) && static_cast<double>(step) * av_q2d(time_base) > kLongPauseSeconds;
  const bool restarts = step < 0, skips = (at_joint || pauses) && step_ > 0 && step / 2 >= step_;
  if (restarts) offset_ = av_sat_sub64(end_, shown);
  if (restarts || skips) {
    pts_after_gap_ = av_sat_add64(shown, offset_);
    gap_ = skips ? step - step_ : 0;
  } else if (step > 0) {
    step_ = step;
  }
  last_dts_ = packet.dts;
  end_ = std::max(end_,
                  av_sat_add64(av_sat_add64(shown, offset_), packet.duration > 0 ? packet.duration : step_));
  packet.dts = av_sat_add64(packet.dts, offset_);
  if (packet.pts != AV_NOPTS_VALUE) packet.pts = av_sat_add64(packet.pts, offset_);
}

}  // namespace keen::av
