#include "kernels/resample/resample.h"

namespace keen {

ResampleJob::ResampleJob(const Plane& source, const Plane& target, const AffineMap& map)
    : source(source), target(target) {
  const auto fixed = [](double value) { return std::llround(std::ldexp(value, SourceAxis::kFractionBits)); };
  const auto axis = [&](double Vec2::*part) {
    // Half of a 256th more, so that cutting to those rounds.
    return SourceAxis{fixed(map.origin.*part + 0.5 / 256), static_cast<int>(fixed(map.across.*part)),
                      static_cast<int>(fixed(map.down.*part))};
  };
  x_axis = axis(&Vec2::x);
  y_axis = axis(&Vec2::y);
}

void ResampleKernel::reference(const ResampleJob& job) {
  const int channels = job.target.channels;
  with_sample_type(job.target, [&]<class T>(T) {
    for (int y = 0; y < job.target.height; ++y) {
      for (int i = 0; i < job.target.row_samples(); ++i)
        job.target.row<T>(y)[i] = job.sample<T>(job.x_axis.at(i / channels, y),
                                                job.y_axis.at(i / channels, y), i % channels, channels);
    }
  });
}

}  // namespace keen
