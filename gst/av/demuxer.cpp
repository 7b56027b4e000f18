#include "gst/av/demuxer.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "common/error.h"
#include "gst/av/gif.h"
#include "gst/av/matroska.h"
#include "gst/av/memory_file.h"
#include "gst/av/secrets.h"
#include "gst/base/handles.h"

namespace keen::av {
namespace {

constexpr AVRational kNanosecond{1, 1'000'000'000};
constexpr int kLargestPipedStill = 1 << 30;
constexpr int kPieceBytes = 1 << 16;  // what a pipe holds

bool holds_a_still(std::string_view format) {
  return format.starts_with("image2") || format.ends_with("_pipe");
}

/// FFmpeg takes a name with "%d" or "*" for a sequence of pictures.
std::string without_patterns(std::string name) {
  std::ranges::replace_if(
      name, [](char c) { return std::strchr("%*?[]{}", c) != nullptr; }, '_');
  return name;
}

/// FFmpeg draws text files as a terminal would.
bool is_text(AVCodecID codec) {
  return codec == AV_CODEC_ID_ANSI || codec == AV_CODEC_ID_BINTEXT || codec == AV_CODEC_ID_XBIN ||
         codec == AV_CODEC_ID_IDF;
}

}  // namespace

/// FFmpeg's own file reader blocks in the kernel, where it cannot be interrupted.
class Demuxer::Pipe {
 public:
  Pipe(const std::string& path, const std::atomic<bool>& interrupted)
      : descriptor_(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)), interrupted_(interrupted) {
    if (descriptor_ < 0)
      throw Error(Fault::read, "could not open \"", path, "\": ", describe(AVERROR(errno)));
    io = allocated(avio_alloc_context(static_cast<uint8_t*>(allocated(av_malloc(kPieceBytes))), kPieceBytes,
                                      0, this, read_some, nullptr, nullptr));
  }
  ~Pipe() {
    av_freep(&io->buffer);
    avio_context_free(&io);
    close(descriptor_);
  }

  AVIOContext* io = nullptr;

 private:
  static int read_some(void* opaque, uint8_t* bytes, int size) {
    const auto& self = *static_cast<Pipe*>(opaque);
    while (!self.interrupted_) {
      pollfd waiting{self.descriptor_, POLLIN, 0};
      if (poll(&waiting, 1, 50) <= 0) continue;
      const ssize_t count = ::read(self.descriptor_, bytes, size);
      if (count >= 0) return count > 0 ? static_cast<int>(count) : AVERROR_EOF;
      if (errno != EAGAIN && errno != EINTR) return AVERROR(errno);
    }
    return AVERROR_EXIT;
  }

  int descriptor_;
  const std::atomic<bool>& interrupted_;
};

Demuxer::Demuxer(const std::string& name, Playlist::Kind kind, const InputOptions& given)
    : name_(kind == Playlist::Kind::url ? without_secrets(name) : name),
      is_download_(kind == Playlist::Kind::url && !is_live(name)),
      interrupted_(given.interrupted),
      timeout_(kind == Playlist::Kind::url ? given.timeout.count() : 0) {
  const bool url = kind == Playlist::Kind::url;
  const std::string address = url ? name : "file:" + name;
  start_waiting();
  if (kind == Playlist::Kind::pipe) {
    pipe_ = std::make_unique<Pipe>(name, interrupted_);
  } else if (!url || (is_download_ && avio_find_protocol_name(name.c_str()))) {
    open_bytes(address);
  }
  const AVInputFormat* format = bytes() ? probe(kind) : nullptr;
  AVFormatContext* input = allocated(avformat_alloc_context());
  input->interrupt_callback = interrupt_callback();
  input->pb = bytes();
  AVDictionary* options = nullptr;
  if (!url) av_dict_set(&options, "protocol_whitelist", "file", 0);  // a playlist must not reach the network
  if (given.rtsp_transport != RtspTransport::automatic)
    av_dict_set(&options, "rtsp_transport", given.rtsp_transport == RtspTransport::tcp ? "tcp" : "udp", 0);
  av_dict_set(&options, "pattern_type", "none", 0);
  start_waiting();
  // A still's codec follows from how its name ends.
  const bool is_named_still = url && format && holds_a_still(format->name);
  const int status =
      avformat_open_input(&input, (is_named_still ? name_ : address).c_str(), format, &options);
  input_.reset(input);
  av_dict_free(&options);
  check(status, "open");

  still_ = holds_a_still(input->iformat->name);
  start_waiting();
  if (!still_) check(avformat_find_stream_info(input, nullptr), "read");
  const int index = av_find_best_stream(input, AVMEDIA_TYPE_VIDEO, -1, -1, nullptr, 0);
  if (index >= 0 || (still_ && input->nb_streams > 0)) stream_ = input->streams[std::max(index, 0)];
  if (!stream_ || is_text(stream_->codecpar->codec_id))
    throw Error(Fault::decode, "\"", name_, "\" holds no video");
  // A still is read in one piece of the file's size. Where there is none, a parser can join small pieces.
  if (still_ && input->pb && avio_size(input->pb) <= 0) {
    const std::unique_ptr<AVCodecParserContext, FreeWith<av_parser_close>> parser(
        av_parser_init(stream_->codecpar->codec_id));
    av_opt_set_int(input->priv_data, "frame_size", parser ? 4096 : kLargestPipedStill, 0);
  }
  if (!still_) rate_ = av_guess_frame_rate(input, stream_, nullptr);
  if (stream_->start_time != AV_NOPTS_VALUE) origin_ = stream_->start_time;
}

AVIOContext* Demuxer::bytes() const { return pipe_ ? pipe_->io : file_.get(); }

AVIOInterruptCB Demuxer::interrupt_callback() {
  return {[](void* self) -> int { return static_cast<Demuxer*>(self)->gives_up(); }, this};
}

void Demuxer::open_bytes(const std::string& address) {
  const AVIOInterruptCB interrupt = interrupt_callback();
  AVIOContext* file = nullptr;
  const int status = avio_open2(&file, address.c_str(), AVIO_FLAG_READ, &interrupt, nullptr);
  file_.reset(file);
  pipe_.reset();
  check(status, "open");
}

const AVInputFormat* Demuxer::probe(Playlist::Kind kind) {
  const auto format_if_called = [&](const std::string& name) {
    const AVInputFormat* format = nullptr;
    check(av_probe_input_buffer2(bytes(), &format, name.c_str(), nullptr, 0, 0), "open");
    return format;
  };
  const AVInputFormat* format = format_if_called(without_patterns(name_));
  // That one is chosen by the extension, and needs to know the size.
  if (std::string_view(format->name) == "image2" && avio_size(bytes()) <= 0) format = format_if_called("");
  const std::string_view type = format->name;
  may_name_urls_ =
      kind != Playlist::Kind::url && (type == "hls" || type == "dash" || type == "concat" || type == "sdp");
  if (type.starts_with("matroska")) stated_size_ = stated_matroska_size({bytes()->buf_ptr, bytes()->buf_end});
  if (type == "gif") {
    // Both FFmpeg 5 and the search for a cut go through it once before it is played.
    if (kind == Playlist::Kind::pipe || kind == Playlist::Kind::url) hold_in_memory();
    gif_cut_ = cut_of_gif(bytes());
  }
  return format;
}

void Demuxer::hold_in_memory() {
  MemoryFile copy(name_);
  std::vector<uint8_t> piece(kPieceBytes);
  int status = 0;
  for (start_waiting(); (status = avio_read(bytes(), piece.data(), kPieceBytes)) > 0; start_waiting())
    copy.append(std::span(piece).first(status));
  // The frames that came are played before the error.
  if (!is_end(status)) shortfall_ = cause_of(status);
  timed_out_ = false;
  start_waiting();
  open_bytes("file:" + copy.path());
}

bool Demuxer::is_end(int status) const {
  // A download of unknown length ends where its bytes do, which FFmpeg reports as a failure to read.
  return status == AVERROR_EOF ||
         (status == AVERROR(EIO) && is_download_ && bytes() && avio_size(bytes()) < 0);
}

// Closing may wait for a server, so it gets a fresh timeout.
Demuxer::~Demuxer() { start_waiting(); }

void Demuxer::start_waiting() { deadline_ = std::chrono::steady_clock::now() + timeout_; }

bool Demuxer::gives_up() {
  timed_out_ |= timeout_.count() > 0 && std::chrono::steady_clock::now() > deadline_;
  return interrupted_ || timed_out_;
}

std::string Demuxer::cause_of(int status) const {
  if (timed_out_) return text_of("nothing came for ", timeout_.count(), " s, which is the timeout");
  return describe(status) + (may_name_urls_ ? "; a playlist in a file may name only files" : "");
}

void Demuxer::check(int status, const char* doing) const {
  if (interrupted_) throw Interrupted{};
  if (status >= 0 && !timed_out_) return;
  throw Error(status == AVERROR(ENOENT) ? Fault::not_found : Fault::read, "could not ", doing, " \"", name_,
              "\": ", cause_of(status));
}

int64_t Demuxer::span_of(int64_t ticks) const { return av_rescale_q(ticks, stream_->time_base, kNanosecond); }
int64_t Demuxer::time_of(int64_t timestamp) const { return span_of(av_sat_sub64(timestamp, origin_)); }

std::optional<int64_t> Demuxer::duration() const {
  if (stream_->duration > 0) return span_of(stream_->duration);
  if (input_->duration > 0) return av_rescale(input_->duration, 1000, 1);
  return {};
}

const AVPacket* Demuxer::read() {
  start_waiting();
  while (true) {
    av_packet_unref(packet_.get());
    const int status = av_read_frame(input_.get(), packet_.get());
    if (interrupted_) throw Interrupted{};
    if (status == AVERROR(EAGAIN) && !gives_up()) continue;
    if (status < 0) return note_end(status), nullptr;
    // Later versions of FFmpeg would draw the part that there is, as if it were whole.
    if (gif_cut_ && packet_->pos + packet_->size / 2 >= *gif_cut_) continue;
    packets_end_ = packet_->pos + packet_->size;
    if (packet_->pts != AV_NOPTS_VALUE) {
      const int64_t end = av_rescale_q(av_sat_add64(packet_->pts, packet_->duration),
                                       input_->streams[packet_->stream_index]->time_base, {1, AV_TIME_BASE});
      // Segments' clock starts anywhere. Other containers may count the time before their first frame.
      const int64_t start = may_have_joints() ? std::max<int64_t>(input_->start_time, 0) : 0;
      latest_microseconds_ = std::max(latest_microseconds_, av_sat_sub64(end, start));
    }
    if (packet_->stream_index != stream_->index) continue;
    if (may_have_joints()) joints_.follow(*packet_, stream_->time_base);
    return packet_.get();
  }
}

std::optional<int64_t> Demuxer::gap_before(int64_t timestamp) const {
  if (timestamp == AV_NOPTS_VALUE || timestamp != joints_.pts_after_gap()) return {};
  return span_of(joints_.gap());
}

bool Demuxer::may_have_joints() const {
  return (input_->iformat->flags & AVFMT_TS_DISCONT) || std::string_view(input_->iformat->name) == "dash";
}

/// Such a stream is nothing but frames, so bytes after the last whole one are part of another.
bool Demuxer::has_fixed_frame_size() const {
  return input_->pb && input_->packet_size > 0 && stream_->codecpar->codec_id == AV_CODEC_ID_RAWVIDEO;
}

void Demuxer::note_end(int status) {
  if (status == AVERROR_EOF && input_->pb && input_->pb->error < 0) status = input_->pb->error;
  const int64_t slack =
      AV_TIME_BASE / 2 + (rate_.num > 0 ? av_rescale(int64_t{2} * AV_TIME_BASE, rate_.den, rate_.num) : 0);
  if (!is_end(status) || timed_out_) {
    shortfall_ = cause_of(status);
  } else if (std::string_view(input_->iformat->name) == "rtsp" && !duration()) {
    shortfall_ = "the server stopped sending";  // a camera's stream has no end
  } else if (has_fixed_frame_size() && packets_end_ > 0 && avio_tell(input_->pb) > packets_end_) {
    shortfall_ = "its last frame is cut short";
  } else if (gif_cut_) {
    if (shortfall_.empty()) shortfall_ = "it is cut short";
  } else if (joints_.is_unexplained()) {
    shortfall_ = "a packet is cut short or corrupt";
  } else if (const int64_t size = stated_size_ == 0 ? 0 : std::max(avio_size(bytes()), avio_tell(bytes()));
             size < stated_size_) {
    shortfall_ = text_of("it ends after ", size, " of the ", stated_size_, " bytes that it promises");
  } else if (!still_ && input_->duration_estimation_method == AVFMT_DURATION_FROM_STREAM &&
             latest_microseconds_ > 0 && input_->duration > av_sat_add64(latest_microseconds_, slack)) {
    shortfall_ = text_of("it ends after ", latest_microseconds_ / 1000, " ms of the ",
                         input_->duration / 1000, " ms that it promises");
  }
}

bool Demuxer::seek(int64_t time) {
  if (joints_.clock_restarted()) return false;  // a timestamp may then stand for several places
  joints_.forget_position();
  const int64_t target = origin_ + av_rescale_q(time, kNanosecond, stream_->time_base);
  packets_end_ = latest_microseconds_ = 0;
  start_waiting();
  const int status = av_seek_frame(input_.get(), stream_->index, target, AVSEEK_FLAG_BACKWARD);
  if (interrupted_) throw Interrupted{};
  return status >= 0;
}

}  // namespace keen::av
