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

/// As AffineColumns, with columns in lanes. A term of the warp is a gradient times the column u or the row v.
/// Since u is the same all down a lane, the loop over rows sums only in powers of v.
class AffineLanes {
 public:
  float operator()(const AffineStep& step, AffineEquations& equations) const {
    const auto& [levels, patch, window, at, warp, gain, offset] = step;
    const int radius = window / 2, side = patch_side(window);
    const Floats zero = splat<float>(0), centre = splat<float>(step.centre());
    const Floats right = splat<float>(levels.width - 1), bottom = splat<float>(levels.height - 1);
    const Floats base = centre + splat<float>(offset), inverse_gain = splat<float>(1 / gain);
    // With a row to spare, since loads run past the patch's last column.
    int16_t own[(kMaxWindow + 3) * (kMaxWindow + 2) + kStep];
    std::fill_n(std::copy_n(patch, side * side, own), kStep, 0);
    float squares = 0;
    for (int left = 0; left < window; left += kStep) {
      const Floats u = hn::Iota(Tag<float>(), static_cast<float>(left - radius));
      const Floats arch =
          splat<float>(1) - u * u * splat<float>(4.0F / static_cast<float>((window + 1) * (window + 1)));
      const Floats columns = hn::IfThenElseZero(hn::FirstN(Tag<float>(), window - left), arch * arch);
      const Floats start_x = hn::MulAdd(splat<float>(warp.across.x), u, splat<float>(at.x));
      const Floats start_y = hn::MulAdd(splat<float>(warp.across.y), u, splat<float>(at.y));
      Moments moments;
      for (int row = 0; row < window; ++row) {
        const Floats v = splat<float>(row - radius);
        const Floats px = hn::MulAdd(splat<float>(warp.down.x), v, start_x),
                     py = hn::MulAdd(splat<float>(warp.down.y), v, start_y);
        const Floats inner_x = hn::Min(hn::Max(px, zero), right),
                     inner_y = hn::Min(hn::Max(py, zero), bottom);
        const Floats weight = hn::IfThenElseZero(hn::And(px == inner_x, py == inner_y),
                                                 columns * splat<float>(window_weight(row, window)));
        const auto level = [in = own + (row + 1) * side + left + 1](int shift) HWY_ATTR {
          return hn::ConvertTo(Tag<float>(), load_widened<int32_t>(in + shift));
        };
        const Floats t = level(0) - centre, half = splat<float>(0.5F);
        moments.add(weight, v, half * (level(1) - level(-1)), half * (level(side) - level(-side)), t,
                    (interpolated(levels, inner_x, inner_y) - base) * inverse_gain - t);
      }
      squares += moments.add_to(equations, u);
    }
    return squares;
  }

 private:
  /// Each product is summed by itself, and times v; those of two gradients times its square too.
  struct Moments {
    HWY_INLINE Moments() {
      for (Floats* group : {xx, xy, yy}) group[0] = group[1] = group[2] = splat<float>(0);
      for (Floats* group : {xt, yt, x1, y1, xd, yd}) group[0] = group[1] = splat<float>(0);
      tt = t1 = one = td = d1 = dd = splat<float>(0);
    }

    HWY_INLINE void add(Floats weight, Floats v, Floats x, Floats y, Floats t, Floats d) {
      const auto to = [](Floats& sum, Floats a, Floats b) HWY_ATTR { sum = hn::MulAdd(a, b, sum); };
      const Floats wx = weight * x, wy = weight * y, wt = weight * t, wd = weight * d, wxv = wx * v,
                   wyv = wy * v;
      to(xx[0], wx, x), to(xx[1], wxv, x), to(xx[2], wxv, x * v);
      to(xy[0], wx, y), to(xy[1], wxv, y), to(xy[2], wxv, y * v);
      to(yy[0], wy, y), to(yy[1], wyv, y), to(yy[2], wyv, y * v);
      to(xt[0], wx, t), to(xt[1], wxv, t), to(yt[0], wy, t), to(yt[1], wyv, t);
      to(xd[0], wx, d), to(xd[1], wxv, d), to(yd[0], wy, d), to(yd[1], wyv, d);
      x1[0] += wx, x1[1] += wxv, y1[0] += wy, y1[1] += wyv;
      to(tt, wt, t), to(td, wt, d), to(dd, wd, d);
      t1 += wt, one += weight, d1 += wd;
    }

    /// Returns the sum of squared differences.
    HWY_INLINE float add_to(AffineEquations& equations, Floats u) const {
      // The terms are x, y, xu, xv, yu, yv, t and 1. The difference d follows them.
      constexpr int kIsY[] = {0, 1, 0, 0, 1, 1}, kOfU[] = {0, 0, 1, 0, 1, 0}, kOfV[] = {0, 0, 0, 1, 0, 1};
      constexpr int kGradientTerms = 6, kAll = kAffineTerms + 1;
      const Floats powers[] = {splat<float>(1), u, u * u};
      const Floats *const squared[] = {xx, xy, yy}, *const mixed[][3] = {{xt, x1, xd}, {yt, y1, yd}};
      Floats products[round_up(kAll * (kAll + 1) / 2, 4)];
      Floats* next = products;
#pragma GCC unroll 6
      for (int i = 0; i < kGradientTerms; ++i) {
#pragma GCC unroll 9
        for (int j = i; j < kAll; ++j) {
          *next++ = j < kGradientTerms
                        ? squared[kIsY[i] + kIsY[j]][kOfV[i] + kOfV[j]] * powers[kOfU[i] + kOfU[j]]
                        : mixed[kIsY[i]][j - kGradientTerms][kOfV[i]] * powers[kOfU[i]];
        }
      }
      for (const Floats sum : {tt, t1, td, one, d1, dd, dd, dd, dd}) *next++ = sum;
      float totals[std::size(products)];
      for (size_t i = 0; i < std::size(products); i += 4)
        std::ranges::copy(totals_of(products[i], products[i + 1], products[i + 2], products[i + 3]),
                          totals + i);
      const float* total = totals;
      for (int i = 0; i < kAffineTerms; ++i) {
        for (int j = i; j < kAffineTerms; ++j) equations.matrix[i][j] += *total++;
        equations.values[i] += *total++;
      }
      return *total;
    }

    Floats xx[3], xy[3], yy[3], xt[2], yt[2], x1[2], y1[2], xd[2], yd[2], tt, t1, one, td, d1, dd;
  };

  /// At places inside the plane. A 32-bit load has two neighbouring levels.
  static HWY_INLINE Floats interpolated(const Plane& levels, Floats x, Floats y) {
    const Vec<int32_t> column = truncated(x), row = truncated(y);
    const Vec<int32_t> index = row * splat<int32_t>(levels.stride / 2) + column;
    const Floats across = x - hn::ConvertTo(Tag<float>(), column),
                 down = y - hn::ConvertTo(Tag<float>(), row);
    const auto in_row = [&](int offset) HWY_ATTR {
      const auto pairs = gather_pairs(levels.row<uint16_t>(offset), index);
      return blend(hn::ConvertTo(Tag<float>(), as<int32_t>(hn::And(pairs, splat<uint32_t>(0xFFFF)))),
                   hn::ConvertTo(Tag<float>(), as<int32_t>(hn::ShiftRight<16>(pairs))), across);
    };
    return blend(in_row(0), in_row(1), down);
  }
};

}  // namespace

/// Flattened, so that the shared code is compiled for this target too.
__attribute__((flatten)) void match_range(const MatchJob& job, int begin, int end) {
  match_features<VectorWindow, AffineLanes>(job, begin, end);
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
