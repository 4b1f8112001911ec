#include "server/ordered/zone_cells.h"

#include <Eigen/Eigenvalues>

#include "common/eigensolver.h"
#include "server/numerics/parallel.h"

namespace frg::ordered {
namespace {

// Into `parts` along each direction.
void Split(const Box& box, const Mesh& parts, std::vector<Box>& boxes) {
  const Eigen::Vector3d size = box.size.cwiseQuotient(Cell{parts.points}.vector());
  const Eigen::Vector3d first = box.centre - (box.size - size) / 2;
  for (int i = 0; i < parts.size(); ++i) {
    boxes.push_back({first + parts.Point(i).vector().cwiseProduct(size), size});
  }
}

}  // namespace

Eigen::VectorXd LevelsAt(const MeanField& field, const Series::Terms& hamiltonian,
                         const Eigen::Vector3d& k) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd> solver(
      field.series.At(hamiltonian, field.series.Phases(k)), Eigen::EigenvaluesOnly);
  return Converged(solver).eigenvalues();
}

std::vector<Box> CutZone(const MeanField& field, const Series::Terms& hamiltonian,
                         double coarseness, double resolution, size_t most) {
  // The fields vary along k too, also where the bands are flat.
  Mesh first;
  for (int i = 0; i < field.dimension; ++i) {
    int reach = 1;
    for (const Cell& cell : field.series.cells) reach = std::max(reach, std::abs(cell[i]));
    first.points[i] = static_cast<int>(std::ceil((12 + 4 * reach) / coarseness));
  }
  std::vector<Box> open;
  std::vector<Box> boxes;
  Split({Eigen::Vector3d::Zero(), Eigen::Vector3d::Ones()}, first, open);
  while (!open.empty()) {
    if (boxes.size() + open.size() > most) return {};
    std::vector<double> distances(open.size());
    ParallelFor(static_cast<int>(open.size()), 100 * hamiltonian.rows(), [&](int i) {
      if (i % 256 == 0) PollStop();
      distances[i] = LevelsAt(field, hamiltonian, open[i].centre).cwiseAbs().minCoeff();
    });
    for (int i = 0; const Box& box : std::exchange(open, {})) {
      const Eigen::Vector3d changes = field.velocities.cwiseProduct(box.size);
      if (changes.sum() <= coarseness * std::max(distances[i++] - changes.sum() / 2, resolution)) {
        boxes.push_back(box);
        continue;
      }
      Mesh halves;
      for (int d = 0; d < 3; ++d) halves.points[d] = 2 * changes[d] > changes.maxCoeff() ? 2 : 1;
      Split(box, halves, open);
    }
  }
  return boxes;
}

}  // namespace frg::ordered
