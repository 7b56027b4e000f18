// The pieces of the reference that also serve to measure noise.
#pragma once

#include <array>

#include "kernels/diffuse/diffuse.h"

namespace keen {

using Matrix3 = std::array<std::array<double, 3>, 3>;

struct Eigen {
  std::array<double, 3> values;  ///< largest first
  Matrix3 vectors;               ///< a row each
};

/// By Jacobi rotations; the matrix must be symmetric.
Eigen eigen_of(Matrix3 matrix);

/// Of every voxel, in units of K squared.
std::vector<Matrix3> structure_tensors(const float* image, const VolumeSize& extent,
                                       const DiffusionRule& rule);

}  // namespace keen
