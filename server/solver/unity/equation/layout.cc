#include "server/solver/unity/equation/layout.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/status.h"

namespace frg::unity {
namespace {

bool KeepsMesh(const Eigen::Matrix3i& on_wave_vectors, const Mesh& mesh) {
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) {
      if (on_wave_vectors(i, j) * mesh.points[i] % mesh.points[j] != 0) return false;
    }
  }
  return true;
}

// Positions may be symmetric only roughly, and the blocks of a translation need them exact.
bool MovesMidpointsAlike(const BondOperation& step, const std::vector<Eigen::Vector3d>& midpoints) {
  const auto move = [&](int b) -> Eigen::Vector3d {
    return midpoints[step.images[kParticleHole][b][0].index] + step.shifts[b].vector() -
           midpoints[b];
  };
  for (int b = 0; b < std::ssize(midpoints); ++b) {
    if ((move(b) - move(0)).norm() > 1e-7) return false;
  }
  return true;
}

}  // namespace

Layout::Layout(const Model& model, const std::vector<Operation>& symmetry, Mesh mesh,
               std::vector<Bond> bonds, const std::optional<Operation>& translation)
    : lattice_(model.lattice),
      spin_orbit_(model.spin_orbit),
      mesh_(mesh),
      bonds_(std::move(bonds), lattice_.size()),
      translation_(translation) {
  // Conjugation would flip the components beyond the dimension, which are zero anyway.
  const int unused = 3 - lattice_.dimension;
  for (const Operation& operation : symmetry) {
    std::optional<BondOperation> on_bonds = BondOperation::Of(operation, bonds_);
    if (!on_bonds) continue;
    on_bonds->on_wave_vectors.bottomRightCorner(unused, unused).setIdentity();
    if (!KeepsMesh(on_bonds->on_wave_vectors, mesh_)) continue;
    const auto moves_alike = [&](int other) {
      return operations_[other].on_wave_vectors == on_bonds->on_wave_vectors;
    };
    if (std::none_of(movers_.begin(), movers_.end(), moves_alike)) {
      movers_.push_back(static_cast<int>(operations_.size()));
    }
    operations_.push_back(*std::move(on_bonds));
  }
  midpoints_ = Midpoints(lattice_, bonds_, operations_);
  std::optional<BondOperation> step =
      translation ? BondOperation::Of(*translation, bonds_) : std::nullopt;
  if (step && !MovesMidpointsAlike(*step, midpoints_)) step.reset();
  for (Pair pair : kPairs) {
    blocks_[pair] = FindBlocks(bonds_, operations_, step ? &*step : nullptr, pair, spin_orbit_);
  }

  FindStars();
}

Layout Layout::Finer(int factor) const {
  Layout finer = *this;
  for (int i = 0; i < lattice_.dimension; ++i) finer.mesh_.points[i] *= factor;
  finer.FindStars();
  return finer;
}

void Layout::KeepStars(const std::vector<int>& kept) {
  std::vector<int> numbers(stars_.size(), -1);
  std::vector<Star> stars;
  for (int star : kept) {
    numbers[star] = static_cast<int>(stars.size());
    stars.push_back(stars_[star]);
  }
  for (Member& member : members_) member.star = numbers[member.star];
  stars_ = std::move(stars);
}

void Layout::FindStars() {
  stars_.clear();
  members_.assign(mesh_.size(), {});
  for (int index = 0; index < mesh_.size(); ++index) {
    if (members_[index].star >= 0) continue;
    Star star{mesh_.Fraction(mesh_.Point(index)), mesh_.Point(index), 0};
    for (int mover : movers_) {
      Member& member = members_[mesh_.Index(Moved(operations_[mover], star.point))];
      if (member.star >= 0) continue;
      member = {star_count(), mover};
      ++star.size;
    }
    stars_.push_back(star);
  }
}

Cell Layout::Moved(const BondOperation& operation, Cell point) const {
  const Eigen::Vector3d q = operation.on_wave_vectors.cast<double>() * mesh_.Fraction(point);
  return mesh_.Point(mesh_.Index(Cell::Nearest(q.cwiseProduct(Cell{mesh_.points}.vector()))));
}

int Layout::first_entry(int channel) const {
  int first = 0;
  for (const Channel& earlier : channels().first(channel)) first += entries(earlier.pair);
  return first;
}

template <typename Visit>
void Layout::ForEachWeight(const Visit& visit) const {
  Eigen::ArrayXf on_diagonal(star_count());
  for (int q = 0; q < star_count(); ++q) {
    on_diagonal[q] = static_cast<float>(std::sqrt(1.0 * stars_[q].size / mesh_.size()));
  }
  const Eigen::ArrayXf off_diagonal = std::sqrt(2.0F) * on_diagonal;
  size_t entry = 0;
  for (const Channel& channel : channels()) {
    for (const Block& block : blocks_[channel.pair]) {
      block.ForEachEntry([&](int /*entry*/, int row, int column, Complex /*unit*/) {
        visit(entry++, row == column ? on_diagonal : off_diagonal);
      });
    }
  }
}

void Layout::ToFrame(const Floats& state, double factor, absl::Span<float> frame) const {
  ForEachWeight([&](size_t entry, const Eigen::ArrayXf& factors) {
    Eigen::ArrayXf::Map(&frame[entry * star_count()], star_count()) =
        static_cast<float>(factor) * factors *
        Eigen::ArrayXf::Map(&state[entry * padded_stars()], star_count());
  });
}

Floats Layout::StateOf(absl::Span<const float> frame) const {
  if (frame.size() < frame_size()) {
    throw StatusError(absl::DataLossError("the frame does not fit its system"));
  }
  Floats state(static_cast<size_t>(entries()) * padded_stars());
  ForEachWeight([&](size_t entry, const Eigen::ArrayXf& factors) {
    Eigen::ArrayXf::Map(&state[entry * padded_stars()], star_count()) =
        Eigen::ArrayXf::Map(&frame[entry * star_count()], star_count()) / factors;
  });
  return state;
}

Eigen::VectorXcd Layout::MidpointPhases(int star) const {
  Eigen::VectorXcd phases(bonds_.size());
  for (int b = 0; b < bonds_.size(); ++b) {
    phases[b] = PhaseFactor(stars_[star].q.dot(midpoints_[b]));
  }
  return phases;
}

Eigen::MatrixXcd Layout::Coupling(absl::Span<const float> state, int channel, Cell point) const {
  const Member& member = members_[mesh_.Index(point)];
  const Pair pair = channels()[channel].pair;
  Eigen::MatrixXcd lower = Eigen::MatrixXcd::Zero(bonds_.size(), bonds_.size());
  for (const Block& block : blocks_[pair]) {
    const size_t first = first_entry(channel) + block.first_entry;
    block.ForEachEntry([&](int entry, int row, int column, Complex unit) {
      const Complex value = unit * (row == column ? 0.5 : 1.0) *
                            double{state[(first + entry) * padded_stars() + member.star]};
      for (const auto& [b, left] : block.basis[row]) {
        for (const auto& [c, right] : block.basis[column]) {
          lower(b, c) += left * value * std::conj(right);
        }
      }
    });
  }
  const Eigen::VectorXcd phases = MidpointPhases(member.star);
  const Eigen::MatrixXcd matrix =
      phases.asDiagonal() * (lower + lower.adjoint()) * phases.conjugate().asDiagonal();
  return operations_[member.operation].Transform(pair, mesh_.Fraction(point), matrix);
}

void Layout::Store(Pair pair, int star, const Eigen::MatrixXcd& matrix, float* entries) const {
  const Eigen::VectorXcd phases = MidpointPhases(star);
  const size_t stride = padded_stars();
  for (const Block& block : blocks_[pair]) {
    block.ForEachEntry([&](int entry, int row, int column, Complex unit) {
      // By that symmetry, all bonds of a basis vector contribute alike. A row is a column's
      // conjugate.
      const auto& [b, left] = block.basis[row][0];
      Complex sum = 0;
      for (const auto& [c, right] : block.basis[column]) {
        sum += std::conj(matrix(c, b)) * phases[c] * right;
      }
      const auto sharing = static_cast<double>(block.basis[row].size());  // 1 / |left|^2
      entries[(block.first_entry + entry) * stride + star] =
          static_cast<float>(sharing * (sum * std::conj(left * phases[b] * unit)).real());
    });
  }
}

Eigen::VectorXf Layout::Weights(Pair pair, int star, const Eigen::MatrixXcd& vectors) const {
  const Eigen::VectorXcd phases = MidpointPhases(star);
  Eigen::VectorXf weights = Eigen::VectorXf::Zero(entries(pair));
  for (const Block& block : blocks_[pair]) {
    for (const auto& vector : vectors.colwise()) {
      std::vector<Complex> parts(block.size());
      for (int i = 0; i < block.size(); ++i) {
        for (const auto& [b, weight] : block.basis[i])
          parts[i] += std::conj(weight * phases[b]) * vector[b];
      }
      block.ForEachEntry([&](int entry, int row, int column, Complex unit) {
        weights[block.first_entry + entry] += static_cast<float>(
            (row == column ? 1 : 2) * (std::conj(parts[row]) * unit * parts[column]).real());
      });
    }
  }
  return weights / vectors.cols();
}

void Layout::Symmetrise(Pair pair, int star, Eigen::MatrixXcd& matrix) const {
  if (stars_[star].size == std::ssize(movers_)) return;
  Eigen::MatrixXcd sum = matrix;
  for (int mover : absl::MakeSpan(movers_).subspan(1)) {
    if (Moved(operations_[mover], stars_[star].point) != stars_[star].point) continue;
    sum += operations_[mover].Transform(pair, stars_[star].q, matrix);
  }
  matrix = sum * (1.0 * stars_[star].size / static_cast<double>(movers_.size()));
}

std::string Layout::Key() const {
  const auto rounded = [](double x) { return std::lround(1e6 * x); };
  std::string key = absl::StrCat("mesh ", absl::StrJoin(mesh_.points, ","), " bonds");
  for (int b = 0; b < bonds_.size(); ++b) {
    absl::StrAppend(&key, " ", bonds_[b].from, ",", bonds_[b].to, ",",
                    absl::StrJoin(bonds_[b].cell, ","));
    for (double x : midpoints_[b]) absl::StrAppend(&key, ",", rounded(x));
  }
  key += " stars";
  for (const Star& star : stars_) absl::StrAppend(&key, " ", mesh_.Index(star.point));
  for (const std::vector<Block>& blocks : blocks_) {
    for (const Block& block : blocks) {
      key += block.is_real ? " real" : " complex";
      for (const SparseVector& vector : block.basis) {
        key += ";";
        for (const auto& [b, weight] : vector) {
          absl::StrAppend(&key, " ", b, ",", rounded(weight.real()), ",", rounded(weight.imag()));
        }
      }
    }
  }
  return key;
}

}  // namespace frg::unity
