// Measuring a pattern's lattice. This is host code in floating point, shared by every back end.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "common/image.h"
#include "common/results.h"

namespace keen {

inline constexpr double kMinPitch = 2;

inline double fourth_power(double value) { return value * value * (value * value); }

/// The lattice of a grey 16-bit plane to about 0.1 px, or nothing if the plane does not repeat.
std::optional<Lattice> find_lattice(const Plane& levels);

/// Whether a quick look at the middle of the plane finds a lattice. It may miss a faint or a rough one.
bool glimpses_lattice(const Plane& levels);

/// The shortest basis of the same lattice, with `a` nearest to +x and `b` clockwise from it on screen.
Lattice canonical(Lattice lattice);

/// Whether two bases give the same lattice, within that share of each vector's length.
bool same_lattice(const Lattice& first, const Lattice& second, double tolerance = 0.04);

/// Reads "ax ay; bx by", or one vector for stripes. Empty or all zero gives an empty lattice.
Lattice parse_lattice(std::string_view text);

/// Throws unless the vectors are long enough and not parallel. A zero `a` gives way to `b`.
Lattice checked_lattice(Lattice lattice);

/// Whole steps along the two lattice vectors.
struct Steps {
  int a = 0, b = 0;
  Steps operator-() const { return {-a, -b}; }
};

/// A lattice whose vectors change slowly across the frame, as quadratics in the position.
/// For stripes, the second vector is a step along them.
struct LatticeField {
  using Terms = std::array<double, 6>;
  using Coefficients = std::array<Vec2, 6>;

  Vec2 centre;
  bool stripes = false;
  std::array<Coefficients, 2> vectors{};
  bool drifts = false;  ///< if not, only the first coefficient of each vector counts

  Terms terms_at(Vec2 position) const;
  /// From `position` to the matching point some repeats away.
  Vec2 offset(Steps steps, Vec2 position) const;
  Vec2 a() const { return vectors[0][0]; }
  Vec2 b() const { return vectors[1][0]; }
  Lattice at_centre() const;
};

/// The offset of a field for some steps, as a function of the position.
class Displacement {
 public:
  Displacement(const LatticeField& field, Steps steps) : scale_{1 / field.centre.x, 1 / field.centre.y} {
    for (size_t i = 0; i < of_.size(); ++i)
      of_[i] = field.vectors[0][i] * steps.a + field.vectors[1][i] * steps.b;
    origin_ = field.centre - of_[0] * 0.5;
  }
  Vec2 operator()(Vec2 position) const {
    const double x = (position.x - origin_.x) * scale_.x, y = (position.y - origin_.y) * scale_.y;
    return of_[0] + (of_[1] + of_[3] * x + of_[4] * y) * x + (of_[2] + of_[5] * y) * y;
  }

 private:
  LatticeField::Coefficients of_;
  Vec2 scale_, origin_;  ///< the vectors are taken halfway along
};

inline Vec2 LatticeField::offset(Steps steps, Vec2 position) const {
  return drifts ? Displacement(*this, steps)(position) : a() * steps.a + b() * steps.b;
}

/// The fewest repeats along one vector that patches are matched across.
Steps nearest_steps(const LatticeField& field, int axis);

/// Refines a rough lattice by matching patches. Drift is kept only where it explains the plane better.
LatticeField fit_lattice_field(const Plane& levels, const Lattice& rough);

}  // namespace keen
