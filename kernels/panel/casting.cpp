#include "kernels/panel/casting.h"

#include "common/error.h"
#include "common/random.h"

namespace keen {
namespace {

// Lengths are shares of the frame's shorter side.
constexpr double kBelt = 55, kMetal = 160, kGrain = 9, kWander = 0.004, kHoleRadius = 0.035,
                 kDentRadius = 0.018;
constexpr Vec2 kHoles[] = {{-0.2, -0.11}, {0.22, -0.11}, {-0.2, 0.13}};
constexpr Vec2 kDents[] = {{0.08, -0.11}, {-0.2, 0.01}, {-0.07, -0.11}};

/// From a box with round corners; negative inside.
double distance_from_box(Vec2 place, Vec2 centre, Vec2 half_size) {
  constexpr double kCorner = 0.03;
  const Vec2 past{std::abs(place.x - centre.x) - half_size.x + kCorner,
                  std::abs(place.y - centre.y) - half_size.y + kCorner};
  return Vec2{std::max(past.x, 0.0), std::max(past.y, 0.0)}.length() +
         std::min(std::max(past.x, past.y), 0.0) - kCorner;
}

}  // namespace

Casting::Casting(const PanelSpec& spec, uint64_t frame, int width, int height)
    : bounds_{0, 0, width, height},
      size_(std::min(width, height)),
      blur_(spec.blur),
      seed_(Random(spec.seed).next() + Random(frame).next()) {
  Random random(seed_);
  const auto direction = [&] {
    const double angle = random.uniform(0, 2 * std::numbers::pi);
    return Vec2{std::cos(angle), std::sin(angle)};
  };
  const Vec2 room = Vec2{0.5 * width, 0.5 * height} - Vec2{0.42, 0.42} * size_;
  const Vec2 shift{room.x * random.uniform(-1, 1), room.y * random.uniform(-1, 1)};
  const double scale = random.uniform(0.97, 1.03);
  pose_ = AffineMap::of(shift, direction() * scale);
  back_ = pose_.inverse();
  brightness_ = random.uniform(0.95, 1.05);
  for (int i = 0; i < 20; ++i) {
    const double frequency = i < 6 ? random.uniform(15, 45) : random.uniform(60, 300);
    (i < 6 ? outline_ : grain_).push_back({direction() * frequency, random.uniform(0, 7)});
  }
}

double Casting::height_of(std::span<const Wave> waves, Vec2 place) {
  double sum = 0;
  for (const Wave& wave : waves) sum += std::sin(dot(wave.frequency, place) + wave.phase);
  return sum * std::sqrt(2 / static_cast<double>(waves.size()));
}

double Casting::grey_at(Vec2 pixel) const {
  const Vec2 place = back_(pixel - centre_of(bounds_)) * (1 / size_);
  double distance = std::min(distance_from_box(place, {0, -0.11}, {0.3, 0.09}),
                             distance_from_box(place, {-0.2, 0}, {0.1, 0.2}));
  if (distance > 4 * (kWander + blur_ / size_)) return kBelt;
  distance += kWander * height_of(outline_, place);
  for (const Vec2 hole : kHoles) distance = std::max(distance, kHoleRadius - (place - hole).length());
  const double metal = brightness_ * kMetal + kGrain * height_of(grain_, place);
  return kBelt + (metal - kBelt) * 0.5 * std::erfc(distance * size_ / (blur_ * std::numbers::sqrt2));
}

std::vector<PlantedDefect> Casting::dents(const PanelSpec& spec) const {
  if (spec.defects > std::ssize(kDents))
    throw Error(Fault::settings, "only ", std::size(kDents), " defects fit on a casting; lower `defects`");
  Random random(~seed_);
  std::vector<PlantedDefect> dents;
  for (const Vec2 usual : std::span(kDents).first(spec.defects)) {
    const Vec2 centre =
        pose_((usual + Vec2{random.uniform(-0.02, 0.02), random.uniform(-0.02, 0.02)}) * size_) +
        centre_of(bounds_);
    const double radius = std::max(1.0, kDentRadius * size_);
    PlantedDefect& dent = dents.emplace_back(PlantedDefect{PlantedDefect::Shape::blob});
    dent.contrast = -std::ceil(std::max(spec.noise, 1.0) * spec.strength * random.uniform(1, 2));
    const Rect near = intersection(Rect{static_cast<int>(centre.x), static_cast<int>(centre.y), 1, 1}.grown(
                                       static_cast<int>(radius) + 1),
                                   bounds_);
    for (int y = near.y; y < near.bottom(); ++y) {
      for (int x = near.x; x < near.right(); ++x) {
        if ((Vec2{1.0 * x, 1.0 * y} - centre).length() > radius) continue;
        dent.pixels.emplace_back(x, y);
        dent.box = bounding(dent.box, {x, y, 1, 1});
      }
    }
  }
  return dents;
}

}  // namespace keen
