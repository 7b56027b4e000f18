// How high the scores of good frames go, as far as a few of them tell.
#pragma once

#include "common/numerics.h"

namespace keen {

/// The logarithms of the scores are taken to be normal. Quantiles give their spread, so that an odd frame or
/// two have little say.
class Tail {
 public:
  /// `usual_spread` is that of most products, and counts for a few frames. There must be a score, and all
  /// must be over zero.
  Tail(std::vector<double> scores, double usual_spread) : usual_spread_(usual_spread) {
    constexpr double kUsualFrames = 8;
    for (double& score : scores) score = std::log(score);
    std::ranges::sort(scores, std::greater());
    const auto count = static_cast<double>(scores.size());
    const auto quantile = [&](double share) { return quantile_of(scores, share, std::identity()); };
    median_ = quantile(0.5);
    second_ = scores[scores.size() > 2 ? 1 : 0];
    const double seen = (quantile(0.9) - quantile(0.25)) / 1.956;
    // A few frames tell both poorly, which widens the range of the next one.
    spread_ = std::sqrt(((count - 1) * seen * seen + kUsualFrames * usual_spread * usual_spread) /
                        (count - 1 + kUsualFrames)) *
              (1 + 1.25 / count);
    core_spread_ = median_of(scores, [&](double score) { return std::abs(score - median_); }) / 0.6745;
  }

  double median() const { return std::exp(median_); }
  /// So many deviations above the median. If two frames come near that, the tail is longer than a normal one,
  /// and the limit lies up to one deviation higher.
  double limit(double deviations) const {
    constexpr double kPastSecond = 0.7;
    return std::exp(median_ + spread_ * std::clamp((second_ - median_) / spread_ + kPastSecond, deviations,
                                                   deviations + 1));
  }
  /// Whether a score lies far past any that the middle half of the frames suggest.
  bool is_odd(double score) const {
    constexpr double kOddDeviations = 5;
    return std::log(score) > median_ + kOddDeviations * std::max(core_spread_, usual_spread_);
  }

 private:
  double usual_spread_, median_, second_, spread_, core_spread_;
};

}  // namespace keen
