#include <set>

#include "common/error.h"
#include "common/random.h"
#include "kernels/panel/casting.h"

namespace keen {
namespace {

using Shape = PlantedDefect::Shape;
using Pixels = std::vector<std::pair<int, int>>;

/// Defects stay out of the squares around each other's, which is farther than inspection links pixels.
constexpr int kSquare = 36;
constexpr int kAttempts = 2000;

/// One time in four, on the frame's edge.
int coordinate(Random& random, int size) {
  return random.one_in(4) ? random.between(0, 1) * (size - 1) : random.between(0, size - 1);
}

Pixels pixels_of(Shape shape, const PanelSpec& spec, const Rect& frame, Random& random) {
  const int x = frame.x + coordinate(random, frame.width);
  const int y = frame.y + coordinate(random, frame.height);
  Pixels pixels{{x, y}};
  if (shape == Shape::blob) {
    const int radius = random.between(1, 4);
    for (int dy = -radius; dy <= radius; ++dy) {
      for (int dx = -radius; dx <= radius; ++dx) {
        if (dx * dx + dy * dy <= radius * radius + 1) pixels.emplace_back(x + dx, y + dy);
      }
    }
  } else if (shape == Shape::line) {
    Vec2 step = random.one_in(2) ? spec.x_axis() : spec.x_axis().perpendicular();
    step = step * (1 / std::max(std::abs(step.x), std::abs(step.y)));
    const int half_length = random.one_in(2) ? random.between(10, 60) : std::max(frame.width, frame.height);
    for (int i = -half_length; i <= half_length; ++i)
      pixels.emplace_back(x + std::lround(step.x * i), y + std::lround(step.y * i));
  }
  std::erase_if(pixels, [&](const auto& pixel) { return !frame.contains(pixel.first, pixel.second); });
  std::sort(pixels.begin(), pixels.end());
  pixels.erase(std::unique(pixels.begin(), pixels.end()), pixels.end());
  return pixels;
}

}  // namespace

std::vector<PlantedDefect> plant_defects(const PanelSpec& spec, uint64_t frame, int width, int height) {
  if (spec.casting) return Casting(spec, frame, width, height).dents(spec);
  Random random(Random(spec.seed).next() + Random(~frame).next());
  std::set<std::pair<int, int>> taken;
  const auto square_of = [](const std::pair<int, int>& p) {
    return std::pair(p.first / kSquare, p.second / kSquare);
  };
  // What is on a part at any pose.
  const int left = spec.part ? width / 8 : 0, top = spec.part ? height / 7 : 0;
  const Rect room{left, top, width - 2 * left, height - 2 * top};
  std::vector<PlantedDefect> defects;
  for (int failures = 0; static_cast<int>(defects.size()) < spec.defects;) {
    constexpr Shape kShapes[] = {Shape::point, Shape::point, Shape::blob, Shape::blob, Shape::line};
    // Lines take much room, so a crowded frame gets none.
    const bool crowded = spec.defects * 25 * kSquare * kSquare / 2 > int64_t{width} * height;
    PlantedDefect defect;
    defect.shape = kShapes[random.between(0, crowded ? 3 : 4)];
    defect.pixels = pixels_of(defect.shape, spec, room, random);
    if (std::any_of(defect.pixels.begin(), defect.pixels.end(),
                    [&](const auto& p) { return taken.contains(square_of(p)); })) {
      if (++failures < kAttempts) continue;
      throw Error(Fault::settings, "only ", defects.size(), " of ", spec.defects,
                  " defects fit in a frame of ", width, "x", height, "; lower `defects`");
    }
    for (const auto& pixel : defect.pixels) {
      defect.box = bounding(defect.box, {pixel.first, pixel.second, 1, 1});
      const auto [column, row] = square_of(pixel);
      for (int i = 0; i < 9; ++i) taken.emplace(column + i % 3 - 1, row + i / 3 - 1);
    }
    const double size = std::ceil(std::max(spec.noise, 1.0) * spec.strength * random.uniform(1, 2));
    defect.contrast = random.one_in(2) ? size : -size;
    defects.push_back(std::move(defect));
    failures = 0;
  }
  return defects;
}

}  // namespace keen
