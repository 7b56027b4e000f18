// The network and the scorer `features`. Those tests that need the pretrained weights are skipped without
// them.
#include "kernels/inspect/score/features/features.h"

#include <gmock/gmock.h>

#include <map>

#include "kernels/network/transformer.h"
#include "tests/support/pictures.h"
#include "tests/support/scenes.h"

namespace keen::test {
namespace {

#define KEEN_NEED_WEIGHTS()             \
  if (find_model(kDinov2Small).empty()) \
  GTEST_SKIP() << "the weights of " << kDinov2Small.repository << " are missing"

constexpr int kWidth = 200, kHeight = 160;

Image casting(int frame, int dents = 0) {
  const PanelSpec spec{.defects = dents, .strength = 20, .casting = true};
  Image image(kWidth, kHeight);
  draw_panel(spec, frame, plant_defects(spec, frame, kWidth, kHeight), image.plane());
  return image;
}

std::shared_ptr<const TransformerWeights> random_weights() {
  std::map<std::string, std::vector<float>> tensors;
  Random random(1);
  return std::make_shared<TransformerWeights>(
      one_core(),
      [&](const std::string& name, size_t size) {
        std::vector<float>& values = tensors[name];
        while (values.size() < size)
          values.push_back(static_cast<float>(random.uniform(-1, 1) * (size > kHiddenWidth ? 0.1 : 1)));
        return std::span<const float>(values);
      },
      2);
}

using Network = EveryBackend;

TEST_P(Network, GivesTheBitsOfTheReference) {
  const auto weights = random_weights();
  Random random(2);
  for (const auto& [columns, rows] : {std::pair{1, 1}, {9, 7}, {3, 23}}) {
    std::vector<uint8_t> patches(size_t{kPatchBytes} * columns * rows);
    for (uint8_t& byte : patches) byte = static_cast<uint8_t>(random.next());
    const auto tokens = [&, columns = columns, rows = rows](const Executor& on, bool is_crowded = false) {
      Transformer network;
      network.prepare(on, weights, columns, rows);
      on.upload({network.patches(), patches.data(), patches.size()});
      network.run(on, is_crowded);
      std::vector<uint32_t> bits(size_t{kTokenWidth} * (columns * rows + 1));
      on.download({bits.data(), network.tokens(), bits.size() * sizeof(float)});
      return bits;
    };
    const std::vector<uint32_t> expected = tokens(Executor::reference());
    ASSERT_TRUE(tokens(executor()) == expected && tokens(executor(), true) == expected)
        << columns << " x " << rows;
  }
}

// A GPU cuts so many into smaller chunks.
TEST(CudaNetwork, TakesTheMostPatches) {
  if (!missing_gpu().empty()) GTEST_SKIP() << missing_gpu();
  const auto weights = random_weights();
  const auto last_token = [&](const Executor& on) {
    Transformer network;
    network.prepare(on, weights, 32, kMaxPatches / 32);
    network.run(on);
    std::vector<uint32_t> bits(kTokenWidth);
    on.download(
        {bits.data(), network.tokens() + ptrdiff_t{kTokenWidth} * kMaxPatches, bits.size() * sizeof(float)});
    return bits;
  };
  EXPECT_EQ(last_token(first_gpu()), last_token(one_core()));
}

KEEN_ON_EVERY_BACKEND(Network);
KEEN_ON_DOT_PRODUCTS(Network);

TEST(Coreset, FindsTheNearestEntryAndCoversEveryPatch) {
  constexpr int kClusters = 300, kCount = kMaxEntries + 900;
  PatchSet patches;
  patches.resize(one_core(), kCount);
  Random random(3);
  for (int row = 0; row < kCount; ++row) {
    // The last ones are alone in their clusters.
    Random centre(row < kCount - 50 ? row % kClusters : row);
    const Descriptors own = patches.all().part(row, 1);
    *own.norms = 0, *own.input.scales = {};
    for (uint8_t& byte : std::span(own.input.bytes[0], kTokenWidth)) {
      const int value = centre.between(-60, 60) + random.between(-3, 3);
      byte = static_cast<uint8_t>(value + 128);
      *own.norms += value * value;
    }
  }
  const std::vector<int> chosen = patches.choose_coreset(one_core(), std::vector(kCount, true));
  Coreset coreset;
  coreset.assign(one_core(), patches.entries(chosen));
  std::vector<int> squares(kCount);
  coreset.search(one_core(), patches.all(), squares.data());
  EXPECT_EQ(std::ranges::count(squares, 0), kMaxEntries);
  // Two patches of a cluster differ by 8 in the mean square.
  EXPECT_LT(std::ranges::max(squares), 10 * kTokenWidth);
}

TEST(Castings, ThatDifferInShapeAndAngleAreSorted) {
  KEEN_NEED_WEIGHTS();
  const InspectSettings settings =
      taught(24, [](int frame) { return casting(frame); }, {.features = Features::automatic});
  ASSERT_EQ(settings.recipe->models.size(), 2U);
  EXPECT_EQ(settings.method_name(), "template");
  Inspector inspector;
  int flagged = 0, placed = 0;
  for (int frame = 100; frame < 140; ++frame) {
    flagged += inspect(inspector, casting(frame), settings).verdict != Verdict::pass;
    const Rect dent = plant_defects({.defects = 1, .casting = true}, frame, kWidth, kHeight)[0].box;
    const std::vector<Rect> boxes = boxes_of(inspect(inspector, casting(frame, 1), settings));
    placed += !boxes.empty() && !intersection(boxes[0], dent).empty() &&
              intersection(boxes[0], dent.grown(32)) == boxes[0];
  }
  EXPECT_LE(flagged, 1);
  // The dents are smaller than a patch, and a limit that flags under 1 in 100 misses a quarter of them.
  EXPECT_GE(placed, 28);
}

using WithFeatures = EveryBackend;

TEST_P(WithFeatures, JudgesAsOneCoreDoes) {
  KEEN_NEED_WEIGHTS();
  // They are small, so that the network has few patches.
  const auto part = [](int frame) { return panel({.defects = 0, .casting = true}, 96, 80, 8, frame); };
  const auto sheet = [](int frame) { return in_colour(paper(150, 40, frame)); };
  for (const bool colour : {false, true}) {
    static const std::array recipes{taught(5, part, {.features = Features::on}),
                                    taught(5, sheet, {.features = Features::on})};
    InspectSettings settings = recipes[colour];
    settings.heat_map = true;
    Inspector plain, fast;
    DeviceArray<> memory;
    for (int frame = 10; frame < 14; ++frame) {
      const Image image = colour ? sheet(frame) : part(frame);
      if (frame > 10) add(image, {40, 20, 14, 14}, -40);
      if (frame == 13) {
        const auto mask = std::make_shared<Image>(image.plane().width, image.plane().height);
        add(*mask, {30, 20, 9, 9}, 1);
        settings.mask = mask;
      }
      settings.threshold = 4;
      const Inspection expected = inspect(plain, image, settings);
      ASSERT_EQ(fast.inspect(executor(),
                             {placed(executor(), image.plane(), memory), colour, {0, colour, 2 * colour}},
                             settings),
                expected)
          << frame;
      EXPECT_FALSE(expected.heat.cells.empty());
    }
  }
}

KEEN_ON_EVERY_BACKEND(WithFeatures);

}  // namespace
}  // namespace keen::test
