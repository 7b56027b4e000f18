#pragma once

#include <atomic>
#include <chrono>
#include <optional>

#include "gst/av/av.h"
#include "gst/av/joints.h"
#include "gst/av/playlist.h"

namespace keen::av {

/// Thrown when a wait is cut short. The object that threw it cannot be used further.
struct Interrupted {};

enum class RtspTransport { automatic, udp, tcp };

struct InputOptions {
  RtspTransport rtsp_transport = RtspTransport::automatic;
  std::atomic<bool> interrupted{false};  ///< ends any wait
  std::chrono::seconds timeout{0};       ///< for a URL to open, and for each packet; 0 is none
};

/// The packets of the best video stream in one file or URL. Times are in nanoseconds from its first frame.
class Demuxer {
 public:
  Demuxer(const std::string& name, Playlist::Kind kind, const InputOptions& given);
  ~Demuxer();

  /// Without a URL's password and query, so that it is fit for messages and reports.
  const std::string& name() const { return name_; }
  const AVStream& stream() const { return *stream_; }
  bool is_still() const { return still_; }
  bool has_container() const { return !still_ && !(input_->iformat->flags & AVFMT_NOTIMESTAMPS); }
  AVRational frame_rate() const { return rate_; }
  std::optional<int64_t> duration() const;
  int64_t time_of(int64_t timestamp) const;
  int64_t span_of(int64_t ticks) const;

  /// Null at the end.
  const AVPacket* read();
  /// If the clock did not run on evenly before the frame with that timestamp, the time that was skipped.
  std::optional<int64_t> gap_before(int64_t timestamp) const;
  /// At the end: why it came too soon, or nothing.
  const std::string& shortfall() const { return shortfall_; }
  /// To a key frame, at or before that time if the container can tell.
  bool seek(int64_t time);

 private:
  class Pipe;
  /// Null if FFmpeg opens the URL itself.
  AVIOContext* bytes() const;
  AVIOInterruptCB interrupt_callback();
  void open_bytes(const std::string& address);
  const AVInputFormat* probe(Playlist::Kind kind);
  void hold_in_memory();
  bool is_end(int status) const;
  void check(int status, const char* doing) const;
  bool may_have_joints() const;
  bool has_fixed_frame_size() const;
  void note_end(int status);
  void start_waiting();
  bool gives_up();
  std::string cause_of(int status) const;

  std::string name_;
  bool is_download_;
  const std::atomic<bool>& interrupted_;
  std::chrono::seconds timeout_;
  std::chrono::steady_clock::time_point deadline_;
  bool timed_out_ = false;
  std::unique_ptr<Pipe> pipe_;
  std::unique_ptr<AVIOContext, FreeByAddress<avio_closep>> file_;

  InputPtr input_;
  PacketPtr packet_{allocated(av_packet_alloc())};
  AVStream* stream_ = nullptr;
  bool still_ = false;
  AVRational rate_{0, 1};
  int64_t origin_ = 0;
  int64_t latest_microseconds_ = 0;  ///< over all streams
  int64_t packets_end_ = 0;          ///< in the file
  int64_t stated_size_ = 0;          ///< of the file, if its header gives one
  std::optional<int64_t> gif_cut_;
  Joints joints_;
  bool may_name_urls_ = false;  ///< it is a playlist in a file
  std::string shortfall_;
};

}  // namespace keen::av
