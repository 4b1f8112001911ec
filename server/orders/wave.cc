#include "server/orders/wave.h"

#include <Eigen/LU>
#include <algorithm>

#include "server/system/zone.h"

namespace frg::orders {
namespace {

// A wave with `size` orbitals. move(bond, amplitude) changes each entry that is not zero.
template <typename Move>
Wave Rearranged(const Wave& wave, const Eigen::Vector3d& q, Eigen::Index size, const Move& move) {
  Wave result{wave.is_pair, q};
  for (const Amplitudes& part : wave.parts) {
    Amplitudes& moved = result.parts.emplace_back();
    for (const auto& [cell, matrix] : part) {
      for (int b = 0; b < matrix.cols(); ++b) {
        for (int a = 0; a < matrix.rows(); ++a) {
          Complex amplitude = matrix(a, b);
          if (amplitude == 0.0) continue;
          Bond bond{a, b, cell};
          move(bond, amplitude);
          EntryOf(moved, bond, size) += amplitude;
        }
      }
    }
  }
  return result;
}

Eigen::Index OrbitalsOf(const Wave& wave) {
  for (const Amplitudes& part : wave.parts) {
    if (!part.empty()) return part.begin()->second.rows();
  }
  return 0;
}

}  // namespace

Complex Overlap(const Amplitudes& left, const Amplitudes& right) {
  Complex sum = 0;
  for (const auto& [cell, matrix] : left) {
    const auto found = right.find(cell);
    if (found != right.end()) sum += matrix.reshaped().dot(found->second.reshaped());
  }
  return sum;
}

double Wave::Weight() const { return Overlap(*this).real(); }

Complex Wave::Overlap(const Wave& other) const {
  Complex sum = 0;
  for (size_t i = 0; i < parts.size(); ++i) sum += orders::Overlap(parts[i], other.parts[i]);
  return sum;
}

void Wave::Add(double factor, const Wave& other) {
  for (size_t i = 0; i < parts.size(); ++i) {
    for (const auto& [cell, matrix] : other.parts[i]) AddTo(parts[i], cell, factor * matrix);
  }
}

Wave Wave::Times(Complex factor) const {
  return Mapped(
      [&](const Eigen::MatrixXcd& matrix) -> Eigen::MatrixXcd { return factor * matrix; });
}

const Amplitudes& Wave::LargestPart() const {
  return *std::ranges::max_element(
      parts, {}, [](const Amplitudes& part) { return Wave{.parts = {part}}.Weight(); });
}

Wave Wave::Mapped(const std::function<Eigen::MatrixXcd(const Eigen::MatrixXcd&)>& change) const {
  Wave result = *this;
  for (Amplitudes& part : result.parts) {
    for (auto& [cell, matrix] : part) matrix = change(matrix);
  }
  return result;
}

Wave Wave::InBasis(const Eigen::MatrixXcd& basis) const {
  const Eigen::MatrixXcd left = basis.adjoint();
  const Eigen::MatrixXcd right = is_pair ? basis.conjugate() : basis;
  return Mapped([&](const Eigen::MatrixXcd& matrix) -> Eigen::MatrixXcd {
    const Eigen::MatrixXcd half = left * matrix;
    return half * right;
  });
}

Wave Wave::Moved(const Operation& operation) const {
  const Eigen::Vector3d image = operation.OnWaveVectors().cast<double>() * q;
  const auto move = [&](Bond& bond, Complex& amplitude) {
    const Cell shift = operation.shifts[bond.from];
    bond.cell = operation.rotation * bond.cell + operation.shifts[bond.to] - shift;
    if (operation.antiunitary) amplitude = std::conj(amplitude);
    amplitude *= PhaseFactor(-image.dot(shift.vector()));
  };
  return Rearranged(*this, image, OrbitalsOf(*this), move).InBasis(operation.unitary.adjoint());
}

Wave Wave::Reversed() const {
  return Rearranged(*this, q, OrbitalsOf(*this), [&](Bond& bond, Complex& amplitude) {
    amplitude *= PhaseFactor(-q.dot(bond.cell.vector()));
    bond = bond.Reversed();
  });
}

Wave Wave::Adjoint() const {
  Wave adjoint = Reversed().Mapped(
      [](const Eigen::MatrixXcd& matrix) -> Eigen::MatrixXcd { return matrix.conjugate(); });
  adjoint.q = -q;
  return adjoint;
}

Wave Wave::Centred(const Eigen::Vector3d& centre) const {
  const auto move = [&](Bond& bond, Complex& amplitude) {
    amplitude *= PhaseFactor((is_pair ? -1 : 1) * centre.dot(bond.cell.vector()));
  };
  return Rearranged(*this, q - (is_pair ? 2 : 0) * centre, OrbitalsOf(*this), move);
}

Wave Wave::At(const Eigen::Vector3d& other_q, const Lattice& lattice) const {
  return Rearranged(*this, other_q, OrbitalsOf(*this), [&](Bond& bond, Complex& amplitude) {
    const Eigen::Vector3d ends = lattice.orbitals[bond.from].position +
                                 lattice.orbitals[bond.to].position + bond.cell.vector();
    amplitude *= PhaseFactor((other_q - q).dot(ends) / 2);
  });
}

void Accumulate(double factor, const Wave& term, std::vector<Wave>& sum) {
  for (Wave& known : sum) {
    if (known.is_pair == term.is_pair && IsWhole(known.q - term.q)) return known.Add(factor, term);
  }
  sum.push_back(term.Times(factor));
}

double WeightOf(const std::vector<Wave>& sum) {
  double weight = 0;
  for (const Wave& wave : sum) weight += wave.Weight();
  return weight;
}

Model CentredAt(const Eigen::Vector3d& centre, Model model) {
  model.hoppings = Wave{.parts = {model.hoppings}}.Centred(centre).parts[0];
  return model;
}

Folding::Folding(const Lattice& lattice, const Eigen::Matrix3d& basis,
                 const std::vector<int>& kinds)
    : lattice_{lattice.dimension, lattice.vectors * basis},
      basis_(basis),
      cells_(basis.inverse().array().round().cast<int>()) {
  lattice_.orbitals.resize(std::ranges::max(kinds) + 1);
  sites_.resize(kinds.size());
  for (int a = lattice.size() - 1; a >= 0; --a) {
    const Eigen::Vector3d position = cells_.cast<double>() * lattice.orbitals[a].position;
    // The cell's border lies at no simple fraction, so that no atom is cut in two.
    lattice_.orbitals[kinds[a]].position = position.array() - (position.array() + 0.01234).floor();
  }
  for (int a = 0; a < lattice.size(); ++a) {
    sites_[a] = {kinds[a], Cell::Nearest(cells_.cast<double>() * lattice.orbitals[a].position -
                                         lattice_.orbitals[kinds[a]].position)};
  }
}

Wave Folding::Component(const Wave& wave, Cell g) const {
  const Eigen::Vector3d q = basis_.transpose() * (wave.q + g.vector());
  const double share = 1.0 / std::abs(cells_.determinant());
  return Rearranged(wave, q, lattice_.size(), [&](Bond& bond, Complex& amplitude) {
    const Site from = sites_[bond.from];
    const Site to = sites_[bond.to];
    bond = {from.orbital, to.orbital, cells_ * bond.cell + to.cell - from.cell};
    amplitude *= share * PhaseFactor(-q.dot(from.cell.vector()));
  });
}

std::vector<Wave> Folding::Components(const Wave& wave) const {
  const int copies = std::abs(cells_.determinant());
  const Mesh candidates = Mesh::Even(lattice_.dimension, copies);
  std::vector<Wave> components;
  for (int i = 0; i < candidates.size() && std::ssize(components) < copies; ++i) {
    const Eigen::Vector3d q = basis_.transpose() * (wave.q + candidates.Point(i).vector());
    const auto is_same = [&](const Wave& known) { return IsWhole(known.q - q); };
    if (std::ranges::any_of(components, is_same)) continue;
    Wave& component = components.emplace_back(Component(wave, candidates.Point(i)));
    component.q = IntoFirstZone(lattice_, q);
  }
  return components;
}

Wave Folding::MainComponent(const Wave& wave) const {
  std::vector<Wave> components = Components(wave);
  const double largest = std::ranges::max_element(components, {}, &Wave::Weight)->Weight();
  std::erase_if(components, [&](const Wave& each) { return each.Weight() < 0.9 * largest; });
  return *std::ranges::min_element(components, {}, [&](const Wave& each) {
    return (ReciprocalVectors(lattice_) * each.q).norm();
  });
}

}  // namespace frg::orders
