// The pattern is a product of two profiles, one along each lattice vector. A Gaussian lens blurs each
// profile alone, at any rotation, so the picture is exact: nothing is resampled.
#include <numbers>
#include <span>

#include "common/random.h"
#include "kernels/lattice/lattice.h"
#include "kernels/panel/casting.h"

namespace keen {
namespace {

// Mid greys, so that defects of either sign are not clipped.
constexpr double kMatrixGrey = 64;
constexpr double kCellGrey = 128;

struct Bar {
  double begin, end, brightness;
};
constexpr Bar kSubpixels[] = {{0.04, 0.30, 0.65}, {0.37, 0.63, 1.0}, {0.70, 0.96, 0.35}};
constexpr Bar kRow[] = {{0.12, 0.88, 1.0}};

/// One blurred period, tabulated finely enough for linear interpolation to be exact to a small part of a
/// level.
class Profile {
 public:
  Profile(std::span<const Bar> bars, double pitch, double blur)
      : pitch_(pitch), table_(2 + static_cast<size_t>(pitch * 32), 1.0) {
    if (pitch == 0) return;
    const auto edge = [&](double cells) {
      return 0.5 * std::erf(cells * pitch / (blur * std::numbers::sqrt2));
    };
    const int periods = 1 + static_cast<int>(5 * blur / pitch);
    for (size_t i = 0; i < table_.size(); ++i) {
      const double phase = static_cast<double>(i) / static_cast<double>(table_.size() - 1);
      table_[i] = 0;
      for (int period = -periods; period <= periods; ++period) {
        for (const Bar& bar : bars) {
          table_[i] += bar.brightness * (edge(phase + period - bar.begin) - edge(phase + period - bar.end));
        }
      }
    }
  }

  double at(double position) const {
    if (pitch_ == 0) return 1;
    const double cells = position / pitch_;
    const double index = (cells - std::floor(cells)) * static_cast<double>(table_.size() - 1);
    const size_t below = std::min(static_cast<size_t>(index), table_.size() - 2);
    return table_[below] + (table_[below + 1] - table_[below]) * (index - static_cast<double>(below));
  }

 private:
  double pitch_;
  std::vector<double> table_;
};

/// The grey at a place on a part, from its centre, where its cells would have the grey `cells`.
double grey_of_part(double cells, Vec2 place, const Plane& frame, double blur) {
  constexpr double kBelt = 96, kBezel = 48, kLabel = 200;
  // Each lies on the one before. Sizes are shares of the frame's.
  const struct {
    double grey;
    Vec2 centre, half_size;
  } layers[] = {
      {kBezel, {}, {0.42, 0.42}}, {kLabel, {-0.25, -0.38}, {0.06, 0.015}}, {cells, {}, {0.35, 0.34}}};
  const auto inside = [&](double distance, double half_size) {
    const double depth = (half_size - std::abs(distance)) / (blur * std::numbers::sqrt2);
    return std::abs(depth) > 4 ? (depth > 0 ? 1.0 : 0.0) : 0.5 * std::erfc(-depth);
  };
  double grey = kBelt;
  for (const auto& layer : layers)
    grey += (layer.grey - grey) *
            inside(place.x - layer.centre.x * frame.width, layer.half_size.x * frame.width) *
            inside(place.y - layer.centre.y * frame.height, layer.half_size.y * frame.height);
  return grey;
}

}  // namespace

Vec2 PanelSpec::x_axis() const {
  const double radians = angle * std::numbers::pi / 180;
  return {std::cos(radians), std::sin(radians)};
}

Lattice PanelSpec::lattice() const {
  const Vec2 a = x_axis() * pitch_x;
  const Vec2 b = x_axis().perpendicular() * pitch_y;
  return canonical(pitch_x == 0 ? Lattice{b, {}} : Lattice{a, b});
}

AffineMap pose_of_part(const PanelSpec& spec, uint64_t frame, int width, int height) {
  constexpr double kShift = 0.02, kSine = 0.0349;
  Random random(Random(~uint64_t{spec.seed}).next() + Random(frame).next());
  const Vec2 shift{width * random.uniform(-kShift, kShift), height * random.uniform(-kShift, kShift)};
  const double sine = random.uniform(-kSine, kSine);
  return AffineMap::of(shift, {std::sqrt(1 - sine * sine), sine});
}

void draw_panel(const PanelSpec& spec, uint64_t frame, const std::vector<PlantedDefect>& defects,
                const Plane& target) {
  const Profile across(kSubpixels, spec.pitch_x, spec.blur);
  const Profile down(kRow, spec.pitch_y, spec.blur);
  const Vec2 axis = spec.x_axis();
  Random placement(spec.seed);
  const Vec2 origin{placement.uniform(0, 1000), placement.uniform(0, 1000)};
  Random noise(placement.next() ^ Random(frame).next());
  const double scale = target.max_value() / 255.0;
  const AffineMap pose = pose_of_part(spec, frame, target.width, target.height);
  const Vec2 centre = Vec2{target.width - 1.0, target.height - 1.0} * 0.5 + pose.origin;
  const Vec2 part_axis = pose.across;
  const Casting casting(spec, frame, target.width, target.height);
  const auto to_sample = [&](double value) {
    return std::clamp(static_cast<int>(std::lrint(value)), 0, target.max_value());
  };

  for (int y = 0; y < target.height; ++y) {
    std::pair<float, float> normals;
    for (int x = 0; x < target.width; ++x) {
      if (x % 2 == 0) normals = noise.normal_pair();
      Vec2 place{1.0 * x, 1.0 * y};
      if (spec.part) place = {dot(part_axis, place - centre), cross(part_axis, place - centre)};
      const Vec2 p = origin + place;
      double grey = kMatrixGrey + kCellGrey * across.at(dot(axis, p)) * down.at(cross(axis, p));
      if (spec.part) grey = grey_of_part(grey, place, target, spec.blur);
      if (spec.casting) grey = casting.grey_at({1.0 * x, 1.0 * y});
      target.set(x, y, 0,
                 to_sample(scale * (grey + spec.noise * (x % 2 == 0 ? normals.first : normals.second))));
    }
  }
  for (const PlantedDefect& defect : defects) {
    for (const auto& [x, y] : defect.pixels)
      target.set(x, y, 0, to_sample(target.sample(x, y) + scale * defect.contrast));
  }
}

}  // namespace keen
