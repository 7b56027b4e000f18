#include "gst/av/decoder.h"

#include <algorithm>

#include "common/error.h"
#include "common/geometry.h"
#include "common/resources.h"
#include "gst/av/levels.h"
#include "gst/av/orientation.h"
#include "gst/av/stills.h"

namespace keen::av {
namespace {

/// Each thread holds a frame from downstream's pool.
constexpr int kMaxThreads = 8;

/// The H.264 decoder conceals damage, and flags the frame. It does not do so on slice threads, and it may
/// lose the flag between frame threads.
int thread_count_for(AVCodecID codec) {
  if (codec == AV_CODEC_ID_H264) return 1;
  return std::min({av_cpu_count(), host_core_limit(), kMaxThreads});
}

int64_t ticks_shown(const AVFrame& frame) {
#if LIBAVUTIL_VERSION_MAJOR >= 58
  return frame.duration;
#else
  return frame.pkt_duration;
#endif
}

}  // namespace

Decoder::Decoder(std::unique_ptr<Demuxer> demuxer, Playlist::Kind kind, DecodeOptions& options)
    : demuxer_(std::move(demuxer)), direct_(options.direct) {
  const AVCodecParameters& parameters = *demuxer_->stream().codecpar;
  const AVCodec* decoder = avcodec_find_decoder(parameters.codec_id);
  if (!decoder) {
    throw Error(Fault::decode, "FFmpeg has no decoder for the ", avcodec_get_name(parameters.codec_id),
                " in \"", demuxer_->name(), "\"");
  }
  codec_.reset(allocated(avcodec_alloc_context3(decoder)));
  int status = avcodec_parameters_to_context(codec_.get(), &parameters);
  const bool still = demuxer_->is_still();
  codec_->pkt_timebase = demuxer_->stream().time_base;
  codec_->max_pixels = kMaxPixels;
  codec_->err_recognition = AV_EF_CRCCHECK | (still ? AV_EF_EXPLODE : 0);
  // Frame threads hold frames back, which a source that may pause cannot afford.
  if (kind != Playlist::Kind::file) codec_->thread_type = FF_THREAD_SLICE;
  codec_->thread_count = still                 ? 1
                         : options.threads > 0 ? options.threads
                                               : thread_count_for(parameters.codec_id);
  if (decoder->capabilities & AV_CODEC_CAP_DR1) {
    codec_->opaque = this;
    codec_->get_buffer2 = allocate;
#if LIBAVCODEC_VERSION_MAJOR < 60
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    codec_->thread_safe_callbacks = 1;
#pragma GCC diagnostic pop
#endif
  }
  if (status >= 0) status = avcodec_open2(codec_.get(), decoder, nullptr);
  if (status < 0)
    throw Error(Fault::decode, "could not decode \"", demuxer_->name(), "\": ", describe(status));
}

int Decoder::allocate(AVCodecContext* codec, AVFrame* frame, int flags) {
  auto& self = *static_cast<Decoder*>(codec->opaque);
  const bool still = self.demuxer_->is_still();
  try {
    if (self.direct_.lend(*codec, *frame, still)) return 0;
  } catch (const std::exception&) {
    // The copy that is made instead meets the same fault, and reports it.
  }
  const int status = avcodec_default_get_buffer2(codec, frame, flags);
  if (status < 0) return status;
  if (!still) self.direct_.note_strides(*codec, *frame);
  if (codec->codec_id == AV_CODEC_ID_EXR) mark_as_unwritten(*frame);
  return status;
}

Decoded Decoder::next() {
  FramePtr frame(allocated(av_frame_alloc()));
  for (int failures = 0; failures < 1000;) {
    const int status = avcodec_receive_frame(codec_.get(), frame.get());
    if (status >= 0) return finish(std::move(frame));
    if (status == AVERROR_EOF || (status == AVERROR(EAGAIN) && draining_)) break;
    if (status == AVERROR(EAGAIN)) {
      feed();
    } else {
      note_damage(describe(status));
      ++failures;
    }
  }
  if (!demuxer_->shortfall().empty()) note_damage(demuxer_->shortfall());
  // A seek may land after the last key frame.
  if (!seen_frame_ && !sought_)
    throw Error(Fault::decode, "no picture could be decoded from \"", demuxer_->name(), "\"");
  return {};
}

void Decoder::feed() {
  const AVPacket* packet = demuxer_->read();
  draining_ = packet == nullptr;
  // In a container, a picture may go without its end marker.
  if (packet && !demuxer_->has_container() && lacks_end_marker(codec_->codec_id, *packet))
    note_damage("it is cut short");
  if (packet && demuxer_->is_still() && codec_->codec_id == AV_CODEC_ID_PNG) {
    png_orientation_ = orientation_of_png(*packet);
    // The decoder would call a size past its limit invalid data.
    constexpr int kWidthAt = 16, kHeightAt = 20;
    if (!seen_frame_ && packet->size >= kHeightAt + 4 &&
        AV_RB32(packet->data + kWidthAt - 4) == MKBETAG('I', 'H', 'D', 'R'))
      check_picture_size(name(), AV_RB32(packet->data + kWidthAt), AV_RB32(packet->data + kHeightAt));
  }
  if (packet && (packet->flags & AV_PKT_FLAG_CORRUPT)) note_damage("a packet is cut short or corrupt");
  const int status = avcodec_send_packet(codec_.get(), packet);
  // A recording or a seek may start between key frames, and a still may have other data after it.
  const bool harmless = demuxer_->is_still() == seen_frame_;
  if (status >= 0 || harmless) return;
  note_damage(describe(status) +
              (codec_->width == 0 ? "; it may also be past the limit of about 2^28 pixels" : ""));
}

void Decoder::note_damage(const std::string& what) {
  if (demuxer_->is_still() && !seen_frame_)
    throw Error(Fault::decode, "could not read the picture \"", demuxer_->name(), "\": ", what);
  if (damage_.empty())
    damage_ = text_of("\"", demuxer_->name(), "\" is damaged near ", next_time_ / 1'000'000, " ms: ", what);
}

Decoded Decoder::finish(FramePtr frame) {
  Decoded result;
  result.damaged = frame->decode_error_flags != 0 || (frame->flags & AV_FRAME_FLAG_CORRUPT) != 0;
  result.damaged |= codec_->codec_id == AV_CODEC_ID_EXR && has_unwritten_part(*frame);
  if (result.damaged) note_damage("part of a frame is missing");
  seen_frame_ = true;
  const AVRational rate = demuxer_->frame_rate();
  result.time = frame->best_effort_timestamp == AV_NOPTS_VALUE
                    ? next_time_
                    : std::max<int64_t>(0, demuxer_->time_of(frame->best_effort_timestamp));
  result.duration = ticks_shown(*frame) > 0 ? demuxer_->span_of(ticks_shown(*frame))
                    : rate.num > 0          ? av_rescale(1'000'000'000, rate.den, rate.num)
                                            : 0;
  next_time_ = av_sat_add64(result.time, result.duration);
  if (const std::optional<int64_t> gap = demuxer_->gap_before(frame->best_effort_timestamp)) {
    result.follows_gap = true;
    if (*gap > 0)
      result.warning = text_of("\"", name(), "\" has no frames for ", *gap / 1'000'000, " ms before ",
                               result.time / 1'000'000, " ms");
  }
  const AVStream& stream = demuxer_->stream();
  result.orientation = png_orientation_ ? png_orientation_ : orientation_of(*frame, stream);
  if (stream.sample_aspect_ratio.num > 0) frame->sample_aspect_ratio = stream.sample_aspect_ratio;
  turn_upright(codec_->codec_id, *frame);
  result.frame = std::move(frame);
  if (has_floats(*result.frame)) map_to_levels(floats_of(*result.frame), name(), result);
  return result;
}

bool Decoder::seek(int64_t time) {
  if (!demuxer_->seek(time)) return false;
  avcodec_flush_buffers(codec_.get());
  sought_ = true;
  seen_frame_ = draining_ = false;
  return true;
}

}  // namespace keen::av
