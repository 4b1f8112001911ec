#include "server/solver/patch/channel_modes.h"

#include <Eigen/Eigenvalues>
#include <Eigen/SparseCore>
#include <algorithm>
#include <array>

#include "common/eigensolver.h"
#include "server/solver/patch/band_tables.h"
#include "server/solver/patch/coupling.h"

namespace frg {
namespace {

// Each pattern holds the values, on the eight images of a patch, of a function that transforms
// under the representation.
struct Representation {
  const char* name;
  std::vector<std::array<double, kGroupOrder>> patterns;
};

const std::vector<Representation>& Representations() {
  static const auto* const all = new std::vector<Representation>{
      {"A1", {{1, 1, 1, 1, 1, 1, 1, 1}}},
      {"A2", {{1, 1, 1, 1, -1, -1, -1, -1}}},
      {"B1", {{1, -1, 1, -1, 1, -1, 1, -1}}},
      {"B2", {{1, -1, 1, -1, -1, 1, -1, 1}}},
      {"E", {{1, 0, -1, 0, 1, 0, -1, 0}, {0, -1, 0, 1, 0, 1, 0, -1}}},
  };
  return *all;
}

// Orthonormal columns that span the representation.
Eigen::SparseMatrix<double> Basis(const Representation& representation, int n) {
  const auto per_orbit = std::ssize(representation.patterns);
  Eigen::MatrixXd basis = Eigen::MatrixXd::Zero(n, n / kGroupOrder * per_orbit);
  for (Eigen::Index column = 0; column < basis.cols(); ++column) {
    basis.col(column).segment<kGroupOrder>(column / per_orbit * kGroupOrder) =
        Eigen::Vector<double, kGroupOrder>(representation.patterns[column % per_orbit].data())
            .normalized();
  }
  return basis.sparseView();
}

}  // namespace

std::vector<ChannelMode> ChannelModes(const Patches& patches, const float* vertex) {
  const int n = patches.size();
  const Symmetry symmetry(n);
  std::vector<ChannelMode> modes;
  for (const Spectrum& spectrum : Spectra()) {
    const auto partners = Partners(patches, symmetry, spectrum.channel, spectrum.wave_vector);
    const Eigen::MatrixXd w = Coupling(symmetry, spectrum.channel, partners, vertex).cast<double>();
    for (const Representation& representation : Representations()) {
      const Eigen::SparseMatrix<double> basis = Basis(representation, n);
      const Eigen::MatrixXd block = basis.transpose() * (w * basis);
      const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver((block + block.transpose()) /
                                                                  (2.0 * n));
      const Eigen::VectorXd by_slot =
          basis * Converged(solver).eigenvectors().col(0) * std::sqrt(n);
      Eigen::VectorXf f(n);
      for (int patch = 0; patch < n; ++patch) {
        f[patch] = static_cast<float>(by_slot[symmetry.Slot(patch)]);
      }
      Eigen::Index largest = 0;
      f.head(symmetry.wedge()).cwiseAbs().maxCoeff(&largest);
      if (f[largest] < 0) f = -f;
      modes.push_back(
          {spectrum.name, representation.name, solver.eigenvalues()[0], {f.begin(), f.end()}});
    }
  }
  return modes;
}

std::string MainRepresentation(const Eigen::VectorXd& by_slot) {
  // The basis of E holds one partner, and a quarter turn gives the other.
  Eigen::MatrixX2d turned(by_slot.size(), 2);
  for (int slot = 0; slot < by_slot.size(); ++slot) {
    turned.row(slot) << by_slot[slot], by_slot[MoveSlot(/*a quarter turn*/ 1, slot)];
  }
  const auto part = [&](const Representation& representation) {
    const Eigen::MatrixXd parts =
        Basis(representation, static_cast<int>(by_slot.size())).transpose() * turned;
    return representation.name == std::string_view("E") ? parts.norm() : parts.col(0).norm();
  };
  return std::ranges::max_element(Representations(), {}, part)->name;
}

}  // namespace frg
