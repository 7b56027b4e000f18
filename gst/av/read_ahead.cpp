#include "gst/av/read_ahead.h"

#include <algorithm>
#include <utility>

#include "common/resources.h"

namespace keen::av {
namespace {

/// Of the frames that wait, going by the largest so far.
constexpr size_t kMaxBytesAhead = 256 << 20;

}  // namespace

/// A reader whose first frame has been decoded.
class ReadAhead::Started final : public FrameReader {
 public:
  explicit Started(std::unique_ptr<FrameReader> reader)
      : reader_(std::move(reader)), first_(reader_->next()) {}

  const std::string& name() const override { return reader_->name(); }
  Decoded next() override { return first_.frame ? std::exchange(first_, {}) : reader_->next(); }
  const Demuxer* video() const override { return reader_->video(); }
  std::string damage() const override { return reader_->damage(); }
  int pages() const override { return reader_->pages(); }

  size_t frame_bytes() const {
    const AVFrame* frame = first_.frame.get();
    return frame ? std::max(av_image_get_buffer_size(static_cast<AVPixelFormat>(frame->format), frame->width,
                                                     frame->height, 1),
                            0)
                 : 0;
  }

 private:
  std::unique_ptr<FrameReader> reader_;
  Decoded first_;
};

ReadAhead::ReadAhead(const Playlist& playlist, DecodeOptions& options)
    : playlist_(playlist),
      options_(options),
      threads_(options.threads > 0 ? options.threads : std::min(av_cpu_count(), host_core_limit())) {}

std::unique_ptr<ReadAhead::Started> ReadAhead::start(size_t index) const {
  return std::make_unique<Started>(FrameReader::open(playlist_.names[index], playlist_.kind, options_));
}

std::unique_ptr<FrameReader> ReadAhead::open(size_t index) {
  if (std::exchange(first_, index + 1) != index) readers_.clear();
  std::unique_ptr<FrameReader> reader;
  if (!readers_.empty()) {
    auto pending = std::move(readers_.front());
    readers_.pop_front();
    try {
      reader = pending.get();
    } catch (const Interrupted&) {
      readers_.clear();  // that flush may be long over
    }
  }
  if (!reader) reader = start(index);
  largest_frame_ = std::max(largest_frame_, static_cast<const Started&>(*reader).frame_bytes());
  // One more than there are threads, so that none rests while the first is waited for.
  const size_t wanted = threads_ > 1 ? std::min(threads_ + 1, kMaxBytesAhead / largest_frame_) : 0;
  while (readers_.size() < wanted && first_ + readers_.size() < playlist_.names.size())
    readers_.push_back(std::async(
        std::launch::async,
        [this, next = first_ + readers_.size()]() -> std::unique_ptr<FrameReader> { return start(next); }));
  return reader;
}

}  // namespace keen::av
