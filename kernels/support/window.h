// What all filters with a window share.
#pragma once

#include "common/device_array.h"
#include "common/error.h"

namespace keen {

/// Only the region is written. Windows read the whole source, and its replicated border beyond that.
struct WindowJob {
  Plane source, target;
  Rect region;
};

/// Makes the rest of the target the same as the source.
inline void copy_outside_region(const Executor& executor, const WindowJob& job) {
  const auto& [source, target, region] = job;
  for (const Rect& part : std::initializer_list<Rect>{
           {0, 0, source.width, region.y},
           {0, region.bottom(), source.width, source.height - region.bottom()},
           {0, region.y, region.x, region.height},
           {region.right(), region.y, source.width - region.right(), region.height}}) {
    if (!part.empty()) executor.copy(source.crop(part), target.crop(part));
  }
}

inline void require_odd(int size) {
  if (size % 2 == 0)
    throw Error(Fault::settings, "size is ", size, ", but must be odd, so that the window has a centre");
}

/// Sets each sample of the region to `value(x, y, channel)`.
template <class Value>
void for_each_sample(const WindowJob& job, Value value) {
  for (int y = job.region.y; y < job.region.bottom(); ++y) {
    for (int x = job.region.x; x < job.region.right(); ++x) {
      for (int channel = 0; channel < job.target.channels; ++channel)
        job.target.set(x, y, channel, value(x, y, channel));
    }
  }
}

}  // namespace keen
