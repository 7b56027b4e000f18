// RANSAC with a soft count, and then reweighted least squares. Each cell has one vote however bold its detail
// is, so a motion wins by its area. Votes count for more where they reach round the picture, as a background
// does and a passer-by does not. To change between two layers would jolt the picture, so the cells that
// were background in the pictures before decide, unless they are outvoted for long.
#include "kernels/stabilize/background.h"

#include "common/random.h"

namespace keen {
namespace {

/// Two cells of a background that has a third of them are drawn together at least once, 999 times in 1,000.
constexpr int kTrials = 60;
/// In pixels. Soft detail is tracked well within this, and a cell that misses by it has a quarter of a vote.
constexpr double kTolerance = 0.7;
/// Parallax and a rolling shutter leave cells of the background this far off; chance matches lie further.
constexpr double kInlierDistance = 2;
/// The last fit narrows to so many times the inliers' median error, to shed things that move slowly, but not
/// to less than the best tracks' noise.
constexpr double kMedians = 2.5, kMinTolerance = 0.1;
constexpr int kRefinements = 4;
/// Trust follows a cell within about five frames. One with none still has this much of a vote.
constexpr double kTrustRate = 0.2, kLeastTrust = 0.1;
/// The background is taken to have been mistaken once another motion has had so many times its votes for so
/// many pictures in a row. Something that crosses close to the lens is gone sooner.
constexpr double kClearLead = 1.3;
constexpr int kMaxOutvoted = 25;
/// What is narrower than this share of the picture may be a passer-by in front of a blank wall.
constexpr double kMinWidthShare = 0.5;

/// Geman and McClure's weight.
double agreement(double squared_error, double tolerance) {
  const double share = tolerance * tolerance / (tolerance * tolerance + squared_error);
  return share * share;
}

/// The sides of the box round the cells that lie within `distance` of a motion.
Vec2 reach_of(std::span<const CellMotion> cells, const AffineMap& map, double distance) {
  Vec2 low{HUGE_VAL, HUGE_VAL}, high = -low;
  for (const CellMotion& cell : cells) {
    if (cell.error(map) > distance * distance) continue;
    low = {std::min(low.x, cell.from.x), std::min(low.y, cell.from.y)};
    high = {std::max(high.x, cell.from.x), std::max(high.y, cell.from.y)};
  }
  return high.x < low.x ? Vec2{} : high - low;
}

std::vector<double> inlier_errors(std::span<const CellMotion> cells, const AffineMap& map) {
  std::vector<double> errors;
  for (const CellMotion& cell : cells) {
    if (const double error = cell.error(map); error <= kInlierDistance * kInlierDistance)
      errors.push_back(error);
  }
  return errors;
}

AffineMap refitted(std::span<const CellMotion> cells, const AffineMap& map, double tolerance) {
  SimilarityFit fit;
  for (const CellMotion& cell : cells) fit.add(cell, agreement(cell.error(map), tolerance));
  return fit.result();
}

}  // namespace

BackgroundVote::Candidate BackgroundVote::candidate(std::span<const CellMotion> cells,
                                                    const AffineMap& map) const {
  double all = 0, trusted = 0;
  for (const CellMotion& cell : cells) {
    const double vote = agreement(cell.error(map), kTolerance);
    all += vote;
    trusted += vote * (kLeastTrust + trust_[cell.cell]);
  }
  const Vec2 reach = reach_of(cells, map, kTolerance);
  const double extent = std::sqrt(reach.x * reach.y);
  return {map, all * extent, trusted * extent};
}

AffineMap BackgroundVote::elect(std::span<const CellMotion> cells) {
  // Half of the pairs are drawn by trust, so that a background that is mostly hidden is still tried.
  std::vector<double> running_trust;
  running_trust.reserve(cells.size());
  double sum = 0;
  for (const CellMotion& cell : cells) running_trust.push_back(sum += kLeastTrust + trust_[cell.cell]);
  Random random(1);
  const auto draw = [&](bool by_trust) {
    if (!by_trust) return cells[random.next() % cells.size()];
    return cells[std::lower_bound(running_trust.begin(), running_trust.end() - 1, random.uniform(0, sum)) -
                 running_trust.begin()];
  };

  Candidate largest, trusted;
  for (int trial = 0; trial < kTrials; ++trial) {
    SimilarityFit pair;
    for (int i = 0; i < 2; ++i) pair.add(draw(trial % 2 == 0));
    // Two soft cells give a rougher motion than two sharp ones, which must not count against theirs.
    const Candidate tried = candidate(cells, refitted(cells, pair.result(), kTolerance));
    if (tried.votes > largest.votes) largest = tried;
    if (tried.trusted_votes > trusted.trusted_votes) trusted = tried;
  }
  outvoted_ = largest.votes > kClearLead * trusted.votes ? outvoted_ + 1 : 0;
  if (outvoted_ <= kMaxOutvoted) return trusted.map;
  reset(static_cast<int>(trust_.size()));
  return largest.map;
}

Motion BackgroundVote::decide(std::span<const CellMotion> cells, double width) {
  if (cells.empty()) return {};
  AffineMap best = elect(cells);
  std::vector<double> errors;
  for (int round = 0; round < kRefinements; ++round) {
    if ((errors = inlier_errors(cells, best)).empty()) return {};
    const auto median = errors.begin() + std::ssize(errors) / 2;
    std::ranges::nth_element(errors, median);
    best = refitted(cells, best, std::clamp(kMedians * std::sqrt(*median), kMinTolerance, kInlierDistance));
  }
  if (reach_of(cells, best, kInlierDistance).x < kMinWidthShare * width) return {};

  for (const CellMotion& cell : cells)
    trust_[cell.cell] = std::lerp(trust_[cell.cell], agreement(cell.error(best), kTolerance), kTrustRate);
  return {best, static_cast<int>(errors.size())};
}

}  // namespace keen
