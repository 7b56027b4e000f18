// How the CPU's window filters cut a region into strips, and read their rows.
#pragma once

#include <cstring>

#include "kernels/support/window.h"

namespace keen {

/// Gives bands of the region to threads, and cuts each into strips narrow enough for the first-level cache.
template <class Body>
void for_each_strip(const Executor& executor, const WindowJob& job, int strip_width, int window_height,
                    Body body) {
  const Rect& region = job.region;
  const int grain = std::max(2 * window_height,
                             rows_worth_a_thread(region.width * job.target.pixel_bytes() * window_height));
  executor.workers->split(region.height, grain, [&](int begin, int end) {
    for (int x = region.x; x < region.right(); x += strip_width) {
      body(Rect{x, region.y + begin, std::min(strip_width, region.right() - x), end - begin});
    }
  });
}

/// The pixels in a strip whose working rows, of that many bytes a pixel in all, fit the first-level cache.
inline int strip_width_for(int bytes_per_pixel) { return std::max(256, 24576 / bytes_per_pixel / 64 * 64); }

/// Working memory that a thread keeps from frame to frame.
inline AlignedBytes& thread_scratch() {
  thread_local AlignedBytes bytes;
  return bytes;
}

/// The rows of a strip with their borders. Only the ends of a row that reach outside the plane are copied.
template <class T>
class BorderedRows {
 public:
  struct Row {
    const T *body, *ends;
    int body_begin, body_end;
    ptrdiff_t two_rows;

    /// Sample `index` of the strip, and `radius` more after it. Those past the strip's width are arbitrary.
    const T* at(int index) const {
      __builtin_prefetch(body + index + two_rows);
      return (index >= body_begin && index < body_end ? body : ends) + index;
    }

    /// Calls `visit(index, at(index))` for every `kStep`th index below `count`, with no choice inside its
    /// loops.
    template <int kStep, class Visit>
    [[gnu::always_inline]] void for_each_step(int count, const Visit& visit) const {
      const T *const inside = body, *const outside = ends;  // copies, which stores cannot alias
      const ptrdiff_t begin = std::min(count, body_begin), end = std::min(count, body_end);
      ptrdiff_t index = 0;
      for (; index < begin; index += kStep) visit(index, outside + index);
#pragma GCC unroll 4
      for (; index < end; index += kStep) visit(index, inside + index);
      for (; index < count; index += kStep) visit(index, outside + index);
    }
  };

  /// Indices may go a few vectors past the strip. Two can be in use on a thread at once, with `slot` 0 and 1.
  BorderedRows(const Plane& plane, int left, int width, int radius, int slot)
      : plane_(plane),
        left_(left),
        width_(width),
        body_begin_(std::max(0, -left) * plane.channels),
        body_end_(std::max(body_begin_, (plane.width - left) * plane.channels - radius)),
        head_pixels_(left < 0 ? std::min(width, ceil_div(body_begin_ + radius, plane.channels)) : 0) {
    thread_local AlignedBytes bytes[2];
    copy_ = bytes[slot].reserve<T>(width * plane.channels + 2 * radius + kSlack);
  }

  /// Valid until the next call.
  Row row(int y) const {
    const T* in = plane_.row<T>(replicate(y, plane_.height));
    copy_pixels(in, 0, head_pixels_);
    copy_pixels(in, std::max(head_pixels_, body_end_ / plane_.channels), width_);
    return {in + left_ * plane_.channels, copy_, body_begin_, body_end_,
            2 * plane_.stride / static_cast<int>(sizeof(T))};
  }

 private:
  static constexpr int kSlack = 256;

  void copy_pixels(const T* in, int begin, int end) const {
    if (begin >= end) return;
    const int channels = plane_.channels;
    const int first = std::clamp(-left_, begin, end);
    const int last = std::clamp(plane_.width - left_, first, end);
    repeat(in, copy_ + begin * channels, first - begin);
    std::memcpy(copy_ + first * channels, in + (left_ + first) * channels,
                sizeof(T) * (last - first) * channels);
    repeat(in + (plane_.width - 1) * channels, copy_ + last * channels, end - last);
  }

  void repeat(const T* pixel, T* out, int count) const {
    if (plane_.channels == 1) return void(std::fill_n(out, count, *pixel));
    if (count == 0) return;
    // Each copy is a call, so what is filled doubles every time.
    std::copy_n(pixel, plane_.channels, out);
    for (int done = plane_.channels, all = count * plane_.channels; done < all; done *= 2)
      std::copy_n(out, std::min(done, all - done), out + done);
  }

  Plane plane_;
  int left_, width_, body_begin_, body_end_, head_pixels_;
  T* copy_;
};

}  // namespace keen
