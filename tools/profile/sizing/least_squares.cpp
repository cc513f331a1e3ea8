#include "sizing/least_squares.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>

namespace tu::profile {

// This solves the normal equations, with the columns scaled alike and a tiny ridge term to keep them solvable. A row's
// leverage gives its leave-one-out value with no second fit.
LeastSquares fit_least_squares(const std::vector<Point>& rows, std::span<const double> targets,
                               std::span<const double> weights) {
  const auto count = static_cast<Eigen::Index>(rows.size());
  const auto terms = static_cast<Eigen::Index>(rows.front().size());
  const Eigen::Map<const Eigen::VectorXd> weight(weights.data(), count);
  Eigen::MatrixXd design(terms, count);
  for (Eigen::Index i = 0; i < count; ++i)
    design.col(i) = weight(i) * Eigen::Map<const Eigen::VectorXd>(rows[static_cast<size_t>(i)].data(), terms);
  const Eigen::VectorXd scales = design.rowwise().norm().cwiseMax(1e-300).cwiseInverse();
  design = scales.asDiagonal() * design;
  const Eigen::MatrixXd gram = design * design.transpose() + 1e-12 * Eigen::MatrixXd::Identity(terms, terms);
  const Eigen::MatrixXd solved = gram.ldlt().solve(design);
  const Eigen::VectorXd solution =
      solved * weight.cwiseProduct(Eigen::Map<const Eigen::VectorXd>(targets.data(), count));

  LeastSquares fit;
  for (Eigen::Index term = 0; term < terms; ++term) fit.coefficients.push_back(solution(term) * scales(term));
  for (Eigen::Index i = 0; i < count; ++i) {
    const double target = targets[static_cast<size_t>(i)];
    const double leverage = design.col(i).dot(solved.col(i));
    fit.left_out.push_back(target - (target - design.col(i).dot(solution) / weight(i)) / std::max(1 - leverage, 1e-3));
  }
  return fit;
}

}  // namespace tu::profile
