// gst-launch-1.0 keenmrcsrc location=in.mrc ! videoconvert ! autovideosink
#include "common/mrc/reader.h"
#include "gst/base/mapped_frame.h"
#include "gst/base/source.h"
#include "gst/elements/volume/geometry_caps.h"
#include "gst/elements/volume/notes_meta.h"
#include "gst/elements/volume/slice_format.h"
#include "gst/results/metas.h"

namespace keen {
namespace {

/// Slices have no time of their own; this is a pace for viewing.
constexpr int kSlicesPerSecond = 25;
constexpr GstClockTime kSliceDuration = GST_SECOND / kSlicesPerSecond;

struct MrcSourceSettings {
  std::string location;
};

}  // namespace

class MrcSourceElement final : public WithSettings<Source, MrcSourceSettings> {
 public:
  static constexpr ElementInfo kInfo{"keenmrcsrc", "KeenMrcSrc", "MRC source", "Source/File/Video",
                                     "Reads an MRC volume, with one slice in each buffer"};
  static CapsPtr template_caps() { return slice_caps(Formats::grey); }

  static void describe(PropertyTable<MrcSourceElement>& table) {
    table.from_here_on_only_at_start();
    table.add("location", &Settings::location, "The MRC file, which may be compressed with gzip");
  }

  using WithSettings::WithSettings;

 private:
  void start() override {
    location_ = settings()->location;
    if (location_.empty()) throw Error(Fault::settings, "location is not set");
    reader_ = std::make_unique<mrc::Reader>(location_);
    slices_ = reader_->header().size[2];
    next_ = 0;
    range_.reset();
  }

  void stop() override {
    reader_.reset();
    notes_.reset();
    values_ = {};
    slices_ = 0;
  }

  CapsPtr choose_caps(GstCaps* allowed) override {
    mrc::Header header = reader_->header();
    header.extended_bytes = 0;  // they travel with the slices
    mrc::make_standard(header);
    const CapsPtr own = template_caps();
    const int limit = base()->num_buffers;
    gst_caps_set_simple(own.get(), "width", G_TYPE_INT, header.size[0], "height", G_TYPE_INT, header.size[1],
                        "framerate", GST_TYPE_FRACTION, kSlicesPerSecond, 1, "slices", G_TYPE_INT,
                        limit >= 0 ? std::min(limit, header.size[2]) : header.size[2], nullptr);
    CapsPtr caps(gst_caps_intersect_full(own.get(), allowed, GST_CAPS_INTERSECT_FIRST));
    if (gst_caps_is_empty(caps.get())) {
      throw Error(Fault::format, "the slices are ", header.size[0], "x", header.size[1], " at ",
                  kSlicesPerSecond, " a second, which downstream does not take");
    }
    caps.reset(gst_caps_make_writable(gst_caps_truncate(caps.release())));
    gst_structure_fixate_field_string(gst_caps_get_structure(caps.get(), 0), "format", "GRAY16_LE");
    caps.reset(gst_caps_make_writable(gst_caps_fixate(caps.release())));
    put_geometry(header, gst_caps_get_structure(caps.get(), 0));
    format_ = std::make_unique<SliceFormat>(caps.get());
    return caps;
  }

  bool uses_pool() const override { return false; }
  void seek(GstClockTime position) override {
    next_ = static_cast<int>(std::min<GstClockTime>(position / kSliceDuration, slices_));
  }
  GstClockTime duration() const override {
    return slices_ > 0 ? slices_ * kSliceDuration : GST_CLOCK_TIME_NONE;
  }
  void set_interrupted(bool interrupted) override { interrupted_ = interrupted; }

  BufferPtr create() override {
    if (next_ >= slices_) return nullptr;
    if (!reader_->verify(interrupted_)) throw FlowStop{GST_FLOW_FLUSHING};
    if (!notes_) notes_ = record_of(reader_->notes());
    values_.resize(reader_->header().area());
    reader_->read(next_, values_);
    if (format_->is_video()) stretch_to_white();
    const size_t size = format_->frame().info.size;
    void* memory = g_try_malloc0(size);
    if (!memory) throw std::bad_alloc();
    BufferPtr slice(gst_buffer_new_wrapped(memory, size));
    format_->write(Executor::reference(), values_.data(),
                   MappedFrame(slice.get(), format_->frame(), GST_MAP_WRITE).planes(), 0);
    slice->pts = next_ * kSliceDuration;
    slice->duration = kSliceDuration;
    slice->offset = next_;
    slice->offset_end = ++next_;
    attach_source_name(slice.get(), location_);
    attach_notes(slice.get(), notes_.get());
    return slice;
  }

  /// The range is taken from the values, because headers often have it wrong.
  void stretch_to_white() {
    if (!range_) range_ = reader_->range(interrupted_);
    if (!range_) throw FlowStop{GST_FLOW_FLUSHING};
    const double minimum = range_->first, span = range_->second - minimum,
                 scale = span > 0 ? format_->white() / span : 0;
    for (float& value : values_) value = static_cast<float>((value - minimum) * scale);
  }

  std::string location_;
  std::unique_ptr<mrc::Reader> reader_;
  StructurePtr notes_;
  std::unique_ptr<SliceFormat> format_;
  std::optional<std::pair<float, float>> range_;
  std::vector<float> values_;
  std::atomic<int> slices_{0};
  int next_ = 0;
  std::atomic<bool> interrupted_{false};
};

template bool register_element<MrcSourceElement>(GstPlugin*);

}  // namespace keen
