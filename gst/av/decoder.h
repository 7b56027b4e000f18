#pragma once

#include "gst/av/reader.h"

namespace keen::av {

/// The frames that FFmpeg decodes from one file or URL, in order.
class Decoder final : public FrameReader {
 public:
  Decoder(std::unique_ptr<Demuxer> demuxer, Playlist::Kind kind, DecodeOptions& options);

  const std::string& name() const override { return demuxer_->name(); }
  Decoded next() override;
  const Demuxer* video() const override { return demuxer_->is_still() ? nullptr : demuxer_.get(); }
  std::string damage() const override { return damage_; }
  bool seek(int64_t time) override;

 private:
  static int allocate(AVCodecContext* codec, AVFrame* frame, int flags);
  void feed();
  void note_damage(const std::string& what);
  Decoded finish(FramePtr frame);

  std::unique_ptr<Demuxer> demuxer_;
  DirectFrames& direct_;
  CodecPtr codec_;
  int64_t next_time_ = 0;
  bool seen_frame_ = false;  ///< since the start or the last seek
  bool sought_ = false, draining_ = false;
  const char* png_orientation_ = nullptr;
  std::string damage_;
};

}  // namespace keen::av
