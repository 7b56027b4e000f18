#include <gmock/gmock.h>

#include "kernels/follow/cuts.h"
#include "kernels/follow/detection_tracker.h"
#include "tests/support/errors.h"
#include "tests/support/footage.h"
#include "tests/support/harness.h"

namespace keen::test {
namespace {

using testing::HasSubstr;

/// Frames one after another, as an element gives them.
class Reel {
 public:
  explicit Reel(Executor executor = Executor::cpu(default_simd_level(), 1))
      : executor_(std::move(executor)) {}

  /// Grey, or RGB.
  FollowedFrame next(const Image& picture) {
    flow_.advance(pyramid_);
    const bool rgb = picture.plane().channels == 3;
    const LumaSource source{placed(executor_, picture.plane(), memory_), rgb, {0, rgb ? 1 : 0, rgb ? 2 : 0}};
    reader_.submit(executor_, source, pyramid_.luma);
    pyramid_.rebuild(executor_, pyramid_levels_for(picture.plane().bounds()));
    executor_.wait();
    return {executor_, pyramid_, flow_.can_match(executor_, pyramid_) ? &flow_ : nullptr, scratch_, source};
  }
  FollowedFrame next(const std::optional<SubpixelBox>& object, Vec2 pan = {}) {
    return next(footage(200, 150, object, pan));
  }

 private:
  Executor executor_;
  DeviceArray<> memory_;
  LumaReader reader_;
  ImagePyramid pyramid_;
  OpticalFlow flow_;
  FollowScratch scratch_;
};

/// The object is made more red or more blue, and its luma stays as it is.
Image tinted(const SubpixelBox& object, int redder, Vec2 pan = {}) {
  const Image grey = footage(200, 150, object, pan);
  Image colour(200, 150, 3);
  for (int y = 0; y < 150; ++y) {
    for (int x = 0; x < 200; ++x) {
      const int tint = intersection(object.rounded(), {x, y, 1, 1}).empty() ? 0 : redder;
      uint8_t* pixel = colour.plane().row(y) + ptrdiff_t{3} * x;
      for (const int change : {tint, -tint / 3, -tint})
        *pixel++ = std::clamp(grey.plane().row(y)[x] + change, 0, 255);
    }
  }
  return colour;
}

using Following = EveryBackend;
KEEN_ON_EVERY_BACKEND(Following);

TEST_P(Following, ViewsAndFernsAreTheReferences) {
  Random random(1);
  size_t voted = 0;
  for (int round = 0; round < 12; ++round) {
    const int width = random.between(1, 200), height = random.between(1, 100);
    // Black and white blocks give the largest sums.
    const Image picture =
        round % 3 == 0
            ? picture_of(width, height,
                         [](Vec2 p) { return std::sin(p.x / 5) * std::sin(p.y / 4) > 0 ? 255 : 0; })
            : picture_of(width, height, Texture(round, 3));
    const auto search = [&, seed = random.next()](const Executor& where) {
      Random own(seed);
      Reel reel(where);
      const ImagePyramid& pyramid = reel.next(picture).pyramid;
      ViewList views;
      FernJob job{.min_spread = own.between(0, 400) * kFernPixels * kFernPixels};
      int cells = 0, pixels = 0;
      for (int i = 0; i < 3; ++i) {
        const int columns = own.between(kFernWindow, 170), rows = own.between(kFernWindow, 80);
        views.add(
            pyramid,
            {{own.uniform(0, width), own.uniform(0, height)}, {own.uniform(5, 300), own.uniform(5, 200)}},
            columns, rows);
        job.first_cell[i] = cells;
        cells += fern_cells({.count = columns}) * fern_cells({.count = rows});
        pixels += columns * rows;
      }
      for (BinaryPattern& p : job.shapes.patterns) {
        p.half_width = own.between(1, kFernWindow / 2), p.half_height = own.between(1, kFernWindow / 2);
        p.x = own.between(0, kFernWindow - 2 * p.half_width),
        p.y = own.between(0, kFernWindow - 2 * p.half_height);
      }
      std::vector<uint8_t> votes(size_t{kFerns} * kFernLeaves);
      for (uint8_t& vote : votes) vote = own.next();
      DeviceArray<> table;
      DeviceArray<uint32_t> best;
      const uint16_t* levels = views.fetch(where, pyramid);
      std::vector<uint32_t> results(levels, levels + pixels);
      job.views = views.make(where, pyramid), job.votes = table.assign(where, votes),
      job.cells = best.resize(where, cells);
      dispatch<FernKernel>(where, job);
      const std::span keys = best.download(where, cells);
      where.wait();
      voted += cells - std::ranges::count(keys, 0);
      results.insert(results.end(), keys.begin(), keys.end());
      return results;
    };
    ASSERT_TRUE(search(executor()) == search(Executor::reference())) << round;
  }
  EXPECT_GT(voted, 1000U);
}

TEST(Ferns, APatternComparesHalves) {
  // The left is the brighter, and so is the bottom.
  std::vector<uint16_t> levels(kFernPixels);
  for (int i = 0; i < kFernPixels; ++i)
    levels[i] = kLevelsPerGrey * (100 - i % kFernWindow + i / kFernWindow);
  FernShapes shapes;
  std::ranges::fill(shapes.patterns, BinaryPattern{1, 2, 3, 4});
  const FernReading window(shapes, levels.data(), kFernWindow);
  EXPECT_EQ(window.leaves[1], kFernLeaves + 0b10'10'10'10'10);
  EXPECT_EQ(window.spread, kFernPixels * kFernPixels * 2 * (kFernPixels - 1) / 12);
}

TEST_P(Following, TakesThePathOfTheReference) {
  Reel reel(executor()), plain(Executor::reference());
  const SubpixelBox start{{60.5, 70.5}, {36, 28}};
  Follower own(reel.next(start), start.rounded(), 1), reference(plain.next(start), start.rounded(), 1);
  for (const std::optional<SubpixelBox>& object :
       {std::optional<SubpixelBox>({{63.5, 68.5}, start.size}), {}, {{{160, 40}, start.size}}}) {
    own.follow(reel.next(object));
    reference.follow(plain.next(object));
    EXPECT_EQ(own.in_sight(), object.has_value());
    EXPECT_TRUE(own.box().centre == reference.box().centre && own.box().size == reference.box().size);
    EXPECT_EQ(own.confidence(), reference.confidence());
  }
}

TEST(Follower, FollowsGrowsLosesAndFindsAgain) {
  Reel reel;
  SubpixelBox object{{50, 60}, {30, 36}};
  Follower follower(reel.next(object), object.rounded(), 1);
  for (int i = 1; i <= 25; ++i) {
    object = {object.centre + Vec2{3, 6 * std::cos(i / 3.0)}, object.size * 1.012};
    follower.follow(reel.next(object, {-1.0 * i, 0}));
    ASSERT_TRUE(follower.in_sight());
    ASSERT_GT(iou(follower.box(), object), 0.8) << i;
  }
  for (int i = 0; i < 12; ++i) {
    follower.follow(reel.next(std::nullopt, {30.0 * i, 20.0 * i}));
    ASSERT_FALSE(follower.in_sight()) << i;
  }
  object = {{35, 110}, object.size * 0.7};
  follower.follow(reel.next(object));
  EXPECT_TRUE(follower.in_sight());
  EXPECT_GT(iou(follower.box(), object), 0.7);
}

TEST_P(Following, ColourTellsTheObjectFromItsDouble) {
  Reel reel(executor()), plain(Executor::reference());
  const SubpixelBox start{{60.5, 70.5}, {36, 28}}, elsewhere{{150.5, 50.5}, start.size};
  const Image red = tinted(start, 40);
  EXPECT_TRUE(appearances_of(reel.next(red), {&start, 1}) == appearances_of(plain.next(red), {&start, 1}));
  Follower follower(reel.next(red), start.rounded(), 1);
  for (int i = 0; i < 16; ++i) follower.follow(reel.next(red));
  follower.cut();
  for (const int redder : {-40, -40, -40, -40, 40}) {
    follower.follow(reel.next(tinted(elsewhere, redder, {90, 30})));
    EXPECT_EQ(follower.in_sight(), redder > 0);
  }
  EXPECT_GT(iou(follower.box(), elsewhere), 0.8);
}

TEST(CorrelationFilter, AGlanceAgreesWithALook) {
  for (const Vec2 size : {Vec2{40, 40}, {20, 60}}) {
    Reel reel;
    const SubpixelBox start{{100, 75}, size};
    CorrelationFilter filter(start);
    filter.learn_anew(reel.next(start), start);
    for (const Vec2 shift : {Vec2{0, 0}, {1.5, -2}, {-4, 3}}) {
      const FollowedFrame frame = reel.next(SubpixelBox{start.centre + shift, size});
      Observation looked;
      filter.look(frame, start, looked);
      const Observation glanced = filter.glance(frame, start, looked.norms).value_or(Observation{});
      EXPECT_LT((glanced.box.centre - looked.box.centre).length(), 0.4);
      EXPECT_NEAR(glanced.peak / looked.peak, 1, 0.05);
    }
  }
}

TEST(Follower, GivesNoBoxToWhatSlidesOverTheObject) {
  Reel reel;
  const SubpixelBox object{{100.5, 75.5}, {36, 36}};
  const Image scene = footage(200, 150, object);
  const Texture cover(5, 6);
  Follower follower(reel.next(scene), object.rounded(), 1);
  for (int i = 0; i < 110; ++i) {
    // It stops over the object for 20 frames.
    const Vec2 centre = object.centre + Vec2{2.0 * (std::min(i - 50, 0) + std::max(i - 70, 0)), 0};
    follower.follow(reel.next(picture_of(200, 150, [&](Vec2 p) -> double {
      return (p - centre).length() < 30
                 ? cover.at(p - centre)
                 : scene.plane().sample(static_cast<int>(p.x), static_cast<int>(p.y), 0);
    })));
    const double apart = (centre - object.centre).length();
    if (apart < 16) {
      ASSERT_FALSE(follower.in_sight()) << i;
      ASSERT_LT(follower.confidence(), 0.5) << i;
    } else if (apart > 50) {
      ASSERT_GT(follower.confidence(), 0.9) << i;
      ASSERT_GT(iou(follower.box(), object), 0.8) << i;
    }
  }
}

TEST(Follower, RefusesWhatCannotBeFollowed) {
  Reel reel;
  const auto refusal = [&](const Image& picture, const Rect& box) {
    return error_of([&] { Follower(reel.next(picture), box, 1); });
  };
  Random random(1);
  EXPECT_THAT(refusal(footage(200, 150, {}), {190, 10, 30, 30}), HasSubstr("outside"));
  EXPECT_THAT(refusal(footage(200, 150, {}), {10, 10, 30, 7}), HasSubstr("too small"));
  EXPECT_THAT(refusal(picture_of(200, 150, [&](Vec2) { return 100 + 2 * random.normal_pair().first; }),
                      {10, 10, 40, 40}),
              HasSubstr("featureless"));
}

TEST(DetectionTracker, CarriesABoxForAsLongAsItHasEarned) {
  Reel reel;
  DetectionTracker tracker;
  uint64_t next_id = 0;
  for (int i = 0; i < 24; ++i) {
    const SubpixelBox object{{50 + 3.0 * i, 60}, {32, 32}};
    // The object is detected twice, and a piece of the background once.
    std::vector<Rect> detections;
    if (i == 0 || i == 5) detections.push_back(object.rounded());
    if (i == 1) detections.push_back({150, 100, 30, 30});
    const std::vector<FollowedObject> objects = tracker.follow(reel.next(object), detections, 100, next_id);
    ASSERT_EQ(std::ssize(objects), (i <= 5 + 16) + (i >= 1 && i <= 1 + 8)) << i;
    if (objects.empty()) continue;
    EXPECT_EQ(objects[0].id, 0U);
    EXPECT_EQ(objects[0].unconfirmed, i < 5 ? i : i - 5);
    EXPECT_GT(iou(SubpixelBox::of(objects[0].box), object), 0.85) << i;
  }
  EXPECT_THAT(error_of([&] {
                tracker.follow(reel.next(std::nullopt), std::vector<Rect>(2049, {1, 1, 9, 9}), 1, next_id);
              }),
              HasSubstr("over 2048"));
}

TEST(DetectionTracker, CarriesAnOftenDetectedBoxWhileItIsSeen) {
  for (const auto& [side, hold, leaves, last] :
       {std::tuple{32.0, 40, 99, 42}, {8.0, 40, 99, 42}, {32.0, 99, 30, 29 + follow::kFramesOfGrace}}) {
    Reel reel;
    DetectionTracker tracker;
    uint64_t next_id = 0;
    for (int i = 0; i < 50; ++i) {
      const SubpixelBox object{{40.5 + 2.0 * i, 60.5}, {side, side}};
      // A small face comes with a head and shoulders.
      const SubpixelBox body = side < 16 ? object.scaled(2) : object;
      const std::vector<FollowedObject> objects =
          tracker.follow(reel.next(i < leaves ? std::optional(body) : std::nullopt),
                         std::vector(i < 3, object.rounded()), hold, next_id);
      ASSERT_EQ(objects.size(), size_t{i <= last}) << side << " " << i;
      if (i > last || i >= leaves) continue;
      EXPECT_EQ(objects[0].id, 0U);
      EXPECT_GT(iou(SubpixelBox::of(objects[0].box), object), 0.7) << side << " " << i;
    }
  }
}

TEST(DetectionTracker, ACrowdKeepsItsIds) {
  Reel reel;
  DetectionTracker tracker;
  uint64_t next_id = 0;
  const auto face = [](int index, int frame) {
    return Rect{index % 20 * 9 + frame, index / 20 * 14 + 4, 8, 8};
  };
  for (int i = 0; i < 8; ++i) {
    std::vector<Rect> detections;
    for (int k = 0; k < 200; ++k) {
      if (i == 0 || (k + i) % 7 > 1) detections.push_back(face(k, i));
    }
    const std::vector<FollowedObject> objects =
        tracker.follow(reel.next(std::nullopt, {1.0 * i, 0}), detections, 100, next_id);
    ASSERT_EQ(objects.size(), 200U) << i;
    for (const FollowedObject& object : objects)
      ASSERT_GT(iou(SubpixelBox::of(object.box), SubpixelBox::of(face(static_cast<int>(object.id), i))), 0.6);
  }
}

/// Squares of random greys. Unlike waves, no two such pictures match at any shift.
struct Patchwork {
  uint64_t seed;
  double at(Vec2 place) const {
    const Vec2 square = (place * (1.0 / 7)).rounded();
    return Random(seed << 32 | static_cast<uint64_t>(square.y * 1000 + square.x)).uniform(30, 220);
  }
};

/// The frames that start a shot, of twelve that `draw(frame, place)` gives.
std::vector<int> cuts_in(const auto& draw, const Executor& executor) {
  Reel reel(executor);
  ViewList views;
  CutDetector detector;
  std::vector<int> cuts;
  for (int i = 0; i < 12; ++i) {
    const Image picture =
        picture_of(200, 150, [&](Vec2 place) { return std::clamp<double>(draw(i, place), 0, 255); });
    const uint16_t* thumbnail = queue_thumbnail(executor, reel.next(picture).pyramid, views);
    executor.wait();
    if (detector.is_cut(thumbnail)) cuts.push_back(i);
  }
  return cuts;
}

TEST_P(Following, CutsAreToldFromPansFlashesAndNoise) {
  using testing::ElementsAre, testing::IsEmpty;
  const Patchwork one{1}, other{2};
  Random random(1);
  const auto cuts = [&](const auto& draw) { return cuts_in(draw, executor()); };
  const auto shots = [&](int i, Vec2 p) { return (i < 6 || i == 9 ? one : other).at(p); };
  EXPECT_THAT(cuts(shots), ElementsAre(6, 9, 10));
  EXPECT_THAT(cuts([&](int i, Vec2 p) { return std::abs(p.y - 75) > 45 ? 0 : shots(i, p); }),
              ElementsAre(6, 9, 10));
  EXPECT_THAT(cuts([&](int i, Vec2 p) { return shots(i, p) / 8 + random.normal_pair().first; }),
              ElementsAre(6, 9, 10));
  EXPECT_THAT(cuts([&](int i, Vec2 p) { return i == 5 || i == 6 ? 0 : shots(std::min(i, 8), p); }),
              ElementsAre(7));
  EXPECT_THAT(cuts([&](int i, Vec2 p) { return one.at(p + Vec2{55, 15} * std::max(0, i - 5)); }), IsEmpty());
  EXPECT_THAT(cuts([&](int i, Vec2 p) { return one.at(p) * (i == 4 ? 2.5 : i == 8 ? 99 : 1); }), IsEmpty());
  EXPECT_THAT(cuts([&](int, Vec2) { return 20 + 5 * random.normal_pair().first; }), IsEmpty());
}

}  // namespace
}  // namespace keen::test
