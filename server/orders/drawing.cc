#include "server/orders/drawing.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <map>

#include "common/eigensolver.h"
#include "server/orders/gap.h"
#include "server/orders/magnets.h"

namespace frg::orders {
namespace {

using Parts = std::map<Bond, Eigen::Vector4cd>;

// Adds the four parts of each bond that starts in a cell. A wave is the coefficient of an operator,
// whose mean follows its conjugate.
Parts PartsIn(Cell cell, int orbitals, const std::vector<Wave>& waves, Parts parts) {
  for (const Wave& wave : waves) {
    const double faint = 1e-8 * wave.Weight();
    for (int part = 0; part < 4; ++part) {
      for (const auto& [step, matrix] : wave.parts[part]) {
        for (int i = 0; i < orbitals * orbitals; ++i) {
          const Bond bond{i % orbitals, i / orbitals, step};
          if (bond < bond.Reversed() || std::norm(matrix(i)) <= faint) continue;
          parts.try_emplace(bond, Eigen::Vector4cd::Zero()).first->second[part] +=
              std::conj(PhaseFactor(wave.q.dot(cell.vector())) * matrix(i));
        }
      }
    }
  }
  return parts;
}

void TurnIntoThePlane(std::vector<PatternPiece>& pieces) {
  Eigen::MatrixXd moments = Eigen::Matrix3d::Zero();
  for (const PatternPiece& piece : pieces) moments += piece.spin * piece.spin.transpose();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(moments);
  const Eigen::Matrix3d axes = Converged(solver).eigenvectors();
  const Eigen::Vector3d across = axes.col(1).cross(axes.col(2));
  for (PatternPiece& piece : pieces)
    piece.spin = Eigen::Vector3d(axes.col(1).dot(piece.spin), axes.col(2).dot(piece.spin),
                                 across.dot(piece.spin));
}

// By orbital without spin, the number of its atom among those at its position.
std::vector<int> LayersOfOrbitals(const Model& model) {
  const std::vector<int> atoms = AtomsOf(model);
  const std::vector<int> places = model.lattice.Atoms();
  std::map<int, std::map<int, int>> by_place;
  std::vector<int> layers;
  for (int a = 0; a < model.lattice.size(); a += model.spins()) {
    std::map<int, int>& numbers = by_place[places[a]];
    layers.push_back(numbers.emplace(atoms[a], numbers.size()).first->second);
  }
  return layers;
}

}  // namespace

Mesh CellsToDraw(int dimension, const std::vector<Wave>& waves) {
  const double most = std::array{24, 12, 4}[dimension - 1];
  Mesh cells = Mesh::Even(dimension, 4);
  for (const Wave& wave : waves) {
    for (int i = 0; i < dimension; ++i) {
      const double beat = std::abs(std::remainder(wave.q[i], 0.5));
      if (beat < 1e-9) continue;
      cells.points[i] =
          std::max(cells.points[i], static_cast<int>(std::min(std::round(1 / beat), most)));
    }
  }
  return cells;
}

std::vector<PatternPiece> PiecesOf(const Model& model, const std::vector<Wave>& waves,
                                   const Mesh& cells, const std::vector<Bond>& bonds) {
  const Lattice& lattice = model.lattice;
  const int spins = model.spins();
  Eigen::Vector4d weights = Eigen::Vector4d::Zero();
  for (const Wave& wave : waves) {
    for (int part = 0; part < 4; ++part)
      weights[part] += Overlap(wave.parts[part], wave.parts[part]).real();
  }
  const auto main = std::max_element(weights.begin(), weights.end()) - weights.begin();
  Parts empty;
  for (int a = 0; a < lattice.size() / spins; ++a) empty[{a, a, {}}].setZero();
  for (const auto& [from, to, cell] : bonds) {
    const Bond bond{from / spins, to / spins, cell};
    if (bond >= bond.Reversed()) empty[bond].setZero();
  }
  std::vector<PatternPiece> pieces;
  for (int i = 0; i < cells.size(); ++i) {
    for (const auto& [bond, parts] :
         PartsIn(cells.Point(i), lattice.size() / spins, waves, empty)) {
      const Bond drawn{spins * bond.from, spins * bond.to, bond.cell};
      const Eigen::Vector3d start =
          lattice.Cartesian(cells.Point(i).vector() + lattice.orbitals[drawn.from].position);
      pieces.push_back({bond.from, bond.to, start, start + lattice.Along(drawn), parts[main],
                        (waves[0].is_pair ? 0 : 1) * parts.tail<3>().real()});
    }
  }
  if (!model.spin_orbit) TurnIntoThePlane(pieces);
  double largest = 1e-30;
  Eigen::VectorXcd amplitudes(pieces.size());
  for (int i = 0; const PatternPiece& piece : pieces) {
    largest = std::max({largest, std::abs(piece.amplitude), piece.spin.norm()});
    amplitudes[i++] = piece.amplitude;
  }
  const Complex phase = waves[0].is_pair ? MostRealPhase(amplitudes) : 1;
  for (PatternPiece& piece : pieces) {
    piece.amplitude *= phase / largest;
    piece.spin /= largest;
  }
  return pieces;
}

Named<SmallArray> PatternArrays(const std::string& name, const Model& model,
                                const std::vector<PatternPiece>& pieces) {
  const int dimension = model.lattice.dimension;
  const std::vector<int> by_orbital = LayersOfOrbitals(model);
  SmallArray pattern = SmallArray::Table(pieces.size(), 2 * dimension + 2);
  SmallArray spins = SmallArray::Table(pieces.size(), 3);
  SmallArray layers = SmallArray::Table(pieces.size(), 2);
  for (const PatternPiece& piece : pieces) {
    for (const Eigen::Vector3d& place : {piece.start, piece.end}) {
      for (int i = 0; i < dimension; ++i) pattern.values.push_back(place[i] * model.lattice.Unit());
    }
    pattern.Append(piece.amplitude);
    spins.values.insert(spins.values.end(), piece.spin.begin(), piece.spin.end());
    layers.values.insert(layers.values.end(),
                         {1.0 * by_orbital[piece.from], 1.0 * by_orbital[piece.to]});
  }
  return {{name, pattern}, {name + "_spins", spins}, {name + "_layers", layers}};
}

}  // namespace frg::orders
