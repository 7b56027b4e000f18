// Any repeat may serve as a neighbour. The nearest suit rough or drifting material; on rigid material with
// sharp edges, those that lie a whole number of pixels away are better, as they need no interpolation.
// So both kinds are tried on a sample of the plane, and ranked by how well they match.
#include "kernels/inspect/locate/lattice/plan.h"

#include "common/numerics.h"
#include "kernels/lattice/probe.h"

namespace keen {
namespace {

constexpr size_t kNearest = 32;
constexpr size_t kNearlyWhole = 56;
/// To measure the misfit and noise of material whose ranking is known.
constexpr size_t kEnoughTried = 8;
/// Closer neighbours would often lie inside the same defect.
constexpr double kComfortableDistance = 10;
/// Two points closer than this to one row, column or lattice line may lie on one faulty line.
constexpr double kLineWidth = 2.9;

struct Candidate {
  Steps steps;
  Vec2 offset;  ///< at the centre
  double cost = 0;
  double edge_misfit = 0;  ///< the variance on edges that noise does not explain
  bool on_own_line = false;
};

/// A ranking's offsets are in these parts of a pixel, and its costs in these parts of the least.
constexpr double kRankedPixel = 4, kRankedCost = 1024;

Samples ranking_of(const std::vector<Candidate>& ranked) {
  const double minimum = std::ranges::min(ranked, {}, &Candidate::cost).cost;
  Samples ranking(3, static_cast<int>(ranked.size()));
  for (int i = 0; i < ranking.height; ++i) {
    const Candidate& c = ranked[i];
    const double row[] = {c.offset.x * kRankedPixel, c.offset.y * kRankedPixel,
                          c.cost / minimum * kRankedCost};
    std::ranges::transform(row, &ranking.at(0, i), [](double value) {
      return static_cast<int16_t>(std::clamp<double>(std::round(value), -kQ15One, kQ15One));
    });
  }
  return ranking;
}

/// The cost of the ranked offset that lies within `near` of this one or its opposite. Others come last.
double cost_in(const Samples& ranking, Vec2 offset, double near) {
  for (int i = 0; i < ranking.height; ++i) {
    const Vec2 ranked = Vec2{1.0 * ranking.at(0, i), 1.0 * ranking.at(1, i)} * (1 / kRankedPixel);
    if (std::min(dot(ranked - offset, ranked - offset), dot(ranked + offset, ranked + offset)) < near * near)
      return std::max<double>(ranking.at(2, i), 1);
  }
  return kQ15One;
}

double distance_from_whole(Vec2 v) {
  return (v - Vec2{1.0 * floor_of(v.x + 0.5), 1.0 * floor_of(v.y + 0.5)}).length();
}

/// One of each opposed pair.
std::vector<Candidate> worth_trying(const Plane& levels, const LatticeField& field) {
  const double radius = std::max(320.0, 4.5 * std::max(field.a().length(), field.b().length()));
  const auto maximum = [&](Vec2 v) { return std::min(80, static_cast<int>(radius / v.length())); };
  std::vector<Candidate> all;
  for (int b = 0; b <= maximum(field.b()); ++b) {
    for (int a = b == 0 ? 1 : -maximum(field.a()); a <= maximum(field.a()); ++a) {
      const Vec2 offset = field.a() * a + field.b() * b;
      if (std::abs(offset.x) < levels.width - 4 && std::abs(offset.y) < levels.height - 4)
        all.push_back({{a, b}, offset});
    }
  }
  std::vector<Candidate> chosen;
  const auto take_first_by = [&](size_t count, auto key) {
    // Fine repeats give many thousands. Ties go to the nearer.
    for (Candidate& c : all) c.cost = key(c);
    const auto end = all.begin() + static_cast<ptrdiff_t>(std::min(count, all.size()));
    std::ranges::partial_sort(all, end, {}, [](const Candidate& c) {
      return std::tuple(c.cost, dot(c.offset, c.offset), c.steps.b, c.steps.a);
    });
    chosen.insert(chosen.end(), all.begin(), end);
    all.erase(all.begin(), end);
  };
  take_first_by(kNearest, [](const Candidate& c) { return c.offset.length(); });
  // Long repeats, and patterns that repeat one way only, have few of these among the nearest.
  take_first_by(8, [](const Candidate& c) { return c.steps.b == 0 ? c.offset.length() : HUGE_VAL; });
  take_first_by(8, [](const Candidate& c) {
    return c.steps.b != 0 && c.steps.a != 0 ? std::abs(c.steps.a) + c.steps.b : INT32_MAX;
  });
  take_first_by(kNearlyWhole,
                [](const Candidate& c) { return distance_from_whole(c.offset) + 3e-4 * c.offset.length(); });
  return chosen;
}

Shift nearest_pixel(Vec2 offset) {
  return {static_cast<int>(std::lround(offset.x)), static_cast<int>(std::lround(offset.y))};
}

/// Returns the pixel that the weights count from. Within `near` of a whole pixel they follow its slope,
/// and elsewhere a cubic.
int set_weights(double position, double near, double total, int16_t (&weights)[4]) {
  const auto fixed = [&](double weight) {
    return static_cast<int16_t>(std::min(floor_of(weight * total) | 1, 32767));
  };
  const double nearest = std::round(position);
  if (std::abs(position - nearest) <= near) {
    weights[0] = fixed((nearest - position) / 2);
    weights[1] = fixed(1);
    return static_cast<int>(nearest);
  }
  const auto cubic = cubic_weights(position - std::floor(position));
  weights[0] = fixed(cubic[0]);
  weights[2] = fixed(cubic[2] + cubic[0]);
  weights[3] = fixed(cubic[3]);
  weights[1] = fixed(1 - (weights[2] + weights[3]) / total);
  return static_cast<int>(std::floor(position));
}

/// `gain` makes up for uneven light.
Neighbour neighbour_at(Vec2 offset, double near, double gain) {
  Neighbour n;
  n.dx = set_weights(offset.x, near, 32768, n.across);
  n.dy = set_weights(offset.y, near, 16384 * std::clamp(gain, 0.6, 1.5), n.down);  // more could overflow
  return n;
}

class Planner {
 public:
  explicit Planner(const PlanInput& input)
      : levels_(input.levels),
        ignored_(input.ignored),
        field_(input.field),
        light_(input.light),
        quantum_(input.quantum),
        ranking_(input.ranking),
        probe_(levels_, field_, ignored_) {
    if (ignored_.data)
      ignored_area_.emplace(levels_.width, levels_.height,
                            [&](int x, int y) { return ignored_.sample(x, y) != 0; });
    rank(worth_trying(levels_, field_), contrast_out_of_phase());
  }

  /// `min_count` is the least number of different neighbours that a tile must have.
  std::optional<Plan> plan(int side, size_t min_count) const {
    const auto [shortest, longest] = std::minmax({field_.a().length(), field_.b().length()});
    Plan plan{{side, levels_.width, levels_.height}};
    plan.link_distance = std::clamp(static_cast<int>(shortest / 3), kLinkDistance, 32);
    plan.strength = strength_;
    plan.misfit = misfit_;
    plan.ranking = ranking_;
    std::vector<const Candidate*> chosen, favourites;
    choose({}, favourites);
    for (int index = 0; index < plan.grid.count(); ++index) {
      const Rect tile = plan.grid.tile(index);
      const auto suits = [&](const Candidate* c) {
        return keeps_inside(tile, offset_for(tile, *c)) && !meets_ignored(tile, offset_for(tile, *c));
      };
      std::ranges::all_of(favourites, suits) ? void(chosen = favourites) : choose(tile, chosen);
      if (chosen.size() < min_count) return {};
      plan.tiles.push_back(tile_plan(tile, chosen));
    }
    plan.noise_range = static_cast<int>(std::clamp(3.2 * residual_sigma_, 6.0, 8000.0));
    // Where every tile holds whole repeats, the usual misfit is in the noise that is measured for windows.
    const double usual = median_of(plan.tiles, [](const TilePlan& tile) { return tile.slack; });
    for (TilePlan& tile : plan.tiles)
      tile.pool_slack = static_cast<int16_t>(std::max(0.0, tile.slack - (longest > 20 ? 0 : usual)));
    return plan;
  }

 private:
  /// Returns how far the pattern differs from itself out of phase.
  double contrast_out_of_phase() {
    double contrast = 0;
    const Vec2 a = field_.a();
    const Vec2 b = field_.b();
    for (const Vec2 part :
         {a * 0.5, b * 0.5, (a + b) * 0.5, (a + b) * (1.0 / 3), (a - b) * (1.0 / 3), (a + b) * 0.15}) {
      const double mismatch = probe_.mismatch(Probe::Pixels::any, part.rounded()).capped() +
                              probe_.mismatch(Probe::Pixels::edges, part.rounded()).capped();
      if (std::isfinite(mismatch)) contrast = std::max(contrast, mismatch);
    }
    return contrast;
  }

  double good_mismatch(Probe::Pixels pixels, const Candidate& c) const {
    return probe_.mismatch(pixels, field_, c.steps).without_outliers();
  }

  double ranked_cost(const Candidate& c) const {
    return cost_in(ranking_, c.offset, std::min(field_.a().length(), field_.b().length()) / 2);
  }

  /// With a ranking to keep to, only the nearest and the first in it need be tried. This takes out the
  /// others, and gives those that are ranked.
  std::vector<Candidate> take_trusted(std::vector<Candidate>& tried) const {
    if (ranking_.empty() || tried.size() <= 2 * kEnoughTried) return {};
    for (Candidate& c : tried) c.cost = ranked_cost(c);
    std::ranges::stable_sort(tried.begin() + kEnoughTried, tried.end(), {}, &Candidate::cost);
    std::vector<Candidate> trusted(tried.begin() + 2 * kEnoughTried, tried.end());
    tried.resize(2 * kEnoughTried);
    std::erase_if(trusted, [](const Candidate& c) { return c.cost == kQ15One; });
    return trusted;
  }

  void rank(std::vector<Candidate> tried, double contrast) {
    // A mismatch over this is the variance of one pixel's noise, however much interpolation smooths.
    const auto noises = [](const Candidate& c) { return 1 + noise_gain(c.offset); };
    const std::vector<Candidate> trusted = take_trusted(tried);
    double best = HUGE_VAL;
    for (Candidate& c : tried) {
      // Were a large defect to count, the repeats that lie along it would match best, and it would be its own
      // reference.
      Mismatch on_edges = probe_.mismatch(Probe::Pixels::edges, field_, c.steps);
      const double capped = on_edges.capped();
      c.edge_misfit = std::min(capped, 2 * on_edges.without_outliers());
      c.cost = (good_mismatch(Probe::Pixels::any, c) + c.edge_misfit) / noises(c);
      best = std::min(best, c.cost);
    }
    // Noise alone matches as well out of phase as in.
    const double out_of_phase = contrast / 2;
    if (!(best < 0.7 * out_of_phase)) return;
    strength_ = std::sqrt((out_of_phase - best) / 2);
    misfit_ = best / out_of_phase;
    // A ramp of light matches itself in some direction, but not along both vectors.
    for (const Candidate& c : tried) {
      const bool basis =
          c.steps.a + c.steps.b == 1 && (c.steps.b == 0 || (c.steps.a == 0 && !field_.stripes));
      if (basis && std::isfinite(c.cost) && c.cost > 0.9 * out_of_phase) return;
    }
    std::erase_if(tried, [&](const Candidate& c) { return !(c.cost <= (best + out_of_phase) / 2); });
    std::stable_sort(tried.begin(), tried.end(),
                     [](const Candidate& p, const Candidate& q) { return p.cost < q.cost; });

    const size_t sampled = std::min<size_t>(4, tried.size());
    for (size_t i = 0; i < sampled; ++i) {
      noise_ +=
          good_mismatch(Probe::Pixels::flat, tried[i]) / noises(tried[i]) / static_cast<double>(sampled);
    }
    noise_ = std::min(noise_, best / 2);
    residual_sigma_ =
        std::max(std::sqrt(1.25 * good_mismatch(Probe::Pixels::any, tried[0]) / noises(tried[0])),
                 kRoundingNoise * quantum_);
    for (Candidate& c : tried) {
      const double length = c.offset.length();
      c.edge_misfit = std::max(0.0, c.edge_misfit - 1.15 * noise_ * noises(c));
      c.cost = (c.cost + 1) * (1 + length / 1000 + 0.1 * std::max(0.0, kComfortableDistance - length));
    }
    if (misfit_ > kRoughMisfit && ranking_.empty()) ranking_ = ranking_of(tried);
    if (misfit_ > kRoughMisfit) tried.insert(tried.end(), trusted.begin(), trusted.end());
    for (Candidate& c : tried) {
      if (misfit_ > kRoughMisfit) c.cost = ranked_cost(c);
      candidates_.push_back(c);
      candidates_.push_back({-c.steps, -c.offset, c.cost, c.edge_misfit});
    }
    std::stable_sort(candidates_.begin(), candidates_.end(),
                     [](const Candidate& p, const Candidate& q) { return p.cost < q.cost; });
    for (const Vec2 direction : {Vec2{1, 0}, Vec2{0, 1}, field_.a().unit(), field_.b().unit()})
      lines_.push_back(direction);
    for (Candidate& c : candidates_) c.on_own_line = share_a_line(c.offset);
  }

  Vec2 offset_for(const Rect& tile, const Candidate& c) const {
    return field_.offset(c.steps, centre_of(tile));
  }

  /// What is ignored is not the pattern, so it makes a poor neighbour.
  bool meets_ignored(const Rect& tile, Vec2 offset) const {
    if (!ignored_area_) return false;
    const Shift shift = nearest_pixel(offset);
    return ignored_area_->over(intersection(tile.moved(shift.dx, shift.dy).grown(2), levels_.bounds())) > 0;
  }

  /// A fractional offset must stay a pixel inside, or interpolation would lean on the made-up border.
  bool keeps_inside(const Rect& tile, Vec2 offset) const {
    const auto along = [](double shift, int first, int last, int size) {
      const double margin = std::abs(shift - floor_of(shift + 0.5)) < 0.03 ? -0.03 : 1;
      return first + shift >= margin && last + shift <= size - 1 - margin;
    };
    return along(offset.x, tile.x, tile.right() - 1, levels_.width) &&
           along(offset.y, tile.y, tile.bottom() - 1, levels_.height);
  }

  bool share_a_line(Vec2 between) const {
    return dot(between, between) < kComfortableDistance * kComfortableDistance ||
           std::any_of(lines_.begin(), lines_.end(),
                       [&](Vec2 line) { return std::abs(cross(line, between)) < kLineWidth; });
  }

  /// The cheapest neighbours, such that a faulty line seldom passes through two of the five points. With no
  /// tile, they are those that any tile takes if it can.
  void choose(const std::optional<Rect>& tile, std::vector<const Candidate*>& chosen) const {
    chosen.clear();
    while (chosen.size() < kNeighbours) {
      const Candidate* best = nullptr;
      double best_cost = HUGE_VAL;
      for (const Candidate& c : candidates_) {
        if (c.cost >= best_cost) break;
        double penalty = c.on_own_line ? 2 : 1;
        if (c.cost * penalty >= best_cost || (tile && !keeps_inside(*tile, offset_for(*tile, c)))) continue;
        for (const Candidate* other : chosen) {
          if (other == &c) penalty = HUGE_VAL;
          // Two on the pixel's own line would make a faulty line its own reference. With one vector, though,
          // the material may match nowhere else.
          if (share_a_line(c.offset - other->offset))
            penalty += !field_.stripes && c.on_own_line && other->on_own_line ? 100 : 1;
        }
        if (c.cost * penalty >= best_cost) continue;
        if (tile && meets_ignored(*tile, offset_for(*tile, c))) penalty *= 1000;
        if (c.cost * penalty < best_cost) std::tie(best, best_cost) = std::pair(&c, c.cost * penalty);
      }
      if (!best) return;
      chosen.push_back(best);
    }
  }

  TilePlan tile_plan(const Rect& tile, const std::vector<const Candidate*>& chosen) const {
    TilePlan plan;
    double misfit = 0, drift = 0;
    // A slope errs by the square of the distance, which on an edge must stay well under the noise.
    const double near = std::min(0.2, std::sqrt(0.4 * residual_sigma_ / (probe_.edge_range() + 1)));
    for (size_t i = 0; i < kNeighbours; ++i) {
      const Candidate& c = *chosen[i % chosen.size()];
      const Vec2 offset = offset_for(tile, c);
      plan.neighbours[i] =
          neighbour_at(offset, near, light_.at(centre_of(tile)) / light_.at(centre_of(tile) + offset));
      // One offset serves the whole tile, though a lens changes it from corner to corner.
      for (const int x : {tile.x, tile.right()})
        drift = std::max(drift, (field_.offset(c.steps, {1.0 * x, 1.0 * tile.y}) - offset).length());
      if (i == 0) plan.edge = nearest_pixel(offset);
      misfit += c.edge_misfit / kNeighbours;
    }

    constexpr double kGainByCount[] = {0.79, 0.91, 0.94, 1};
    plan.gain = static_cast<int16_t>(32767 * kGainByCount[chosen.size() - 1]);
    // Rough material's misfit lies all over, and not on edges. It is measured, and evened out, later.
    if (misfit_ > kRoughMisfit) return plan;

    // On an edge the threshold should be as many sigmas of noise and misfit together as elsewhere of noise.
    const double residual_noise = 1.25 * noise_;
    const double allowance = 4 * (std::sqrt(residual_noise + misfit) - std::sqrt(residual_noise));
    plan.slack = static_cast<int16_t>(32767 * std::min(1.0, allowance / (probe_.edge_range() + 1) + drift));
    // A fitted polynomial errs most in the corners, by about twice as much, and windows add such errors up.
    if (drift > 1e-3 || !light_.even()) {
      const LatticeField::Terms terms = field_.terms_at(centre_of(tile));
      const double outward = (terms[1] * terms[1] + terms[2] * terms[2]) / 2;
      plan.pool_gain = to_q15(1.2 / (1 + 1.5 * outward * outward));
    }
    return plan;
  }

  Plane levels_, ignored_;
  LatticeField field_;
  Light light_;
  int quantum_;
  Samples ranking_;
  Probe probe_;
  std::optional<SummedArea> ignored_area_;
  double residual_sigma_ = 0, strength_ = 0, misfit_ = 0;
  double noise_ = 0;                   ///< the variance of one pixel
  std::vector<Candidate> candidates_;  ///< cheapest first
  std::vector<Vec2> lines_;
};

}  // namespace

std::optional<Plan> make_plan(const PlanInput& input) {
  const Planner planner(input);
  // Smaller tiles find neighbours where a frame holds few repeats.
  constexpr std::pair<int, size_t> kAttempts[] = {{32, 4}, {16, 4}, {32, 2}, {16, 2}, {16, 1}, {8, 1}};
  for (const auto& [side, min_count] : kAttempts) {
    if (auto plan = planner.plan(side, min_count)) return plan;
  }
  return {};
}

}  // namespace keen
