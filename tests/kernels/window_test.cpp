// Median, convolution and blur: every back end against the reference.
#include "kernels/blur/blur.h"
#include "kernels/convolve/convolver.h"
#include "kernels/median/median.h"
#include "kernels/median/network.h"
#include "tests/support/errors.h"
#include "tests/support/random_filters.h"

namespace keen::test {
namespace {

// One 0-1 input in each bit.
uint64_t smaller(uint64_t a, uint64_t b) { return a & b; }
uint64_t larger(uint64_t a, uint64_t b) { return a | b; }
#define KEEN_NETWORK_FUNCTION inline
#include "kernels/median/apply_network.h"

template <int kSize>
void check_row_sort() {
  for (unsigned bits = 0; bits < 1U << kSize; ++bits) {
    uint64_t wires[kSize], sorted[kSize];
    for (int i = 0; i < kSize; ++i) wires[i] = bits >> i & 1;
    run_network<network::SortRow<kSize>>(wires, sorted);
    for (int i = 0; i < kSize; ++i) ASSERT_EQ(sorted[i], i >= kSize - std::popcount(bits));
  }
}

/// A sorted 0-1 row is just its number of ones, so all inputs are (size + 1)^size: 2 million for 7.
/// For 9 they are 10^9, of which `maximum` are drawn at random.
template <int kSize>
void check_selection(uint64_t maximum) {
  const auto all = static_cast<uint64_t>(std::pow(kSize + 1, kSize - 1));
  Random random(7);
  for (uint64_t index = 0; index < std::min(all, maximum); ++index) {
    uint64_t digits = all <= maximum ? index : random.next();
    uint64_t shared[kSize * (kSize - 1)], middle[kSize + 1], own[kSize];
    int ones = 0;
    for (int row = 0; row < kSize - 1; ++row, digits /= kSize + 1) {
      const int count = static_cast<int>(digits % (kSize + 1));
      ones += count;
      for (int i = 0; i < kSize; ++i) shared[row * kSize + i] = i >= kSize - count ? ~0ULL : 0;
    }
    for (int i = 0; i < kSize; ++i) own[i] = ~0ULL << (kSize - i);  // in bit n, n ones
    run_network<network::SharedMiddle<kSize>>(shared, middle);
    const int needed = std::clamp(kSize * kSize / 2 + 1 - ones, 0, kSize + 1);
    ASSERT_EQ(median_with_row<kSize>(middle, own) % (2 << kSize), (~0ULL << needed) % (2 << kSize)) << index;
  }
}

TEST(MedianNetworks, HoldByTheZeroOnePrinciple) {
  check_row_sort<3>();
  check_row_sort<5>();
  check_row_sort<7>();
  check_row_sort<9>();
  check_selection<3>(UINT64_MAX);
  check_selection<5>(UINT64_MAX);
  check_selection<7>(UINT64_MAX);
  check_selection<9>(300000);
  // For two pixels: two rows, one merge, and three exchanges' worth for each median.
  EXPECT_LE(2 * network::kNetwork<network::SortRow<3>>.size +
                network::kNetwork<network::SharedMiddle<3>>.size + 2 * 3,
            2 * 9);
}

TEST(Convolver, RecognisesSeparableKernels) {
  const auto is_separable = [](const char* text) {
    return Convolver({kernel_weights(text, 0, "kernel")}, 8).separable();
  };
  EXPECT_TRUE(is_separable("1 2 1; 2 4 2; 1 2 1"));
  EXPECT_TRUE(is_separable("-3 0 3; -10 0 10; -3 0 3"));
  EXPECT_TRUE(is_separable("0.1 0.2; 0.3 0.6; 0.7 1.4"));
  EXPECT_FALSE(is_separable("0 1 0; 1 -4 1; 0 1 0"));
}

TEST(Convolver, DividesByTheSumAndRefusesPastItsLimits) {
  EXPECT_EQ(kernel_weights("1 3", 0, "k").values, (std::vector{0.25, 0.75}));
  EXPECT_EQ(kernel_weights("0.1 0.2 -0.3", 0, "k").values, (std::vector{0.1, 0.2, -0.3}));
  std::string wide;
  for (int i = 0; i < 64; ++i) wide += "1 ";
  EXPECT_THAT(error_of([&] { kernel_weights(wide, 0, "k"); }), HasSubstr("limit is 63"));
  EXPECT_THAT(error_of([] { kernel_weights("# none", 0, "k"); }), HasSubstr("no numbers"));
  EXPECT_THAT(error_of([] { Convolver({kernel_weights("1e30 -1e30", 0, "k")}, 8); }), HasSubstr("too much"));
}

class WindowFilters : public EveryBackend {
 protected:
  /// `make` gives the work, and its cost to the reference, from which the size of the frame follows.
  template <class Make>
  void check(int rounds, Make make) {
    Random random(8);
    for (int round = 0; round < rounds; ++round) {
      const auto [work, cost] = make(random);
      const int side = std::clamp(static_cast<int>(std::sqrt(4e6 / cost)), 6, 700);
      const FilterCase c = round % 2 ? FilterCase::random(random, std::min(4 * side, 2800), side / 4 + 1)
                                     : FilterCase::random(random, side / 2, side / 2);
      ASSERT_TRUE(c.matches_reference(
          executor(),
          [&c, &run = work](const Executor& on, const Plane& source, const Plane& target) {
            run(on, WindowJob{source, target, c.region});
            on.wait();
          }))
          << "; round " << round << ", cost " << cost;
    }
  }
};

TEST_P(WindowFilters, MedianMatchesTheReference) {
  check(300, [](Random& random) {
    const int width = random_odd_size(random, kMaxMedianSize);
    const int height = random.one_in(6) ? random_odd_size(random, kMaxMedianSize) : width;
    return std::pair(
        [=](const Executor& on, const WindowJob& job) {
          dispatch<MedianKernel>(on, MedianJob{job, width, height});
        },
        4 * width * height);
  });
}

TEST_P(WindowFilters, ConvolutionMatchesTheReference) {
  check(400, [](Random& random) {
    const Convolution convolution = random_convolution(random);
    return std::pair([=](const Executor& on,
                         const WindowJob& job) { Convolver(convolution, job.source.bits).run(on, job); },
                     static_cast<int>(convolution.weights.values.size()));
  });
}

TEST_P(WindowFilters, BlurMatchesTheReference) {
  check(300, [](Random& random) {
    const Blur blur = random_blur(random);
    return std::pair([=](const Executor& on, const WindowJob& job) { Blurrer().run(on, job, blur); },
                     blur.x.size + blur.y.size);
  });
}

TEST_P(WindowFilters, ThreeByThreeMatchesOnWholeAlignedFrames) {
  Random random(9);
  for (int round = 0; round < 200; ++round) {
    const int width = 16 * random.between(1, 40), height = random.between(1, 40);
    const int channels = random.one_in(3) ? 4 : 1, bits = random.one_in(3) ? 16 : 8;
    const FilterCase c{{random, width, height, channels, bits},
                       {random, width, height, channels, bits},
                       {0, 0, width, height}};
    c.source.fill(random);
    Convolution convolution = random_convolution(random);
    while (convolution.weights.values.size() != 9) convolution = random_convolution(random);
    ASSERT_TRUE(c.matches_reference(
        executor(),
        [&](const Executor& on, const Plane& source, const Plane& target) {
          const WindowJob job{source, target, c.region};
          Convolver convolver(convolution, bits);
          round % 3 == 0 ? dispatch<MedianKernel>(on, MedianJob{job, 3, 3}) : convolver.run(on, job);
          on.wait();
        }))
        << "; round " << round;
  }
}

KEEN_ON_EVERY_BACKEND(WindowFilters);
KEEN_ON_DOT_PRODUCTS(WindowFilters);

}  // namespace
}  // namespace keen::test
