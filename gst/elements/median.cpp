// gst-launch-1.0 videotestsrc pattern=snow ! keenmedian size=5 ! videoconvert ! autovideosink
#include "kernels/median/median.h"

#include "gst/base/window_filter.h"

namespace keen {
namespace {

struct MedianSettings : WindowSettings {
  int size = 3;
};

}  // namespace

class MedianElement final : public Configured<WindowFilter, MedianSettings> {
 public:
  static constexpr ElementInfo kInfo{"keenmedian", "KeenMedian", "Median filter", "Filter/Effect/Video",
                                     "Replaces each sample by the exact median of its window"};

  static void describe(PropertyTable<MedianElement>& table) {
    table.add("size", &Settings::size, 3, kMaxMedianSize, "The side of the window; odd");
    describe_window(table);
  }

  using Configured::Configured;

 private:
  void configure(const Settings& settings) override { require_odd(settings.size); }

  double cpu_nanoseconds_per_byte() const override {
    const int size = config().size;
    if (size <= kMaxNetworkSize) return 0.0025 * size * size * size;
    return format().shape(0).bits > 8 ? 12 : size * size <= UINT8_MAX ? 3 : 9;
  }

  void filter_region(const PlaneJob& plane) override {
    const MedianJob job{{plane.source, plane.target, plane.region},
                        scaled_size(config().size, plane.halvings_x),
                        scaled_size(config().size, plane.halvings_y)};
    if (job.rank() == 0)
      return plane.executor.copy(plane.source.crop(plane.region), plane.target.crop(plane.region));
    dispatch<MedianKernel>(plane.executor, job);
  }
};

template bool register_element<MedianElement>(GstPlugin*);

}  // namespace keen
