#include "gst/memory/stager.h"

#include "gst/base/mapped_frame.h"
#include "gst/memory/allocator.h"
#include "kernels/recode/streaming.h"

namespace keen {
namespace {

/// These copy faster than the bus takes it. More only get in the way of the threads that feed the GPU.
constexpr int kMaxCopiers = 8;
/// Enough for all of those, and the bus is busy after a quarter of a 4K frame.
constexpr int kBytesInAPart = 1 << 21;

}  // namespace

BufferPtr Stager::copy(GstBuffer* frame, const VideoFormat& format, const Executor& reader) {
  if (!pool_.exists()) pool_.replace(started_pool(new_keen_pool(), format, 0));
  BufferPtr staged = pool_.acquire();
  const MappedFrame source(frame, format, GST_MAP_READ), target(staged.get(), format, GST_MAP_WRITE);
  for (int i = 0; i < format.plane_count(); ++i) {
    const Plane &from = source.planes()[i], &to = target.planes()[i];
    reader.on_gpu() ? copy_and_upload(from, to, reader, staged.get(), target.planes()[0].data)
                    : reader.copy(from, to);
  }
  return staged;
}

void Stager::copy_and_upload(const Plane& from, const Plane& to, const Executor& reader, GstBuffer* staged,
                             const uint8_t* first_byte) {
  if (const int count = std::min(reader.workers->count(), kMaxCopiers);
      !copiers_ || copiers_->count() != count)
    copiers_.emplace(count);
  const int rows = ceil_div(kBytesInAPart, to.row_bytes());
  for (int top = 0; top < to.height; top += rows) {
    if (top > 0) mirror_of(staged)->upload_written(reader.streams, to.row(top) - first_byte);
    const int height = std::min(rows, to.height - top);
    copiers_->split(height, std::max(1, rows / kMaxCopiers), [&](int begin, int end) {
      const Rect part{0, top + begin, to.width, end - begin};
      copy_past_caches(reader.simd, from.crop(part), to.crop(part));
    });
  }
}

}  // namespace keen
