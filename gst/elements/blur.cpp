// gst-launch-1.0 videotestsrc ! keenblur size=31 ! videoconvert ! autovideosink
#include "kernels/blur/blur.h"

#include "gst/base/window_filter.h"
#include "gst/results/boxes.h"
#include "kernels/blur/mosaic.h"

namespace keen {
namespace {

enum class Mask { blur, mosaic, solid };
/// Along a box's side: too few to show an eye or a mouth.
constexpr int kMosaicCells = 4;

struct BlurSettings : WindowSettings {
  BlurType type = BlurType::gaussian;
  int size = 0;
  double sigma = 0;
  std::string regions;
  Mask mask = Mask::blur;
  bool assume_detector = false;
};

}  // namespace

class BlurElement final : public Configured<WindowFilter, BlurSettings> {
 public:
  static constexpr ElementInfo kInfo{"keenblur", "KeenBlur", "Blur", "Filter/Effect/Video",
                                     "Gaussian or box blur, of the frame or of what an analyser found"};

  static void describe(PropertyTable<BlurElement>& table) {
    table.add("type", &Settings::type,
              enum_type("KeenBlurType", {{"gaussian", "Gaussian weights"}, {"box", "Equal weights"}}),
              "The shape of the window");
    table.add("size", &Settings::size, 0, kMaxBlurSize,
              "The side of the window; odd. 0 follows sigma, or is 5 if that is 0 too");
    table.add("sigma", &Settings::sigma, 0, kMaxSigma, "The standard deviation in pixels; 0 follows size");
    table.add("regions", &Settings::regions,
              "Blur only the boxes with this label; larger ones are blurred more");
    table.add("mask", &Settings::mask,
              enum_type("KeenBlurMask", {{"blur", "A blur, which sharpening can partly undo"},
                                         {"mosaic", "Four by four cells, each of its mean colour"},
                                         {"solid", "The box's mean colour"}}),
              "What hides the boxes of regions");
    table.add("assume-detector", &Settings::assume_detector, kAssumeDetectorBlurb);
    describe_window(table);
  }

  using Configured::Configured;

 private:
  void configure(const Settings& settings) override {
    if (settings.mask != Mask::blur && settings.regions.empty())
      throw Error(Fault::settings, "mask needs regions, the label of the boxes to hide");
    axis_ = BlurAxis::of(settings.type, settings.size, settings.sigma);
  }

  void stop() override {
    Configured::stop();
    blurrers_ = {};
    reader_.reset();
  }

  void in_stream(GstEvent* event) override {
    if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START) reader_.reset();
  }

  double cpu_nanoseconds_per_byte() const override {
    if (!config().regions.empty()) return 0.3;
    return axis_.size <= 3 ? 0.07 : config().type == BlurType::box ? 0.3 : 0.08 + 0.035 * axis_.size;
  }

  void look_at(GstBuffer* frame) override {
    if (config().regions.empty()) return;
    boxes_ = reader_.read(frame, config().regions, format().bounds(), config().assume_detector);
    // Where boxes overlap, the stronger blur must come last.
    std::sort(boxes_.begin(), boxes_.end(), [](const Rect& a, const Rect& b) {
      return std::max(a.width, a.height) < std::max(b.width, b.height);
    });
  }

  void filter_region(const PlaneJob& plane) override {
    if (config().regions.empty()) return blur(plane, plane.region, axis_);
    plane.executor.copy(plane.source.crop(plane.region), plane.target.crop(plane.region));
    for (const Rect& box : boxes_) {
      const Rect visible = intersection(box, format().bounds());
      const Rect area = intersection(format().area_in_plane(visible, plane.chroma), plane.region);
      if (area.empty()) continue;
      config().mask == Mask::blur ? blur(plane, area, strong_enough_for(box)) : fill_cells(plane, area, box);
    }
  }

  /// A box that is partly outside the picture keeps the size of its cells.
  void fill_cells(const PlaneJob& plane, const Rect& area, const Rect& box) const {
    const auto cells = [&](int visible, int whole) {
      return config().mask == Mask::solid ? 1
                                          : std::min(ceil_div(kMosaicCells * visible, whole), kMosaicCells);
    };
    const int columns = cells(area.width << plane.halvings_x, box.width),
              rows = cells(area.height << plane.halvings_y, box.height);
    run_rows(plane.executor,
             MosaicJob{columns * rows, columns, plane.source.crop(area), plane.target.crop(area)});
  }

  /// A deviation of a sixth of the box leaves a face unrecognisable.
  BlurAxis strong_enough_for(const Rect& box) const {
    const int side = std::max(box.width, box.height);
    const int size = std::min(kMaxBlurSize, (config().type == BlurType::gaussian ? side : side * 3 / 5) | 1);
    return {std::max(size, axis_.size), std::max(side / 6.0, axis_.effective_sigma())};
  }

  void blur(const PlaneJob& plane, const Rect& area, const BlurAxis& axis) {
    const auto scaled = [&](int halvings) {
      return halvings == 0 ? axis : BlurAxis{scaled_size(axis.size, halvings), axis.effective_sigma() / 2};
    };
    blurrers_[plane.chroma].run(plane.executor, {plane.source, plane.target, area},
                                {config().type, scaled(plane.halvings_x), scaled(plane.halvings_y)});
  }

  BlurAxis axis_;
  BoxReader reader_;
  std::vector<Rect> boxes_;
  std::array<Blurrer, 2> blurrers_;  ///< for luma and for chroma, so that each keeps its weights
};

template bool register_element<BlurElement>(GstPlugin*);

}  // namespace keen
