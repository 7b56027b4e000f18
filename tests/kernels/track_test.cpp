#include <map>
#include <set>

#include "kernels/track/corner.h"
#include "kernels/track/motion.h"
#include "kernels/track/tracker.h"
#include "tests/support/harness.h"
#include "tests/support/one_at_a_time.h"
#include "tests/support/pictures.h"

namespace keen::test {
namespace {

class Tracking : public EveryBackend {
 protected:
  std::vector<Track> next(const Image& frame) { return next(frame, tracker, executor()); }
  std::vector<Track> next(const Image& frame, OneAtATime<Tracker>& own, const Executor& where) {
    return own.run(where, {placed(where, frame.plane(), memory_)}, settings);
  }

  /// Follows the first frame's features, and gives each survivor's distance from the truth.
  std::vector<double> errors_after(int frames, const std::function<Image(int)>& frame,
                                   const std::function<Vec2(Vec2)>& truth) {
    std::map<uint64_t, Vec2> starts;
    for (const Track& track : next(frame(0))) starts[track.id] = {track.x, track.y};
    for (int i = 1; i < frames; ++i) next(frame(i));
    std::vector<double> errors;
    for (const Track& track : next(frame(frames))) {
      if (starts.contains(track.id))
        errors.push_back((Vec2{track.x, track.y} - truth(starts[track.id])).length());
    }
    std::sort(errors.begin(), errors.end());
    return errors;
  }

  const Texture texture{1};
  TrackSettings settings;
  OneAtATime<Tracker> tracker;

 private:
  DeviceArray<> memory_;
};
KEEN_ON_EVERY_BACKEND(Tracking);

TEST_P(Tracking, AgreesWithTheReference) {
  Random random(3);
  size_t compared = 0, apart = 0;
  for (int round = 0; round < 16; ++round) {
    settings = {{2 * random.between(2, 15) + 1, random.between(1, 5), random.one_in(2), random.one_in(2),
                 random.one_in(3)},
                {60, random.one_in(2) ? Selection::grid : Selection::corners}};
    const int width = random.between(40, 170), height = random.between(40, 120);
    const Image first = picture_of(width, height, texture);
    const Image second =
        picture_of(width, height, texture, {random.uniform(-1.5, 1.5), random.uniform(-1.5, 1.5)});
    OneAtATime<Tracker> reference;
    tracker = {};
    ASSERT_EQ(next(first), next(first, reference, Executor::reference())) << round;
    std::map<uint64_t, Track> found;
    for (const Track& track : next(second)) found[track.id] = track;
    for (const Track& track : next(second, reference, Executor::reference())) {
      compared += track.age;
      apart +=
          track.age > 0 && !(std::hypot(found[track.id].x - track.x, found[track.id].y - track.y) < 0.02);
    }
  }
  EXPECT_GT(compared, 400U);
  EXPECT_LE(apart, compared / 100);
}

TEST_P(Tracking, HoldsThroughAChangeOfLight) {
  const Vec2 step{1.37, -0.61};
  for (const double gain : {0.7, 1.3}) {
    tracker.reset();
    const auto frame = [&](int i) {
      return picture_of(200, 150,
                        [&](Vec2 p) { return texture.at(p - step * i) * (i < 2 ? 1 : gain) + 2 * i; });
    };
    const std::vector<double> errors = errors_after(3, frame, [&](Vec2 start) { return start + step * 3; });
    ASSERT_GT(errors.size(), 120U);
    EXPECT_LT(errors[errors.size() * 95 / 100], 0.1) << gain;
  }
}

TEST_P(Tracking, AffineDoesNotDriftThroughATurn) {
  settings.affine = true;
  settings.max_features = 60;
  const auto turned = [](Vec2 p, double degrees) {
    const Vec2 centre{70, 70}, arm = p - centre;
    const double angle = degrees * std::numbers::pi / 180;
    return centre + arm * std::cos(angle) + arm.perpendicular() * std::sin(angle);
  };
  const std::vector<double> errors = errors_after(
      30, [&](int i) { return picture_of(140, 140, [&](Vec2 p) { return texture.at(turned(p, -i)); }); },
      [&](Vec2 start) { return turned(start, 30); });
  ASSERT_GT(errors.size(), 40U);
  EXPECT_LT(errors.back(), 0.5);
}

TEST_P(Tracking, ReplacesWhatLeavesAndKeepsItsIds) {
  settings.max_features = 80;
  std::set<uint64_t> seen;
  for (int i = 0; i < 8; ++i) {
    const std::vector<Track> tracks = next(picture_of(160, 120, texture, {9.5 * i, 0}));
    EXPECT_EQ(tracks.size(), 80U);
    for (const Track& track : tracks) {
      EXPECT_EQ(seen.insert(track.id).second, track.age == 0);
      EXPECT_TRUE(track.x >= 0 && track.x <= 159 && track.y >= 0 && track.y <= 119);
      EXPECT_NEAR(track.dx, track.age == 0 ? 0 : 9.5, 0.3);
      for (const Track& other : tracks)
        EXPECT_TRUE(track.age > 0 || other.id == track.id ||
                    std::hypot(other.x - track.x, other.y - track.y) >= 8);
    }
  }
  EXPECT_GT(seen.size(), 100U);
}

TEST_P(Tracking, StartsAnewAfterABlankACutOrANewSize) {
  const auto all_new = [](const std::vector<Track>& tracks) {
    return !tracks.empty() &&
           std::all_of(tracks.begin(), tracks.end(), [](const Track& t) { return t.age == 0; });
  };
  const Image scene = picture_of(160, 120, texture);
  EXPECT_TRUE(all_new(next(scene)));
  EXPECT_FALSE(all_new(next(scene)));
  EXPECT_TRUE(next(Image(160, 120)).empty());
  EXPECT_TRUE(all_new(next(scene)));
  EXPECT_TRUE(all_new(next(picture_of(160, 120, Texture(2, 5)))));
  EXPECT_TRUE(all_new(next(picture_of(161, 120, Texture(2, 5)))));
  for (const int side : {1, 1, 2, 2, 9, 9}) EXPECT_TRUE(next(picture_of(side, side, texture)).empty());
}

TEST_P(Tracking, TracksOutliveAChangeOfBackEnd) {
  settings.affine = true;
  settings.max_features = 30;
  std::vector<Track> tracks;
  for (int i = 0; i < 4; ++i)
    tracks = next(picture_of(100, 100, texture, {0.4 * i, 0}), tracker,
                  i % 2 ? Executor::reference() : executor());
  EXPECT_EQ(tracks.at(25).age, 3U);
}

TEST(Selection, TakesTheStrongestCornersThatKeepTheirDistance) {
  Random random(3);
  for (int round = 0; round < 40; ++round) {
    CornerJob corners{{nullptr, 0, random.between(20, 200), random.between(20, 150)}};
    std::vector<CornerKey> cells(static_cast<size_t>(corners.columns()) * corners.rows());
    std::vector<std::pair<uint32_t, int>> ranked;
    for (int i = 0; i < std::ssize(cells); ++i) {
      const float score = static_cast<float>(random.between(1, 50)) * kUnitCornerScore;
      cells[i].bits = std::bit_cast<int32_t>(score) | random.between(0, CornerKey::kPlaces);
      ranked.emplace_back(cells[i].bits, i);
    }
    corners.cells = cells.data();
    const SelectSettings settings{random.between(2, 300), Selection::corners, random.uniform(1, 30), 0};
    const Track held{.x = static_cast<float>(random.uniform(0, 19)), .y = 9.5F};

    std::vector<Point> expected{{held.x, held.y}};
    std::sort(ranked.rbegin(), ranked.rend());
    for (const auto& [bits, i] : ranked) {
      const auto [row, column] = std::div(i, corners.columns());
      const Point place{static_cast<float>(column * kCornerCell + cells[i].x()),
                        static_cast<float>(row * kCornerCell + cells[i].y())};
      const auto near = [&](Point p) {
        return std::hypot(p.x - place.x, p.y - place.y) < settings.min_distance;
      };
      if (std::ssize(expected) < settings.max_features && std::ranges::none_of(expected, near))
        expected.push_back(place);
    }
    Selector selector;
    const std::vector<Point>& chosen = selector.choose(corners, settings, {&held, 1});
    ASSERT_EQ(chosen.size() + 1, expected.size()) << round;
    for (size_t i = 0; i < chosen.size(); ++i)
      ASSERT_EQ(std::pair(chosen[i].x, chosen[i].y), std::pair(expected[i + 1].x, expected[i + 1].y))
          << round;
  }
}

TEST(Motion, IgnoresWhatMovesByItself) {
  Random random(4);
  const Vec2 centre{320, 240}, shift{3.5, -2};
  const double angle = 0.5 * std::numbers::pi / 180;
  std::vector<Track> tracks;
  for (int i = 0; i < 300; ++i) {
    const Vec2 arm{random.uniform(-300, 300), random.uniform(-200, 200)};
    const Vec2 now = i % 5 < 2
                         ? arm + Vec2{-9, 4}
                         : (arm * std::cos(angle) + arm.perpendicular() * std::sin(angle)) * 1.01 + shift;
    tracks.push_back({0, float(centre.x + now.x), float(centre.y + now.y), float(now.x - arm.x),
                      float(now.y - arm.y), 0, 1});
  }
  const Motion motion = estimate_motion(tracks, centre);
  EXPECT_LT((motion.map.origin - shift).length(), 0.01);
  EXPECT_NEAR(motion.map.degrees(), 0.5, 0.005);
  EXPECT_NEAR(motion.map.scale(), 1.01, 1e-4);
  EXPECT_EQ(motion.inliers, 180);
  EXPECT_EQ(estimate_motion({}, centre).inliers, 0);
}

}  // namespace
}  // namespace keen::test
