// gst-launch-1.0 keenpanelsrc pitch-x=24.3 ! keenpitch pitch-x=24.3 ! videoconvert ! autovideosink
#include "kernels/pitch/pitch.h"

#include "gst/base/filter.h"
#include "kernels/recode/recode.h"

namespace keen {
namespace {

struct PitchSettings : RegionSettings {
  double pitch_x = 0, pitch_y = 0;
};

}  // namespace

class PitchElement final : public Configured<Filter, PitchSettings> {
 public:
  static constexpr ElementInfo kInfo{
      "keenpitch", "KeenPitch", "Pitch difference", "Filter/Effect/Video",
      "Shows how each pixel differs from the mean of those a pitch to either side"};

  static void describe(PropertyTable<PitchElement>& table) {
    table.add("pitch-x", &Settings::pitch_x, 0, kMaxSide,
              "The horizontal period in pixels; 0 turns the axis off");
    table.add("pitch-y", &Settings::pitch_y, 0, kMaxSide,
              "The vertical period in pixels; 0 turns the axis off");
    describe_region_and_backend(table);
  }

  using Configured::Configured;

 private:
  void configure(const Settings& settings) override {
    x_ = PitchAxis::of(settings.pitch_x);
    y_ = PitchAxis::of(settings.pitch_y);
  }

  double cpu_nanoseconds_per_byte() const override { return x_.radius() > 0 && y_.radius() > 0 ? 0.2 : 0.12; }
  bool keeps_alpha() const override { return true; }

  void filter(const PlaneJob& job) override {
    if (job.chroma) {
      const int neutral = 1 << (job.target.bits - 1);
      dispatch<RecodeKernel>(job.executor, RecodeJob{RecodeJob::Step::fill, job.target, job.target, neutral});
      return;
    }
    // A black picture would look like perfect material.
    const bool idle = !x_.compares_in(job.region.width) && !y_.compares_in(job.region.height);
    if (idle && !was_idle_)
      warn("nothing is compared, so the output is 0: set pitch-x or pitch-y, to less than the region's size");
    was_idle_ = idle;
    dispatch<PitchKernel>(job.executor, PitchJob{job.source, job.target, job.region, x_, y_});
  }

  PitchAxis x_, y_;
  bool was_idle_ = false;
};

template bool register_element<PitchElement>(GstPlugin*);

}  // namespace keen
