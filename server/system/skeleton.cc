#include "server/system/skeleton.h"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <cmath>
#include <map>

#include "common/eigensolver.h"
#include "server/system/zone.h"

namespace frg {
namespace {

// A hopping between two nodes, each of which goes by its first orbital.
struct Edge {
  Bond bond;
  double weight;  // the sum of |h|^2
};

// The strongest first. `nodes` has the site that each orbital of the home cell belongs to.
std::vector<Edge> EdgesBetween(const Model& model, const std::vector<bool>& active,
                               const std::vector<Site>& nodes) {
  constexpr double kNegligible = 0.0095;  // as a share of the strongest hopping
  const int size = model.lattice.size();
  std::vector<Edge> edges;
  for (const auto& [cell, hopping] : model.hoppings) {
    for (int i = 0; i < hopping.size(); ++i) {
      const Site from = nodes[i % size];
      const Site to = nodes[i / size];
      const Bond bond{from.orbital, to.orbital, cell + to.cell - from.cell};
      if (!active[i % size] || !active[i / size] || hopping(i) == 0.0) continue;
      if (bond.Reversed() < bond) edges.push_back({bond, std::norm(hopping(i))});
    }
  }
  std::ranges::sort(edges, {}, &Edge::bond);
  std::vector<Edge> sums;
  for (const Edge& edge : edges) {
    if (sums.empty() || sums.back().bond != edge.bond) sums.push_back({edge.bond, 0});
    sums.back().weight += edge.weight;
  }
  std::ranges::stable_sort(sums, std::greater(), &Edge::weight);
  const double least = sums.empty() ? 0 : kNegligible * kNegligible * sums[0].weight;
  std::erase_if(sums, [&](const Edge& edge) { return edge.weight < least; });
  return sums;
}

// The positions with the least sum of weight times length^2. A weak tether to the present ones
// places the parts that no edge joins.
void Relax(const std::vector<Edge>& edges, Lattice& lattice) {
  constexpr double kTether = 1e-10;
  if (edges.empty()) return;
  const int size = lattice.size();
  Eigen::MatrixXd laplacian = kTether * Eigen::MatrixXd::Identity(size, size);
  Eigen::MatrixXd forces = Eigen::MatrixXd::Zero(size, 3);
  for (const auto& [bond, weight] : edges) {
    const auto& [a, b, cell] = bond;
    if (a == b) continue;
    const double spring = weight / edges[0].weight;
    const Eigen::Vector3d pull =
        spring * (cell.vector() + lattice.orbitals[b].position - lattice.orbitals[a].position);
    laplacian(a, a) += spring;
    laplacian(b, b) += spring;
    laplacian(a, b) -= spring;
    laplacian(b, a) -= spring;
    forces.row(a) += pull;
    forces.row(b) -= pull;
  }
  const Eigen::MatrixXd moves = Converged(laplacian.llt()).solve(forces);
  for (int a = 0; a < size; ++a) lattice.orbitals[a].position += moves.row(a);
}

// Stretches the lattice until the edges are isotropic, with a mean square length of 1. In
// directions that they lack, the neighbouring cells stand in. Returns the number of the others.
int MakeIsotropic(const std::vector<Edge>& edges, Lattice& lattice) {
  Eigen::MatrixXd moments = Eigen::Matrix3d::Zero();
  double total = 0;
  for (const auto& [bond, weight] : edges) {
    const Eigen::Vector3d along = bond.cell.vector() + lattice.orbitals[bond.to].position -
                                  lattice.orbitals[bond.from].position;
    moments += weight * along * along.transpose();
    total += weight;
  }
  if (total > 0) moments /= total;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> spanned(moments);
  const int rank = static_cast<int>((Converged(spanned).eigenvalues().array() > 1e-8).count());
  const Eigen::MatrixXd lacking = spanned.eigenvectors().leftCols(3 - rank);
  if (rank < lattice.dimension) {
    for (const Cell& cell : NeighbouringCells(lattice)) {
      const Eigen::Vector3d along = cell.vector();
      if (!(lacking.transpose() * along).isZero(1e-6)) moments += along * along.transpose() / 2;
    }
  }
  for (int i = lattice.dimension; i < 3; ++i) moments(i, i) = 1;
  // The symmetric root turns the lattice as little as possible.
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> cartesian(
      std::max(1, rank) * lattice.vectors * moments * lattice.vectors.transpose());
  lattice.vectors = Converged(cartesian).operatorInverseSqrt() * lattice.vectors;
  return rank;
}

// Orbitals that the hoppings pull close together form a node.
std::vector<Site> FindNodes(const Model& model, const std::vector<bool>& active) {
  constexpr double kClose = 0.3;
  std::vector<Site> nodes;
  for (int a = 0; a < model.lattice.size(); ++a) nodes.push_back({a - a % model.spins(), {}});
  const std::vector<Edge> edges = EdgesBetween(model, active, nodes);
  Lattice relaxed = model.lattice;
  Relax(edges, relaxed);
  MakeIsotropic(edges, relaxed);
  for (int a = 0; a < relaxed.size(); ++a) {
    for (int b = 0; active[a] && b <= a; b += model.spins()) {
      const Eigen::Vector3d offset =
          relaxed.orbitals[a - a % model.spins()].position - relaxed.orbitals[b].position;
      const Cell cell = Cell::Nearest(offset);
      if (!active[b] || (relaxed.vectors * (offset - cell.vector())).norm() > kClose) continue;
      nodes[a] = {nodes[b].orbital, nodes[b].cell + cell};
      break;
    }
  }
  return nodes;
}

// Goes through the edges in shells of about equal strength, and keeps those that join two parts of
// a torus which the stronger shells have left apart.
std::vector<Edge> Links(const std::vector<Edge>& edges, const Lattice& lattice) {
  constexpr double kSameShell = 0.88 * 0.88;
  const Mesh torus = Mesh::Even(lattice.dimension, 6);
  boost::disjoint_sets_with_storage<> parts(torus.size() * lattice.size());
  const auto site = [&](int orbital, Cell cell) -> size_t {
    return orbital * torus.size() + torus.Index(cell);
  };
  std::vector<Edge> links;
  for (auto edge = edges.begin(); edge != edges.end();) {
    const size_t earlier = links.size();
    for (const double least = kSameShell * edge->weight;
         edge != edges.end() && edge->weight >= least; ++edge) {
      const auto& [a, b, cell] = edge->bond;
      if (parts.find_set(site(a, {})) != parts.find_set(site(b, cell))) {
        links.push_back({edge->bond, 1});
      }
    }
    for (size_t link = earlier; link < links.size(); ++link) {
      const auto& [a, b, cell] = links[link].bond;
      for (int i = 0; i < torus.size(); ++i) {
        parts.union_set(site(a, torus.Point(i)), site(b, torus.Point(i) + cell));
      }
    }
  }
  return links;
}

// Those within the cell that take each node to one with as many orbitals.
std::vector<Eigen::Vector3d> NodeTranslations(const Lattice& lattice,
                                              const std::map<int, int>& sizes) {
  const auto at = [&](int node) { return lattice.orbitals[node].position; };
  std::vector<Eigen::Vector3d> translations;
  for (const auto& [target, size] : sizes) {
    const Eigen::Vector3d step = at(target) - at(sizes.begin()->first);
    const auto has_image = [&](const auto& node) {
      return std::ranges::any_of(sizes, [&](const auto& image) {
        return image.second == node.second && IsWhole(at(node.first) + step - at(image.first));
      });
    };
    if (std::ranges::all_of(sizes, has_image)) translations.push_back(step);
  }
  return translations;
}

}  // namespace

Skeleton::Skeleton(const Model& model, std::vector<bool> active_orbitals)
    : active(std::move(active_orbitals)), lattice(model.lattice) {
  const std::vector<Site> nodes = FindNodes(model, active);
  const std::vector<Edge> edges = EdgesBetween(model, active, nodes);
  const std::vector<Edge> kept = Links(edges, lattice);
  Relax(kept, lattice);
  std::map<int, int> sizes;
  for (int a = 0; a < lattice.size(); ++a) {
    const auto& [node, home] = nodes[a];
    lattice.orbitals[a].position = lattice.orbitals[node].position + home.vector();
    if (active[a]) ++sizes[node];
  }
  rank = MakeIsotropic(kept, lattice);
  cell = ShortestBasis(lattice, NodeTranslations(lattice, sizes));
  unit = lattice.Cartesian(cell.col(0)).norm();
  for (const Edge& link : kept) {
    links.push_back(link.bond);
    main_length = std::max(main_length, Length(link.bond));
  }
  for (const Edge& edge : edges) {
    if (edge.weight >= edges[0].weight / 4) main_length = std::max(main_length, Length(edge.bond));
  }
}

Eigen::Matrix3d ShortestBasis(const Lattice& lattice, std::vector<Eigen::Vector3d> translations) {
  const int dimension = lattice.dimension;
  // A translation is a whole multiple of one over their number.
  std::erase_if(translations, IsWhole);
  const double count = static_cast<double>(translations.size()) + 1;
  translations.emplace_back(Eigen::Vector3d::Zero());
  std::vector<Eigen::Vector3d> candidates;
  const Mesh box = Mesh::Even(dimension, 9);
  for (const Eigen::Vector3d& translation : translations) {
    const Eigen::Vector3d exact =
        Cell::Nearest(count * translation).vector() / count - Cell::Nearest(translation).vector();
    for (int i = 0; i < box.size(); ++i) {
      candidates.emplace_back(exact + (box.Point(i) - box.Point(box.size() / 2)).vector());
    }
  }
  // In up to three dimensions, the shortest vectors that are independent form a basis. Of equally
  // long ones, those along the first axes are preferred.
  const Eigen::Vector3d preference(1e-5, 0.3e-5, 0.1e-5);
  Eigen::Matrix3d basis = Eigen::Matrix3d::Identity();
  Eigen::Matrix3d across = Eigen::Matrix3d::Identity();  // projects out the vectors so far
  for (int i = 0; i < dimension; ++i) {
    basis.col(i) = *std::ranges::min_element(candidates, {}, [&](const Eigen::Vector3d& x) {
      const bool is_new = (across * x).squaredNorm() > 1e-12;
      return is_new ? (lattice.vectors * x).norm() * (1 - preference.dot(x)) : INFINITY;
    });
    const Eigen::Vector3d rest = (across * basis.col(i)).normalized();
    across -= rest * rest.transpose();
  }
  return basis;
}

}  // namespace frg
