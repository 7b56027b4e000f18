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
/// Noise makes a cell or two of a still block seem to move.
constexpr int kMinCellsOfBlock = 3;
constexpr double kCameraVotes = 3;
/// A block rests if its median shift is under so many pixels, plus a few of its standard errors, up to a
/// limit.
constexpr double kRestingShift = 0.1, kRestingErrors = 3, kMaxRestingShift = 0.4;
/// The camera rests if such blocks have this share of the picture, weighted by trust. It is under a half,
/// since to leave a video as it is does no harm.
constexpr double kRestingShare = 0.4;

constexpr size_t kBlocks = size_t{kBlocksEachWay} * kBlocksEachWay;

int block_of(const CellMotion& cell) {
  const Vec2 block = cell.place * kBlocksEachWay;
  return static_cast<int>(block.y) * kBlocksEachWay + static_cast<int>(block.x);
}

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

/// The median is surer than one shift, so this sees a still background beside something that moves by less
/// than the vote's tolerance.
bool block_rests(std::span<const Vec2> shifts) {
  const auto median = [&](auto part) {
    std::vector<double> values(shifts.size());
    std::ranges::transform(shifts, values.begin(), part);
    return median_of(std::move(values));
  };
  const Vec2 middle{median(&Vec2::x), median(&Vec2::y)};
  const double error =
      median([&](Vec2 shift) { return (shift - middle).length(); }) / std::sqrt(shifts.size());
  return middle.length() <= std::min(kRestingShift + kRestingErrors * error, kMaxRestingShift);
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
    std::array<int, kBlocks> moving{};
    for (const CellMotion& cell : cells) {
      if (cell.error(map) > distance * distance) continue;
      low = {std::min(low.x, cell.place.x), std::min(low.y, cell.place.y)};
      high = {std::max(high.x, cell.place.x), std::max(high.y, cell.place.y)};
      moving[block_of(cell)] += cell.error({}) > kTolerance * kTolerance ? 1 : 0;
    }
    if (high.x >= low.x) sides = high - low;
    int blocks = 0;
    std::array<bool, kBlocksEachWay> columns{};
    for (size_t i = 0; i < kBlocks; ++i) {
      if (moving[i] < kMinCellsOfBlock) continue;
      ++blocks;
      columns[i % kBlocksEachWay] = true;
    }
    moves_everywhere = blocks >= kMinBlocksOfCamera;
    moves_from_side_to_side = std::ranges::all_of(columns, std::identity{});
  }

  Vec2 sides;  ///< of the box round them, as shares of the picture's
  bool moves_everywhere = false, moves_from_side_to_side = false;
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
    map = refitted(cells, map,
                   std::clamp(kMedians * std::sqrt(median_of(errors)), kMinTolerance, kInlierDistance));
  }
  return map;
}

Background BackgroundVote::decide(std::vector<CellMotion> cells) {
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
