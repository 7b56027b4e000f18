// Pyramidal Lucas-Kanade for one feature, in the inverse form: gradients are the template's, and are taken
// once. Each back end brings a `Window`, which does the sums over pixels:
//
//   TemplateSums set_template(const Plane& levels, const Placed& at, const Span& span);
//   DifferenceSums compare(const Plane& levels, const Placed& at);
#pragma once

#include "kernels/track/track.h"

namespace keen {

/// Where a window's first pixel lies: on a pixel, and a fraction beyond it.
struct Placed {
  int x, y;
  float beyond_x, beyond_y;

  KEEN_HD Placed(Point centre, int window) {
    const float left = std::floor(centre.x), top = std::floor(centre.y);
    x = static_cast<int>(left) - window / 2;
    y = static_cast<int>(top) - window / 2;
    beyond_x = centre.x - left;
    beyond_y = centre.y - top;
  }
};

/// The columns and rows of a window that count. The others lie outside a frame, and are never used.
struct Span {
  int left = 0, right = 0, top = 0, bottom = 0;

  /// `rim` more pixels are read around each, besides those for interpolation.
  KEEN_HD Span within(const Plane& plane, const Placed& at, int rim) const {
    return {std::max(left, rim - at.x), std::min(right, plane.width - 1 - rim - at.x),
            std::max(top, rim - at.y), std::min(bottom, plane.height - 1 - rim - at.y)};
  }
  KEEN_HD int size() const { return right - left + bottom - top; }
  KEEN_HD bool usable() const { return right - left >= 3 && bottom - top >= 3; }
};

/// Pixels count less towards the window's rim, where they are likelier to move with something else.
KEEN_HD float window_weight(int index, int window) {
  const float distance = static_cast<float>(2 * index + 1 - window) / static_cast<float>(window + 1);
  return (1 - distance * distance) * (1 - distance * distance);
}

KEEN_HD float blend(float a, float b, float share) { return a + (b - a) * share; }

/// Weighted sums of products of 1, the gradient (x, y) and the template t. Gradients are differences over two
/// pixels. Any constant may have been taken off t, so that floats keep its detail.
struct TemplateSums {
  float one = 0, x = 0, y = 0, t = 0, xx = 0, xy = 0, yy = 0, xt = 0, yt = 0, tt = 0;
};

/// Likewise with d, the other frame less the template.
struct DifferenceSums {
  float d = 0, xd = 0, yd = 0, td = 0, dd = 0;
};

/// The normal equations of a template. With lighting, what gain and offset can explain is projected out of
/// them.
class ShiftSolver {
 public:
  ShiftSolver() = default;
  KEEN_HD ShiftSolver(const TemplateSums& s, bool lighting) : lighting_(lighting), share_(1 / s.one) {
    float xx = s.xx, xy = s.xy, yy = s.yy;
    mean_ = s.t * share_;
    variance_ = (s.tt - s.t * mean_) * share_ + 1;
    if (lighting) {
      mean_x_ = s.x * share_;
      mean_y_ = s.y * share_;
      const float xt = s.xt - s.x * mean_, yt = s.yt - s.y * mean_;
      along_x_ = xt * share_ / variance_;
      along_y_ = yt * share_ / variance_;
      xx -= s.x * mean_x_ + xt * along_x_;
      xy -= s.x * mean_y_ + xt * along_y_;
      yy -= s.y * mean_y_ + yt * along_y_;
    }
    const float weakest = 0.5F * (xx + yy - std::sqrt((xx - yy) * (xx - yy) + 4 * xy * xy));
    textured_ = weakest > kMinGradient * kMinGradient * s.one && weakest > 1e-4F * (s.xx + s.yy);
    const float inverse = 2 / (xx * yy - xy * xy);
    xx_ = yy * inverse;
    xy_ = -xy * inverse;
    yy_ = xx * inverse;
  }

  KEEN_HD bool textured() const { return textured_; }
  KEEN_HD float variance() const { return variance_; }

  struct Step {
    Point back;      ///< how far the window lies past the match
    float variance;  ///< of what is left unexplained, in the template's levels
    float gain;
  };

  KEEN_HD Step step(const DifferenceSums& s) const {
    float x = s.xd, y = s.yd, variance = s.dd * share_, gain = 1;
    if (lighting_) {
      const float td = s.td - s.d * mean_;
      x -= s.d * mean_x_ + td * along_x_;
      y -= s.d * mean_y_ + td * along_y_;
      variance -= s.d * share_ * s.d * share_;
      // By the ratio of deviations, which unlike a regression holds while the windows are still apart.
      gain = std::sqrt(std::max(1 + (2 * td * share_ + variance) / variance_, 1e-4F));
      variance = (variance - (gain - 1) * (2 * td * share_ - (gain - 1) * variance_)) / (gain * gain);
    }
    return {{(xx_ * x + xy_ * y) / gain, (xy_ * x + yy_ * y) / gain}, std::max(variance, 0.0F), gain};
  }

 private:
  static constexpr float kMinGradient = 0.3F * kLevelsPerGrey;

  bool lighting_ = false, textured_ = false;
  float share_ = 0, mean_ = 0, variance_ = 0;
  float mean_x_ = 0, mean_y_ = 0, along_x_ = 0, along_y_ = 0;
  float xx_ = 0, xy_ = 0, yy_ = 0;
};

struct Match {
  Point at;
  float residual = -1;  ///< as in Feature

  KEEN_HD bool found() const { return residual >= 0; }
};

KEEN_HD float squared_distance(Point a, Point b) {
  return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);
}

KEEN_HD bool is_inside(const Plane& plane, Point p, float slack = 0) {
  return p.x >= -slack && p.y >= -slack && p.x <= static_cast<float>(plane.width - 1) + slack &&
         p.y <= static_cast<float>(plane.height - 1) + slack;
}

/// A match is accepted if it explains much of the template, and the gain is plausible.
KEEN_HD bool is_likely(float unexplained, float variance, float gain) {
  return unexplained < 0.6F * variance && gain > 0.25F && gain < 4;
}

template <class Window>
KEEN_HD Match match_level(Window& window, const MatchSettings& settings, const Plane& from, const Plane& to,
                          Point origin, Point guess, bool finest) {
  const Placed start(origin, settings.window);
  Span span = Span{0, settings.window, 0, settings.window}.within(from, start, 1);
  ShiftSolver solver;
  Point at = guess, last_step;
  const float close_enough = finest ? 0.01F * 0.01F : 0.1F * 0.1F;
  const int max_steps = finest ? 10 : 6;
  for (int steps = 1;; ++steps) {
    const Placed placed(at, settings.window);
    if (const Span seen = span.within(to, placed, 0); steps == 1 || seen.size() < span.size()) {
      span = seen;
      if (!span.usable()) return {guess};
      solver = ShiftSolver(window.set_template(from, start, span), settings.normalize_lighting);
      if (!solver.textured()) return {guess};
    }
    const ShiftSolver::Step step = solver.step(window.compare(to, placed));
    // Fine detail makes steps overshoot, and so turn back.
    const float damping = step.back.x * last_step.x + step.back.y * last_step.y < 0 ? 0.6F : 1;
    last_step = {step.back.x * damping, step.back.y * damping};
    at = {at.x - last_step.x, at.y - last_step.y};
    if (!(squared_distance(at, guess) < static_cast<float>(settings.window * settings.window)))
      return {guess};
    if (squared_distance(step.back, {}) >= close_enough && steps < max_steps) continue;
    if (!is_likely(step.variance, solver.variance(), step.gain)) return {guess};
    return {at, std::sqrt(step.variance) / kLevelsPerGrey};
  }
}

/// A coarse level that finds nothing leaves the guess as it was.
template <class Window>
KEEN_HD Match match_pyramid(Window& window, const MatchSettings& settings, const Pyramid& from,
                            const Pyramid& to, Point origin) {
  float scale = 1.0F / static_cast<float>(1 << (settings.levels - 1));
  Point guess{origin.x * scale, origin.y * scale};
  for (int level = settings.levels - 1;; --level, scale *= 2) {
    const Match match = match_level(window, settings, from.levels[level], to.levels[level],
                                    {origin.x * scale, origin.y * scale}, guess, level == 0);
    if (level == 0) return match;
    guess = {2 * match.at.x, 2 * match.at.y};
  }
}

template <class Window>
KEEN_HD Match match_feature(Window& window, const MatchJob& job, Point origin) {
  const MatchSettings& settings = job.settings;
  Match forward;
  // One loop serves both ways, so that a GPU has one copy of the code.
  for (int way = 0; way < (settings.backward_check ? 2 : 1); ++way) {
    const Match match = match_pyramid(window, settings, way == 0 ? job.from : job.to,
                                      way == 0 ? job.to : job.from, way == 0 ? origin : forward.at);
    if (way == 0) forward = match;
    const bool valid =
        way == 0 ? is_inside(job.to.levels[0], match.at) : squared_distance(match.at, origin) < 0.5F * 0.5F;
    if (!valid || !match.found() || forward.residual > static_cast<float>(settings.max_residual)) return {};
  }
  return forward;
}

}  // namespace keen
