// Teaching from good frames, and what each method then finds.
#include <gmock/gmock.h>

#include "tests/support/errors.h"
#include "tests/support/pictures.h"
#include "tests/support/scenes.h"

namespace keen::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr PanelSpec kPart{.part = true};

Image part(int frame) { return panel(kPart, 400, 300, 8, frame); }
Image sheet(int frame) { return paper(320, 240, frame); }
Image moving_panel(int frame) { return panel({.seed = 1U + frame}); }

bool has_one_box_on(const Inspection& found, const Rect& fault) {
  return found.defects.size() == 1 && !intersection(found.defects[0].box, fault).empty() &&
         intersection(found.defects[0].box, fault.grown(24)) == found.defects[0].box;
}

void dim_around(const Image& image, Vec2 centre, double sigma, double depth) {
  repaint(image, image.plane().bounds(), [&](int x, int y, int old) {
    const Vec2 from = Vec2{1.0 * x, 1.0 * y} - centre;
    return old * (1 - depth * std::exp(-dot(from, from) / (2 * sigma * sigma)));
  });
}

TEST(Teaching, PicksTheMethodThatSuitsTheFrames) {
  EXPECT_EQ(taught(6, part).method_in_use(), &kTemplateMethod);
  EXPECT_EQ(taught(1, part).method_in_use(), &kTemplateMethod);
  EXPECT_EQ(taught(6, sheet).method_in_use(), &kTextureMethod);
  EXPECT_EQ(taught(6, moving_panel).method_in_use(), &kPitchMethod);
  EXPECT_EQ(taught(6, [](int frame) { return panel({}, 320, 240, 8, frame); }).method_in_use(),
            &kTemplateMethod);
}

TEST(Teaching, GoodFramesLikeThoseTaughtPass) {
  for (const auto draw : {part, sheet, moving_panel}) {
    const InspectSettings settings = taught(12, draw);
    Inspector inspector;
    int flagged = 0;
    for (int frame = 100; frame < 140; ++frame)
      flagged += inspect(inspector, draw(frame), settings).verdict != Verdict::pass;
    EXPECT_LE(flagged, 1) << settings.method_name();
  }
}

TEST(Teaching, APatternThatMovesLeavesNoColumnUnjudged) {
  for (const Method* method : {&kPitchMethod, &kTextureMethod}) {
    for (uint32_t seed = 0; seed < 60; seed += 10) {
      const auto draw = [&](int frame) { return panel({.seed = seed + 1 + frame}); };
      const Samples weights =
          taught(6, draw, {.method = method, .features = Features::off}).recipe->models[0]->pixel_weights();
      EXPECT_EQ(std::ranges::count(weights.values, 0), 0) << method->name << seed;
    }
  }
}

TEST(Teaching, AFaultyFrameIsNamedAndDoesNotBluntTheModel) {
  for (const auto draw : {part, sheet, moving_panel}) {
    Teacher teacher;
    Inspector inspector;
    for (int frame = 0; frame < 10; ++frame) {
      const Image image = draw(frame);
      if (frame == 4) add(image, {150, 120, 30, 30}, -60);
      teacher.call_frames(std::to_string(frame));
      EXPECT_EQ(inspect(inspector, image, {.teacher = &teacher}).verdict, Verdict::teaching);
    }
    const TrainingResult result = teacher.teach(one_core(), {});
    EXPECT_THAT(result.warnings, ElementsAre(testing::EndsWith("unlike the other frames: 4")));
    const Image faulty = draw(50);
    add(faulty, {160, 130, 6, 6}, -45);
    EXPECT_TRUE(has_one_box_on(inspect(faulty, {.recipe = std::make_shared<const Recipe>(result.recipe)}),
                               {160, 130, 6, 6}))
        << result.recipe.method().name;
  }
}

TEST(Teaching, KeepsABoundedShareOfALongStream) {
  const int kept = taught(500, [](int frame) { return paper(64, 48, frame); }).recipe->camera.taught_frames;
  EXPECT_LE(kept, kMaxTaughtFrames);
  EXPECT_GE(kept, kMaxTaughtFrames / 2);
}

TEST(Teaching, RefusesFramesThatSuitNoMethod) {
  EXPECT_THAT(error_of([] { taught(4, sheet, {&kPitchMethod}); }), HasSubstr("needs a repeating pattern"));
  EXPECT_THAT(error_of([] {
                taught(4, [](int frame) { return panel({.pitch_x = 12.0 * (1 << frame)}); },
                       {&kTemplateMethod});
              }),
              HasSubstr("do not show the part"));
  EXPECT_THAT(error_of([] { taught(4, [](int) { return Image(64, 64); }); }), HasSubstr("too dark"));
}

TEST(Teaching, TakesOutTheGainsOfColumns) {
  const auto uneven = [](int frame) {
    Image image = moving_panel(frame);
    repaint(image, image.plane().bounds(),
            [](int x, int, int old) { return old * Random(x).uniform(0.96, 1.04); });
    return image;
  };
  const InspectSettings settings = taught(12, uneven);
  const Image image = uneven(40);
  EXPECT_EQ(inspect(image, settings).verdict, Verdict::pass);
  repaint(image, {200, 0, 1, 240}, [](int, int, int old) { return old * 0.88; });
  EXPECT_TRUE(has_one_box_on(inspect(image, settings), {200, 0, 1, 240}));
}

TEST(Teaching, ManyFaultyFramesDoNotPassForVariety) {
  const auto some_faulty = [](int frame) {
    Image image = sheet(frame);
    if (frame % 4 == 1) add(image, {150, 120, 10, 10}, -60);
    return image;
  };
  EXPECT_EQ(inspect(some_faulty(101), taught(20, some_faulty)).verdict, Verdict::fail);
}

TEST(Teaching, AWeaveIsComparedAlikeWhicheverFrameComesFirst) {
  const auto cloth = [](int frame) { return weave(320, 240, 1 + frame); };
  const InspectSettings settings = taught(12, cloth, {&kPitchMethod});
  const Pattern& pattern = static_cast<const PitchModel&>(*settings.recipe->models[0]).pattern;
  ASSERT_FALSE(pattern.ranking.empty());
  for (int frame = 20; frame < 26; ++frame) {
    Picture picture;
    picture.read(one_core(), {cloth(frame).plane()}, 8, 1);
    const LatticeFitPtr cells = find_lattice_fit(picture.download(one_core()).luma(), {}, pattern);
    ASSERT_TRUE(cells);
    EXPECT_EQ(cells->pattern.ranking, pattern.ranking);
    EXPECT_EQ(inspect(cloth(frame), settings).verdict, Verdict::pass) << frame;
  }
}

TEST(Teaching, ARecipeHoldsAPatternThatRepeatsInUnderTwoPixels) {
  Recipe recipe = *taught(1, moving_panel, {&kPitchMethod}).recipe;
  const auto model = std::make_shared<PitchModel>(static_cast<const PitchModel&>(*recipe.models[0]));
  model->pattern.lattice = {{3, -3.25}, {1, 1.5}};
  recipe.models = {model};
  const RecipePtr read = decode_recipe(encode_recipe(recipe), "fine");
  EXPECT_EQ(static_cast<const PitchModel&>(*read->models[0]).pattern.lattice, model->pattern.lattice);
}

TEST(Template, OneSmallOrNarrowPictureIsEnough) {
  for (const auto& size : {std::pair{64, 64}, {400, 40}, {128, 128}}) {
    const int width = size.first, height = size.second;
    const auto piece = [&](int frame) { return panel({}, width, height, 8, frame); };
    const InspectSettings settings = taught(1, piece, {&kTemplateMethod});
    const Image image = piece(1);
    EXPECT_EQ(inspect(image, settings).verdict, Verdict::pass) << width;
    add(image, {30, 18, 4, 4}, 60);
    EXPECT_TRUE(has_one_box_on(inspect(image, settings), {30, 18, 4, 4})) << width;
  }
  EXPECT_THAT(error_of([] { inspect(paper(8, 64, 1), {.method = &kTextureMethod}); }),
              HasSubstr("8 px wide"));
}

TEST(PlainSurface, FindsSpotsAndCracksAtAnyAngleTaughtOrNot) {
  for (const InspectSettings& settings : {InspectSettings{.method = &kTextureMethod}, taught(8, sheet)}) {
    EXPECT_THAT(boxes_of(inspect(sheet(20), settings)), IsEmpty());
    for (const Rect& spot : {Rect{100, 100, 3, 3}, {0, 0, 5, 5}, {315, 120, 5, 5}}) {
      const Image image = sheet(21);
      add(image, spot, -60);
      EXPECT_TRUE(has_one_box_on(inspect(image, settings), spot.grown(kWhiteningRadius))) << spot;
    }
    for (int degrees = 0; degrees < 180; degrees += 15) {
      const Image image = sheet(22);
      const Vec2 along = PanelSpec{.angle = 1.0 * degrees}.x_axis();
      repaint(image, {110, 70, 100, 100}, [&](int x, int y, int old) {
        return old - 35 * std::exp(-std::pow(cross(along, {x - 160.0, y - 120.0}), 2) / 2);
      });
      EXPECT_EQ(inspect(image, settings).verdict, Verdict::fail) << degrees;
    }
  }
}

TEST(Template, GivesThePoseAndFindsEachDefectOnCellsAndBezel) {
  const InspectSettings settings = taught(8, part);
  const AffineMap first = pose_of_part(kPart, 0, 400, 300);
  PanelSpec faulty = kPart;
  faulty.strength = 20;
  for (int frame = 20; frame < 30; ++frame) {
    const Image image(400, 300);
    const auto planted = plant_defects(faulty, frame, 400, 300);
    draw_panel(faulty, frame, planted, image.plane());
    const Inspection found = inspect(image, settings);
    const AffineMap now = pose_of_part(kPart, frame, 400, 300), back = first.inverse();
    const AffineMap pose = found.pose.value_or(AffineMap{{99, 99}});
    for (const Vec2 corner : {Vec2{-150, -100}, {150, 100}})
      EXPECT_LT((pose(corner) - now(back(corner))).length(), 0.1) << frame;
    EXPECT_EQ(found.defects.size(), planted.size()) << frame;
    for (const PlantedDefect& truth : planted)
      EXPECT_TRUE(std::ranges::any_of(boxes_of(found),
                                      [&](const Rect& box) { return !intersection(box, truth.box).empty(); }))
          << frame << ": " << truth.box;
  }
}

TEST(Template, AMaskMovesWithThePart) {
  InspectSettings settings = taught(6, part);
  const auto mask = std::make_shared<Image>(400, 300);
  add(*mask, {296, 196, 9, 9}, 1);
  const AffineMap back = pose_of_part(kPart, 0, 400, 300).inverse();
  for (int frame = 20; frame < 26; ++frame) {
    const Vec2 centre{199.5, 149.5};
    const Vec2 at = pose_of_part(kPart, frame, 400, 300)(back(Vec2{300, 200} - centre)) + centre;
    const Image image = part(frame);
    add(image, {static_cast<int>(at.x), static_cast<int>(at.y), 2, 2}, 60);
    settings.mask = nullptr;
    EXPECT_EQ(inspect(image, settings).verdict, Verdict::fail) << frame;
    settings.mask = mask;
    EXPECT_EQ(inspect(image, settings).verdict, Verdict::pass) << frame;
  }
}

TEST(Template, AnEmptyBeltAndAnotherPartDoNotPass) {
  const InspectSettings settings = taught(6, part);
  EXPECT_EQ(inspect(panel({.pitch_x = 0, .pitch_y = 0}, 400, 300), settings).verdict, Verdict::no_pattern);
  EXPECT_EQ(inspect(paper(400, 300, 1), settings).pose, std::nullopt);
  EXPECT_EQ(inspect(panel({.pitch_x = 20, .part = true}, 400, 300), settings).verdict, Verdict::fail);
}

TEST(Template, EdgesMayLieWithinTheTolerance) {
  const auto board = [](int track_width) {
    Image image = part(0);
    repaint(image, {100, 130, 200, 40},
            [=](int, int y, int) { return y >= 145 && y < 145 + track_width ? 220 : 30; });
    return image;
  };
  InspectSettings settings = taught(1, [&](int) { return board(8); });
  for (const auto& [tolerance, track_width, verdict] :
       {std::tuple{0.0, 9, Verdict::fail}, {2, 10, Verdict::pass}, {2, 12, Verdict::fail}}) {
    settings.edge_tolerance = tolerance;
    EXPECT_EQ(inspect(board(track_width), settings).verdict, verdict) << tolerance << ", " << track_width;
  }
}

TEST(Mura, IsFoundUpToAThirdOfTheFrameWideAndEvenLightIsNot) {
  for (const auto draw : {part, sheet, moving_panel}) {
    const InspectSettings settings = taught(10, draw);
    for (const double sigma : {20, 45}) {
      const Image image = draw(30);
      dim_around(image, {170, 130}, sigma, 0.1);
      EXPECT_EQ(inspect(image, settings).verdict, Verdict::fail) << settings.method_name() << sigma;
    }
    const Image darker = draw(31);
    dim_around(darker, {}, 1e9, 0.05);
    EXPECT_EQ(inspect(darker, settings).verdict, Verdict::pass) << settings.method_name();
  }
}

TEST(Colour, AHueWithTheLumaOfItsSurroundingsIsFoundByEachMethod) {
  const Rect stain{150, 120, 8, 8};
  for (const auto draw : {part, sheet, moving_panel}) {
    InspectSettings settings = taught(6, [&](int frame) { return in_colour(draw(frame)); });
    settings.crops = 1;
    EXPECT_EQ(inspect(in_colour(draw(20)), settings).verdict, Verdict::pass);
    const Inspection found = inspect(in_colour(draw(20), stain, {30, -15, 0}), settings);
    ASSERT_TRUE(has_one_box_on(found, stain)) << settings.method_name();
    EXPECT_EQ(found.defects[0].crop->plane().channels, 3);
  }
  const Image stained = in_colour(panel({}), stain, {30, -15, 0});
  EXPECT_TRUE(has_one_box_on(inspect(stained), stain));
  EXPECT_EQ(inspect(stained, {.colour = false}).verdict, Verdict::pass);
}

TEST(Score, RisesWithTheDefectAndIgnoresTheThreshold) {
  for (const auto draw : {part, sheet, moving_panel}) {
    InspectSettings settings = taught(6, draw);
    double before = 0;
    for (const int contrast : {0, 20, 30, 45}) {
      const Image image = draw(20);
      add(image, {150, 120, 9, 9}, -contrast);
      settings.threshold = 1000;
      const double score = inspect(image, settings).score;
      EXPECT_GT(score, std::exchange(before, score));
      for (const auto& [margin, verdict] : {std::pair{-0.05, Verdict::fail}, {0.05, Verdict::pass}}) {
        settings.threshold = score + margin;
        const Inspection found = inspect(image, settings);
        EXPECT_EQ(std::pair(found.score, found.verdict), std::pair(score, verdict)) << contrast;
      }
    }
  }
}

using Methods = EveryBackend;

TEST_P(Methods, TeachAndJudgeAsTheReferenceDoes) {
  Random random(7);
  int failed = 0;
  for (int round = 0; round < 12; ++round) {
    const int width = random.between(130, 300), height = random.between(100, 200);
    const Method* method = std::array{&kPitchMethod, &kTextureMethod, &kTemplateMethod}[round % 3];
    const bool colour = round % 2 == 1;
    const auto draw = [&](int frame, int faults) {
      const PanelSpec spec{
          9.3, 7.1, 5, 2, 0.7, 0, 0, method == &kPitchMethod ? 1U + frame : 1U, method != &kPitchMethod};
      Image grey =
          method == &kTextureMethod ? paper(width, height, frame) : panel(spec, width, height, 8, frame);
      if (method != &kTemplateMethod)
        repaint(grey, grey.plane().bounds(),
                [](int x, int, int old) { return old * Random(x).uniform(0.95, 1.05); });
      for (int i = 0; i < faults; ++i)
        add(grey,
            {random.between(0, width - 9), random.between(0, height - 9), random.between(1, 9),
             random.between(1, 9)},
            random.between(-60, 60));
      return colour ? in_colour(grey, {40, 40, faults, faults}, {25, -10, 0}) : std::move(grey);
    };
    DeviceArray<> memory;
    const auto run = [&](Inspector& inspector, const Executor& on, const Image& image,
                         const InspectSettings& settings) {
      return inspector.inspect(on, {placed(on, image.plane(), memory), colour, {0, colour, 2 * colour}},
                               settings);
    };

    Inspector plain, fast;
    InspectSettings settings{{.threshold = random.uniform(4, 8), .heat_map = true}};
    settings.method = method;
    if (round % 4 == 2) {
      const auto mask = std::make_shared<Image>(width, height);
      add(*mask, {50, 30, 21, 13}, 1);
      settings.mask = mask;
    }
    if (round >= 3 || method == &kTemplateMethod) {
      std::array<Teacher, 2> teachers;
      for (int frame = 0; frame < (round < 6 ? 1 : 5); ++frame) {
        const Image image = draw(frame, 0);
        run(plain, Executor::reference(), image, {.mask = settings.mask, .teacher = &teachers.front()});
        run(fast, executor(), image, {.mask = settings.mask, .teacher = &teachers.back()});
      }
      const std::string recipe = encode_recipe(teachers[0].teach(Executor::reference(), {method}).recipe);
      ASSERT_TRUE(encode_recipe(teachers[1].teach(executor(), {method}).recipe) == recipe)
          << "round " << round;
      settings.recipe = decode_recipe(recipe, "taught");
    }
    for (const int faults : {0, 4, 150}) {
      if (faults == 4) settings.edge_tolerance = random.uniform(0, 4);
      const Image image = draw(10 + faults, faults);
      const Inspection expected = run(plain, Executor::reference(), image, settings);
      ASSERT_EQ(run(fast, executor(), image, settings), expected) << "round " << round << ", " << faults;
      failed += !expected.defects.empty();
    }
  }
  EXPECT_GE(failed, 20);
}

KEEN_ON_EVERY_BACKEND(Methods);

}  // namespace
}  // namespace keen::test
