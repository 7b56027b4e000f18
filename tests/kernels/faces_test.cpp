// YuNet's blocks on every back end, its file, and the views that it is shown.
#include "kernels/faces/detector.h"
#include "kernels/network/onnx.h"
#include "tests/support/errors.h"
#include "tests/support/face_models.h"
#include "tests/support/harness.h"
#include "tests/support/one_at_a_time.h"

namespace keen::test {
namespace {

using Yunet = EveryBackend;
KEEN_ON_EVERY_BACKEND(Yunet);
KEEN_ON_DOT_PRODUCTS(Yunet);

Plane placed(const Executor& executor, const Plane& plane, DeviceArray<>& memory) {
  const Plane copy = memory.plane_like(executor, plane);
  executor.upload(copy_between(plane, copy));
  return copy;
}

std::vector<int16_t> outputs_of(const Executor& executor, const ConvNet& network,
                                std::span<const TestPlane> sources) {
  std::vector<DeviceArray<>> memory(sources.size());
  std::vector<Plane> pictures;
  for (const TestPlane& source : sources)
    pictures.push_back(placed(executor, source.plane(), memory[pictures.size()]));
  DeviceArray<int16_t> activations, outputs;
  const PlacedConvNet net(executor, network);
  PlacedConvNet::Results results = net.run(executor, pictures, activations, outputs);
  results.download(executor, outputs);
  executor.wait();
  std::vector<int16_t> all;
  for (const Tensor& tensor : results.blocks) {
    const NetworkInput& last = results.inputs.back();
    if (tensor.data) all.insert(all.end(), tensor.data, tensor.at(last, 0, last.height(tensor.halvings)));
  }
  return all;
}

TEST_P(Yunet, GivesTheBitsOfTheReference) {
  if (!has_onnx()) GTEST_SKIP() << "it needs libonnx";
  Random random(1);
  for (int seed = 1; seed <= 4; ++seed) {
    ConvNet network = parse_onnx(random_yunet(seed));
    // So that sums saturate and wrap.
    for (float& weight : network.blocks[2].pointwise.weights) weight *= seed > 2 ? 40 : 1;
    std::vector<TestPlane> sources;
    for (const auto [width, height] : {Vector2<int>{random.between(390, 420), random.between(1, 40)},
                                       {random.between(1, 70), random.between(130, 160)},
                                       {1, 1}})
      sources.emplace_back(random, width, height, 4).fill(random);
    const std::vector<int16_t> exact = outputs_of(Executor::reference(), network, sources);
    EXPECT_GT(std::ranges::max(exact), 100);
    EXPECT_TRUE(outputs_of(executor(), network, sources) == exact) << seed;
  }
}

TEST_P(Yunet, FindsWhatTheReferenceDoes) {
  if (!has_onnx()) GTEST_SKIP() << "it needs libonnx";
  Random random(2);
  const FaceModel model(parse_onnx(random_yunet(1)));
  for (const FaceSettings& settings :
       {FaceSettings{{.turns = {0, 30}}, 0.3}, FaceSettings{{.pixel_aspect = 1.5}, 0.4, 45}}) {
    const TestPlane source(random, 91 + settings.min_size * 3, 67, 3);
    source.fill(random);
    const auto found = [&](const Executor& executor) {
      DeviceArray<> memory;
      return OneAtATime<FaceDetector>(model).run(
          executor, {placed(executor, source.plane(), memory), true, {0, 1, 2}}, settings);
    };
    const std::vector<Face> exact = found(Executor::reference());
    EXPECT_FALSE(exact.empty());
    EXPECT_TRUE(found(executor()) == exact);
  }
}

TEST(Onnx, WhatIsNotSupportedIsRefusedByName) {
  if (!has_onnx()) GTEST_SKIP() << "it needs libonnx";
  const auto refusal = [](const std::string& from, const std::string& to) {
    std::string bytes = random_yunet(1);
    bytes.replace(bytes.rfind(from), from.size(), to);
    return error_of([&] { FaceModel{parse_onnx(bytes)}; });
  };
  EXPECT_THAT(refusal("Relu", "Tanh"), HasSubstr("operator Tanh is not supported"));
  EXPECT_THAT(refusal("Resize", "Concat"), HasSubstr("operator Concat is supported only for shapes"));
  EXPECT_THAT(refusal("pads", "pods"), HasSubstr("operator Conv is supported only for"));
  EXPECT_THAT(refusal("kps_8", "kps_9"), HasSubstr("kps_9"));
  EXPECT_THAT(error_of([] { parse_onnx("version https://git-lfs.github.com/spec/v1"); }),
              HasSubstr("not an ONNX file"));
  ConvNet network = parse_onnx(random_yunet(1));
  network.blocks[1].depthwise.biases[0] = 100;
  EXPECT_THAT(error_of([&] { PlacedConvNet(Executor::reference(), network); }), HasSubstr("too large"));
  network.outputs.erase("obj_16");
  EXPECT_THAT(error_of([&] { FaceModel{network}; }), HasSubstr("obj_16"));
}

TEST(Onnx, ABuildWithoutItSaysSoBeforeItLooksForTheFile) {
  EXPECT_THAT(error_of([] { FaceModel::read("none.onnx"); }),
              HasSubstr(has_onnx() ? "none.onnx" : "built without libonnx"));
}

TEST(TurnedView, MakesPixelsSquareAndGivesBoxesInTheFrames) {
  const Rect frame{0, 0, 100, 80};
  const TurnedView wide(frame, {.pixel_aspect = 2}, 0), tall(frame, {.pixel_aspect = 0.5}, 90);
  EXPECT_TRUE(wide.bounds == (Rect{0, 0, 200, 80}) && tall.bounds == (Rect{0, 0, 160, 100}));
  EXPECT_TRUE(box_in_frame(frame, wide.to_frame, centre_of({40, 10, 20, 30}), {20, 30}) ==
              (Rect{20, 10, 10, 30}));
  EXPECT_TRUE(box_in_frame(frame, tall.to_frame, centre_of({40, 10, 20, 30}), {20, 30}) ==
              (Rect{60, 20, 30, 10}));
}

}  // namespace
}  // namespace keen::test
