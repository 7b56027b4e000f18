// The loops over points are the reference's, compiled for each target. Poses are scored with a lane for each
// shift across.
#include "kernels/support/simd_dispatch.h"

#include "kernels/inspect/locate/part/host_team.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/inspect/locate/part/simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/rows.inc.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

constexpr int kShifts = kLanes<float>;

/// Adds one run's sums for the shifts from `dx` on.
void sum_shifts(const Octave& octave, int run, const Vector2<int>* places, int dx, int dy,
                float (&lanes)[6][kShifts]) {
  const Plane plane = octave.plane;
  const Rect inner = plane.bounds().grown(-kRim);
  const auto values = octave.window[Points::kValue], weights = octave.window[Points::kWeight];
  const auto mean = splat<float>(octave.mean), zero = splat<float>(0);
  auto sum_w = zero, sum_x = zero, sum_y = zero, sum_xx = zero, sum_xy = zero, sum_yy = zero;
  const int length = octave.window.count / align::kWindowRuns;
  for (int i = run * length; i < (run + 1) * length; ++i) {
    const int left = places[i].x + dx, y = places[i].y + dy;
    if (y < inner.y || y >= inner.bottom() || left + kShifts <= inner.x || left >= inner.right()) continue;
    auto weight = splat<float>(weights[i]);
    if (left < inner.x || left + kShifts > inner.right()) {
      const auto x = hn::Iota(Tag<float>(), 0) + splat<float>(left);
      weight =
          hn::IfThenElseZero(hn::And(x >= splat<float>(inner.x), x < splat<float>(inner.right())), weight);
    }
    const auto own = splat<float>(values[i]);
    const auto warped =
        hn::ConvertTo(Tag<float>(), load_widened<int32_t>(plane.row<int16_t>(y) + left)) - mean;
    const auto with_own = weight * own, with_seen = weight * warped;
    sum_w += weight, sum_x += with_own, sum_y += with_seen;
    sum_xx += with_own * own, sum_xy += with_own * warped, sum_yy += with_seen * warped;
  }
  for (int j = 0; const auto sum : {sum_w, sum_x, sum_y, sum_xx, sum_xy, sum_yy})
    store(load(lanes[j]) + sum, lanes[j]), ++j;
}

void score_rows(const Octave& octave, float* scores, int begin, int end) {
  const PoseGrid& grid = octave.poses;
  scores += ptrdiff_t{begin} * grid.columns();
  for (int row = begin; row < end;) {
    const align::RotatedWindow window(octave, row / grid.rows() - grid.angles);
    Vector2<int> places[kMaxGridPoints];
    for (int i = 0; i < octave.window.count; ++i) places[i] = window[i];
    for (int dy = row % grid.rows() - grid.down; dy <= grid.down && row < end; ++dy, ++row) {
      for (int dx = -grid.across; dx <= grid.across; dx += kShifts) {
        float lanes[6][kShifts] = {};
        for (int run = 0; run < align::kWindowRuns; ++run) sum_shifts(octave, run, places, dx, dy, lanes);
        for (int i = 0; i < kShifts && dx + i <= grid.across; ++i)
          *scores++ = align::score_of_shift(
              {lanes[0][i], lanes[1][i], lanes[2][i], lanes[3][i], lanes[4][i], lanes[5][i]}, dx + i, dy);
      }
    }
  }
}

class VectorTeam : public align::HostTeam {
 public:
  using HostTeam::HostTeam;

  template <bool kCubic, class PlaceOf, class Take>
  HWY_FLATTEN HWY_NOINLINE static void read(int count, const Plane& plane, PlaceOf place_of, Take take) {
    HostTeam::read<kCubic>(count, plane, place_of, take);
  }
  template <size_t kCount, class Term>
  HWY_FLATTEN HWY_NOINLINE static align::Sums<kCount> sum_in_order(int count, Term term) {
    return HostTeam::sum_in_order<kCount>(count, term);
  }
};

}  // namespace

void find_part(Workers& workers, const AlignJob& job) {
  align::find_with<VectorTeam>(workers, score_rows, job);
}

void wide_step(Workers& workers, const AlignJob& job, WideStep step) {
  align::wide_step_with<VectorTeam>(workers, job, step);
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace keen {

void AlignKernel::simd(const Executor& executor, const AlignJob& job) {
  KEEN_SIMD_PICK(executor.simd, find_part)(*executor.workers, job);
}

void WideKernel::simd(const Executor& executor, const AlignJob& job, WideStep step) {
  KEEN_SIMD_PICK(executor.simd, wide_step)(*executor.workers, job, step);
}

}  // namespace keen

KEEN_SIMD_ROWS(MatchDiscsJob);
#endif
