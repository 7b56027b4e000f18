#include "kernels/follow/odds.h"

#include "kernels/follow/tuning.h"

namespace keen {

using namespace follow;

namespace {

/// A peak can be 0 or less.
double log_of(double peak) { return std::log(std::max(peak, 0.01)); }

}  // namespace

double odds_of_continuing(const FollowEvidence& evidence, bool was_in_sight) {
  const auto& surprise = evidence.unlikeness.surprise;
  const double abruptness = std::clamp((1 - evidence.quality) / (1 - kAbruptQuality), kLeastAbruptness, 1.0);
  return kUsualOdds + kPerQuality * log_of(evidence.quality) +
         kPerDrift * log_of(std::min({1.0, evidence.trusted_quality / kDriftingQuality,
                                      evidence.trusted_peak / kDriftingPeak})) -
         abruptness * (kPerShapeChange * surprise[kShapeCue] + kPerToneChange * surprise[kToneCue]) -
         kPerColourChange * surprise[kColourCue] - (was_in_sight ? 0 : kReturnCost);
}

double odds_of_recognising(const FollowEvidence& evidence, double remoteness, double growth) {
  const Unlikeness& unlikeness = evidence.unlikeness;
  return kRecognitionOdds + kPerPeak * log_of(evidence.trusted_peak) +
         kPerTrustedQuality * log_of(evidence.trusted_quality) -
         kPerShapeDistance * unlikeness.distance[kShapeCue].value_or(0) -
         kPerStrangeShape * unlikeness.surprise[kShapeCue] - kPerStrangeTone * unlikeness.surprise[kToneCue] -
         kPerStrangeColour * unlikeness.surprise[kColourCue] - kRemoteCost * remoteness +
         kPerColourLead * std::max(0.0, evidence.others_colour - unlikeness.surprise[kColourCue]) -
         kPerGrowth * std::abs(std::log(growth));
}

}  // namespace keen
