// The references against OpenCV, which works in double precision here.
#include <opencv2/imgproc.hpp>

#include "kernels/convolve/convolver.h"
#include "kernels/inspect/base/picture.h"
#include "kernels/median/median.h"
#include "tests/support/opencv.h"
#include "tests/support/random_filters.h"

namespace keen::test {
namespace {

cv::Mat doubles_of(const Plane& plane) {
  cv::Mat doubles;
  mat_of(plane).convertTo(doubles, CV_64F);
  return doubles;
}

double largest_error(const FilterCase& c, const cv::Mat& exact) {
  const cv::Rect region(c.region.x, c.region.y, c.region.width, c.region.height);
  const cv::Mat clamped = cv::min(cv::max(exact(region).clone().reshape(1), 0), c.target.plane().max_value());
  return cv::norm(doubles_of(c.target.plane())(region).clone().reshape(1), clamped, cv::NORM_INF);
}

WindowJob job_of(const FilterCase& c) { return {c.source.plane(), c.target.plane(), c.region}; }

TEST(Oracle, MedianEqualsMedianBlur) {
  Random random(9);
  for (int round = 0; round < 200; ++round) {
    const FilterCase c = FilterCase::random(random, 40, 30);
    const int size = 2 * random.between(1, c.source.plane().bits > 8 ? 2 : 15) + 1;
    if (c.source.plane().channels == 2 && size > 5) continue;
    MedianKernel::reference({job_of(c), size, size});
    cv::Mat expected;
    cv::medianBlur(mat_of(c.source.plane()).clone(), expected, size);
    expected.convertTo(expected, CV_64F);
    ASSERT_EQ(largest_error(c, expected), 0) << round;
  }
}

TEST(Oracle, DemosaicIsABinomialBlurWithBilinearColours) {
  // OpenCV names an order by the second row's second and third samples.
  const int orders[] = {cv::COLOR_BayerBG2RGB, cv::COLOR_BayerGB2RGB, cv::COLOR_BayerGR2RGB,
                        cv::COLOR_BayerRG2RGB};
  const Image samples(41, 30, 1, kLevelBits);
  cv::Mat raw = mat_of(samples.plane()), blurred, colours;
  for (int red = 0; red < 4; ++red) {
    cv::RNG(1).fill(raw, cv::RNG::UNIFORM, 0, kWhite);
    // With one green, it does not matter which way an edge runs.
    for (int i = 1 - (red % 2 ^ red / 2); i < 41 * 30; i += 2) samples.plane().set(i % 41, i / 41, 0, 5000);
    cv::GaussianBlur(doubles_of(samples.plane()), blurred, {3, 3}, 0);
    Picture picture;
    picture.read(Executor::reference(),
                 LumaSource{.plane = samples.plane(), .mosaic = {true, red % 2, red / 2}}.inset(), kLevelBits,
                 3);
    cv::cvtColor(raw, colours, orders[red]);
    for (int i = 0; i < 39 * 28; ++i) {
      const int x = i % 39, y = i / 39;
      const auto rgb = colours.at<cv::Vec3w>(y + 1, x + 1);
      ASSERT_NEAR(level_at(picture[0], x, y), blurred.at<double>(y + 1, x + 1), 2);
      ASSERT_NEAR(level_at(picture[2], x, y) / 0.7133 - level_at(picture[1], x, y) / 0.5643, rgb[0] - rgb[2],
                  4);
    }
  }
}

TEST(Oracle, ConvolutionKeepsItsBoundAgainstFilter2D) {
  Random random(10);
  for (int round = 0; round < 1500; ++round) {
    const FilterCase c = FilterCase::random(random, 24, 16);
    const Convolution convolution = random_convolution(random);
    const int bits = c.source.plane().bits;
    Convolver(convolution, bits).run(Executor::reference(), job_of(c));
    cv::Mat exact;
    cv::filter2D(doubles_of(c.source.plane()), exact, -1,
                 cv::Mat(convolution.weights.values).reshape(1, convolution.weights.rows), {-1, -1}, 0,
                 cv::BORDER_REPLICATE);
    if (convolution.absolute) exact = cv::abs(exact);
    ASSERT_LE(largest_error(c, exact + cv::Scalar::all(convolution.offset)), allowed_error(bits) + 0.5 + 1e-6)
        << round;
  }
}

TEST(Oracle, BlursKeepTheirBounds) {
  Random random(11);
  for (int round = 0; round < 600; ++round) {
    const FilterCase c = FilterCase::random(random, 90, 60);
    const Blur blur = random_blur(random);
    Blurrer().run(Executor::reference(), job_of(c), blur);
    const auto weights = [&](const BlurAxis& axis) -> cv::Mat {
      if (blur.type == BlurType::box) return cv::Mat::ones(axis.size, 1, CV_64F) / axis.size;
      // OpenCV 4.6 has a table for 9 too, which its documentation does not.
      return cv::getGaussianKernel(axis.size, axis.size == 9 ? axis.effective_sigma() : axis.sigma, CV_64F);
    };
    cv::Mat exact;
    cv::sepFilter2D(doubles_of(c.source.plane()), exact, -1, weights(blur.x), weights(blur.y), {-1, -1}, 0,
                    cv::BORDER_REPLICATE);
    ASSERT_LE(largest_error(c, exact), allowed_error(c.source.plane().bits) + 0.5) << round;
  }
}

TEST(Oracle, BlursKeepAFlatFrameExactly) {
  Random random(12);
  for (int round = 0; round < 400; ++round) {
    const FilterCase c = FilterCase::random(random, 4, 4);
    const int level =
        random.one_in(2) ? c.source.plane().max_value() : random.between(0, c.source.plane().max_value());
    mat_of(c.source.plane()).setTo(cv::Scalar::all(level));
    Blurrer().run(Executor::reference(), job_of(c), random_blur(random));
    ASSERT_EQ(largest_error(c, doubles_of(c.source.plane())), 0) << round;
  }
}

}  // namespace
}  // namespace keen::test
