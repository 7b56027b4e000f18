// Views of pixels, in host or device memory, and a plain host image.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "common/aligned_bytes.h"
#include "common/geometry.h"

namespace keen {

/// Rows of interleaved samples. It owns nothing, and a const Plane still has writable pixels.
struct Plane {
  uint8_t* data = nullptr;
  ptrdiff_t stride = 0;  ///< in bytes
  int width = 0, height = 0;
  int channels = 1;
  int bits = 8;  ///< significant bits; over 8 a sample is a native uint16_t

  KEEN_HD int sample_bytes() const { return bits > 8 ? 2 : 1; }
  KEEN_HD int pixel_bytes() const { return channels * sample_bytes(); }
  KEEN_HD int row_samples() const { return width * channels; }
  KEEN_HD int row_bytes() const { return width * pixel_bytes(); }
  KEEN_HD int max_value() const { return (1 << bits) - 1; }
  KEEN_HD Rect bounds() const { return {0, 0, width, height}; }

  template <class T = uint8_t>
  KEEN_HD T* row(int y) const {
    return reinterpret_cast<T*>(data + y * stride);
  }

  KEEN_HD int sample(int x, int y, int channel = 0) const {
    const int index = x * channels + channel;
    return bits > 8 ? row<uint16_t>(y)[index] : row(y)[index];
  }

  KEEN_HD void set(int x, int y, int channel, int value) const {
    const int index = x * channels + channel;
    if (bits > 8) {
      row<uint16_t>(y)[index] = static_cast<uint16_t>(value);
    } else {
      row(y)[index] = static_cast<uint8_t>(value);
    }
  }

  Plane crop(const Rect& area) const {
    return {row(area.y) + ptrdiff_t{area.x} * pixel_bytes(), stride, area.width, area.height, channels, bits};
  }

  bool aligned_to(int bytes) const {
    return reinterpret_cast<uintptr_t>(data) % bytes == 0 && stride % bytes == 0;
  }

  /// The same shape with rows padded to whole cache lines, and no pixels yet.
  Plane padded_shape() const { return {nullptr, round_up(row_bytes(), 64), width, height, channels, bits}; }
  size_t span_bytes() const { return static_cast<size_t>(stride) * height; }
};

/// The sample at the nearest place inside the plane.
KEEN_HD int replicated_sample(const Plane& plane, int x, int y, int channel = 0) {
  return plane.sample(replicate(x, plane.width), replicate(y, plane.height), channel);
}

/// Reads and writes one sample, at any address, as a format stores it.
struct SampleCoding {
  bool wide;
  int high_byte, shift;

  KEEN_HD int read(const uint8_t* bytes) const {
    return wide ? (bytes[high_byte] << 8 | bytes[1 - high_byte]) >> shift : bytes[0];
  }
  KEEN_HD void write(int value, uint8_t* bytes) const {
    bytes[wide ? 1 - high_byte : 0] = static_cast<uint8_t>(value << shift);
    if (wide) bytes[high_byte] = static_cast<uint8_t>(value << shift >> 8);
  }
};

/// Calls `body` with a value of the plane's sample type.
template <class Body>
void with_sample_type(const Plane& plane, Body&& body) {
  if (plane.bits > 8) {
    body(uint16_t{});
  } else {
    body(uint8_t{});
  }
}

class Image {
 public:
  Image(int width, int height, int channels = 1, int bits = 8)
      : plane_(Plane{nullptr, 0, width, height, channels, bits}.padded_shape()) {
    plane_.data = bytes_.reserve(plane_.span_bytes());
  }
  Image(Image&&) = default;
  Image& operator=(Image&&) = default;

  const Plane& plane() const { return plane_; }

 private:
  AlignedBytes bytes_;
  Plane plane_;
};

}  // namespace keen
