// gst-launch-1.0 keenmrcsrc location=in.map.gz ! keenmrcsink location=out.mrc
#include "common/mrc/writer.h"
#include "common/text.h"
#include "gst/base/mapped_frame.h"
#include "gst/base/sink.h"
#include "gst/elements/volume/geometry_caps.h"
#include "gst/elements/volume/notes_meta.h"
#include "gst/elements/volume/slice_format.h"

namespace keen {
namespace {

struct MrcSinkSettings {
  std::string location;
};

}  // namespace

class MrcSinkElement final : public WithSettings<Sink, MrcSinkSettings> {
 public:
  static constexpr ElementInfo kInfo{"keenmrcsink", "KeenMrcSink", "MRC sink", "Sink/File/Video",
                                     "Writes slices as an MRC volume, which appears only once it is whole"};
  static CapsPtr template_caps() { return slice_caps(Formats::grey); }

  static void describe(PropertyTable<MrcSinkElement>& table) {
    table.from_here_on_only_at_start();
    table.add("location", &Settings::location, "The MRC file");
  }

  using WithSettings::WithSettings;

 private:
  void start() override {
    location_ = settings()->location;
    if (location_.empty()) throw Error(Fault::settings, "location is not set");
    if (lower_case(location_).ends_with(".gz"))
      throw Error(Fault::settings, "location ends in .gz, but keenmrcsink does not compress");
    writer_ = std::make_unique<mrc::Writer>(location_);
    format_.reset();
  }

  void stop() override { writer_.reset(); }

  void set_caps(GstCaps* caps) override {
    auto format = std::make_unique<SliceFormat>(caps);
    if (writer_ && writer_->slices() > 0 &&
        (format->bounds(0) != format_->bounds(0) || format->is_video() != format_->is_video() ||
         format->white() != format_->white())) {
      writer_.reset();
      throw Error(Fault::format, "the slices changed their size or format, which one MRC file cannot hold");
    }
    format_ = std::move(format);
    if (format_->is_video() && gst_structure_has_field(gst_caps_get_structure(caps, 0), "mrc-cell"))
      warn("the volume's values were stretched to grey levels, since an element on the way takes only video");
    header_ = geometry_in(gst_caps_get_structure(caps, 0));
    header_.size = {format_->bounds(0).width, format_->bounds(0).height, 0};
    header_.mode = format_->is_video() ? mrc::Mode::uint16 : mrc::Mode::float32;
  }

  void take(GstBuffer* buffer) override {
    // After a failure there is no writer, so nothing partial can be finished.
    std::unique_ptr<mrc::Writer> writer = std::move(writer_);
    if (!format_) throw Error(Fault::format, "a buffer came before any caps");
    if (!writer) throw Error(Fault::write, "a slice came after the volume had ended");
    if (writer->slices() == 0) writer->begin(header_, notes_on(buffer));
    values_.resize(format_->area(0));
    format_->read(Executor::reference(), MappedFrame(buffer, format_->frame(), GST_MAP_READ).planes(), 0,
                  values_.data());
    writer->add(values_);
    writer_ = std::move(writer);
  }

  void on_event(GstEvent* event) override {
    if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) writer_ = std::make_unique<mrc::Writer>(location_);
    if (GST_EVENT_TYPE(event) != GST_EVENT_EOS || !writer_) return;
    const std::unique_ptr<mrc::Writer> writer = std::move(writer_);
    const int promised = format_ ? format_->promised_slices() : 0;
    if (writer->slices() < std::max(1, promised)) {
      throw Error(Fault::write, "the stream ended after ", writer->slices(),
                  promised > 0 ? text_of(" of ", promised) : "", " slices, so \"", location_,
                  "\" was not written");
    }
    writer->finish();
  }

  std::string location_;
  std::unique_ptr<mrc::Writer> writer_;
  std::unique_ptr<SliceFormat> format_;
  mrc::Header header_;
  std::vector<float> values_;
};

template bool register_element<MrcSinkElement>(GstPlugin*);

}  // namespace keen
