// Noise is measured on the structure tensor itself, so that it need not be white.
#include <numeric>

#include "common/numerics.h"
#include "common/random.h"
#include "kernels/diffuse/diffuser.h"
#include "kernels/diffuse/reference.h"

namespace keen {
namespace {

constexpr int kBlockSide = 4, kBlocks = 384, kFewVoxels = 1 << 18;

/// A few voxels along one axis, and all that their tensors depend on.
struct Interval {
  int first, begin, end, size;

  Interval(Random& random, int length, int side, int halo) {
    const int start = random.between(0, std::max(0, length - side));
    first = std::max(0, start - halo);
    begin = start - first;
    end = std::min(length, start + side) - first;
    size = std::min(length, start + side + halo) - first;
  }
};

struct Samples {
  std::vector<double> traces, spreads;

  double quiet_trace() const { return quantile_of(traces, 0.25, std::identity()); }
  double mean_over_quiet() const {
    return std::accumulate(traces.begin(), traces.end(), 0.0) / static_cast<double>(traces.size()) /
           quiet_trace();
  }
};

Samples sample(const Volume& volume, const DiffusionRule& rule) {
  const VolumeSize whole = volume.extent();
  const int halo = rule.halo() - 1;
  const bool all_of_it = whole.voxels() <= kFewVoxels;
  const int side = all_of_it ? kFewVoxels : kBlockSide, wanted = all_of_it ? 1 : kBlocks;
  const int max_tries = all_of_it ? 1 : 16 * kBlocks;
  Random random(1);
  Samples samples;
  std::vector<float> block;
  // Flat blocks, as in a mask or a black bar, say nothing of the noise, and others are tried in their place.
  for (int tried = 0, taken = 0; taken < wanted && tried < max_tries; ++tried) {
    const Interval x(random, whole.width, side, halo), y(random, whole.height, side, halo),
        z(random, whole.depth, side, halo);
    block.clear();
    for (int i = 0; i < z.size * y.size; ++i) {
      const float* row = volume.slices[z.first + i / y.size]->data() +
                         static_cast<size_t>(y.first + i % y.size) * whole.width;
      block.insert(block.end(), row + x.first, row + x.first + x.size);
    }
    if (std::adjacent_find(block.begin(), block.end(), std::not_equal_to()) == block.end()) continue;
    ++taken;
    const std::vector<Matrix3> tensors = structure_tensors(block.data(), {x.size, y.size, z.size}, rule);
    for (int k = z.begin; k < z.end; ++k) {
      for (int j = y.begin; j < y.end; ++j) {
        for (int i = x.begin; i < x.end; ++i) {
          const auto [largest, middle, smallest] = eigen_of(tensors[(k * y.size + j) * x.size + i]).values;
          if (largest <= 0) continue;
          samples.traces.push_back(largest + middle + smallest);
          samples.spreads.push_back(largest - smallest);
        }
      }
    }
  }
  return samples;
}

/// What `mean_over_quiet` is where there is nothing but noise.
double mean_over_quiet_of_noise(const DiffusionRule& rule, bool one_slice) {
  const VolumeSize extent = one_slice ? VolumeSize{100, 100, 1} : VolumeSize{24, 24, 24};
  Random random(2);
  std::vector<float> noise(extent.voxels());
  for (float& value : noise) value = random.normal_pair().first;
  Samples samples;
  for (const Matrix3& tensor : structure_tensors(noise.data(), extent, rule))
    samples.traces.push_back(tensor[0][0] + tensor[1][1] + tensor[2][2]);
  return samples.mean_over_quiet();
}

}  // namespace

MeasuredStrength measure_strength(const Volume& volume, const DiffuseSettings& settings) {
  const DiffusionRule rule = rule_of(settings, {1, 1});
  const Samples samples = sample(volume, rule);
  if (samples.traces.empty()) return {{0, 0, 0}};
  // Smoothing helps in proportion to the energy of the noise, and harms in proportion to that of the edges.
  // The numbers were chosen on generated phantoms.
  const double edges =
      std::max(0.0, samples.mean_over_quiet() - mean_over_quiet_of_noise(rule, volume.slices.size() == 1));
  const double time = 3.2 / std::sqrt(edges + 0.6);
  // Edges that barely stand out need a contrast nearer the noise.
  return {{(0.95 + 0.35 * std::min(1.0, edges / 1.5)) * std::sqrt(samples.quiet_trace()),
           1.4 * std::sqrt(quantile_of(samples.spreads, 0.25, std::identity())),
           static_cast<int>(
               std::lround(std::clamp<double>(time / settings.time_step, 2, kMaxMeasuredIterations)))},
          edges > 0.3};
}

}  // namespace keen
