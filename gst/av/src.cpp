// gst-launch-1.0 keensrc location='pictures/*.png' ! keeninspect ! keenreport ! fakesink
#include <utility>

#include "gst/av/converter.h"
#include "gst/av/log.h"
#include "gst/av/orientation.h"
#include "gst/av/player.h"
#include "gst/base/mapped_frame.h"
#include "gst/base/source.h"
#include "gst/results/metas.h"

namespace keen::av {
namespace {

struct FileSettings {
  bool loop = false, upright = true, live = false;
  uint64_t start_time = 0;
  std::string location;
  int still_rate = 25;
  int timeout = 30;
  int threads = 0;
  bool allow_damage = false;
  bool reconnect = false;
  RtspTransport rtsp_transport = RtspTransport::automatic;
};

class FileSource final : public WithSettings<Source, FileSettings> {
 public:
  static constexpr ElementInfo kInfo{"keensrc", "KeenSrc", "FFmpeg source", "Source/Video",
                                     "Decodes a video, a still, a folder or glob of stills, or a URL"};
  static CapsPtr template_caps() { return output_caps(); }

  static void describe(PropertyTable<FileSource>& table) {
    table.add("loop", &Settings::loop, "Start again at the end, with timestamps that keep rising");
    table.add("upright", &Settings::upright, "Turn a still as its Exif orientation says, as a viewer does");
    table.from_here_on_only_at_start();
    table.add("location", &Settings::location, "A video, a still, a folder or a glob of stills, or a URL");
    table.add("still-rate", &Settings::still_rate, 1, 1000000, "The frame rate that stills are given");
    table.add("live", &Settings::live, "Give a file's frames at their own pace, as a camera would");
    table.add("start-time", &Settings::start_time, "So many nanoseconds of a file are left out");
    table.add("timeout", &Settings::timeout, 0, 86400,
              "A URL that gives no video for this many seconds is an error; 0 waits for ever");
    table.add("reconnect", &Settings::reconnect,
              "Connect again when a stream from a URL breaks off or ends, and mark the gap DISCONT");
    table.add("rtsp-transport", &Settings::rtsp_transport,
              enum_type("KeenRtspTransport", {{"auto", "UDP, or TCP if nothing comes that way"},
                                              {"udp", "UDP, which may lose packets"},
                                              {"tcp", "TCP, inside the RTSP connection"}}),
              "How an RTSP server sends its video");
    table.add("threads", &Settings::threads, 0, 16,
              "The threads that decode a video, or the next stills; 0 is as many as help and hide no damage. "
              "With more than 1, damage to "
              "H.264 may go unnoticed");
    table.add("allow-damage", &Settings::allow_damage,
              "A damaged video only posts a warning, and does not end with an error");
    table.add_read_only("stats", &FileSource::stats,
                        "Frames, and how many were decoded straight into downstream's pool");
  }

  using WithSettings::WithSettings;

  StructurePtr stats() const {
    return Record("keen-stats")
        .set("frames", frames_.load())
        .set("direct-frames", direct_frames_.load())
        .take();
  }

 private:
  void start() override {
    const auto current = settings();
    options_.input.timeout = std::chrono::seconds(current->timeout);
    options_.input.interrupted = false;
    options_.allow_damage = current->allow_damage;
    options_.input.rtsp_transport = current->rtsp_transport;
    options_.reconnect = current->reconnect;
    options_.warn = [this](const std::string& message) { warn(message); };
    options_.threads = current->threads;
    player_.emplace(Playlist::of(current->location), current->still_rate, options_);
    gst_base_src_set_do_timestamp(base(), player_->live());
    seekable_ = player_->seekable();
    duration_ = player_->duration();
    frames_ = direct_frames_ = 0;
    start_time_ = static_cast<int64_t>(std::min<uint64_t>(current->start_time, INT64_MAX / 2));
    if (start_time_ > 0 && !seekable_)
      throw Error(Fault::settings, "start-time needs a file in which it can seek");
    is_paced_ = current->live && !player_->live();
  }

  void stop() override {
    player_.reset();
    options_.direct.use(nullptr, {});
    picture_ = {};
    orientation_ = nullptr;
    warned_of_damage_ = warned_of_file_ = false;
  }

  void set_interrupted(bool interrupted) override { options_.input.interrupted = interrupted; }
  bool live() const override { return settings()->live || is_live(settings()->location); }
  bool is_paced() const override { return is_paced_; }
  bool seekable() const override { return seekable_; }
  GstClockTime duration() const override {
    const int64_t whole = duration_;
    return settings()->loop || whole < 0 ? GST_CLOCK_TIME_NONE : std::max<int64_t>(whole - start_time_, 0);
  }

  void seek(GstClockTime position) override {
    if (player_ && seekable_) player_->seek(static_cast<int64_t>(position) + start_time_);
    orientation_ = nullptr;
  }

  CapsPtr choose_caps(GstCaps* allowed) override {
    if (picture_.width == 0) return nullptr;
    CapsPtr caps = caps_for(picture_, allowed);
    if (!caps && picture_.interlaced) {
      DecodedPicture progressive = picture_;
      progressive.interlaced = false;
      caps = caps_for(progressive, allowed);
      if (caps)
        warn(text_of("\"", picture_source_,
                     "\" is interlaced, but downstream takes only progressive frames; add deinterlace"));
    }
    if (!caps) {
      throw Error(Fault::format, "downstream does not take the ", picture_.width, "x", picture_.height,
                  " pictures, ", picture_.rate.first, "/", picture_.rate.second, " a second, of \"",
                  picture_source_, "\"; add videoconvert, videoscale or videorate");
    }
    return caps;
  }

  void tune_pool(GstQuery* query, GstBufferPool* pool, GstStructure* config) override {
    options_.direct.pad(format(), gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr),
                        pool, config);
  }

  Decoded next_frame() {
    try {
      return player_->next(settings()->loop);
    } catch (const Interrupted&) {
      throw FlowStop{GST_FLOW_FLUSHING};
    }
  }

  BufferPtr create() override {
    Decoded decoded = next_frame();
    if (const std::string damage = player_->damage();
        !damage.empty() && !std::exchange(warned_of_damage_, true))
      warn(damage);
    if (!decoded.frame) return nullptr;
    // A folder of such files would flood the bus.
    if (!decoded.warning.empty())
      std::exchange(warned_of_file_, true) ? log().info("warning: ", decoded.warning) : warn(decoded.warning);
    if (duration_.exchange(player_->duration()) != player_->duration()) {
      gst_element_post_message(gst(), gst_message_new_duration_changed(GST_OBJECT(gst())));
    }

    if (FramePtr turned = settings()->upright && player_->is_still() && decoded.orientation
                              ? upright_copy(*decoded.frame, decoded.orientation)
                              : nullptr) {
      decoded.frame = std::move(turned);
      decoded.orientation = exif_orientation(1);
    }
    DecodedPicture picture = DecodedPicture::of(*decoded.frame, player_->frame_rate());
    picture.interlaced |= picture_.interlaced;  // the caps say "mixed", and each buffer says which it is
    if (std::exchange(picture_, picture) != picture || !gst_pad_has_current_caps(base()->srcpad)) {
      picture_source_ = player_->source_name();
      renegotiate();
    }
    announce(decoded.orientation);

    const guint fields = GST_VIDEO_INFO_IS_INTERLACED(&format().info) ? field_flags(*decoded.frame) : 0;
    BufferPtr buffer = buffer_of(decoded.frame);
    GST_BUFFER_FLAG_SET(buffer.get(), fields);
    if (decoded.follows_gap) GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_DISCONT);
    if (!player_->live()) {
      buffer->pts = std::max<int64_t>(decoded.time - start_time_, 0);
      buffer->duration = decoded.duration > 0 ? decoded.duration : GST_CLOCK_TIME_NONE;
    }
    if (decoded.damaged) GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_CORRUPTED);
    attach_source_name(buffer.get(), player_->source_name());
    ++frames_;
    return buffer;
  }

  BufferPtr buffer_of(FramePtr& frame) {
    options_.direct.use(ObjectPtr<GstBufferPool>(gst_base_src_get_buffer_pool(base())), format());
    if (BufferPtr direct = options_.direct.take(frame)) return ++direct_frames_, std::move(direct);
    log().debug("copies the frame: it could not be decoded straight into the pool");
    BufferPtr buffer = acquire();
    converter_.convert(*frame, picture_, format(),
                       MappedFrame(buffer.get(), format(), GST_MAP_WRITE).planes());
    return buffer;
  }

  /// Sent through the element, so that it follows the segment and comes before this frame.
  void announce(const char* orientation) {
    if (g_strcmp0(std::exchange(orientation_, orientation), orientation) == 0) return;
    // Not gst_element_send_event: it takes the state lock, whose holder may be waiting for this thread.
    GST_ELEMENT_GET_CLASS(gst())->send_event(
        gst(), gst_event_new_tag(gst_tag_list_new(GST_TAG_IMAGE_ORIENTATION, orientation, nullptr)));
  }

  std::atomic<bool> seekable_{false};
  std::atomic<int64_t> duration_{-1}, start_time_{0};
  bool is_paced_ = false;
  std::atomic<uint64_t> frames_{0}, direct_frames_{0};
  DecodeOptions options_;
  std::optional<Player> player_;
  Converter converter_;
  DecodedPicture picture_;
  std::string picture_source_;
  const char* orientation_ = nullptr;
  bool warned_of_damage_ = false, warned_of_file_ = false;
};

gboolean init(GstPlugin* plugin) {
  register_metas();
  take_over_ffmpeg_log();
  return Registration<FileSource>::add_to(plugin);
}

}  // namespace
}  // namespace keen::av

#define PACKAGE "gst-keen"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, keenav, "An FFmpeg source for gst-keen",
                  keen::av::init, KEEN_VERSION, "LGPL", PACKAGE, PACKAGE)
