#include "kernels/inspect/health/monitor.h"

namespace keen {

Condition scaled(Condition condition, double scale) {
  for (double* level : {&condition.light, &condition.across, &condition.down, &condition.noise})
    *level *= scale;
  return condition;
}

HealthMonitor::HealthMonitor(const Baseline& baseline, double scale)
    : expected_(baseline), first_width_(baseline.usual.width) {
  Condition& usual = expected_.usual = scaled(expected_.usual, scale);
  for (double* detail : {&usual.across, &usual.down}) *detail = without_noise(*detail, usual.noise);
}

/// Half of the noise's part is left in, since a faint pattern would otherwise be lost in its error.
double HealthMonitor::without_noise(double detail, double noise) const {
  return expected_.noise_is_the_cameras && detail > 0
             ? std::sqrt(std::max(detail * detail - noise * noise, 0.0))
             : detail;
}

Reason HealthMonitor::diagnose_change(const Condition& now) const {
  const Reason reason = diagnose(now, false);
  if (reason == Reason::too_dark || reason == Reason::clipped) return reason;
  return has_narrowed(now) ? Reason::material_narrowed : Reason::none;
}

bool HealthMonitor::has_narrowed(const Condition& now) const {
  const double width = expected_.usual.width;
  // Material that has never shown an edge has none that could wander.
  if (first_width_ == now.full_width) return now.width < width;
  return now.width <
         width - std::max(kWideWebLoss * width, std::min<double>(now.width_error, kNarrowWebLoss * width));
}

Reason HealthMonitor::diagnose(const Condition& now, bool line_scan) const {
  const Condition usual = now.is_rotated ? expected_.usual.rotated() : expected_.usual;
  const double light = (now.light + 1) / (usual.light + 1);
  if (light * expected_.light_tolerance < 1) return Reason::too_dark;
  if (now.clipped > usual.clipped + expected_.clipped_tolerance) return Reason::clipped;

  // Detail falls with the light. What is no more than noise, or far less than the other way has, may come and
  // go.
  const double minimum = std::max(expected_.noise_is_the_cameras ? 2 * usual.noise : 0,
                                  kFaintDirection * std::max(usual.across, usual.down));
  const auto kept = [&](double detail, double before) {
    return detail >= 0 && before > minimum
               ? without_noise(detail, std::min(now.noise, usual.noise)) / (before * std::min(light, 1.0))
               : HUGE_VAL;
  };
  const double across = kept(now.across, usual.across), down = kept(now.down, usual.down);
  if (const auto [less, more] = std::minmax(across, down); less * expected_.detail_tolerance < 1) {
    // A blur takes some of the detail each way. If it is all there one way, the material has changed.
    if (std::isinf(more) || more * kRefitResidual < 1) return Reason::out_of_focus;
    return line_scan && down < across ? Reason::stalled : Reason::pattern_changed;
  }
  if (now.noise > usual.noise * expected_.noise_tolerance) return Reason::noise_rose;

  const auto has_grown = [&](double detail, double before) {
    return without_noise(detail, now.noise) >
           std::max(before, usual.noise) * expected_.detail_tolerance * std::max(light, 1.0);
  };
  if ((expected_.bounds_growth && light > expected_.light_tolerance) ||
      ((expected_.bounds_growth || bounds_detail_) &&
       (has_grown(now.across, usual.across) || has_grown(now.down, usual.down))))
    return Reason::pattern_changed;
  if (has_narrowed(now)) return Reason::material_narrowed;
  return has_changed_traits(now, light) ? Reason::pattern_changed : Reason::none;
}

bool HealthMonitor::has_changed_traits(const Condition& now, double light) const {
  Traits change;
  for (int i = 0; i < kTraits; ++i) change[i] = now.traits[i] - expected_.usual.traits[i];
  // More light gives more contrast, and the loss of contrast has a reason of its own.
  change[kPatternContrast] = std::max(0.0, change[kPatternContrast] - std::log(std::max(light, 1.0)));
  // In much less light, the runs that had least are no longer told from smooth ones.
  const bool is_faint = light * kRefitResidual < 1;
  change[kSmoothShare] = is_faint ? 0 : std::max(0.0, change[kSmoothShare]);
  for (int i = 0; i < kTraits; ++i) {
    if (expected_.trait_tolerances[i] > 0 && std::abs(change[i]) > expected_.trait_tolerances[i]) return true;
  }
  return false;
}

void HealthMonitor::accept(const Condition& now) {
  expected_.usual.noise = now.noise;
  first_width_ = expected_.usual.width = now.width;
  expected_.usual.traits[kSmoothShare] = now.traits[kSmoothShare];  // it is measured against the noise
}

}  // namespace keen
