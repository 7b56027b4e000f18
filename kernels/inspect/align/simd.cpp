// The loops over points are the reference's, compiled for each target. Poses are scored with a lane for each
// shift across.
#include "kernels/support/simd_dispatch.h"

#include "kernels/inspect/align/host_crew.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/inspect/align/simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/simd_ops.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

constexpr int kShifts = kLanes<float>;

/// Adds one run's sums for the shifts from `dx` on.
void sum_shifts(const AlignLevel& level, int run, const int* xs, const int* ys, int dx, int dy,
                float (&lanes)[6][kShifts]) {
  const Plane plane = level.plane;
  const Rect inner = plane.bounds().grown(-kRim);
  const auto values = level.window[Points::kValue], weights = level.window[Points::kWeight];
  const auto mean = splat<float>(level.mean), zero = splat<float>(0);
  auto sum_w = zero, sum_x = zero, sum_y = zero, sum_xx = zero, sum_xy = zero, sum_yy = zero;
  const int length = level.window.count / align::kWindowRuns;
  for (int i = run * length; i < (run + 1) * length; ++i) {
    const int left = xs[i] + dx, y = ys[i] + dy;
    if (y < inner.y || y >= inner.bottom() || left + kShifts <= inner.x || left >= inner.right()) continue;
    auto weight = splat<float>(weights[i]);
    if (left < inner.x || left + kShifts > inner.right()) {
      const auto x = hn::Iota(Tag<float>(), 0) + splat<float>(left);
      weight =
          hn::IfThenElseZero(hn::And(x >= splat<float>(inner.x), x < splat<float>(inner.right())), weight);
    }
    const auto own = splat<float>(values[i]);
    const auto seen = hn::ConvertTo(Tag<float>(), load_widened<int32_t>(plane.row<int16_t>(y) + left)) - mean;
    const auto with_own = weight * own, with_seen = weight * seen;
    sum_w += weight, sum_x += with_own, sum_y += with_seen;
    sum_xx += with_own * own, sum_xy += with_own * seen, sum_yy += with_seen * seen;
  }
  for (int j = 0; const auto sum : {sum_w, sum_x, sum_y, sum_xx, sum_xy, sum_yy})
    store(load(lanes[j]) + sum, lanes[j]), ++j;
}

void score_rows(const AlignLevel& level, float* scores, int begin, int end) {
  const PoseGrid& grid = level.poses;
  scores += ptrdiff_t{begin} * grid.columns();
  for (int row = begin; row < end;) {
    const align::TurnedWindow window(level, row / grid.rows() - grid.turns);
    int xs[kMostGridPoints], ys[kMostGridPoints];
    for (int i = 0; i < level.window.count; ++i) xs[i] = window.x(i), ys[i] = window.y(i);
    for (int dy = row % grid.rows() - grid.down; dy <= grid.down && row < end; ++dy, ++row) {
      for (int dx = -grid.across; dx <= grid.across; dx += kShifts) {
        float lanes[6][kShifts] = {};
        for (int run = 0; run < align::kWindowRuns; ++run) sum_shifts(level, run, xs, ys, dx, dy, lanes);
        for (int i = 0; i < kShifts && dx + i <= grid.across; ++i)
          *scores++ = align::score_of_shift(
              {lanes[0][i], lanes[1][i], lanes[2][i], lanes[3][i], lanes[4][i], lanes[5][i]}, dx + i, dy);
      }
    }
  }
}

class VectorCrew : public align::HostCrew {
 public:
  using HostCrew::HostCrew;

  template <bool kCubic, class PlaceOf, class Take>
  HWY_FLATTEN HWY_NOINLINE static void read(int count, const Plane& plane, PlaceOf place_of, Take take) {
    HostCrew::read<kCubic>(count, plane, place_of, take);
  }
  template <size_t kCount, class Term>
  HWY_FLATTEN HWY_NOINLINE static align::Sums<kCount> sum(int count, Term term) {
    return HostCrew::sum<kCount>(count, term);
  }
};

}  // namespace

void find_part(Workers& workers, const AlignJob& job) {
  align::find_with<VectorCrew>(workers, score_rows, job);
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace keen {

void AlignKernel::simd(const Executor& executor, const AlignJob& job) {
  KEEN_SIMD_PICK(executor.simd, find_part)(*executor.workers, job);
}

}  // namespace keen
#endif
