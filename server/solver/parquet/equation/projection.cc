#include "server/solver/parquet/equation/projection.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "common/stop.h"

namespace frg::parquet {
namespace {

struct Labels {
  double omega, row, column;
};

// The labels that the same four frequencies have in another pattern.
Labels InPattern(const Labels& labels, int from, int to) {
  const auto sign = [](int pattern) { return pattern == 0 ? 1 : -1; };
  const std::array<int, 4>& own = unity::kPatternLegs[from];
  const std::array<int, 4>& other = unity::kPatternLegs[to];
  std::array<double, 4> nu{};
  nu[own[0]] = sign(from) * labels.row;
  nu[own[1]] = labels.omega - labels.row;
  nu[own[2]] = sign(from) * labels.column;
  nu[own[3]] = labels.omega - labels.column;
  return {sign(to) * nu[other[0]] + nu[other[1]], sign(to) * nu[other[0]], sign(to) * nu[other[2]]};
}

// What J lacks where the ridge crosses `node`, as factors on Phi at each line's Omega. The sums run
// over the node's own segment.
std::vector<double> RidgeCorrection(const Grids& grids, const Line& line, int node) {
  node = std::min(node, line.Mirrored(node));
  const double ridge = line.node(node);
  const double low = ridge < 0 ? -INFINITY : 0;
  const double high = ridge < 0 ? 0 : line.omega();
  const auto shape = [&](double s) {
    return 1 / ((std::abs(s) + grids.scale / 4) * (std::abs(line.omega() - s) + grids.scale / 4));
  };
  std::vector<double> factors(grids.lines.size());
  const auto add = [&](double s, double weight) {
    for (const auto [index, share] : grids.LinesAt(std::abs(s - ridge))) {
      factors[index] += share * weight * shape(s) / (line.weight(node) * shape(ridge));
    }
  };

  add(ridge, 1);
  for (const int side : {-1, 1}) {
    const double length = side < 0 ? ridge - low - 1 : high - ridge - 1;
    const Segment all = std::isinf(length)
                            ? Segment::Outer(grids.scale + line.omega() - ridge, grids.fine)
                            : Segment::Inner(length, grids.fine);
    for (int i = 0; i < all.size(); ++i) add(ridge + side * (all.node(i) + 1), all.weight(i));
  }
  for (int i = 0; i < line.size(); ++i) {
    if (line.node(i) > low && line.node(i) < high) add(line.node(i), -line.weight(i));
  }
  return factors;
}

}  // namespace

void AddInterpolated(const Grids& grids, const Matrix& phi, const Place& row, const Place& column,
                     float factor, Number* sum) {
  const ptrdiff_t entries = phi.rows();
  for (int l = 0; l < row.lines.count; ++l) {
    const auto [line, share] = row.lines.terms[l];
    for (const auto [j, right] : column.nodes[l]) {
      const Number* values = &phi(0, grids.offsets[line] + j * grids.lines[line].width());
      const float outer = factor * share * right;
      if (entries == 1) {
        Number inner = 0;
        for (const auto [i, left] : row.nodes[l]) inner += left * values[i];
        *sum += outer * inner;
        continue;
      }
      for (const auto [i, left] : row.nodes[l]) {
        Eigen::ArrayXf::Map(reinterpret_cast<float*>(sum), 2 * entries) +=
            outer * left *
            Eigen::ArrayXf::Map(reinterpret_cast<const float*>(values + i * entries), 2 * entries);
      }
    }
  }
}

Projection::Projection(const Grids& grids, int line) : width_(grids.lines[line].width()) {
  const Line& own = grids.lines[line];
  absl::flat_hash_map<std::pair<double, double>, int> known;
  const auto place = [&](double omega, double s) {
    const auto [found, is_new] = known.try_emplace({omega + 0.0, s + 0.0}, places_.size());
    if (is_new) places_.push_back(grids.Locate(omega, s));
    return found->second;
  };
  const auto lookup = [&](int point, const Labels& at, double factor) -> Lookup {
    const auto weight = static_cast<float>(factor);
    if (at.omega >= 0) return {point, place(at.omega, at.row), place(at.omega, at.column), weight};
    return {point, place(-at.omega, -at.column), place(-at.omega, -at.row), weight, true};
  };

  for (int j = 0; j < own.size(); ++j) {
    PollStop();
    const std::vector<double> ridge = RidgeCorrection(grids, own, j);
    for (int pattern = 0; pattern < kPatterns; ++pattern) {
      for (int other = 0; other < kPatterns; ++other) {
        std::vector<Lookup>& lookups = lookups_[pattern][other];
        for (int i = 0; other != pattern && i < own.size(); ++i) {
          const int point = i + j * width_;
          const Labels at = InPattern({own.omega(), own.node(i), own.node(j)}, pattern, other);
          lookups.push_back(lookup(point, at, 1));
          for (size_t l = 0; at.omega == 0 && l < ridge.size(); ++l) {
            if (std::abs(ridge[l]) < 1e-6) continue;
            for (const double omega : {grids.lines[l].omega(), -grids.lines[l].omega()}) {
              // As far outside the poles as on the ridge, so that Phi is smooth in Omega.
              const auto outside = [&](double s) { return s * omega > 0 ? s + omega : s; };
              const Labels beside{omega, outside(at.row), outside(at.column)};
              lookups.push_back(lookup(point, beside, ridge[l] / 2));
            }
          }
        }
      }
    }
  }
}

Matrix Projection::Relabelled(const Grids& grids, const SharedEntries& shared, const Reducible& phi,
                              int pattern, int other) const {
  PollStop();
  Matrix direct = Matrix::Zero(shared.size(), width_ * width_);
  Matrix adjoint = direct;
  for (const Lookup& at : lookups_[pattern][other]) {
    AddInterpolated(grids, phi[other], places_[at.row], places_[at.column], at.factor,
                    &(at.is_adjoint ? adjoint : direct)(0, at.point));
  }
  for (int e = 0; e < shared.size(); ++e) {
    direct.row(e) += adjoint.row(shared.adjoints[e]).conjugate();
  }
  return direct;
}

Matrix Projection::Irreducible(const Grids& grids, const SharedEntries& shared,
                               const Reducible& phi, int pattern) const {
  Matrix result = Matrix::Zero(width_ * width_, shared.size());
  for (int other = 0; other < kPatterns; ++other) {
    if (other == pattern) continue;
    const Matrix values = Relabelled(grids, shared, phi, pattern, other);
    for (const auto& [to, from] : shared.fits[pattern][other]) {
      result.col(to) += values.row(from).transpose();
    }
  }
  return result;
}

}  // namespace frg::parquet
