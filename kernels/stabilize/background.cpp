// RANSAC with a soft count, and then reweighted least squares. Each cell has one vote however bold its detail
// is, so a motion wins by its area. Votes count for more where they reach round the picture, as a background
// does and a passer-by does not. To change between two layers would jolt the picture, so the cells that
// were background in the pictures before decide, unless they are outvoted for long.
#include "kernels/stabilize/background.h"

#include <functional>

#include "common/numerics.h"
#include "common/random.h"

namespace keen {
namespace {

/// Two cells of a background that has a third of them are drawn together at least once, 999 times in 1,000.
constexpr int kTrials = 60;
/// A pair that lies within so many pixels of a leading motion would only give that again.
constexpr double kSameMotion = 0.2;
/// Blur, parallax and a rolling shutter add about this share of the motion to the tolerance, up to the next
/// limit.
constexpr double kToleranceOfMotion = 0.1;
/// Chance matches lie further off.
constexpr double kInlierDistance = 2;
/// The last fit narrows to so many times the inliers' median error, to shed things that move slowly, but not
/// to less than the best tracks' noise.
constexpr double kMedians = 2.5, kMinTolerance = 0.1;
constexpr int kRefinements = 4;
/// Trust is earned slowly and lost quickly, since a passer-by often moves as the background does for a
/// moment. A cell with none still has a little of a vote.
constexpr double kTrustGain = 0.08, kTrustLoss = 0.4, kLeastTrust = 0.1;
/// The background is taken to have been mistaken once another motion has had so many times its votes for so
/// many pictures in a row. Something that crosses close to the lens is gone sooner.
constexpr double kClearLead = 1.3;
constexpr int kMaxOutvoted = 25;
/// What is narrower than this share of the picture, and has nearly all of the matches, may be a passer-by in
/// front of a blank wall, unless its cells have earned this much trust while more of the background showed.
constexpr double kMinWidthShare = 0.5, kUnrivalledShare = 0.8, kEstablishedTrust = 0.3;
/// What stands still amid a motion that shows everywhere is dirt, or blocks that an encoder has not bothered
/// to move, so that motion's votes count several times.
constexpr double kCameraVotes = 3;
/// The camera rests if the blocks that rest have this share of the picture, weighted by trust. It is under a
/// half, since to leave a video as it is does no harm.
constexpr double kRestingShare = 0.4;

double tolerance_of(const AffineMap& map) {
  return std::min(kTolerance + kToleranceOfMotion * map.origin.length(), kInlierDistance);
}

/// Nearly 1 well within the tolerance, so that soft detail counts as much as sharp, and a half at it.
double agreement(double squared_error, double tolerance) {
  const double ratio = squared_error / (tolerance * tolerance);
  return 1 / (1 + ratio * ratio);
}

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
    trusted += vote * trust_[cell.cell];
  }
  const Spread spread(cells, map, tolerance);
  const double votes =
      all * std::sqrt(spread.sides.x * spread.sides.y) * (spread.moves_everywhere ? kCameraVotes : 1);
  // Trust is not multiplied by the spread, or a rotation that half fits two layers would beat both.
  return {map, votes, trusted + kLeastTrust * votes, trusted / all};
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
    const CellMotion first = draw(trial % 2 == 0), second = draw(trial % 2 == 0);
    const auto explains = [&](const Candidate& known) {
      return known.votes > 0 &&
             std::max(first.error(known.map), second.error(known.map)) < kSameMotion * kSameMotion;
    };
    if (explains(largest) || explains(trusted)) continue;
    SimilarityFit pair;
    pair.add(first);
    pair.add(second);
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

bool BackgroundVote::camera_rests(std::span<const CellMotion> cells, int whole_area) const {
  std::array<std::vector<Vec2>, kBlocks> shifts;
  std::array<double, kBlocks> weights{};
  double all = kLeastTrust * whole_area, resting = 0;
  for (const CellMotion& cell : cells) {
    shifts[block_of(cell)].push_back(cell.to - cell.from);
    weights[block_of(cell)] += cell.area * trust_in(cell);
    all += cell.area * trust_[cell.cell];
  }
  for (size_t i = 0; i < kBlocks; ++i) {
    if (!shifts[i].empty() && block_rests(shifts[i])) resting += weights[i];
  }
  return resting >= kRestingShare * all;
}

AffineMap BackgroundVote::refined(std::span<const CellMotion> cells, AffineMap map) const {
  for (int round = 0; round < kRefinements; ++round) {
    const std::vector<double> errors = inlier_errors(cells, map);
    if (errors.empty()) break;
    map = refitted(
        cells, map,
        std::clamp(kMedians * std::sqrt(median_of(errors, std::identity{})), kMinTolerance, kInlierDistance));
  }
  return map;
}

BackgroundMotion BackgroundVote::decide(std::vector<CellMotion> cells) {
  const double limit = overlay_residual(cells);
  const auto is_overlay = [&](const CellMotion& cell) { return cell.still && cell.residual > limit; };
  int whole_area = 0;
  for (const CellMotion& cell : cells) {
    whole_area += cell.area;
    if (is_overlay(cell)) trust_[cell.cell] = 0;
  }
  std::erase_if(cells, is_overlay);
  if (cells.empty()) return {};
  AffineMap best = refined(cells, elect(cells));
  if (camera_rests(cells, whole_area) && !Spread(cells, best, tolerance_of(best)).moves_from_side_to_side)
    best = {};
  const Motion motion{best, static_cast<int>(inlier_errors(cells, best).size())};
  if (motion.inliers > kUnrivalledShare * static_cast<double>(cells.size()) &&
      Spread(cells, best, kInlierDistance).sides.x < kMinWidthShare &&
      candidate(cells, best).mean_trust < kEstablishedTrust)
    return {motion, true};

  for (const CellMotion& cell : cells) {
    const double agrees = agreement(cell.error(best), tolerance_of(best));
    double& trust = trust_[cell.cell];
    trust = std::lerp(trust, agrees, agrees > trust ? kTrustGain : kTrustLoss);
  }
  return {motion};
}

}  // namespace keen
