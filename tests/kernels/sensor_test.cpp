// Frames as sensors give them: packed samples, and Bayer mosaics.
#include <gmock/gmock.h>

#include "kernels/inspect/group/defects.h"
#include "kernels/inspect/line_scan/scanner.h"
#include "kernels/unpack/unpack.h"
#include "tests/support/scenes.h"

namespace keen::test {
namespace {

using testing::ElementsAre;

std::vector<uint16_t> unpacked(Packing packing, std::vector<uint8_t> bytes) {
  std::vector<uint16_t> samples(bytes.size() * 8 / bits_of(packing));
  UnpackKernel::reference(
      {packing,
       {bytes.data(), 0, static_cast<int>(bytes.size()), 1},
       {reinterpret_cast<uint8_t*>(samples.data()), 0, static_cast<int>(samples.size()), 1, 1, 16}});
  return samples;
}

TEST(Unpacking, FollowsTheStandardsLayouts) {
  EXPECT_THAT(unpacked(Packing::lsb_12, {0xBC, 0x3A, 0x12}), ElementsAre(0xABC, 0x123));
  EXPECT_THAT(unpacked(Packing::gige_12, {0xAB, 0x3C, 0x12}), ElementsAre(0xABC, 0x123));
  EXPECT_THAT(unpacked(Packing::gige_10, {0xAB, 0x21, 0x12}), ElementsAre(0x2AD, 0x4A));
  EXPECT_THAT(unpacked(Packing::lsb_10, {0xFF, 0x07, 0x00, 0x60, 0x55}), ElementsAre(0x3FF, 1, 0x200, 0x155));
}

TEST(Mosaic, GreyStripesShowNoColour) {
  for (const bool upright : {false, true}) {
    const Image image(40, 40);
    repaint(image, image.plane().bounds(),
            [&](int x, int y, int) { return 40 + 60 * ((upright ? x : y) % 3); });
    Picture picture;
    picture.read(Executor::reference(), LumaSource{.plane = image.plane(), .mosaic = {true}}.inset(), 8, 3);
    for (int i = 2; i < 36; ++i) EXPECT_EQ(level_at(picture[1], i, i), 0) << i;
  }
}

using Sensor = EveryBackend;

TEST_P(Sensor, UnpacksAsTheReferenceDoes) {
  Random random(3);
  for (int round = 0; round < 150; ++round) {
    const auto packing = static_cast<Packing>(1 + round % 4);
    const int width = samples_in_group(packing) * random.between(1, 150), height = random.between(1, 12);
    const TestPlane source(random, width * bits_of(packing) / 8, height);
    source.fill(random);
    const Image found(width, height, 1, 16);
    DeviceArray<> memory;
    TestPlane::run(executor(), source, source.twin(), [&](const Plane& bytes, const Plane&) {
      const Plane target = memory.plane_like(executor(), found.plane());
      dispatch<UnpackKernel>(executor(), UnpackJob{packing, bytes, target});
      executor().download(copy_between(target, found.plane()));
    });
    for (int i = 0; i < width * height; ++i)
      ASSERT_EQ(found.plane().sample(i % width, i / width),
                (UnpackJob{packing, source.plane()}.sample(i % width, i / width)));
  }
}

/// A yellowish panel behind the filter, with a dark spot, and a stain that is as bright as the rest.
Image mosaic_of(Mosaic mosaic, int height, int bits, int frame, bool faulty) {
  Image image = panel({.pitch_x = 13.7, .pitch_y = 11.1, .angle = 2}, 301, height, bits, frame);
  const int grey = 1 << (bits - 8);
  repaint(image, image.plane().bounds(), [&](int x, int y, int old) {
    const int redness = ((x & 1) == mosaic.red_x) + ((y & 1) == mosaic.red_y) - 1;
    return old * (0.9 + 0.1 * redness) + grey * faulty *
                                             (Rect{200, 150, 14, 14}.contains(x, y) * 20 * redness -
                                              Rect{60, 141, 6, 6}.contains(x, y) * 40);
  });
  return image;
}

std::vector<DefectClass> classes_from_left(std::vector<Defect> defects) {
  std::ranges::sort(defects, {}, [](const Defect& defect) { return defect.box.x; });
  std::vector<DefectClass> classes(defects.size());
  std::ranges::transform(defects, classes.begin(), class_of);
  return classes;
}

TEST_P(Sensor, JudgesAMosaicInColour) {
  for (int red = 0; red < 4; red += 3) {
    const Mosaic mosaic{true, red % 2, red / 2};
    const int bits = red == 0 ? 8 : 12;
    Inspector fast, plain;
    for (const bool faulty : {false, true}) {
      const Image image = mosaic_of(mosaic, 240, bits, faulty, faulty);
      DeviceArray<> memory;
      const Plane placed = memory.plane_like(executor(), image.plane());
      executor().upload(copy_between(image.plane(), placed));
      const Inspection& found =
          fast.inspect(executor(), LumaSource{.plane = placed, .mosaic = mosaic}.inset(), {});
      EXPECT_EQ(found, plain.inspect(Executor::reference(),
                                     LumaSource{.plane = image.plane(), .mosaic = mosaic}.inset(), {}));
      EXPECT_EQ(classes_from_left(found.defects),
                (faulty ? std::vector{DefectClass::spot, DefectClass::colour} : std::vector<DefectClass>{}))
          << found;
    }
  }
}

TEST_P(Sensor, AMosaicWebHasNoSeams) {
  const Mosaic mosaic{true, 1, 0};
  const Image web = mosaic_of(mosaic, 451, 8, 0, true);
  const auto scan = [&](int height) {
    LineScanner scanner;
    DeviceArray<> memory;
    const InspectSettings settings{{.heat_map = true}};
    for (int top = 0; top < web.plane().height; top += height) {
      const Plane piece = web.plane().crop({0, top, 301, std::min(height, web.plane().height - top)});
      const Plane placed = memory.plane_like(executor(), piece);
      executor().upload(copy_between(piece, placed));
      scan_piece(scanner, executor(), {.plane = placed, .mosaic = mosaic.from(0, top)}, settings, 128);
      executor().wait();
    }
    scanner.close(executor(), settings);
    std::vector<Defect> defects = scanner.take_report(settings).defects;
    for (Defect& defect : defects) defect.box.y = 0;
    return defects;
  };
  const std::vector<Defect> whole = scan(451);
  EXPECT_THAT(classes_from_left(whole), ElementsAre(DefectClass::spot, DefectClass::colour));
  for (const int height : {1, 37}) EXPECT_EQ(scan(height), whole) << height;
}

KEEN_ON_EVERY_BACKEND(Sensor);

}  // namespace
}  // namespace keen::test
