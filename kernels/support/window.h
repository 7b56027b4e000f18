// What all filters with a window share.
#pragma once

#include "common/device_array.h"

namespace keen {

/// Only the region is written. Windows read the whole source, and its replicated border beyond that.
struct WindowJob {
  Plane source, target;
  Rect region;
};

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
