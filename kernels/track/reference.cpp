#include "kernels/track/affine.h"
#include "kernels/track/corner.h"

namespace keen {
namespace {

class PlainWindow {
 public:
  explicit PlainWindow(int window) : window_(window) {}

  TemplateSums set_template(const Plane& levels, const Placed& at, const Span& span) {
    base_ = sample(levels, at, span.left, span.top);
    pixels_.clear();
    TemplateSums s;
    for (int row = span.top; row < span.bottom; ++row) {
      for (int column = span.left; column < span.right; ++column) {
        const float w = window_weight(column, window_) * window_weight(row, window_);
        const float t = sample(levels, at, column, row) - base_;
        const float x = sample(levels, at, column + 1, row) - sample(levels, at, column - 1, row);
        const float y = sample(levels, at, column, row + 1) - sample(levels, at, column, row - 1);
        pixels_.push_back({column, row, w, x, y, t});
        s = {s.one + w,        s.x + w * x,      s.y + w * y,      s.t + w * t,      s.xx + w * x * x,
             s.xy + w * x * y, s.yy + w * y * y, s.xt + w * x * t, s.yt + w * y * t, s.tt + w * t * t};
      }
    }
    return s;
  }

  DifferenceSums compare(const Plane& levels, const Placed& at) const {
    DifferenceSums s;
    for (const auto& [column, row, w, x, y, t] : pixels_) {
      const float d = sample(levels, at, column, row) - base_ - t;
      s = {s.d + w * d, s.xd + w * x * d, s.yd + w * y * d, s.td + w * t * d, s.dd + w * d * d};
    }
    return s;
  }

 private:
  struct Pixel {
    int column, row;
    float weight, x, y, t;
  };

  static float sample(const Plane& levels, const Placed& at, int column, int row) {
    const auto level = [&](int dx, int dy) {
      return static_cast<float>(levels.sample(at.x + column + dx, at.y + row + dy));
    };
    return blend(blend(level(0, 0), level(1, 0), at.beyond_x), blend(level(0, 1), level(1, 1), at.beyond_x),
                 at.beyond_y);
  }

  int window_;
  float base_ = 0;
  std::vector<Pixel> pixels_;
};

}  // namespace

void HalveKernel::reference(const HalveJob& job) {
  const Plane& in = job.source;
  for (int y = 0; y < job.target.height; ++y) {
    const auto down = [&](int x) {
      const auto at = [&](int dy) {
        return in.sample(replicate(x, in.width), replicate(2 * y + dy, in.height));
      };
      return binomial(at(-2), at(-1), at(0), at(1), at(2));
    };
    for (int x = 0; x < job.target.width; ++x)
      job.target.set(
          x, y, 0, binomial(down(2 * x - 2), down(2 * x - 1), down(2 * x), down(2 * x + 1), down(2 * x + 2)));
  }
}

void CornerKernel::reference(const CornerJob& job) {
  std::fill_n(job.cells, job.columns() * job.rows(), CornerKey{});
  for (int y = job.margin; y < job.levels.height - job.margin; ++y) {
    for (int x = job.margin; x < job.levels.width - job.margin; ++x) {
      GradientMoments sums;
      for (int i = 0; i < 9; ++i) {
        sums = sums + sobel_moments([&](int dx, int dy) {
                 return job.levels.sample(x + i % 3 - 1 + dx, y + i / 3 - 1 + dy) >> kCornerShift;
               });
      }
      int32_t& best = job.cells[y / kCornerCell * job.columns() + x / kCornerCell].bits;
      best = std::max(best, corner_key(sums, x, y));
    }
  }
}

void MatchKernel::reference(const MatchJob& job) {
  match_features<PlainWindow, AffineColumns<Alone>>(job, 0, job.count);
}

}  // namespace keen
