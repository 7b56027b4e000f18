// A feature has a group of 16 or 32 threads, a window column each, with its template in registers. Groups
// only ever wait for their own threads, so each may stop when it is done.
#include "kernels/support/team.cuh"
#include "kernels/track/affine.h"

namespace keen {
namespace {

constexpr int kThreads = 64;

__global__ void halve_kernel(HalveJob job) {
  const int x = thread_x(), y = thread_y();
  if (x >= job.target.width || y >= job.target.height) return;
  const auto down = [&](int dx) {
    const auto at = [&](int dy) {
      return level_at(job.source, replicate(2 * x + dx, job.source.width),
                      replicate(2 * y + dy, job.source.height));
    };
    return binomial(at(-2), at(-1), at(0), at(1), at(2));
  };
  job.target.row<uint16_t>(y)[x] =
      static_cast<uint16_t>(binomial(down(-2), down(-1), down(0), down(1), down(2)));
}

template <int kRows>
using GroupFor = Group<(kRows <= 16 ? 16 : kWarp)>;

/// A level as a float, plus 2^23: one logical operation, where a conversion has a quarter of the rate.
__device__ inline float raised(const uint16_t* level) { return __uint_as_float(0x4B000000U | __ldg(level)); }

/// Rows and columns outside the span read its nearest, and have no weight.
template <int kRows>
class ColumnWindow {
 public:
  __device__ explicit ColumnWindow(int window) : window_(window) {}

  __device__ TemplateSums set_template(const Plane& levels, const Placed& at, const Span& span) {
    const int column = span.left + Team::first();
    column_ = std::min(column, span.right - 1);
    top_ = span.top;
    rows_ = span.bottom - span.top;
    base_ = raised(levels.row<uint16_t>(at.y + top_) + at.x + span.left);
    const float column_weight = column < span.right ? window_weight(column, window_) : 0;
    const auto stride = static_cast<int>(levels.stride / 2);
    const uint16_t* first = levels.row<uint16_t>(at.y + top_) + at.x + column_;
    float values[kRows + 3], slopes[kRows + 3];
#pragma unroll
    for (int i = 0; i < kRows + 3; ++i) {
      const uint16_t* in = first + std::min(i - 1, rows_ + 1) * stride;
      const float here = raised(in), beyond = raised(in + 1);
      values[i] = here - base_ + (beyond - here) * at.beyond_x;
      slopes[i] = blend(beyond - raised(in - 1), raised(in + 2) - here, at.beyond_x);
    }
    const auto value = [&](int row) { return blend(values[row + 1], values[row + 2], at.beyond_y); };
    // window_weight, with no division.
    const int from_middle = top_ - window_ / 2;
    const float pace = 2 / static_cast<float>(window_ + 1), start = static_cast<float>(from_middle) * pace;
    TemplateSums s;
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      const float distance = start + static_cast<float>(row) * pace, arch = 1 - distance * distance;
      const float w = weight_[row] = row < rows_ ? column_weight * arch * arch : 0;
      const float t = t_[row] = value(row),
                  x = x_[row] = blend(slopes[row + 1], slopes[row + 2], at.beyond_y);
      const float y = y_[row] = value(row + 1) - value(row - 1);
      s = {s.one + w,        s.x + w * x,      s.y + w * y,      s.t + w * t,      s.xx + w * x * x,
           s.xy + w * x * y, s.yy + w * y * y, s.xt + w * x * t, s.yt + w * y * t, s.tt + w * t * t};
    }
    return {Team::sum(s.one), Team::sum(s.x),  Team::sum(s.y),  Team::sum(s.t),  Team::sum(s.xx),
            Team::sum(s.xy),  Team::sum(s.yy), Team::sum(s.xt), Team::sum(s.yt), Team::sum(s.tt)};
  }

  __device__ DifferenceSums compare(const Plane& levels, const Placed& at) const {
    const auto stride = static_cast<int>(levels.stride / 2);
    const uint16_t* first = levels.row<uint16_t>(at.y + top_) + at.x + column_;
    const auto across = [&](int row) {
      const uint16_t* in = first + std::min(row, rows_) * stride;
      const float here = raised(in);
      return here - base_ + (raised(in + 1) - here) * at.beyond_x;
    };
    DifferenceSums s;
    float above = across(0);
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      const float below = across(row + 1);
      const float d = blend(above, below, at.beyond_y) - t_[row], wd = weight_[row] * d;
      above = below;
      s = {s.d + wd, s.xd + x_[row] * wd, s.yd + y_[row] * wd, s.td + t_[row] * wd, s.dd + d * wd};
    }
    return {Team::sum(s.d), Team::sum(s.xd), Team::sum(s.yd), Team::sum(s.td), Team::sum(s.dd)};
  }

 private:
  using Team = GroupFor<kRows>;

  int window_, column_ = 0, top_ = 0, rows_ = 0;
  float base_ = 0;
  float weight_[kRows], x_[kRows], y_[kRows], t_[kRows];
};

template <int kRows, bool kAffine>
__global__ void __launch_bounds__(kThreads, kRows <= 16 && !kAffine ? 8 : 1)
    match_kernel(const __grid_constant__ MatchJob job) {
  using Team = GroupFor<kRows>;
  const int index = thread_x() / Team::step();
  if (index >= job.count) return;
  const Feature before = job.features[index];
  Team::share_writes();  // all have read it before the first may write it
  ColumnWindow<kRows> window(job.settings.window);
  Match match = match_feature(window, job, before.at);
  if constexpr (kAffine) match = refine_affine(Team(), AffineColumns<Team>(), job, before, match);
  if (Team::first() == 0) job.features[index] = {match.at, match.residual, before.slot};
}

template <int kRows>
void launch_match(const Executor& executor, const MatchJob& job) {
  launch(executor, grid_over(job.count * (kRows <= 16 ? 16 : kWarp), 1, kThreads),
         job.settings.affine ? match_kernel<kRows, true> : match_kernel<kRows, false>, job);
}

}  // namespace

void HalveKernel::cuda(const Executor& executor, const HalveJob& job) {
  launch(executor, grid_over(job.target.width, job.target.height, {kWarp, 4}), halve_kernel, job);
}

void MatchKernel::cuda(const Executor& executor, const MatchJob& job) {
  const int window = job.settings.window;
  (window <= 15   ? launch_match<15>
   : window <= 21 ? launch_match<21>
                  : launch_match<kMaxWindow>)(executor, job);
}

}  // namespace keen
