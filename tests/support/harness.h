// One harness for all kernels: every back end gets the same random and extreme planes as the reference.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "common/device_array.h"
#include "common/random.h"

namespace keen::test {

/// Why this machine has no GPU; empty if it has one.
const std::string& missing_gpu();

/// A test for each fast back end. It is skipped where the machine lacks that one.
class EveryBackend : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  const Executor& executor() const { return executor_; }

 private:
  Executor executor_;
};

#define KEEN_ON_EVERY_BACKEND(Suite)                                                                      \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("sse4", "avx2", "avx512", "neon", "threads", "cuda"), \
                           [](const auto& backend) { return backend.param; })

/// For kernels that have paths for dot products.
#define KEEN_ON_DOT_PRODUCTS(Suite)                                                          \
  INSTANTIATE_TEST_SUITE_P(Dot, Suite, testing::Values("avx2vnni", "avx512vnni", "neondot"), \
                           [](const auto& backend) { return backend.param; })

/// A plane with a random stride and offset, in an allocation that ends with its last pixel.
class TestPlane {
 public:
  TestPlane(Random& random, int width, int height, int channels = 1, int bits = 8);

  const Plane& plane() const { return plane_; }
  /// Noise, black, white, two levels or a few near ones; padding is always noise.
  void fill(Random& random) const;
  /// Compares padding too, so that it catches stray writes.
  testing::AssertionResult same_bytes_as(const TestPlane& other) const;

  /// Runs `work` on copies of the planes that lie where the executor works, and brings the second back.
  static void run(const Executor& executor, const TestPlane& source, const TestPlane& target,
                  const std::function<void(const Plane&, const Plane&)>& work);
  /// The same layout, with the same bytes.
  TestPlane twin() const;

 private:
  TestPlane() = default;
  void allocate();

  size_t offset_ = 0, size_ = 0;
  std::unique_ptr<uint8_t[], void (*)(void*)> bytes_{nullptr, std::free};
  Plane plane_;
};

struct FilterCase {
  TestPlane source, target;
  Rect region;

  /// Sizes from 1 x 1 up, with 1 to 4 channels of 8, 10 or 16 bits.
  static FilterCase random(Random& random, int max_width, int max_height);

  using Run = std::function<void(const Executor&, const Plane& source, const Plane& target)>;
  testing::AssertionResult matches_reference(const Executor& executor, const Run& run) const;
};

}  // namespace keen::test
