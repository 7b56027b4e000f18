// The pixel formats, and how their planes look to kernels.
#pragma once

#include <gst/video/video.h>

#include <array>

#include "common/image.h"
#include "gst/base/sensor_format.h"

namespace keen {

inline constexpr const char* kCudaMemoryFeature = "memory:CUDAMemory";
inline constexpr const char* kKeenMemoryType = "KeenMemory";
inline constexpr const char* kSliceMediaType = "video/x-keen-slice";
inline constexpr int kMaxPlanes = 3;

enum class Formats { grey, colour };
enum class Memories { host, host_and_cuda };

CapsPtr video_caps(Formats formats, Memories memories);

/// For an element that does not look at the pixels.
CapsPtr any_frame_caps();

/// Throws past the limits.
void check_frame_size(int width, int height);

struct VideoFormat {
  /// Throws if the frame is past the limits.
  static VideoFormat of(const GstCaps* caps);

  int width() const { return sensor ? sensor->width : info.width; }
  int height() const { return info.height; }
  Rect bounds() const { return {0, 0, width(), height()}; }
  /// A pixel's width over its height, as it is shown.
  double pixel_aspect() const { return info.par_n > 0 && info.par_d > 0 ? 1.0 * info.par_n / info.par_d : 1; }
  int plane_count() const { return static_cast<int>(info.finfo->n_planes); }
  bool is_rgb() const { return GST_VIDEO_INFO_IS_RGB(&info); }
  bool is_packed_yuv() const { return GST_VIDEO_INFO_IS_YUV(&info) && plane_count() == 1; }
  bool big_endian() const { return info.finfo->bits > 8 && !GST_VIDEO_FORMAT_INFO_IS_LE(info.finfo); }
  /// The unused low bits of a sample, as in P010.
  int shift() const { return static_cast<int>(info.finfo->shift[0]); }
  SampleCoding coding() const { return {info.finfo->bits > 8, big_endian() ? 0 : 1, shift()}; }
  /// Where a component lies among the channels of its plane.
  int channel_of(int component) const {
    return static_cast<int>(info.finfo->poffset[component]) / (info.finfo->bits > 8 ? 2 : 1);
  }
  /// The base-2 logarithms of a plane's subsampling.
  int halvings_x(int plane) const { return static_cast<int>(info.finfo->w_sub[plane]); }
  int halvings_y(int plane) const { return static_cast<int>(info.finfo->h_sub[plane]); }

  /// A plane with the default stride and no pixels. Its `bits` include the unused low ones.
  Plane shape(int plane) const;
  /// The plane that holds a component, as pixels of that component.
  Plane component_in(const std::array<Plane, kMaxPlanes>& planes, int component) const;
  /// The part of a plane that an area of the picture touches.
  Rect area_in_plane(const Rect& area, int plane) const;

  /// For configuring a pool of such frames.
  CapsPtr pool_caps() const;

  GstVideoInfo info{};
  bool cuda_memory = false;
  bool floats = false;  ///< slices of a volume; `info` then describes RGBA, which has their layout
  std::optional<SensorFormat> sensor;  ///< `info` then describes its `layout`
};

using Planes = std::array<Plane, kMaxPlanes>;

}  // namespace keen
