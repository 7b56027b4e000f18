// RANSAC with a soft count, and then reweighted least squares. Each cell has one vote however bold its detail
// is, so a motion wins by its area. Votes count for more where they reach round the picture, as a background
// does and a passer-by does not. To change between two layers would jolt the picture, so the cells that
// were background in the pictures before decide, unless they are outvoted for long.
#include "kernels/stabilize/background.h"

#include <bitset>

#include "common/random.h"

namespace keen {
namespace {

/// Two cells of a background that has a third of them are drawn together at least once, 999 times in 1,000.
constexpr int kTrials = 60;
/// In pixels. Soft detail is tracked well within this, and a cell that misses by it has half a vote.
constexpr double kTolerance = 0.7;
/// Blur, parallax and a rolling shutter add about this share of the motion to that, up to the next limit.
constexpr double kToleranceOfMotion = 0.1;
/// Chance matches lie further off.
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
/// What is narrower than this share of the picture may be a passer-by in front of a blank wall,
/// unless its cells have earned this much trust while more of the background showed.
constexpr double kMinWidthShare = 0.5, kEstablishedTrust = 0.4;

/// A cell that stands still has only noise to differ by, so it matches no worse than those that move. If it
/// is this many times worse, it is text with the scene moving behind it.
constexpr double kOverlayResidual = 2;
/// Rounding alone leaves this much, in grey levels.
constexpr double kMinResidual = 0.5;
/// Fewer moving cells do not show how well the scene matches.
constexpr int kMinMovingCells = 12;
/// Only the camera can move nearly all of these blocks alike. What stands still among them is dirt, or blocks
/// that an encoder has not bothered to move, so such a motion's votes count several times.
constexpr int kBlocksEachWay = 4, kMinBlocksOfCamera = 13;
constexpr double kCameraVotes = 3;

double median_of(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// A still cell with a larger residual is an overlay.
double overlay_residual(std::span<const CellMotion> cells) {
  std::vector<double> residuals;
  for (const CellMotion& cell : cells) {
    if (!cell.still) residuals.push_back(cell.residual);
  }
  if (std::ssize(residuals) < kMinMovingCells) return HUGE_VAL;
  return kOverlayResidual * std::max(median_of(std::move(residuals)), kMinResidual);
}

double tolerance_of(const AffineMap& map) {
  return std::min(kTolerance + kToleranceOfMotion * map.origin.length(), kInlierDistance);
}

/// Nearly 1 well within the tolerance, so that soft detail counts as much as sharp, and a half at it.
double agreement(double squared_error, double tolerance) {
  const double ratio = squared_error / (tolerance * tolerance);
  return 1 / (1 + ratio * ratio);
}

/// Where the cells lie that agree with a motion.
struct Spread {
  Spread(std::span<const CellMotion> cells, const AffineMap& map, double distance) {
    Vec2 low{1, 1}, high;
    for (const CellMotion& cell : cells) {
      if (cell.error(map) > distance * distance) continue;
      low = {std::min(low.x, cell.place.x), std::min(low.y, cell.place.y)};
      high = {std::max(high.x, cell.place.x), std::max(high.y, cell.place.y)};
      const Vec2 block = cell.place * kBlocksEachWay;
      if (!cell.still)
        moving_blocks.set(static_cast<int>(block.y) * kBlocksEachWay + static_cast<int>(block.x));
    }
    if (high.x >= low.x) sides = high - low;
  }

  Vec2 sides;  ///< of the box round them, as shares of the picture's
  std::bitset<size_t{kBlocksEachWay} * kBlocksEachWay> moving_blocks;
};

std::vector<double> inlier_errors(std::span<const CellMotion> cells, const AffineMap& map) {
  std::vector<double> errors;
  for (const CellMotion& cell : cells) {
    if (const double error = cell.error(map); error <= kInlierDistance * kInlierDistance)
      errors.push_back(error);
  }
  return errors;
}

}  // namespace

AffineMap BackgroundVote::refitted(std::span<const CellMotion> cells, const AffineMap& map,
                                   double tolerance) const {
  SimilarityFit fit;
  for (const CellMotion& cell : cells) {
    // Squared, so that a whole layer that moves otherwise cannot pull the fit towards itself.
    const double agrees = agreement(cell.error(map), tolerance);
    fit.add(cell, agrees * agrees * trust_in(cell));
  }
  return fit.result();
}

double BackgroundVote::trust_in(const CellMotion& cell) const { return kLeastTrust + trust_[cell.cell]; }

BackgroundVote::Candidate BackgroundVote::candidate(std::span<const CellMotion> cells,
                                                    const AffineMap& map) const {
  const double tolerance = tolerance_of(map);
  double all = 0, trusted = 0;
  for (const CellMotion& cell : cells) {
    const double vote = cell.area * agreement(cell.error(map), tolerance);
    all += vote;
    trusted += vote * trust_in(cell);
  }
  const Spread spread(cells, map, tolerance);
  const double worth = std::sqrt(spread.sides.x * spread.sides.y) *
                       (spread.moving_blocks.count() >= kMinBlocksOfCamera ? kCameraVotes : 1);
  return {map, all * worth, trusted * worth};
}

AffineMap BackgroundVote::elect(std::span<const CellMotion> cells) {
  // Half of the pairs are drawn by trust, so that a background that is mostly hidden is still tried.
  std::vector<double> running_trust;
  running_trust.reserve(cells.size());
  double sum = 0;
  for (const CellMotion& cell : cells) running_trust.push_back(sum += trust_in(cell));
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
    const AffineMap rough = pair.result();
    // Two soft cells give a rougher motion than two sharp ones, which must not count against theirs.
    const Candidate tried = candidate(cells, refitted(cells, rough, tolerance_of(rough)));
    if (tried.votes > largest.votes) largest = tried;
    if (tried.trusted_votes > trusted.trusted_votes) trusted = tried;
  }
  outvoted_ = largest.votes > kClearLead * trusted.votes ? outvoted_ + 1 : 0;
  if (outvoted_ <= kMaxOutvoted) return trusted.map;
  reset(static_cast<int>(trust_.size()));
  return largest.map;
}

Background BackgroundVote::decide(std::vector<CellMotion> cells) {
  const double limit = overlay_residual(cells);
  const auto is_overlay = [&](const CellMotion& cell) { return cell.still && cell.residual > limit; };
  for (const CellMotion& cell : cells) {
    if (is_overlay(cell)) trust_[cell.cell] = 0;
  }
  std::erase_if(cells, is_overlay);
  if (cells.empty()) return {};
  AffineMap best = elect(cells);
  std::vector<double> errors;
  for (int round = 0; round < kRefinements; ++round) {
    if ((errors = inlier_errors(cells, best)).empty()) return {};
    best = refitted(cells, best,
                    std::clamp(kMedians * std::sqrt(median_of(errors)), kMinTolerance, kInlierDistance));
  }
  const Motion motion{best, static_cast<int>(errors.size())};
  const Candidate winner = candidate(cells, best);
  const bool established = winner.trusted_votes > kEstablishedTrust * winner.votes;
  if (!established && Spread(cells, best, kInlierDistance).sides.x < kMinWidthShare) return {motion, true};

  for (const CellMotion& cell : cells)
    trust_[cell.cell] =
        std::lerp(trust_[cell.cell], agreement(cell.error(best), tolerance_of(best)), kTrustRate);
  return {motion};
}

}  // namespace keen
