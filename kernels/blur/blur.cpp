#include "kernels/blur/blur.h"

#include <numeric>

#include "kernels/blur/box.h"
#include "kernels/convolve/quantise.h"

namespace keen {
namespace {

/// Up to here, adding up the taps is quicker than running sums.
constexpr int kLargestSummedBox = 7;

SeparableWeights weights_for(const Blur& blur, int bits) {
  if (blur.type == BlurType::gaussian)
    return quantise_blur(gaussian_weights(blur.x), gaussian_weights(blur.y), bits);
  // Integer weights along rows keep that pass exact, where the samples leave room.
  const double unit = bits > 8 ? 1.0 / blur.x.size : 1;
  return quantise_blur(std::vector(blur.x.size, unit),
                       std::vector(blur.y.size, 1 / (unit * blur.x.size * blur.y.size)), bits);
}

std::optional<TinyWeights> tiny_for(const Blur& blur, int bits, const SeparableWeights& weights) {
  if (bits > 8 || blur.x.size != 3 || blur.y.size != 3) return {};
  NumberTable exact{3, 3, std::vector(9, 1.0 / 9)};
  if (blur.type == BlurType::gaussian) {
    const std::vector<double> across = gaussian_weights(blur.x), down = gaussian_weights(blur.y);
    for (int i = 0; i < 9; ++i) exact.values[i] = across[i % 3] * down[i / 3];
  }
  return as_tiny(exact, weights);
}

}  // namespace

BlurAxis BlurAxis::of(BlurType type, int size, double sigma) {
  // Three sigmas each way, or the box that has that deviation.
  const double radius = sigma * (type == BlurType::gaussian ? 3 : std::sqrt(3));
  if (size == 0) size = sigma > 0 ? static_cast<int>(std::lround(2 * radius + 1)) | 1 : 5;
  if (size > kMaxBlurSize) {
    throw Error(Fault::settings, "sigma=", sigma, " needs a size of ", size, ", past the limit of ",
                kMaxBlurSize, "; lower it, or set size to cut the window short");
  }
  require_odd(size);
  return {size, sigma};
}

std::vector<double> gaussian_weights(const BlurAxis& axis) {
  std::vector<double> weights(axis.size);
  for (int i = 0; i < axis.size; ++i) {
    const int distance = i - axis.size / 2;
    weights[i] = std::exp(-0.5 * std::pow(distance / axis.effective_sigma(), 2));
  }
  // With no sigma, small sizes have OpenCV's customary weights.
  if (axis.sigma == 0 && axis.size == 3) weights = {1, 2, 1};
  if (axis.sigma == 0 && axis.size == 5) weights = {1, 4, 6, 4, 1};
  if (axis.sigma == 0 && axis.size == 7) weights = {2, 7, 14, 18, 14, 7, 2};
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= sum;
  return weights;
}

void Blurrer::run(const Executor& executor, const WindowJob& job, const Blur& blur) {
  const int size = std::max(blur.x.size, blur.y.size);
  if (size == 1) return executor.copy(job.source.crop(job.region), job.target.crop(job.region));
  // In 8 bits both ways give the nearest level, so the CPU may take its short cut for small boxes.
  const bool has_short_cut = executor.on_simd() && job.source.bits == 8 && size > 3;
  if (blur.type == BlurType::box && (size > kLargestSummedBox || has_short_cut)) {
    return dispatch<BoxKernel>(executor, BoxJob{job, blur.x.size, blur.y.size}, box_sums_);
  }
  if (weights_are_for_ != std::pair(blur, job.source.bits)) {
    weights_ = weights_for(blur, job.source.bits);
    tiny_ = tiny_for(blur, job.source.bits, weights_);
    weights_are_for_ = {blur, job.source.bits};
  }
  if (tiny_ && executor.on_simd()) return run_tiny(executor, job, *tiny_);
  dispatch<SeparableKernel>(executor, SeparableJob{job, weights_}, between_passes_);
}

}  // namespace keen
