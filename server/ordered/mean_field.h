// The mean-field Hamiltonian H = H0 - mu + sum phi_i O_i with real fields phi_i, in the smallest
// cell in which all O_i are periodic.
#pragma once

#include <array>
#include <vector>

#include "server/ordered/series.h"
#include "server/ordered/supercell.h"

namespace frg::ordered {

// A Hermitian operator, as waves with spin in the system's cell. Each has one part. A density comes
// with its adjoint at -q, and pairs are antisymmetric and stand for half of themselves plus the
// adjoint.
using Operator = std::vector<orders::Wave>;

// The gauge c(X) -> exp(2 pi i kappa.X) c(X), with a kappa for each spin. It makes a spiral
// uniform, and brings pairs of one momentum to rest, whatever their q.
struct Twist {
  // The wave's entries must all come to one q.
  orders::Wave Apply(const orders::Wave& wave) const;

  std::array<Eigen::Vector3d, 2> by_spin = {Eigen::Vector3d::Zero(), Eigen::Vector3d::Zero()};
};

class MeanField {
 public:
  struct Row {
    int cell;     // within the supercell
    int orbital;  // without spin
    int spin;
    bool is_hole;
  };

  // The rows that these operators need.
  static int CountRows(const Model& model, const Twist& twist,
                       const std::vector<Operator>& operators);

  // `model` must outlive it.
  MeanField(const Model& model, double mu, const Twist& twist,
            const std::vector<Operator>& operators);

  // `phi` has an entry for each operator, and may have one more, which is a shift of mu.
  Hamiltonian At(const Eigen::VectorXd& phi) const;
  // The gradient by such a `phi` of `size` entries, per cell of the system.
  Eigen::VectorXd Gradient(const Hamiltonian::Potential& potential, Eigen::Index size) const;

  // From the supercell's zone to that of the system, for electrons of one spin, and back.
  Eigen::Vector3d Unfolded(const Eigen::Vector3d& k, int spin) const;
  Eigen::Vector3d Folded(const Eigen::Vector3d& k, int spin) const;

  const Model& model() const { return model_; }
  int dimension() const { return model_.lattice.dimension; }
  int count() const { return static_cast<int>(operators_.cols()) - 1; }
  const Twist& twist() const { return twist_; }
  const Supercell& cell() const { return cell_; }
  const Series& series() const { return series_; }
  // All electrons, and with pairs all holes. Where no operator acts on spin, these are only up
  // electrons and down holes.
  const std::vector<Row>& rows() const { return rows_; }
  bool has_spin() const { return has_spin_; }
  bool has_pairs() const { return has_pairs_; }
  // What one level adds to a sum per cell of the system.
  double level_weight() const { return level_weight_; }
  // Bounds on d energy / d k without the fields, for k in the supercell's zone.
  const Eigen::Vector3d& velocities() const { return velocities_; }

 private:
  void Tabulate(double mu, const std::vector<Operator>& operators);

  const Model& model_;
  Twist twist_;
  Supercell cell_;
  bool has_spin_, has_pairs_;
  std::vector<Row> rows_;
  double level_weight_;
  Eigen::Vector3d velocities_;
  Series series_;
  Eigen::VectorXcd normal_;     // the values of H0 - mu
  Eigen::MatrixXcd operators_;  // those of each O_i, and then the derivative by mu
};

// The wave with each entry of its matrices times `spin`.
orders::Wave WithSpin(const orders::Wave& wave, const Eigen::MatrixXcd& spin);

}  // namespace frg::ordered
