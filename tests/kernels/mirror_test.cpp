#include "common/gpu/mirror.h"

#include <cstring>

#include "common/random.h"
#include "tests/support/errors.h"
#include "tests/support/model_gpu.h"

namespace keen::test {
namespace {

constexpr size_t kSize = 5000;

class MirrorTest : public testing::Test {
 protected:
  /// A kernel that writes `from` plus one to `to`.
  void increment(gpu::Mirror& from, gpu::Mirror& to, const gpu::StreamPoolPtr& on) {
    const uint8_t* in = from.begin_device_read(on);
    uint8_t* out = to.begin_device_write(on);
    device->launch(on->compute, [=] { std::memset(out, in[kSize - 1] + 1, kSize); });
    from.end_device_read(on);
    to.end_device_write(on);
  }

  std::shared_ptr<ModelGpu> device = std::make_shared<ModelGpu>();
  gpu::StreamPoolPtr streams = std::make_shared<gpu::StreamPool>(device);
};

TEST_F(MirrorTest, CopiesOnlyWhenTheOtherSideIsAskedFor) {
  gpu::Mirror first(kSize), second(kSize), third(kSize);
  std::memset(first.write_on_host(), 7, kSize);
  increment(first, second, streams);
  increment(first, second, streams);
  increment(second, third, streams);
  EXPECT_EQ(first.read_on_host()[0], 7);
  EXPECT_EQ(streams->traffic->bytes(gpu::Transfer::pixels_up), kSize);
  EXPECT_EQ(streams->traffic->bytes(gpu::Transfer::pixels_down), 0U);
  EXPECT_EQ(third.read_on_host()[0], 9);
  EXPECT_EQ(third.read_on_host()[1], 9);
  EXPECT_EQ(streams->traffic->bytes(gpu::Transfer::pixels_down), kSize);
}

TEST_F(MirrorTest, UploadsInPartsEachByteOnce) {
  gpu::Mirror in(kSize);
  for (const uint8_t level : {3, 5}) {
    uint8_t* bytes = in.write_on_host();
    std::memset(bytes, level, 2000);
    in.upload_written(streams, 2000);
    streams->upload.wait();
    std::memset(bytes + 2000, 2 * level, kSize - 2000);
    const uint8_t* uploaded = in.begin_device_read(streams);
    streams->compute.wait();
    EXPECT_EQ(std::memcmp(uploaded, bytes, kSize), 0);
    in.end_device_read(streams);
  }
  EXPECT_EQ(streams->traffic->bytes(gpu::Transfer::pixels_up), 2 * kSize);
}

TEST_F(MirrorTest, DownloadsEarlyOnlyWhileFramesAreRead) {
  gpu::Mirror in(kSize), out(kSize);
  increment(in, out, streams);
  out.read_on_host();
  increment(in, out, streams);
  EXPECT_EQ(streams->traffic->bytes(gpu::Transfer::pixels_down), 2 * kSize);
  out.discard();
  increment(in, out, streams);
  EXPECT_EQ(streams->traffic->bytes(gpu::Transfer::pixels_down), 2 * kSize);
}

TEST_F(MirrorTest, AnyOrderOfAccessSeesTheLatestWrite) {
  Random random(5);
  const gpu::StreamPoolPtr all_lanes[] = {streams, std::make_shared<gpu::StreamPool>(device),
                                          std::make_shared<gpu::StreamPool>(device)};
  gpu::Mirror mirrors[] = {gpu::Mirror(kSize), gpu::Mirror(kSize), gpu::Mirror(kSize), gpu::Mirror(kSize)};
  uint8_t expected[4] = {};
  for (int step = 0; step < 20000; ++step) {
    const int one = random.between(0, 3);
    const int other = (one + random.between(1, 3)) % 4;
    const gpu::StreamPoolPtr& on = all_lanes[random.between(0, 2)];
    switch (random.between(0, 6)) {
      case 0:
        mirrors[one].discard();
        [[fallthrough]];
      case 1:
        std::memset(mirrors[one].write_on_host(), expected[one] = random.between(0, 255), kSize);
        break;
      case 2:
        ASSERT_EQ(mirrors[one].read_on_host()[0], expected[one]) << step;
        break;
      case 3:
        mirrors[one].begin_device_read(on);
        break;
      default:
        increment(mirrors[one], mirrors[other], on);
        expected[other] = expected[one] + 1;
    }
  }
  EXPECT_EQ(device->allocations, 4);
}

TEST_F(MirrorTest, PinsNoMoreThanTheCapAndStillCopies) {
  setenv("KEEN_PINNED_MB", "1", 1);
  {
    gpu::Mirror first(700000), second(700000);
    first.begin_device_read(streams);
    second.begin_device_read(streams);
    EXPECT_THAT(gpu::pinned_bytes(), testing::AllOf(testing::Ge(700000U), testing::Le(1U << 20)));
    EXPECT_EQ(streams->traffic->pageable_copies, 1U);
    EXPECT_EQ(streams->traffic->bytes(gpu::Transfer::pixels_up), 1400000U);
  }
  EXPECT_EQ(gpu::pinned_bytes(), 0U);
  setenv("KEEN_PINNED_MB", "lots", 1);
  EXPECT_THAT(error_of(gpu::pinned_bytes_cap), HasSubstr("KEEN_PINNED_MB"));
  unsetenv("KEEN_PINNED_MB");
}

}  // namespace
}  // namespace keen::test
