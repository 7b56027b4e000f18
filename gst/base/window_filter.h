// A filter that looks at a window around each pixel.
#pragma once

#include "gst/base/filter.h"
#include "kernels/support/window.h"

namespace keen {

enum class Chroma { filter, keep };

struct WindowSettings : RegionSettings {
  Chroma chroma = Chroma::filter;
};

class WindowFilter : public Filter {
 public:
  using Filter::Filter;

  static void describe_window(auto& table) {
    table.add("chroma", &WindowSettings::chroma,
              enum_type("KeenChroma", {{"filter", "Filter it, with a window scaled to its subsampling"},
                                       {"keep", "Leave it as it is"}}),
              "What happens to the chroma of YUV frames");
    describe_region_and_backend(table);
  }

 protected:
  /// The odd size that covers as much of a subsampled plane.
  static int scaled_size(int size, int halvings) { return size >> halvings | 1; }

  const WindowSettings& config() const override = 0;
  /// Writes the plane's region.
  virtual void filter_region(const PlaneJob& plane) = 0;

 private:
  void filter(const PlaneJob& plane) final {
    if (plane.chroma && config().chroma == Chroma::keep)
      return plane.executor.copy(plane.source, plane.target);
    copy_outside_region(plane.executor, {plane.source, plane.target, plane.region});
    filter_region(plane);
  }
};

}  // namespace keen
