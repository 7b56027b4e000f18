// gst-launch-1.0 keencamerasrc fake=true num-buffers=3 ! keeninspect ! keenreport ! fakesink
#include <thread>

#include "gst/base/alarm.h"
#include "gst/base/source.h"
#include "gst/line/camera.h"
#include "gst/line/camera_clock.h"
#include "gst/line/frame_losses.h"
#include "gst/results/metas.h"
#include "gst/results/signals.h"

namespace keen {
namespace {

using namespace std::chrono_literals;

constexpr auto kWait = 50ms, kAliveInterval = 250ms, kRetry = 1000ms;
/// Frames wait in these while one is slow, or while teaching ends.
constexpr size_t kBytesLent = 192 << 20, kMinLent = 4, kMaxLent = 256;

/// The caps that describe such frames as they lie, the best first. Those of GStreamer's own video are known
/// to most elements, but say nothing of a depth under 16 bits.
CapsPtr caps_of(const CameraFormat& format) {
  CapsPtr own(
      gst_caps_new_simple(kGenicamMediaType, "format", G_TYPE_STRING, format.pixel_format.c_str(), nullptr));
  if (!gst_caps_can_intersect(own.get(), sensor_caps().get()))
    throw Error(Fault::format, "the camera's pixel format, ", format.pixel_format,
                ", cannot be read; set another PixelFormat in camera-features");
  gst_caps_set_simple(own.get(), "width", G_TYPE_INT, format.width, "height", G_TYPE_INT, format.height,
                      "framerate", GST_TYPE_FRACTION, 0, 1, nullptr);
  const VideoFormat video = VideoFormat::of(own.get());
  const SensorFormat sensor = video.sensor.value_or(SensorFormat{});
  const int stride = sensor.stride + format.padding;
  if (format.padding > 0) gst_caps_set_simple(own.get(), "stride", G_TYPE_INT, stride, nullptr);
  if (sensor.packing != Packing::none) return own;

  CapsPtr stock = video.pool_caps();
  if (sensor.mosaic.present) {
    stock.reset(gst_caps_copy(own.get()));
    GstStructure* fields = gst_caps_get_structure(stock.get(), 0);
    gst_structure_set_name(fields, kBayerMediaType);
    gst_structure_remove_field(fields, "stride");
    gst_structure_set(fields, "format", G_TYPE_STRING, sensor.bayer_name().c_str(), nullptr);
  }
  if (VideoFormat::of(stock.get()).info.stride[0] != stride) return own;
  if (sensor.mosaic.present || sensor.depth % 8 == 0) std::swap(own, stock);
  return CapsPtr(gst_caps_merge(own.release(), stock.release()));
}

}  // namespace

class CameraElement final : public WithSettings<Source, CameraSettings> {
 public:
  static constexpr ElementInfo kInfo{
      "keencamerasrc", "KeenCameraSrc", "GenICam camera", "Source/Video",
      "Reads a GigE Vision or USB3 Vision camera, and reports the frames that it loses"};
  static CapsPtr template_caps() {
    return CapsPtr(
        gst_caps_merge(video_caps(Formats::colour, Memories::host).release(), sensor_caps().release()));
  }

  static void describe(PropertyTable<CameraElement>& table) {
    table.from_here_on_only_at_start();
    table.add("camera", &Settings::camera, "Its name or address, as arv-tool-0.8 lists it");
    table.add(
        "camera-features", &Settings::features,
        "GenICam features to set or commands to run, in order: \"PixelFormat=Mono12p ExposureTime=200\"");
    table.add("fake", &Settings::fake, "Use Aravis's test camera, which needs no network");
    table.add("reconnect", &Settings::reconnect,
              "Wait for a camera that has been lost; otherwise that is an error");
    table.add_read_only("stats", &CameraElement::stats,
                        "Whether it is connected, and the frames given and dropped");
  }

  static void install(GstClass* klass) {
    Source::install(klass);
    const auto add_action = [&](const char* name, void (*handler)(GstElement*)) {
      g_signal_new_class_handler(name, G_TYPE_FROM_CLASS(klass),
                                 static_cast<GSignalFlags>(G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION),
                                 G_CALLBACK(handler), nullptr, nullptr, nullptr, G_TYPE_NONE, 0);
    };
    add_action("trigger",
               [](GstElement* self) { object_of<CameraElement>(self).tell(&GenicamCamera::trigger); });
    add_action("reopen",
               [](GstElement* self) { object_of<CameraElement>(self).tell(&GenicamCamera::give_up); });
  }

  using WithSettings::WithSettings;

  StructurePtr stats() const {
    const std::lock_guard lock(mutex_);
    return Record("keen-stats")
        .set("connected", camera_ && !camera_->is_lost())
        .set("frames", frames_.load())
        .set("dropped", dropped_.load())
        .take();
  }

 private:
  using Clock = std::chrono::steady_clock;

  void start() override {
    frames_ = dropped_ = 0;
    last_pts_ = 0;
    has_segment_ = follows_loss_ = false;
    open();
    format_ = camera_->format();
  }

  void stop() override { replace_camera(nullptr); }
  bool live() const override { return true; }
  bool seekable() const override { return false; }
  void seek(GstClockTime /*position*/) override {}
  void set_interrupted(bool interrupted) override { is_interrupted_ = interrupted; }

  void open() {
    auto camera = std::make_unique<GenicamCamera>(*settings());
    caps_of(camera->format());  // throws if its frames cannot be read
    payload_ = camera->payload();
    losses_ = {};
    clock_ = {};
    replace_camera(std::move(camera));
  }

  void replace_camera(std::unique_ptr<GenicamCamera> camera) {
    const std::lock_guard lock(mutex_);
    std::swap(camera_, camera);
  }

  void tell(void (GenicamCamera::*action)()) {
    try {
      const std::lock_guard lock(mutex_);
      if (!camera_) throw Error(Fault::read, "the camera is not open");
      (*camera_.*action)();
    } catch (const Error& error) {
      warn(error.what());
    }
  }

  CapsPtr choose_caps(GstCaps* allowed) override {
    const CapsPtr own = caps_of(format_);
    for (guint i = 0; i < gst_caps_get_size(own.get()); ++i) {
      if (CapsPtr one(gst_caps_copy_nth(own.get(), i)); gst_caps_can_intersect(one.get(), allowed))
        return one;
    }
    throw Error(Fault::format, "downstream does not take the camera's ", format_.width, "x", format_.height,
                " ", format_.pixel_format, "; set PixelFormat, Width and Height in camera-features");
  }

  /// A payload may hold more than the picture. The caps give the layout, since frames may differ in height.
  void tune_pool(GstQuery* /*query*/, GstBufferPool* /*pool*/, GstStructure* config) override {
    gst_structure_set(config, "size", G_TYPE_UINT, static_cast<guint>(std::max(payload_, format().info.size)),
                      nullptr);
    gst_structure_remove_field(config, "options");
  }

  BufferPtr create() override {
    // Events may have to go out before the first frame.
    if (!std::exchange(has_segment_, true))
      gst_pad_push_event(base()->srcpad, gst_event_new_segment(&base()->segment));
    for (Clock::time_point last_sign = Clock::now(); !is_interrupted_;) {
      if (!camera_ || camera_->is_lost()) {
        reconnect();
      } else if (std::optional<GenicamCamera::Shot> shot = next_shot()) {
        if (BufferPtr frame = frame_of(*shot)) return frame;
      } else if (Clock::now() - last_sign >= kAliveInterval) {
        gst_pad_push_event(base()->srcpad, new_event(GST_EVENT_CUSTOM_DOWNSTREAM, Record(kAliveEvent)));
        last_sign = Clock::now();
      }
    }
    throw FlowStop{GST_FLOW_FLUSHING};
  }

  std::optional<GenicamCamera::Shot> next_shot() {
    while (std::cmp_less(camera_->buffers_lent(), std::clamp(kBytesLent / payload_, kMinLent, kMaxLent))) {
      BufferPtr buffer = acquire(camera_->buffers_lent() == 0);
      if (!buffer) break;
      camera_->lend(std::move(buffer));
    }
    return camera_->next(kWait);
  }

  void reconnect() {
    if (camera_) {
      if (!settings()->reconnect) throw Error(Fault::read, "the camera no longer answers");
      replace_camera(nullptr);
      warn("the camera no longer answers, and is being opened again");
      announce(Record("camera-lost"));
      follows_loss_ = true;
    }
    if (Clock::now() < next_try_) return std::this_thread::sleep_for(kWait);
    next_try_ = Clock::now() + kRetry;
    try {
      open();
    } catch (const Error& error) {
      return lost_alarm_.raise(error.what());
    }
    format_ = camera_->format();
    renegotiate();
  }

  /// Null if the frame is not whole.
  BufferPtr frame_of(GenicamCamera::Shot& shot) {
    if (shot.damage) return report(losses_.note_damaged(), shot.damage), nullptr;
    report(losses_.note_whole(shot.id), "never-arrived");
    if (shot.format.width < 1 || shot.format.height < 1) return report({shot.id, 1}, "ended-early"), nullptr;
    if (std::exchange(format_, shot.format) != shot.format) renegotiate();
    // The rest of the buffer would show an earlier part.
    if (std::min(shot.size, gst_buffer_get_size(shot.buffer.get())) < format().info.size)
      return report({shot.id, 1}, "ended-early"), nullptr;

    BufferPtr frame = std::move(shot.buffer);
    gst_buffer_set_size(frame.get(), static_cast<gssize>(format().info.size));
    const auto now = static_cast<int64_t>(gst_element_get_current_running_time(gst()));
    frame->pts = last_pts_ = std::max(last_pts_, clock_.captured(shot.stamped, now - shot.age.count()));
    if (std::exchange(follows_loss_, false)) GST_BUFFER_FLAG_SET(frame.get(), GST_BUFFER_FLAG_DISCONT);
    attach_record(frame.get(), name(), Record("camera").set("frame-id", shot.id).take());
    ++frames_;
    return frame;
  }

  void report(FrameLosses::Loss loss, const char* cause) {
    if (loss.count == 0) return;
    dropped_ += loss.count;
    follows_loss_ = true;
    drop_alarm_.raise("the camera has dropped ", dropped_.load(), " frames so far, the latest as ", cause);
    announce(
        Record(kDroppedFrames).set("frame-id", loss.first_id).set("count", loss.count).set("cause", cause));
  }

  void announce(const Record& record) {
    gst_pad_push_event(base()->srcpad, new_results_event(name(), record.get()));
  }

  mutable std::mutex mutex_;  ///< for other threads' use of the camera
  std::unique_ptr<GenicamCamera> camera_;
  CameraFormat format_;
  size_t payload_ = 0;
  FrameLosses losses_;
  CameraClock clock_;
  int64_t last_pts_ = 0;
  Clock::time_point next_try_;
  bool has_segment_ = false, follows_loss_ = false;
  std::atomic<bool> is_interrupted_{false};
  std::atomic<uint64_t> frames_{0}, dropped_{0};
  Alarm lost_alarm_{*this}, drop_alarm_{*this};
};

template bool register_element<CameraElement>(GstPlugin*);

}  // namespace keen
