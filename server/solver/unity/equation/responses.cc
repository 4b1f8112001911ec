#include "server/solver/unity/equation/responses.h"

#include <algorithm>
#include <cmath>

#include "server/numerics/parallel.h"
#include "server/solver/unity/kernels/lanes.h"
#include "server/solver/unity/resolution.h"
#include "server/system/zone.h"

namespace frg::unity {

Responses::Responses(const Layout& layout, double start_scale, bool has_axes)
    : layout_(layout),
      start_scale_(start_scale),
      axes_{layout.spin_orbit() && has_axes ? 3 : 1, 1},
      entries_(layout.entries()) {
  for (int a = 0; a < layout.lattice().size(); ++a) {
    const Eigen::Vector3d& position = layout.midpoint(layout.bonds().Find({a, a, {}}));
    const auto is_here = [&](const Eigen::Vector3d& other) {
      return (other - position).norm() < kLengthTolerance;
    };
    atom_of_.push_back(
        static_cast<int>(std::ranges::find_if(positions_, is_here) - positions_.begin()));
    if (atom_of_.back() == std::ssize(positions_)) positions_.push_back(position);
  }
  for (int kind : {0, 1}) sources_[kind].basis.resize(axes_[kind] * positions_.size());
  // Loops without spin-orbit coupling are those of one spin, and S is half a Pauli matrix.
  const double spins_in_loop = layout.spin_orbit() ? 1 : 2;
  AddParts(/*kind=*/0, /*channel=*/1, spins_in_loop / 4);
  AddParts(/*kind=*/1, /*channel=*/layout.spin_orbit() ? 1 : 2, spins_in_loop);
}

std::vector<Observable> Responses::Observables() const {
  std::vector<Observable> all = {{"spin", 0}, {"charge", 1}};
  if (axes_[0] == 3) all.insert(all.end(), {{"spin_x", 0, 0}, {"spin_y", 0, 1}, {"spin_z", 0, 2}});
  return all;
}

size_t Responses::FirstInFrame(int kind) const {
  size_t first = layout_.frame_size();
  for (int earlier = 0; earlier < kind; ++earlier) {
    first += static_cast<size_t>(sources_[earlier].entries()) * layout_.star_count();
  }
  return first;
}

void Responses::AddParts(int kind, int channel, double weight) {
  const int spins = layout_.spin_orbit() ? 2 : 1;
  const int axes = axes_[kind];
  for (const Block& block : layout_.blocks(kParticleHole)) {
    Eigen::MatrixXcd sources = Eigen::MatrixXcd::Zero(block.size(), sources_[kind].size());
    for (int row = 0; row < block.size(); ++row) {
      for (const auto& [b, component] : block.basis[row]) {
        const auto& [from, to, cell] = layout_.bonds()[b];
        if (cell != Cell{} || from / spins != to / spins) continue;
        for (int axis = 0; axis < axes; ++axis) {
          sources(row, axes * atom_of_[from] + axis) +=
              std::conj(component) * Pauli(axes == 1 ? 0 : axis + 1)(from % spins, to % spins);
        }
      }
    }
    if (sources.isZero()) continue;
    // The rows stand for h and -i h. A real block sees only their real parts, and so each product
    // once.
    Eigen::MatrixXd bare((block.is_real ? 1 : 2) * block.size(), 2 * sources.cols());
    bare.topRows(block.size()) << sources.real(), sources.imag();
    if (!block.is_real) bare.bottomRows(block.size()) << sources.imag(), -sources.real();
    parts_.push_back({kind, block.is_real ? weight : weight / 2, &block,
                      static_cast<size_t>(layout_.first_entry(channel) + block.first_entry),
                      static_cast<size_t>(layout_.entries(kParticleParticle) + block.first_entry),
                      entries_, bare});
    entries_ += bare.size() + bare.cols() * bare.cols();
  }
}

void Responses::AppendTo(Floats& state) const {
  const size_t stride = layout_.padded_stars();
  state.resize(entries_ * stride);
  for (const Part& part : parts_) {
    for (int i = 0; i < part.bare.size(); ++i) {
      std::fill_n(&state[(part.in_state + i) * stride], layout_.star_count(),
                  static_cast<float>(part.bare(i)));
    }
  }
}

void Responses::Slope(const float* state, const Floats& loops, float* slope) const {
  const size_t stride = layout_.padded_stars();
  const size_t groups = stride / Layout::kLanes;
  const size_t cost = parts_[0].bare.rows() * (parts_[0].bare.size() + 4 * parts_[0].bare.rows());
  ParallelFor(static_cast<int>(parts_.size() * groups), cost, [&](size_t task) {
    const Part& part = parts_[task / groups];
    const size_t q = task % groups * Layout::kLanes;
    ResponseGain(part.block->size(), part.block->is_real, stride,
                 state + part.in_couplings * stride + q, &loops[part.in_loops * stride + q],
                 static_cast<int>(part.bare.cols()), state + part.in_state * stride + q,
                 slope + part.in_state * stride + q);
  });
}

// A frame is in units of energy, and this takes chi there from the solver's units.
double Responses::FrameFactor(int star) const {
  constexpr double kSmall = 1.0 / 128;
  return kSmall * start_scale_ *
         std::sqrt(1.0 * layout_.stars()[star].size / layout_.mesh().size());
}

void Responses::ToFrame(const Floats& state, absl::Span<float> frame) const {
  const size_t stars = layout_.star_count();
  std::fill(frame.begin() + layout_.frame_size(), frame.end(), 0);
  for (const Part& part : parts_) {
    const int count = sources_[part.kind].size();
    const absl::Span<float> own = frame.subspan(FirstInFrame(part.kind));
    for (int star = 0; star < layout_.star_count(); ++star) {
      const auto product = [&](int i, int j) {
        return state[(part.in_state + part.bare.size() + 2UL * count * i + j) *
                         layout_.padded_stars() +
                     star];
      };
      sources_[part.kind].ForEachEntry([&](int entry, int a, int b, Complex unit) {
        const double sum = unit.imag() == 0 ? product(a, b) + product(count + a, count + b)
                                            : product(a, count + b) - product(count + a, b);
        own[entry * stars + star] += static_cast<float>(FrameFactor(star) * part.weight * sum);
      });
    }
  }
}

// How an operation takes the sources to those at q. It turns an atom's spin by U S U+.
Eigen::MatrixXcd Responses::MovesOf(const Operation& operation, int kind,
                                    const Eigen::Vector3d& q) const {
  const int axes = axes_[kind];
  const int size = layout_.lattice().size();
  const auto spin = [&](int atom, int axis) {
    Eigen::MatrixXcd matrix = Eigen::MatrixXcd::Zero(size, size);
    for (int a = 0; a < size; a += 2) {
      if (atom_of_[a] == atom) matrix.block<2, 2>(a, a) = Pauli(axis + 1);
    }
    return matrix;
  };
  Eigen::MatrixXcd moves = Eigen::MatrixXcd::Zero(sources_[kind].size(), sources_[kind].size());
  for (int atom = 0; atom < std::ssize(positions_); ++atom) {
    const auto a = std::ranges::find(atom_of_, atom) - atom_of_.begin();
    int image = 0;
    operation.unitary.col(a).cwiseAbs2().maxCoeff(&image);
    auto block = moves.block(axes * atom_of_[image], axes * atom, axes, axes);
    block.setConstant(PhaseFactor(-q.dot(operation.shifts[a].vector())));
    for (int from = 0; axes > 1 && from < axes; ++from) {
      Eigen::MatrixXcd turned = spin(atom, from);
      if (operation.antiunitary) turned = turned.conjugate();
      turned = operation.unitary * (turned * operation.unitary.adjoint()).eval();
      for (int to = 0; to < axes; ++to) {
        block(to, from) *=
            spin(atom_of_[image], to).reshaped().dot(turned.reshaped()) / turned.squaredNorm();
      }
    }
  }
  return moves;
}

Eigen::MatrixXcd Responses::ByAtom(absl::Span<const float> frame, const Observable& observable,
                                   Cell point) const {
  const int star = layout_.StarOf(point);
  const int axes = axes_[observable.kind];
  const Block& sources = sources_[observable.kind];
  const double factor = kInternalUnit / (start_scale_ * FrameFactor(star));
  Eigen::MatrixXcd lower = Eigen::MatrixXcd::Zero(sources.size(), sources.size());
  sources.ForEachEntry([&](size_t entry, int a, int b, Complex unit) {
    const float value =
        frame.at(FirstInFrame(observable.kind) + entry * layout_.star_count() + star);
    lower(a, b) +=
        unit * factor * (a == b ? 0.5 : 1.0) * double{value} *
        PhaseFactor(layout_.stars()[star].q.dot(positions_[a / axes] - positions_[b / axes]));
  });
  const Operation& operation = layout_.OperationTo(point).operation;
  if (operation.antiunitary) lower = lower.conjugate();
  const Eigen::MatrixXcd moves =
      MovesOf(operation, observable.kind, layout_.mesh().Fraction(point));
  const Eigen::MatrixXcd half = moves.lazyProduct(lower).eval().lazyProduct(moves.adjoint());
  const auto atoms = std::ssize(positions_);
  Eigen::MatrixXcd sum = Eigen::MatrixXcd::Zero(atoms, atoms);
  for (int axis = 0; axis < axes; ++axis) {
    const double share = !observable.axis ? 1.0 / axes : (*observable.axis == axis ? 1 : 0);
    sum += share * half(Eigen::seqN(axis, atoms, axes), Eigen::seqN(axis, atoms, axes));
  }
  return sum + sum.adjoint();
}

double Responses::Scattering(absl::Span<const float> frame, const Observable& observable,
                             const Eigen::Vector3d& q) const {
  const Mesh& mesh = layout_.mesh();
  const Cell point = mesh.Point(mesh.Index(mesh.Nearest(q)));
  Eigen::VectorXcd phases(positions_.size());
  for (int a = 0; a < phases.size(); ++a) phases[a] = PhaseFactor(q.dot(positions_[a]));
  return phases.dot(ByAtom(frame, observable, point).lazyProduct(phases)).real();
}

double Responses::Total(absl::Span<const float> frame, const Observable& observable,
                        Cell point) const {
  return Scattering(frame, observable,
                    IntoFirstZone(layout_.lattice(), layout_.mesh().Fraction(point)));
}

}  // namespace frg::unity
