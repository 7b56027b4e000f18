// Feeds a real pipeline with GRAY8 frames, and times it.
//
// The producer stands for a camera that writes into the pool by DMA: each buffer is drawn once, and mapped
// for writing again for every frame, so that it is uploaded again. The sink maps every frame and reads a
// byte of every page. Drawing and summing 8 MB on one core would time that core, and not the pipeline.
#pragma once

#include <gst/video/video.h>

#include <chrono>
#include <cstring>
#include <map>
#include <thread>
#include <utility>

#include "common/error.h"
#include "common/gpu/host_bytes.h"
#include "common/gpu/stream_pool.h"
#include "common/numerics.h"
#include "tests/support/pipeline.h"

namespace keen::bench {

using Clock = std::chrono::steady_clock;

inline double microseconds(Clock::duration span) {
  return std::chrono::duration<double, std::micro>(span).count();
}

/// Microseconds a copy, through a ring of `frames` host frames each way.
inline double copy_ceiling(bool up, bool down, size_t bytes, size_t frames = 4) {
  const gpu::StreamPool streams(gpu::open_device(0));
  gpu::HostBytes host(2 * frames * bytes);
  std::memset(host.data(), 1, host.size());
  host.pin(streams.device());
  const gpu::Allocation memory = gpu::allocate(streams.device(), 2 * bytes);
  auto* device = static_cast<uint8_t*>(memory.get());
  constexpr int kCopies = 400;
  const auto start = Clock::now();
  for (size_t i = 0; i < kCopies; ++i) {
    if (up) streams.upload.copy({device, host.data() + i % frames * bytes, bytes});
    if (down) streams.download.copy({host.data() + (frames + i % frames) * bytes, device + bytes, bytes});
  }
  streams.upload.wait();
  streams.download.wait();
  return microseconds(Clock::now() - start) / kCopies;
}

class TimedStream {
 public:
  static constexpr int kWarmUp = 40;

  enum class Reading { none, pages, all };

  /// Where the frames come from: the pool that is offered, another pool, or the GPU.
  enum class Source { pool, own_pool, device };

  TimedStream(const std::string& chain, std::vector<Plane> pictures, Reading reading = Reading::none,
              Source source = Source::pool)
      : pipeline_(
            chain +
            " ! fakesink name=out sync=false async=false signal-handoffs=true enable-last-sample=false"),
        reading_(reading),
        pictures_(std::move(pictures)) {
    const Plane& picture = pictures_[0];
    g_signal_connect(pipeline_["out"], "handoff", G_CALLBACK(arrive), this);
    const ObjectPtr<GstPad> first(gst_bin_find_unlinked_pad(GST_BIN(pipeline_.get()), GST_PAD_SINK));
    gst_pad_link_full(pad_.get(), first.get(), GST_PAD_LINK_CHECK_NOTHING);
    gst_pad_set_active(pad_.get(), TRUE);
    pipeline_.set_state(GST_STATE_PLAYING);
    const CapsPtr caps(gst_caps_from_string(
        text_of("video/x-raw,format=GRAY8,framerate=0/1,width=", picture.width, ",height=", picture.height)
            .c_str()));
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    for (GstEvent* event : {gst_event_new_stream_start("bench"), gst_event_new_caps(caps.get()),
                            gst_event_new_segment(&segment)}) {
      gst_pad_push_event(pad_.get(), event);
    }
    const MiniPtr<GstQuery> query(gst_query_new_allocation(caps.get(), TRUE));
    gst_pad_peer_query(pad_.get(), query.get());
    GstBufferPool* pool = nullptr;
    if (gst_query_get_n_allocation_pools(query.get()) == 0) throw Error(Fault::gpu, pipeline_.run());
    if (source != Source::own_pool)
      gst_query_parse_nth_allocation_pool(query.get(), 0, &pool, nullptr, nullptr, nullptr);
    pool_.reset(pool ? pool : gst_buffer_pool_new());
    // The pool gives its buffers out in turn, so each keeps its picture.
    const guint buffers = 5 * pictures_.size();
    GstStructure* config = gst_buffer_pool_get_config(pool_.get());
    gst_buffer_pool_config_set_params(config, caps.get(), picture.span_bytes(), buffers, buffers);
    gst_buffer_pool_set_config(pool_.get(), config);
    gst_buffer_pool_set_active(pool_.get(), TRUE);
    for (guint i = 0; source == Source::device && i < buffers; ++i) resident_.emplace_back(next_frame());
    send(kWarmUp);
  }
  ~TimedStream() {
    pipeline_.set_state(GST_STATE_NULL);
    gst_buffer_pool_set_active(pool_.get(), FALSE);
  }

  /// Microseconds a frame, until the last has arrived.
  double send(int frames, std::chrono::microseconds interval = {}) {
    latencies_.clear();
    const auto start = Clock::now();
    for (int i = 0; i < frames; ++i) {
      std::this_thread::sleep_until(start + i * interval);
      // A copy shares the pixels, which stay on the GPU once they have been uploaded.
      GstBuffer* frame =
          resident_.empty() ? next_frame() : gst_buffer_copy(resident_[sent_++ % resident_.size()].get());
      frame->dts = Clock::now().time_since_epoch().count();
      if (gst_pad_push(pad_.get(), frame) != GST_FLOW_OK) throw Error(Fault::gpu, pipeline_.run());
    }
    gst_pad_peer_query(pad_.get(), MiniPtr<GstQuery>(gst_query_new_drain()).get());
    return microseconds(Clock::now() - start) / frames;
  }

  /// The latency that `share` of the frames of the last `send` stayed under.
  double latency(double share) const { return quantile_of(latencies_, share, std::identity()); }
  /// Not for frames on the device.
  void set_pictures(std::vector<Plane> pictures) { pictures_ = std::move(pictures); }
  void set_reading(Reading reading) { reading_ = reading; }

  size_t digest = 0;

 private:
  GstBuffer* next_frame() {
    const Plane& picture = pictures_[sent_++ % pictures_.size()];
    GstBuffer* frame = nullptr;
    gst_buffer_pool_acquire_buffer(pool_.get(), &frame, nullptr);
    GstMapInfo map;
    gst_buffer_map(frame, &map, GST_MAP_WRITE);
    if (std::exchange(drawn_[frame], picture.data) != picture.data ||
        std::memcmp(map.data, picture.data, 64) != 0)
      std::memcpy(map.data, picture.data, picture.span_bytes());
    gst_buffer_unmap(frame, &map);
    return frame;
  }

  static void arrive(GstElement* /*sink*/, GstBuffer* frame, GstPad* /*pad*/, TimedStream* self) {
    GstMapInfo map;
    if (self->reading_ != Reading::none && gst_buffer_map(frame, &map, GST_MAP_READ)) {
      for (size_t i = 0; i < map.size; i += 4096) self->digest += map.data[i];
      if (self->reading_ == Reading::all)
        self->digest += std::hash<std::string_view>()({reinterpret_cast<char*>(map.data), map.size});
      gst_buffer_unmap(frame, &map);
    }
    self->latencies_.push_back(microseconds(Clock::now().time_since_epoch() - Clock::duration(frame->dts)));
  }

  test::Pipeline pipeline_;
  Reading reading_;
  std::vector<Plane> pictures_;
  std::map<GstBuffer*, const uint8_t*> drawn_;
  size_t sent_ = 0;
  std::vector<double> latencies_;
  ObjectPtr<GstPad> pad_{GST_PAD(gst_object_ref_sink(gst_pad_new("src", GST_PAD_SRC)))};
  ObjectPtr<GstBufferPool> pool_;
  std::vector<BufferPtr> resident_;
};

}  // namespace keen::bench
