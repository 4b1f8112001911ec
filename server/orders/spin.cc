#include "server/orders/spin.h"

#include <Eigen/Eigenvalues>
#include <array>
#include <numbers>

#include "absl/strings/str_format.h"
#include "common/eigensolver.h"
#include "server/system/model.h"

namespace frg::orders {
namespace {

// The sum over spins of conj(form) psi.
Wave Along(const Eigen::Matrix2cd& form, const Wave& wave) {
  return wave.Mapped([&](const Eigen::MatrixXcd& matrix) -> Eigen::MatrixXcd {
    return Eigen::MatrixXcd::NullaryExpr(matrix.rows() / 2, matrix.cols() / 2, [&](auto a, auto b) {
      return form.conjugate().cwiseProduct(matrix.block<2, 2>(2 * a, 2 * b)).sum();
    });
  });
}

// Such as "z", or "(0.71, 0.71, 0.00)".
std::string AxisName(Eigen::Vector3d axis) {
  int largest = 0;
  if (axis.cwiseAbs().maxCoeff(&largest) > 0.995) return {"xyz"[largest]};
  if (axis[largest] < 0) axis = -axis;
  axis = (100 * axis).array().round() / 100 + 0.0;
  return absl::StrFormat("(%.2f, %.2f, %.2f)", axis[0], axis[1], axis[2]);
}

}  // namespace

SpinParts SpinParts::Of(const Wave& wave) {
  const Eigen::Matrix2cd pairing = Pauli(wave.is_pair ? 2 : 0) / std::numbers::sqrt2;
  SpinParts parts{Along(pairing, wave), {wave.is_pair, wave.q}};
  std::array<Wave, 3> axes;
  for (int i = 0; i < 3; ++i) {
    axes[i] = Along(Pauli(i + 1) * pairing, wave);
    parts.vector.parts.insert(parts.vector.parts.end(), axes[i].parts.begin(), axes[i].parts.end());
    for (int j = 0; j <= i; ++j) {
      parts.directions(i, j) = parts.directions(j, i) = axes[i].Overlap(axes[j]).real();
    }
  }
  parts.weights << parts.scalar.Weight(), parts.directions.diagonal();
  parts.weights /= parts.weights.sum();
  return parts;
}

SpinParts SpinParts::Without(const Wave& wave, bool is_spin) {
  const Wave reversed = wave.Reversed();
  // The even part, or the odd one.
  const auto part = [&](double parity) {
    Wave sum = wave.Times(0.5);
    sum.Add(parity / 2, reversed);
    return sum;
  };
  const Wave nothing{wave.is_pair, wave.q};
  SpinParts parts = wave.is_pair ? SpinParts{part(1), part(-1)}
                    : is_spin    ? SpinParts{nothing, wave}
                                 : SpinParts{wave, nothing};
  const double scalar = parts.scalar.Weight() / wave.Weight();
  parts.weights << scalar, Eigen::Vector3d::Constant((1 - scalar) / 3);
  return parts;
}

Wave SpinParts::Four() const {
  Wave four = scalar;
  four.parts.insert(four.parts.end(), vector.parts.begin(), vector.parts.end());
  return four;
}

Wave SpinMean(const Wave& wave) { return Along(Pauli(0) / 2, wave); }

std::string DirectionInWords(const Eigen::Matrix3d& directions) {
  constexpr double kSlight = 0.05;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(directions / directions.trace());
  const Eigen::VectorXd& shares = Converged(solver).eigenvalues();
  const std::string most = AxisName(solver.eigenvectors().col(2));
  const std::string least = AxisName(solver.eigenvectors().col(0));
  if (shares[2] > 1 - kSlight) return "along " + most;
  if (shares[2] - shares[0] < kSlight) return "in any direction";
  if (shares[0] > kSlight) {
    return shares[2] - shares[1] > shares[1] - shares[0]
               ? absl::StrFormat("mostly (%.0f%%) along %s", 100 * shares[2], most)
               : absl::StrFormat("mostly (%.0f%%) across %s", 100 - 100 * shares[0], least);
  }
  std::string axes = "xyz";
  const std::string plane = least.size() == 1 ? "the " + axes.erase(axes.find(least), 1) + " plane"
                                              : "the plane across " + least;
  if (shares[2] - shares[1] < kSlight) return "in " + plane;
  return absl::StrFormat("in %s, with %.0f%% along %s", plane, 100 * shares[2], most);
}

}  // namespace frg::orders
