#include "kernels/inspect/base/shrink.h"

namespace keen {

void Shrinker::Axis::prepare(const Executor& executor, int from, int to, double step) {
  const double radius = std::max(step, 1.0);
  const int reached = static_cast<int>(std::ceil(2 * radius));
  taps = std::min(reached, from);
  std::vector<int> all_firsts;
  std::vector<int16_t> all_weights(static_cast<size_t>(to) * taps);
  for (size_t index = 0; std::cmp_less(index, to); ++index) {
    const double centre = (static_cast<double>(index) + 0.5 - 0.5 * to) * step + 0.5 * from - 0.5;
    const int begin = static_cast<int>(std::floor(centre - radius)) + 1;
    const int first = all_firsts.emplace_back(std::clamp(begin, 0, from - taps));
    const auto weight = [&](int place) { return std::max(radius - std::abs(place - centre), 0.0); };
    double total = 0, sum = 0;
    for (int place = begin; place < begin + reached; ++place) total += weight(place);
    // Rounding their running sum makes them add up to exactly one.
    for (int place = begin, given = 0; place < begin + reached; ++place) {
      const auto due =
          static_cast<int>(std::round((sum += weight(place)) / total * (1 << ResizeJob::kWeightBits)));
      int16_t& own = all_weights[index * taps + replicate(place, from) - first];
      own = static_cast<int16_t>(own + due - std::exchange(given, due));
    }
  }
  firsts.assign(executor, all_firsts);
  weights.assign(executor, all_weights);
}

const Plane& Shrinker::prepare(const Executor& executor, const Rect& source, const Rect& target, Vec2 step) {
  across_.prepare(executor, source.width, target.width, step.x);
  down_.prepare(executor, source.height, target.height, step.y);
  rows_.shape(executor, source.width, target.height);
  return target_.shape(executor, target.width, target.height);
}

const Plane& Shrinker::run(const Executor& executor, const Plane& source) const {
  run_stage(executor,
            ResizeJob{rows_.plane(), source, true, down_.firsts.data(), down_.weights.data(), down_.taps});
  run_stage(executor, ResizeJob{target_.plane(), rows_.plane(), false, across_.firsts.data(),
                                across_.weights.data(), across_.taps});
  return target_.plane();
}

}  // namespace keen
