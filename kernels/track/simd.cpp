// A window's columns lie in lanes. Each row is interpolated across once, and kept for the row below.
#include "kernels/support/simd_dispatch.h"

#include "kernels/track/affine.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/track/simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/simd_ops.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

using Floats = Vec<float>;
constexpr int kStep = kLanes<float>;

HWY_INLINE Floats floats_at(const uint16_t* levels) {
  return hn::ConvertTo(Tag<float>(), load_widened<int32_t>(levels));
}
HWY_INLINE Floats blend(Floats a, Floats b, Floats share) { return hn::MulAdd(b - a, share, a); }

class VectorWindow {
 public:
  explicit VectorWindow(int window) {
    for (int i = 0; i < window; ++i) weights_[i] = window_weight(i, window);
  }

  TemplateSums set_template(const Plane& levels, const Placed& at, const Span& span) {
    const int top = span.top, rows = span.bottom - top;
    span_ = span;
    const ptrdiff_t stride = levels.stride / 2;
    const uint16_t* first = levels.row<uint16_t>(at.y + top) + at.x + span.left;
    base_ = splat<float>(*first);
    const Floats across = splat<float>(at.beyond_x), down = splat<float>(at.beyond_y), base = base_;
    Floats one = splat<float>(0), sx = one, sy = one, st = one, xx = one, xy = one, yy = one, xt = one,
           yt = one, tt = one;
    Row* out = rows_;
    for (int left = span.left; left < span.right; left += kStep, first += kStep) {
      const Floats columns =
          hn::IfThenElseZero(hn::FirstN(Tag<float>(), span.right - left), load(weights_ + left));
      const uint16_t* in = first - stride;
      Floats value_above, slope_above;
      // Interpolates the next row, and its slope, across.
      const auto next = [&](Floats& value, Floats& slope) HWY_ATTR {
        const Floats here = floats_at(in), beyond = floats_at(in + 1);
        value = blend(here, beyond, across) - base;
        slope = blend(beyond - floats_at(in - 1), floats_at(in + 2) - here, across);
        in += stride;
      };
      const auto advance = [&](Floats& t, Floats& x) HWY_ATTR {
        Floats value, slope;
        next(value, slope);
        t = blend(value_above, value, down);
        x = blend(slope_above, slope, down);
        value_above = value;
        slope_above = slope;
      };
      Floats t_above, t, x, t_below, x_below;
      next(value_above, slope_above);
      advance(t_above, x);
      advance(t, x);
      for (int row = 0; row < rows; ++row, t_above = t, t = t_below, x = x_below) {
        advance(t_below, x_below);
        const Floats y = t_below - t_above, w = columns * splat<float>(weights_[top + row]);
        const Floats wx = w * x, wy = w * y, wt = w * t;
        *out++ = {w, x, y, t};
        one += w;
        sx += wx;
        sy += wy;
        st += wt;
        xx = hn::MulAdd(wx, x, xx);
        xy = hn::MulAdd(wx, y, xy);
        yy = hn::MulAdd(wy, y, yy);
        xt = hn::MulAdd(wx, t, xt);
        yt = hn::MulAdd(wy, t, yt);
        tt = hn::MulAdd(wt, t, tt);
      }
    }
    const auto a = totals_of(one, sx, sy, st), b = totals_of(xx, xy, yy, xt), c = totals_of(yt, tt, yt, tt);
    return {a[0], a[1], a[2], a[3], b[0], b[1], b[2], b[3], c[0], c[1]};
  }

  DifferenceSums compare(const Plane& levels, const Placed& at) const {
    const ptrdiff_t stride = levels.stride / 2;
    const uint16_t* first = levels.row<uint16_t>(at.y + span_.top) + at.x + span_.left;
    const Floats across = splat<float>(at.beyond_x), down = splat<float>(at.beyond_y);
    Floats sd = splat<float>(0), xd = sd, yd = sd, td = sd, dd = sd;
    const Row* own = rows_;
    for (int left = span_.left; left < span_.right; left += kStep, first += kStep) {
      const uint16_t* in = first;
      Floats above = blend(floats_at(in), floats_at(in + 1), across);
      for (const Row* end = own + span_.bottom - span_.top; own < end; ++own) {
        in += stride;
        const Floats below = blend(floats_at(in), floats_at(in + 1), across);
        const Floats d = blend(above, below, down) - base_ - own->t, wd = own->weight * d;
        above = below;
        sd += wd;
        xd = hn::MulAdd(own->x, wd, xd);
        yd = hn::MulAdd(own->y, wd, yd);
        td = hn::MulAdd(own->t, wd, td);
        dd = hn::MulAdd(d, wd, dd);
      }
    }
    const auto sums = totals_of(sd, xd, yd, td);
    return {sums[0], sums[1], sums[2], sums[3], hn::GetLane(hn::SumOfLanes(Tag<float>(), dd))};
  }

 private:
  struct Row {
    HWY_INLINE Row() {}
    HWY_INLINE Row(Floats w, Floats slope_x, Floats slope_y, Floats value)
        : weight(w), x(slope_x), y(slope_y), t(value) {}
    Floats weight, x, y, t;
  };

  Row rows_[kMaxWindow * ceil_div(kMaxWindow, kStep)];
  Floats base_;
  float weights_[kMaxWindow + kStep] = {};
  Span span_;
};

}  // namespace

/// Flattened, so that the shared code is compiled for this target too.
__attribute__((flatten)) void match_range(const MatchJob& job, int begin, int end) {
  match_features<VectorWindow>(job, begin, end);
}

/// Plain loops, which compilers make vector code of.
void halve_rows(const HalveJob& job, int begin, int end) {
  const int width = job.source.width, half = job.target.width;
  std::vector<uint16_t> line(width + 5);
  uint16_t* HWY_RESTRICT down = line.data() + 2;
  for (int y = begin; y < end; ++y) {
    const auto row = [&](int dy) {
      return job.source.row<uint16_t>(replicate(2 * y + dy, job.source.height));
    };
    const uint16_t *a = row(-2), *b = row(-1), *c = row(0), *d = row(1), *e = row(2);
    for (int x = 0; x < width; ++x) down[x] = binomial(a[x], b[x], c[x], d[x], e[x]);
    down[-2] = down[-1] = down[0];
    down[width] = down[width + 1] = down[width - 1];
    uint16_t* HWY_RESTRICT out = job.target.row<uint16_t>(y);
    for (ptrdiff_t x = 0; x < half; ++x)
      out[x] = binomial(down[2 * x - 2], down[2 * x - 1], down[2 * x], down[2 * x + 1], down[2 * x + 2]);
  }
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace keen {

void HalveKernel::simd(const Executor& executor, const HalveJob& job) {
  const auto rows = KEEN_SIMD_PICK(executor.simd, halve_rows);
  executor.workers->split(job.target.height, rows_worth_a_thread(job.source.row_bytes()),
                          [&](int begin, int end) { rows(job, begin, end); });
}

void MatchKernel::simd(const Executor& executor, const MatchJob& job) {
  const auto range = KEEN_SIMD_PICK(executor.simd, match_range);
  executor.workers->split(job.count, 48, [&](int begin, int end) { range(job, begin, end); });
}

}  // namespace keen
#endif
