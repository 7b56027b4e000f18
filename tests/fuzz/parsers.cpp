#include "tests/fuzz/parsers.h"

#include <zlib.h>

#include "common/error.h"
#include "common/mrc/reader.h"
#include "kernels/cascade/detector.h"
#include "kernels/convolve/convolver.h"
#include "kernels/faces/detector.h"
#include "kernels/inspect/inspector.h"
#include "kernels/inspect/score/features/features.h"
#include "kernels/inspect/score/pitch/pitch.h"
#include "kernels/inspect/score/template/template.h"
#include "kernels/inspect/score/texture/texture.h"
#include "kernels/network/onnx.h"
#include "kernels/panel/panel.h"
#include "tests/support/cascade_files.h"
#include "tests/support/executors.h"
#include "tests/support/face_models.h"
#include "tests/support/one_at_a_time.h"
#include "tests/support/pictures.h"

namespace keen::test {
namespace {

const Plane& picture() {
  static const Image image = picture_of(40, 36, Texture(1, 3));
  return image.plane();
}

void use_cascade(const std::string& input) {
  const Cascade cascade = parse_cascade(input, "input");
  for (const Executor& executor : {Executor::reference(), one_core()})
    test::OneAtATime<Detector>(cascade).run(executor, {picture()}, {{2, 0, 0}, {}, 1});
}

void use_onnx(const std::string& input) {
  test::OneAtATime<FaceDetector>(FaceModel(parse_onnx(input))).run(one_core(), {picture()}, {});
}

void use_weights(const std::string& input) {
  for (const auto& [name, values] : parse_safetensors(input))
    std::ignore = std::vector(values.begin(), values.end());
}

std::string weights_seed() {
  std::string header =
      R"({"__metadata__":{"format":"pt"},"a":{"dtype":"F32","shape":[2],"data_offsets":[0,8]},)"
      R"("b":{"dtype":"F32","shape":[1,3],"data_offsets":[8,20]}})";
  const uint64_t size = round_up<size_t>(header.size(), 8);
  header.resize(size, ' ');
  return std::string(reinterpret_cast<const char*>(&size), sizeof size) + header + std::string(20, 'A');
}

void use_kernel(const std::string& input) {
  const NumberTable weights = kernel_weights(input, 0, "input");
  for (const int bits : {8, 16}) {
    const Image source(9, 5, 1, bits), target(9, 5, 1, bits);
    Convolver({bits == 8 ? weights : subsampled_kernel(weights, 1, 1)}, bits)
        .run(one_core(), {source.plane(), target.plane(), source.plane().bounds()});
  }
}

void use_lattice(const std::string& input) {
  const Lattice lattice = parse_lattice(input);
  if (!lattice.empty()) Inspector().inspect(one_core(), {picture()}, {{}, lattice});
}

void use_mrc(const std::string& input) {
  mrc::Reader reader(file_with(input));
  const std::atomic<bool> stopped{false};
  reader.verify(stopped);
  reader.range(stopped);
  reader.notes();
  mrc::Header header = reader.header();
  mrc::make_standard(header);
}

constexpr int kRecipeWidth = 48, kRecipeHeight = 32;

Image recipe_frame(const Method* method, int frame, bool colour) {
  Image image(kRecipeWidth, kRecipeHeight);
  draw_panel({.pitch_x = 6, .pitch_y = 5, .seed = method == &kTemplateMethod ? 1U : 1U + frame}, frame, {},
             image.plane());
  if (!colour) return image;
  Image tinted(kRecipeWidth, kRecipeHeight, 3);
  for (int y = 0; y < kRecipeHeight; ++y) {
    for (int i = 0; i < 3 * kRecipeWidth; ++i)
      tinted.plane().set(i / 3, y, i % 3, image.plane().sample(i / 3, y) / (1 + i % 3));
  }
  return tinted;
}

/// A change gets a checksum that suits it, or none would reach the fields.
void use_recipe(const std::string& input) {
  std::string bytes = input;
  if (const size_t checked = bytes.size() - sizeof(uint32_t); checked < bytes.size()) {
    const auto sum = static_cast<uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), checked));
    bytes.replace(checked, sizeof sum, reinterpret_cast<const char*>(&sum), sizeof sum);
  }
  const RecipePtr recipe = decode_recipe(bytes, "input");
  const Camera& camera = recipe->camera;
  // The element refuses frames that do not suit the recipe.
  if ((camera.width != 0 && camera.width != kRecipeWidth) ||
      (camera.height != 0 && camera.height != kRecipeHeight))
    return;
  const bool colour = camera.channels > 1;
  const Image frame = recipe_frame(&recipe->method(), 9, colour);
  const bool has_features = recipe->models.size() > 1;
  if (has_features && find_model(kDinov2Small).empty()) return;
  for (const Executor& executor : {one_core(), Executor::reference()}) {
    Inspector().inspect(executor, {frame.plane(), colour, {0, colour, 2 * colour}}, {.recipe = recipe});
    if (has_features) break;  // the network's reference takes seconds
  }
}

/// Teaching would make a section of megabytes.
std::shared_ptr<const Model> small_features() {
  auto model = std::make_shared<FeatureModel>();
  model->shape = {2, 1, {kRecipeWidth / 2.0 / kPatchSide, 1.0 * kRecipeHeight / kPatchSide}};
  model->background = {Samples(2 * kPatchSide, kPatchSide)};
  model->whitening =
      Linear(std::vector<float>(size_t{kTokenWidth} * kTokenWidth, 1), std::vector<float>(kTokenWidth));
  model->entries.assign(size_t{3} * kTokenWidth, 3);
  model->limits.fill(1000);
  return model;
}

std::vector<std::string> recipe_seeds() {
  std::vector<std::string> seeds;
  for (const Method* method : {&kPitchMethod, &kTextureMethod, &kTemplateMethod}) {
    Teacher teacher;
    const bool colour = method == &kTextureMethod;
    for (int frame = 0; frame < kMinForSpread; ++frame)
      Inspector().inspect(one_core(),
                          {recipe_frame(method, frame, colour).plane(), colour, {0, colour, 2 * colour}},
                          {.teacher = &teacher});
    Recipe recipe = teacher.teach(one_core(), {.method = method, .features = Features::off}).recipe;
    seeds.push_back(encode_recipe(recipe));
    if (colour) continue;
    recipe.models.push_back(small_features());
    seeds.push_back(encode_recipe(recipe));
  }
  return seeds;
}

std::string gzipped(std::string bytes) {
  std::string packed(2 * bytes.size(), '\0');
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(bytes.data()),
                  .avail_in = static_cast<uInt>(bytes.size()),
                  .next_out = reinterpret_cast<Bytef*>(packed.data()),
                  .avail_out = static_cast<uInt>(packed.size())};
  deflateInit2(&stream, 1, Z_DEFLATED, 15 + 16, 8, Z_DEFAULT_STRATEGY);
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::vector<std::string> mrc_seeds() {
  std::vector<std::string> seeds;
  for (const int mode : {0, 1, 2, 6, 12}) {
    const mrc::Header header{.size = {3, 2, 4}, .mode = static_cast<mrc::Mode>(mode), .extended_bytes = mode};
    seeds.push_back(std::string(reinterpret_cast<const char*>(&header), sizeof header) +
                    std::string(110, 'A'));
  }
  seeds.push_back(gzipped(seeds[2]));
  return seeds;
}

}  // namespace

std::vector<Parser> kernel_parsers() {
  std::string tree = kHaarFile;
  tree.replace(tree.find("0 -1 0 "), 7, "1 -2 0 0.1 0 -1 0 ").replace(tree.find("-1. 1."), 3, "-1 2");
  std::string tilted = kOldFile;
  tilted.replace(tilted.find("0 0 12 12"), 9, "6 0 6 6").replace(tilted.find("0 0 12 6"), 8, "6 0 3 6");
  tilted.replace(tilted.find("<tilted>0"), 9, "<tilted>1");
  return {{"cascade", use_cascade, {kHaarFile, kOldFile, kLbpFile, tree, tilted}},
          {"onnx", use_onnx, {random_yunet(1, true), random_yunet(2, true)}},
          {"weights", use_weights, {weights_seed()}},
          {"mrc", use_mrc, mrc_seeds()},
          {"recipe", use_recipe, recipe_seeds()},
          {"kernel",
           use_kernel,
           {"1 2 1; 2 4 2; 1 2 1", "\xEF\xBB\xBF# a\r\n1;-2.5\r\n1/16;3e2\r\n", "[[1, \"0\"], [0, -1]]"}},
          {"lattice", use_lattice, {"9.5 0.2; 0 7", "6 1", "[[4, -3], [3, 4e0]]"}}};
}

}  // namespace keen::test
