// The smallest whole method: a square that is brighter than any taught one is a defect. It shows what a new
// method needs, and that nothing outside its folder needs to know of it.
#include <gmock/gmock.h>

#include "tests/support/errors.h"
#include "tests/support/scenes.h"

namespace keen::test {
namespace {

extern const Method kToy;

struct ToyModel final : Model {
  const Method& method() const override { return kToy; }
  void fields(Archive& archive, const Camera& /*camera*/, int /*version*/) override {
    archive.whole(brightest, 0, kWhite);
  }

  int brightest = 0;
};

Rect squares_of(const Rect& area) {
  return {0, 0, ceil_div(area.width, kBackgroundSide), ceil_div(area.height, kBackgroundSide)};
}

class ToyScorer final : public Scorer {
  ScoreMap prepare(const Executor& executor, const Model& model, const Scene& scene) override {
    area_ = scene.location.area;
    means_.shape(executor, squares_of(area_).width, squares_of(area_).height);
    // Each grey level over the brightest scores one.
    const ScoreScale scale{static_cast<const ToyModel&>(model).brightest, 1.0F * kScoreUnit / kLevelsPerGrey};
    return {{{.values = means_.plane(), .spread_x = 1, .spread_y = 1, .scale = scale}}};
  }
  void score(const Executor& executor, const ScoreJob& job) override {
    run_stage(executor, SquareMeanJob{means_.plane(), job.picture[0].crop(area_)});
  }

  Rect area_;
  WorkPlane means_;
};

struct ToyTrainer final : Trainer {
  Trained teach(const TrainingSet& set) const override {
    const auto model = std::make_shared<ToyModel>();
    Picture picture;
    for (const Still* still : set.stills) {
      picture.load(set.host, *still);
      Samples means(squares_of(still->bounds()).width, squares_of(still->bounds()).height);
      run_stage(set.host, SquareMeanJob{means.plane(), picture[0]});
      model->brightest = std::max<int>(model->brightest, std::ranges::max(means.values));
    }
    return {.model = model, .examples = whole_frames(set.stills)};
  }
} const kTrainer;

const Method kToy{.name = "toy",
                  .description = "Find bright squares",
                  .version = 1,
                  .trainer = kTrainer,
                  .make_model = make<Model, ToyModel>,
                  .make_scorer = make<Scorer, ToyScorer>,
                  .is_secondary = true};

class Toy : public EveryBackend {
 protected:
  Toy() { methods().push_back(&kToy); }
  ~Toy() override { std::erase(methods(), &kToy); }

  /// It is dark, so teaching plants bright squares in it.
  static Image sheet(int frame) {
    Image image = paper(320, 240, frame);
    add(image, image.plane().bounds(), -25);
    return image;
  }
  Inspection judged(const Image& image, const InspectSettings& settings) {
    DeviceArray<> memory;
    const Plane placed = memory.plane_like(executor(), image.plane());
    executor().upload(copy_between(image.plane(), placed));
    return Inspector().inspect(executor(), {placed}, settings);
  }
};

TEST_P(Toy, IsTaughtStoredGroupedAndHeldToItsHealth) {
  const InspectSettings settings = taught(6, sheet, {&kToy});
  const Image image = sheet(20);
  EXPECT_EQ(judged(image, settings).verdict, Verdict::pass);
  add(image, {160, 96, 32, 16}, 40);
  const Inspection found = judged(image, settings);
  EXPECT_EQ(std::pair(found.verdict, found.method), std::pair(Verdict::fail, std::string_view("toy")));
  EXPECT_THAT(boxes_of(found), testing::ElementsAre(Rect{160, 96, 32, 16}));
  EXPECT_NEAR(found.score, 36, 6);
  repaint(image, image.plane().bounds(), [](int, int, int old) { return old / 3.0; });
  EXPECT_EQ(judged(image, settings).reason, Reason::too_dark);
}

TEST_P(Toy, LearnsFromTheFirstFrame) {
  EXPECT_EQ(judged(sheet(0), {.method = &kToy}).verdict, Verdict::pass);
}

TEST_P(Toy, ScoresBesideAPixelMethod) {
  const InspectSettings alone = taught(6, sheet);
  Recipe both = *alone.recipe;
  both.models.push_back(taught(6, sheet, {&kToy}).recipe->models[0]);
  const std::string bytes = encode_recipe(both);
  const InspectSettings together{.recipe = decode_recipe(bytes, "both")};

  const Image speck = sheet(20), lit = sheet(21);
  add(speck, {100, 100, 3, 3}, -60);
  EXPECT_EQ(judged(speck, together).defects, judged(speck, alone).defects);
  EXPECT_EQ(judged(speck, together).verdict, Verdict::fail);
  // A texture allows for the light.
  repaint(lit, lit.plane().bounds(), [](int, int, int old) { return old * 1.1; });
  EXPECT_EQ(judged(lit, alone).verdict, Verdict::pass);
  EXPECT_EQ(judged(lit, together).verdict, Verdict::fail);

  std::erase(methods(), &kToy);
  EXPECT_THAT(error_of([&] { decode_recipe(bytes, "both"); }), HasSubstr("section \"toy\""));
}

KEEN_ON_EVERY_BACKEND(Toy);

}  // namespace
}  // namespace keen::test
