#include "kernels/cascade/scales.h"

namespace keen {
namespace {

template <class Real>
int nearest(Real value) {
  return static_cast<int>(std::lrint(value));
}

void add_taps(std::vector<Tap>& taps, int from, int to) {
  const double pace = 1 / (static_cast<double>(to) / from);
  for (int i = 0; i < to; ++i) {
    const double place = std::clamp(pace * (i + 0.5) - 0.5, 0.0, from - 1.0);
    taps.push_back({static_cast<int>(place), nearest((place - std::floor(place)) * 256)});
  }
}

}  // namespace

ScalePlan plan_scales(const Cascade& cascade, const Rect& frame, const ScaleSettings& settings) {
  ScalePlan plan;
  int stripes = 0;
  for (double exact = 1;
       nearest(cascade.width * exact) <= frame.width && nearest(cascade.height * exact) <= frame.height;
       exact *= settings.scale_factor) {
    const auto factor = static_cast<float>(exact);

    const auto shrunk = [=](int size) { return nearest(static_cast<float>(size) / factor); };
    Scale scale{factor, shrunk(frame.width), shrunk(frame.height)};
    if (scale.grown(cascade.width) < settings.min_width || scale.grown(cascade.height) < settings.min_height)
      continue;
    const int across = scale.width + 1 - cascade.width, down = scale.height + 1 - cascade.height;
    if (across < 1 || down < 1) break;
    scale.stride = round_up(scale.width, kScalePadding);
    scale.step = factor < 2 ? 2 : 1;
    scale.columns = ceil_div(across, scale.step);
    // OpenCV deals rows out in stripes, and loses the last when they divide evenly without it.
    if (stripes == 0) stripes = ceil_div(across, 32);
    scale.rows = std::min(ceil_div(down, scale.step), round_up(std::max(down / scale.step, 1), stripes));
    scale.first_row = plan.rows;
    scale.first_tap = static_cast<int>(plan.taps.size());
    scale.offset = plan.bytes;
    add_taps(plan.taps, frame.width, scale.width);
    add_taps(plan.taps, frame.height, scale.height);
    plan.rows += scale.height;
    plan.bytes += static_cast<size_t>(scale.stride) * scale.height;
    plan.scales.push_back(scale);
  }
  plan.taps.resize(plan.taps.size() + kScalePadding);
  plan.bytes += kScalePadding;
  return plan;
}

}  // namespace keen
