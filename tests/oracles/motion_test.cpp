// The references of following and resampling against OpenCV.
#include <gtest/gtest.h>

#include <opencv2/imgproc.hpp>

#include "kernels/follow/fourier.h"
#include "kernels/resample/resample.h"
#include "tests/support/opencv.h"
#include "tests/support/pictures.h"

namespace keen::test {
namespace {

TEST(Oracle, ResamplingEqualsWarpAffine) {
  const Image source = picture_of(70, 50, Texture(1)), target(60, 80);
  ResampleKernel::reference({source.plane(), target.plane(), {{20, -9}, {0.8, 0.3}, {-0.4, 0.9}}});
  cv::Mat expected;
  cv::warpAffine(mat_of(source.plane()), expected, cv::Matx23d(0.8, -0.4, 20, 0.3, 0.9, -9), {60, 80},
                 cv::INTER_LINEAR | cv::WARP_INVERSE_MAP, cv::BORDER_REPLICATE);
  EXPECT_LE(cv::norm(mat_of(target.plane()), expected, cv::NORM_INF), 1);
}

TEST(Oracle, GridTransformEqualsDft) {
  constexpr int kSide = 9, kHalf = kSide / 2;
  cv::Mat_<float> grid(kSide, kSide), centred(kSide, kSide);
  cv::RNG(1).fill(grid, cv::RNG::UNIFORM, -1, 1);
  for (int i = 0; i < kSide * kSide; ++i)
    centred(i / kSide, i % kSide) = grid((i / kSide + kHalf) % kSide, (i + kHalf) % kSide);
  cv::Mat_<cv::Vec2f> expected;
  cv::dft(centred, expected, cv::DFT_COMPLEX_OUTPUT);
  GridTransform transform(kSide, kSide, kSide);
  Floats spectrum, back, between;
  transform.forward(Executor::reference(), {grid.begin(), grid.end()}, spectrum, between);
  for (int i = 0; i < std::ssize(spectrum); ++i)
    EXPECT_NEAR(spectrum[i], expected(i / (2 * kSide), (i + kHalf + 1) % kSide)[i / kSide % 2], 1e-4) << i;
  transform.inverse(Executor::reference(), spectrum, back, between);
  EXPECT_LT(cv::norm(cv::Mat(back).reshape(1, kSide), grid, cv::NORM_INF), 1e-5);
}

}  // namespace
}  // namespace keen::test
