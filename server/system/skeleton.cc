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
// directions that they lack, the neighbouring cells stand in.
void MakeIsotropic(const std::vector<Edge>& edges, Lattice& lattice) {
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
}

// Orbitals that the hoppings pull close together form a node, and so do those of one atom.
std::vector<Site> FindNodes(const Model& model, const std::vector<bool>& active) {
  constexpr double kClose = 0.3;
  std::vector<Site> nodes(model.lattice.size());
  for (int a = 0; a < model.lattice.size(); ++a) nodes[a] = {a - a % model.spins(), {}};
  // Only Hund's coupling has a term that moves a pair from one orbital to another.
  for (const auto& [sites, value, term] : model.vertex) {
    const int a = nodes[sites[0].orbital].orbital;
    const int b = nodes[sites[2].orbital].orbital;
    const bool moves_pair = sites[0].cell == sites[1].cell && sites[2].cell == sites[3].cell &&
                            sites[0].orbital / model.spins() == sites[1].orbital / model.spins();
    const Bond across{sites[0].orbital, sites[2].orbital, sites[2].cell - sites[0].cell};
    if (across.cell != Cell{} || model.lattice.Length(across) > kLengthTolerance) continue;
    if (!moves_pair || a <= b || !active[a] || !active[b]) continue;
    std::ranges::replace(nodes, Site{a, {}}, Site{b, {}});
  }
  const std::vector<Site> atoms = nodes;
  const std::vector<Edge> edges = EdgesBetween(model, active, atoms);
  Lattice relaxed = model.lattice;
  Relax(edges, relaxed);
  MakeIsotropic(edges, relaxed);
  for (int a = 0; a < relaxed.size(); ++a) {
    for (int b = 0; active[a] && b <= a; ++b) {
      const Eigen::Vector3d offset =
          relaxed.orbitals[atoms[a].orbital].position - relaxed.orbitals[atoms[b].orbital].position;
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

// Those within the cell that take each node to one with as many orbitals. Lattices that lie within
// each other without a link are not one finer lattice.
std::vector<Eigen::Vector3d> NodeTranslations(const Skeleton& skeleton,
                                              const std::map<int, int>& sizes) {
  const Lattice& lattice = skeleton.lattice;
  const auto at = [&](int node) { return lattice.orbitals[node].position; };
  boost::disjoint_sets_with_storage<> parts(lattice.size());
  for (const Bond& link : skeleton.links) parts.union_set<size_t>(link.from, link.to);
  const auto leaves_the_links = [&](const Eigen::Vector3d& step) {
    return std::ranges::none_of(CellsAround(lattice.dimension, 2), [&](Cell cell) {
      return (skeleton.across * lattice.Cartesian(step + cell.vector())).isZero(kLengthTolerance);
    });
  };
  std::vector<Eigen::Vector3d> translations;
  for (const auto& [target, size] : sizes) {
    const Eigen::Vector3d step = at(target) - at(sizes.begin()->first);
    const bool is_linked =
        parts.find_set<size_t>(target) == parts.find_set<size_t>(sizes.begin()->first);
    if (!is_linked && !leaves_the_links(step)) continue;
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
  MakeIsotropic(kept, lattice);
  for (const Edge& link : kept) {
    links.push_back(link.bond);
    const Eigen::Vector3d rest = across * lattice.Along(link.bond);
    if (rest.isZero(kLengthTolerance)) continue;
    across -= rest * rest.transpose() / rest.squaredNorm();
    ++rank;
  }
  const std::vector<Eigen::Vector3d> translations = NodeTranslations(*this, sizes);
  cell = ShortestBasis(lattice, translations);
  const Lattice primitive{lattice.dimension, lattice.vectors * cell};
  const std::vector<Cell> neighbours = NeighbouringCells(primitive, across);
  const double shortest =
      neighbours.empty() ? primitive.Unit() : (primitive.vectors * neighbours[0].vector()).norm();
  if (rank < lattice.dimension) {
    // Chains or layers that no link joins lie as far apart as their own cells, in any cell.
    double spacing = INFINITY;
    for (int i = 0; i < lattice.dimension; ++i) {
      const double distance = (across * primitive.vectors.col(i)).norm();
      if (distance > kLengthTolerance * shortest) spacing = std::min(spacing, distance);
    }
    lattice.vectors += (shortest / spacing - 1) * across * lattice.vectors;
    cell = ShortestBasis(lattice, translations);
  }
  unit = shortest / lattice.Unit();
  for (const Bond& link : links) main_length = std::max(main_length, Length(link));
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
  for (const Eigen::Vector3d& translation : translations) {
    const Eigen::Vector3d exact =
        Cell::Nearest(count * translation).vector() / count - Cell::Nearest(translation).vector();
    for (Cell cell : CellsAround(dimension, 4)) candidates.emplace_back(exact + cell.vector());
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
  // A vector at the edge of the box may have a shorter one beyond it.
  if (basis.cwiseAbs().maxCoeff() < 3.5) return basis;
  return basis * ShortestBasis({dimension, lattice.vectors * basis}, {});
}

}  // namespace frg
