#include "kernels/inspect/score/features/whitening.h"

#include <Eigen/Eigenvalues>

#include "kernels/network/transformer_weights.h"

namespace keen {
namespace {

/// Added to each variance, as a share of their mean, and besides, for frames that are all the same.
constexpr float kRidge = 0.1F, kMinVariance = 1e-3F;
/// The root mean square of a descriptor's values. Few then reach `kMaxWeight`.
constexpr float kDescriptorSize = 13;

}  // namespace

Linear fit_whitening(std::span<const float> tokens, double independent) {
  const Eigen::Map<const Eigen::MatrixXf> all(tokens.data(), kTokenWidth, std::ssize(tokens) / kTokenWidth);
  const Eigen::VectorXf mean = all.rowwise().mean();
  Eigen::MatrixXf covariance = Eigen::MatrixXf::Zero(kTokenWidth, kTokenWidth);
  covariance.selfadjointView<Eigen::Lower>().rankUpdate(Eigen::MatrixXf(all.colwise() - mean),
                                                        1 / static_cast<float>(all.cols()));
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXf> solver(covariance);
  const Eigen::ArrayXf variances = solver.eigenvalues().array().max(0) + kMinVariance;
  // Few tokens seem not to vary along most axes. New frames do, and would lie further off than left-out ones.
  const float ridge = std::max(kRidge, static_cast<float>(kTokenWidth / independent));
  Eigen::ArrayXf gains = (variances + ridge * variances.mean()).sqrt().sqrt().inverse();
  gains *= kDescriptorSize / std::sqrt((variances * gains.square()).mean());
  // Turning back to the tokens' own axes gives all values about one size. The matrix is symmetric.
  const Eigen::MatrixXf layer =
      solver.eigenvectors() * gains.matrix().asDiagonal() * solver.eigenvectors().transpose();
  const Eigen::VectorXf biases = -layer * mean;
  return {{layer.data(), static_cast<size_t>(layer.size())}, {biases.begin(), biases.end()}};
}

}  // namespace keen
