#include "kernels/diffuse/reference.h"

namespace keen {
namespace {

using Place = std::array<int, 3>;

class Grid {
 public:
  explicit Grid(const VolumeSize& extent) : size_{extent.width, extent.height, extent.depth} {}

  template <class Body>
  void each(Body body) const {
    for (Place p{}; p[2] < size_[2]; ++p[2]) {
      for (p[1] = 0; p[1] < size_[1]; ++p[1]) {
        for (p[0] = 0; p[0] < size_[0]; ++p[0]) body(p);
      }
    }
  }

  size_t index(const Place& p) const {
    return (static_cast<size_t>(p[2]) * size_[1] + p[1]) * size_[0] + p[0];
  }
  bool has_next(const Place& p, int axis) const { return p[axis] + 1 < size_[axis]; }
  Mirrored along(const Place& p, int axis, int steps) const { return {p[axis] + steps, size_[axis]}; }
  Place moved(Place p, int axis, int steps) const {
    p[axis] = along(p, axis, steps).index;
    return p;
  }

  template <class T>
  double slope(const T* values, const Place& p, int axis) const {
    return (double{values[index(moved(p, axis, 1))]} - values[index(moved(p, axis, -1))]) / 2;
  }

  /// A product of two different slopes changes its sign in a mirror across either's axis.
  void smooth(std::vector<double>& values, const GaussianTaps& taps, int row = 0, int column = 0) const {
    for (int axis = 0; axis < 3; ++axis) {
      const std::vector<double> before = values;
      const bool odd = (axis == row) != (axis == column);
      each([&](const Place& p) {
        double sum = 0;
        for (int k = -taps.radius; k <= taps.radius; ++k)
          sum += taps.weights[std::abs(k)] * before[index(moved(p, axis, k))] *
                 (odd ? along(p, axis, k).sign : 1);
        values[index(p)] = sum;
      });
    }
  }

 private:
  Place size_;
};

double ramp(double value) { return std::clamp(value, 0.0, 1.0); }
double mix(double from, double to, double share) { return from + (to - from) * share; }

std::array<double, 3> diffusivities(const std::array<double, 3>& mu, const DiffusionRule& rule) {
  const double trace = mu[0] + mu[1] + mu[2], spread = std::max(mu[0] - mu[2], 1e-100);
  const double edge = 1 - std::exp(-kEdgeConstant / std::pow(trace, 4));
  const auto coherent = [&](double gap) { return mix(kAlpha, 1, std::exp(-std::pow(rule.noise / gap, 2))); };
  const double sheet = ramp((mu[0] - mu[1] - std::max(mu[1] - mu[2], mu[2])) / (kRampWidth * spread));
  const double structured = rule.mode == DiffusionMode::hybrid ? ramp((spread / rule.noise - 1) / kRampWidth)
                                                               : rule.mode == DiffusionMode::ced;
  std::array lambda{mix(edge, kAlpha, structured),
                    mix(edge, mix(kAlpha, coherent(mu[0] - mu[1]), sheet), structured),
                    mix(1, coherent(spread), structured)};
  // Repeated eigenvalues have no directions of their own, so they get the mean over all that they could have.
  const double pair = (lambda[1] + lambda[2]) / 2, all = (lambda[0] + 2 * pair) / 3;
  for (const int i : {1, 2})
    lambda[i] = mix(pair, lambda[i], ramp((mu[1] - mu[2]) / (kRepeatedWithin * spread)));
  for (double& value : lambda) value = mix(all, value, ramp(spread / (kRepeatedWithin * trace + 1e-30)));
  return lambda;
}

Matrix3 diffusion_tensor(const Matrix3& structure, const DiffusionRule& rule) {
  const Eigen eigen = eigen_of(structure);
  const std::array<double, 3> lambda = diffusivities(eigen.values, rule);
  Matrix3 tensor{};
  for (int k = 0; k < 3; ++k) {
    for (int i = 0; i < 9; ++i)
      tensor[i / 3][i % 3] += lambda[k] * eigen.vectors[k][i / 3] * eigen.vectors[k][i % 3];
  }
  return tensor;
}

}  // namespace

GaussianTaps gaussian_taps(double sigma) {
  GaussianTaps taps{static_cast<int>(std::ceil(2 * sigma))};
  const auto height = [&](int k) { return k == 0 ? 1 : std::exp(-0.5 * std::pow(k / sigma, 2)); };
  double sum = 0;
  for (int k = -taps.radius; k <= taps.radius; ++k) sum += height(k);
  for (int k = 0; k <= taps.radius; ++k) taps.weights[k] = static_cast<float>(height(k) / sum);
  return taps;
}

Eigen eigen_of(Matrix3 matrix) {
  Matrix3 vectors{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  const double negligible =
      1e-13 * (std::abs(matrix[0][0]) + std::abs(matrix[1][1]) + std::abs(matrix[2][2]));
  for (int rotation = 0, idle = 0; idle < 3 && rotation < 100; ++rotation) {
    const int p = rotation % 3, q = (rotation + 1) % 3;
    idle = std::abs(matrix[p][q]) > negligible ? 0 : idle + 1;
    if (idle > 0) continue;
    const double ratio = (matrix[q][q] - matrix[p][p]) / (2 * matrix[p][q]);
    const double tangent = std::copysign(1, ratio) / (std::abs(ratio) + std::sqrt(ratio * ratio + 1));
    const double cosine = 1 / std::sqrt(tangent * tangent + 1), sine = tangent * cosine;
    const auto rotate = [&](double& a, double& b) {
      std::tie(a, b) = std::pair(cosine * a - sine * b, sine * a + cosine * b);
    };
    for (int k = 0; k < 3; ++k) rotate(matrix[k][p], matrix[k][q]);
    for (int k = 0; k < 3; ++k) rotate(matrix[p][k], matrix[q][k]);
    for (int k = 0; k < 3; ++k) rotate(vectors[p][k], vectors[q][k]);
  }
  std::array order{0, 1, 2};
  std::sort(order.begin(), order.end(), [&](int a, int b) { return matrix[a][a] > matrix[b][b]; });
  Eigen eigen{};
  for (int i = 0; i < 3; ++i) {
    eigen.values[i] = matrix[order[i]][order[i]];
    eigen.vectors[i] = vectors[order[i]];
  }
  return eigen;
}

std::vector<Matrix3> structure_tensors(const float* image, const VolumeSize& extent,
                                       const DiffusionRule& rule) {
  const Grid grid(extent);
  std::vector<double> smooth(image, image + extent.voxels()), products(smooth.size());
  for (double& value : smooth) value *= rule.inverse_contrast;
  grid.smooth(smooth, rule.sigma);
  std::vector<Matrix3> tensors(smooth.size());
  for (int row = 0; row < 3; ++row) {
    for (int column = row; column < 3; ++column) {
      grid.each([&](const Place& p) {
        products[grid.index(p)] = grid.slope(smooth.data(), p, row) * grid.slope(smooth.data(), p, column);
      });
      grid.smooth(products, rule.rho, row, column);
      for (size_t i = 0; i < tensors.size(); ++i)
        tensors[i][row][column] = tensors[i][column][row] = products[i];
    }
  }
  return tensors;
}

void PassKernel::reference(const PassJob& job) {
  const Grid grid(job.extent);
  std::vector<Matrix3> tensors = structure_tensors(job.image, job.extent, job.rule);
  for (Matrix3& tensor : tensors) tensor = diffusion_tensor(tensor, job.rule);
  // What flows through a face leaves one voxel and enters the other. Nothing crosses the volume's own faces.
  std::vector<double> next(job.image, job.image + tensors.size());
  grid.each([&](const Place& p) {
    for (int axis = 0; axis < 3; ++axis) {
      if (!grid.has_next(p, axis)) continue;
      const Place q = grid.moved(p, axis, 1);
      const double rise = double{job.image[grid.index(q)]} - job.image[grid.index(p)];
      double flux = 0;
      for (const Place& side : {p, q}) {
        for (int other = 0; other < 3; ++other)
          flux += tensors[grid.index(side)][axis][other] *
                  (other == axis ? rise : grid.slope(job.image, side, other)) / 2;
      }
      next[grid.index(p)] += job.rule.time_step * flux;
      next[grid.index(q)] -= job.rule.time_step * flux;
    }
  });
  std::transform(next.begin(), next.end(), job.out, [](double value) { return static_cast<float>(value); });
}

}  // namespace keen
