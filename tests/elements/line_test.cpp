#include <gtest/gtest.h>

#include "common/random.h"
#include "gst/line/camera_clock.h"
#include "gst/line/frame_losses.h"

namespace keen::test {
namespace {

using Loss = FrameLosses::Loss;

Loss between(uint64_t last, uint64_t next) {
  FrameLosses losses;
  losses.note_whole(last);
  return losses.note_whole(next);
}

TEST(FrameLosses, ShortIdsSkipZeroAndLongOnesGoOn) {
  EXPECT_EQ(between(7, 8), Loss{});
  EXPECT_EQ(between(65535, 1), Loss{});
  EXPECT_EQ(between(65534, 1), (Loss{65535, 1}));
  EXPECT_EQ(between(65535, 3), (Loss{1, 2}));
  EXPECT_EQ(between(65535, 65538), (Loss{65536, 2}));
  EXPECT_EQ(between(1ULL << 40, (1ULL << 40) + 3), (Loss{(1ULL << 40) + 1, 2}));
}

TEST(FrameLosses, ACameraThatCountsAnewOrNotAtAllHasLostNothing) {
  EXPECT_EQ(between(0, 0), Loss{});
  EXPECT_EQ(between(500, 1), Loss{});
  EXPECT_EQ(between(1ULL << 40, 1), Loss{});
}

TEST(FrameLosses, NoIdIsMadeUpBeforeTheFirstWholeFrame) {
  FrameLosses losses;
  EXPECT_EQ(losses.note_damaged(), (Loss{0, 1}));
  EXPECT_EQ(losses.note_whole(65535), Loss{});
  EXPECT_EQ(losses.note_damaged(), (Loss{1, 1}));
}

TEST(FrameLosses, OnALossyLinkEachFrameCountsOnce) {
  Random random(1);
  FrameLosses losses;
  uint64_t lost = 0, counted = 0;
  for (uint64_t frame = 0; frame <= 200'000; ++frame) {
    const bool is_whole = frame % 100'000 == 0 || !random.one_in(5);
    lost += is_whole ? 0 : 1;
    counted += is_whole           ? losses.note_whole(frame % 65535 + 1).count
               : random.one_in(2) ? losses.note_damaged().count
                                  : 0;
  }
  EXPECT_EQ(counted, lost);
}

TEST(CameraClock, TakesOutJitterAndFollowsDriftAndAClockThatIsSet) {
  constexpr int64_t kMillisecond = 1'000'000;
  for (const double rate : {0.9999, 1.0001}) {
    Random random(2);
    CameraClock clock;
    for (int64_t frame = 0; frame < 30'000; ++frame) {
      const int64_t taken = 10 * kMillisecond * frame,
                    setting = frame / 10'000 % 2 * 9'000'000 * kMillisecond;
      const int64_t arrived = taken + random.between(0, 8) * kMillisecond;
      const int64_t captured =
          clock.captured(static_cast<int64_t>(rate * static_cast<double>(taken)) + setting, arrived);
      ASSERT_LE(captured, arrived);
      ASSERT_TRUE(frame % 10'000 <= 100 || std::abs(captured - taken) < kMillisecond) << frame;
    }
  }
}

}  // namespace
}  // namespace keen::test
