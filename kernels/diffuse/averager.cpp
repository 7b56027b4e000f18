#include "kernels/diffuse/averager.h"

#include <numeric>

#include "common/numerics.h"

namespace keen {
namespace {

/// The noise is measured on about so many blocks.
constexpr int kSampledBlocks = 2048;
/// It shows in the quietest quarter of them, whose errors are this share of its variance: a match is the best
/// of many.
constexpr double kQuietShare = 0.25, kQuietError = 0.88;
/// Gradients of this many sigmas of the noise are edges. One frame alone is diffused for so long; the more
/// frames were averaged, the less is left to do.
constexpr double kContrastInSigmas = 0.38, kTimeForOneFrame = 1.3;

/// Blocks with no error, as in a black bar or a repeated frame, say nothing of the noise. 0 if all are such.
double variance_in(std::span<const PathMatch> sample, int frames, int frame) {
  std::vector<double> errors;
  for (size_t i = frame; i < sample.size(); i += frames) {
    if (sample[i].error > 0) errors.push_back(sample[i].error);
  }
  return errors.empty() ? 0 : quantile_of(errors, kQuietShare, std::identity()) / kQuietError;
}

}  // namespace

void PathAverager::start(const Executor& executor, const Volume& slab, int halo) {
  halo_ = std::min(halo, kMaxPathFrames / 2);
  ring_ = 2 * halo_ + 1;
  added_ = 0;
  for (int i = 0; i < kPathLevels; ++i) {
    PathLevel& level = levels_[i] = {nullptr, ceil_div(slab.width, 1 << i), ceil_div(slab.height, 1 << i)};
    level.values = values_[i].resize(executor, static_cast<size_t>(ring_) * level.stride() * level.rows());
    matches_[i].resize(executor, static_cast<size_t>(ring_) * level.block_columns() * level.block_rows());
  }
}

void PathAverager::add_to_ring(const Executor& executor, const Volume& slab, int index) {
  dispatch<PathKernel>(executor, PathLevelJob{levels_[0], {}, slab.slices[index]->data(), index % ring_});
  for (int i = 1; i < kPathLevels; ++i)
    dispatch<PathKernel>(executor, PathLevelJob{levels_[i], levels_[i - 1], nullptr, index % ring_});
}

/// Whole rows of blocks. Those at the frame's edges are half border, and are left out if there are others.
std::vector<PathMatch> PathAverager::sample_matches(const Executor& executor, int frames) const {
  const int columns = levels_[0].block_columns(), rows = levels_[0].block_rows(),
            rim = std::min(columns, rows) > 3;
  const int step = std::max(1, static_cast<int>(int64_t{columns} * rows / kSampledBlocks));
  const size_t length = static_cast<size_t>(columns - 3 * rim) * frames,
               count = ceil_div(rows - 3 * rim, step);
  std::vector<PathMatch> sample(length * count);
  const auto as_plane = [&](PathMatch* first, size_t stride) {
    return Plane{reinterpret_cast<uint8_t*>(first), static_cast<ptrdiff_t>(stride * sizeof(PathMatch)),
                 static_cast<int>(length * sizeof(PathMatch)), static_cast<int>(count)};
  };
  executor.download(copy_between(as_plane(matches_[0].data() + ptrdiff_t{rim} * (columns + 1) * frames,
                                          static_cast<size_t>(step) * columns * frames),
                                 as_plane(sample.data(), length)));
  return sample;
}

DiffusionStrength PathAverager::average(const Executor& executor, const Volume& slab, int index,
                                        const DiffuseSettings& settings, float* result) {
  const int first = std::max(0, index - halo_),
            end = std::min(static_cast<int>(slab.slices.size()), index + halo_ + 1);
  for (added_ = std::max(added_, first); added_ < end; ++added_) add_to_ring(executor, slab, added_);
  PathFrames frames{1, {index % ring_}};
  for (int other = first; other < end; ++other) {
    if (other != index) frames.slots[frames.count++] = other % ring_;
  }
  for (int i = kPathLevels - 1; i >= 0; --i) {
    const bool top = i == kPathLevels - 1;
    dispatch<PathKernel>(
        executor, PathMatchJob{levels_[i], top ? PathLevel{} : levels_[i + 1], frames, matches_[i].data(),
                               top ? nullptr : matches_[i + 1].data(), i == 0});
  }

  const std::vector<PathMatch> sample = sample_matches(executor, frames.count);
  double variance = 0;
  for (int frame = 0; frame < frames.count; ++frame) {
    if (const double own = variance_in(sample, frames.count, frame);
        own > 0 && (variance == 0 || own < variance))
      variance = own;
  }
  const PathAverageJob job{levels_[0], frames, matches_[0].data(),
                           std::max(1e-6F, static_cast<float>(variance)), result};
  dispatch<PathKernel>(executor, job);
  double weights = 0;
  for (size_t i = 0; i < sample.size(); ++i)
    weights += i % frames.count == 0 ? 1
               : sample[i].error > 0 ? path_weight(sample[i].error, job.variance)
                                     : 0;
  const double averaged = weights * frames.count / static_cast<double>(sample.size()),
               contrast = kContrastInSigmas * std::sqrt(variance);
  return {contrast, contrast,
          std::min(kMaxMeasuredIterations,
                   static_cast<int>(std::min(
                       1e6, std::ceil(kTimeForOneFrame / std::sqrt(averaged) / settings.time_step))))};
}

}  // namespace keen
