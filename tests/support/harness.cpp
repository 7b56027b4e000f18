#include "tests/support/harness.h"

#include <cstring>

#include "common/error.h"
#include "tests/support/executors.h"

namespace keen::test {

const std::string& missing_gpu() {
  static const std::string reason = []() -> std::string {
    try {
      gpu::open_device(0);
      return "";
    } catch (const Error& error) {
      return error.what();
    }
  }();
  return reason;
}

void EveryBackend::SetUp() {
  if (GetParam() == "cuda") {
    if (!missing_gpu().empty()) GTEST_SKIP() << missing_gpu();
    executor_ = first_gpu();
  }
  if (GetParam() == "threads") executor_ = Executor::cpu(best_simd_level(""), 0);
  for (const SimdLevel level : supported_simd_levels()) {
    if (GetParam() == name_of(level)) executor_ = Executor::cpu(level, 1);
  }
  if (!executor_.workers) GTEST_SKIP() << "this processor lacks " << GetParam();
}

TestPlane::TestPlane(Random& random, int width, int height, int channels, int bits)
    : plane_(Plane{nullptr, 0, width, height, channels, bits}.padded_shape()) {
  if (random.one_in(2)) {
    plane_.stride = plane_.row_bytes() + random.between(0, 9) * plane_.sample_bytes();
    offset_ = static_cast<size_t>(random.between(0, 9)) * plane_.sample_bytes();
  }
  size_ = offset_ + plane_.stride * (height - 1) + plane_.row_bytes();
  allocate();
  for (size_t i = 0; i < size_; ++i) bytes_[i] = static_cast<uint8_t>(random.next());
}

void TestPlane::allocate() {
  void* memory = nullptr;
  if (posix_memalign(&memory, 64, size_) != 0) throw std::bad_alloc();
  bytes_.reset(static_cast<uint8_t*>(memory));
  plane_.data = bytes_.get() + offset_;
}

TestPlane TestPlane::twin() const {
  TestPlane copy;
  std::tie(copy.offset_, copy.size_, copy.plane_) = std::tie(offset_, size_, plane_);
  copy.allocate();
  std::memcpy(copy.bytes_.get(), bytes_.get(), size_);
  return copy;
}

void TestPlane::fill(Random& random) const {
  const int white = plane_.max_value();
  const int kind = random.between(0, 9);
  const int base = random.between(0, white - 40);
  for (int y = 0; y < plane_.height; ++y) {
    for (int i = 0; i < plane_.row_samples(); ++i) {
      const int value = kind < 2   ? kind * white
                        : kind < 4 ? random.between(0, 1) * white
                        : kind < 6 ? base + random.between(0, 40)
                                   : random.between(0, white);
      plane_.set(0, y, i, value);
    }
  }
}

testing::AssertionResult TestPlane::same_bytes_as(const TestPlane& other) const {
  const auto [own, others] = std::mismatch(bytes_.get(), bytes_.get() + size_, other.bytes_.get());
  if (own == bytes_.get() + size_) return testing::AssertionSuccess();
  const ptrdiff_t at = own - plane_.data;
  return testing::AssertionFailure() << plane_.width << "x" << plane_.height << "x" << plane_.channels << ", "
                                     << plane_.bits << " bits, stride " << plane_.stride << ": byte "
                                     << at % plane_.stride << " of row " << at / plane_.stride << " is "
                                     << int{*own} << ", not " << int{*others};
}

void TestPlane::run(const Executor& executor, const TestPlane& source, const TestPlane& target,
                    const std::function<void(const Plane&, const Plane&)>& work) {
  if (!executor.on_gpu()) return work(source.plane_, target.plane_);
  const auto place = [&](const TestPlane& from, DeviceArray<>& memory) {
    Plane placed = from.plane_;
    uint8_t* bytes = memory.resize(executor, from.size_);
    executor.upload({bytes, from.bytes_.get(), from.size_});
    placed.data = bytes + from.offset_;
    return placed;
  };
  DeviceArray<> source_memory, target_memory;
  const Plane placed_target = place(target, target_memory);
  work(place(source, source_memory), placed_target);
  executor.download({target.bytes_.get(), placed_target.data - target.offset_, target.size_});
}

FilterCase FilterCase::random(Random& random, int max_width, int max_height) {
  const auto side = [&](int maximum) {
    return random.one_in(4) ? random.between(1, 4) : random.between(1, maximum);
  };
  const int width = side(max_width);
  const int height = side(max_height);
  const int channels = random.one_in(2) ? 1 : random.between(1, 4);
  const int bits = random.one_in(2) ? 8 : random.one_in(4) ? 10 : 16;
  FilterCase made{{random, width, height, channels, bits},
                  {random, width, height, channels, bits},
                  {0, 0, width, height}};
  made.source.fill(random);
  if (random.one_in(2)) {
    made.region.x = random.between(0, width - 1);
    made.region.y = random.between(0, height - 1);
    made.region.width = random.between(1, width - made.region.x);
    made.region.height = random.between(1, height - made.region.y);
  }
  return made;
}

testing::AssertionResult FilterCase::matches_reference(const Executor& executor, const Run& run) const {
  const TestPlane expected = target.twin();
  run(Executor::reference(), source.plane(), expected.plane());
  TestPlane::run(executor, source, target,
                 [&](const Plane& from, const Plane& to) { run(executor, from, to); });
  return target.same_bytes_as(expected)
         << "; region " << region.x << "," << region.y << " " << region.width << "x" << region.height;
}

}  // namespace keen::test
