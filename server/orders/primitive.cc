#include "server/orders/primitive.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "server/system/bands.h"
#include "server/system/fermi_bands.h"
#include "server/system/skeleton.h"

namespace frg::orders {
namespace {

Wave HoppingsOf(const Model& model) { return {.parts = {model.hoppings}}; }

// The root mean square distance of the bands from their centre.
double SpreadOfBands(const Model& model) {
  const double size = model.lattice.size();
  const auto home = model.hoppings.find({});
  const double centre = home == model.hoppings.end() ? 0 : home->second.trace().real() / size;
  return std::sqrt(std::max(0.0, HoppingsOf(model).Weight() / size - centre * centre));
}

// How far the bands at k and at q - k are apart.
double Mismatch(const Model& model, const Eigen::Vector3d& q) {
  double largest = 0;
  for (const Eigen::Vector3d& k : GenericWaveVectors(model.lattice.dimension, 4)) {
    largest =
        std::max(largest, (Energies(model, k) - Energies(model, q - k)).cwiseAbs().maxCoeff());
  }
  return largest;
}

// Makes U^order = 1, for each orbital by the smallest change of its phase.
void CloseTheCycle(Eigen::MatrixXcd& unitary, int order) {
  // The cut lies beside -1, which is a common value.
  constexpr double kBesideCut = 0.1;
  Eigen::MatrixXcd cycle = unitary;
  for (int i = 1; i < order; ++i) cycle = (unitary * cycle).eval();
  for (int a = 0; a < unitary.cols(); ++a) {
    const double phase = std::arg(cycle(a, a) * std::polar(1.0, kBesideCut)) - kBesideCut;
    unitary.col(a) *= std::polar(1.0, -phase / order);
  }
}

}  // namespace

Eigen::Vector3d CentreOfBands(const Model& model, double tolerance) {
  const Mesh mesh = AffordableMesh(model, {96, 24, 12});
  const Eigen::Vector3d k = GenericWaveVectors(model.lattice.dimension, 1)[0];
  const Eigen::VectorXd energies = Energies(model, k);
  for (int i = 0; i < mesh.size(); ++i) {
    const Eigen::Vector3d q = mesh.Fraction(mesh.Point(i));
    if ((Energies(model, q - k) - energies).isZero(tolerance) && Mismatch(model, q) <= tolerance)
      return q / 2;
  }
  return Eigen::Vector3d::Zero();
}

Primitive::Primitive(Model model, double tolerance)
    : model_(std::move(model)),
      energy_tolerance_(tolerance),
      tolerance_(tolerance / std::max(SpreadOfBands(model_), 5 * tolerance)) {
  std::optional<Operation> translation = IdentityOperation(model_.lattice);
  while (translation) {
    steps_.push_back(StepAlong(*std::move(translation)));
    model_ = After(steps_.back());
    translation = FindTranslation(model_, tolerance_);
  }
}

// The orbitals of the first atom of each orbit stay, and those of the others become their images.
Primitive::Step Primitive::StepAlong(Operation translation) const {
  const Lattice& lattice = model_.lattice;
  const int size = lattice.size();
  std::vector<Eigen::Vector3d> multiples = {translation.translation};
  while (!IsWhole(multiples.back()) && std::ssize(multiples) < size) {
    multiples.emplace_back(multiples.back() + translation.translation);
  }
  const int order = static_cast<int>(multiples.size());
  CloseTheCycle(translation.unitary, order);

  const auto step_with = [&](const Eigen::MatrixXcd& unitary) {
    Eigen::MatrixXcd basis = Eigen::MatrixXcd::Identity(size, size);
    std::vector<int> kinds(size, -1);
    for (int a = 0, kind = 0; a < size; ++a) {
      if (kinds[a] >= 0) continue;
      kinds[a] = kind++;
      Eigen::VectorXcd image = basis.col(a);
      for (int copy = 0, b = 0; copy + 1 < order; ++copy) {
        const Eigen::Vector3d place = lattice.orbitals[a].position + multiples[copy];
        const auto is_there = [&] { return IsWhole(lattice.orbitals[b].position - place); };
        for (b = 0; b + 1 < size && (kinds[b] >= 0 || !is_there());) ++b;
        kinds[b] = kinds[a];
        basis.col(b) = image = (unitary * image).eval();
      }
    }
    return Step{basis, Folding(lattice, ShortestBasis(lattice, multiples), kinds)};
  };
  // Each root of unity gives another origin of momentum. Time reversal should keep it.
  for (int root = 0; root < order && order > 2; ++root) {
    Step step = step_with(translation.unitary * PhaseFactor(1.0 * root / order));
    if (Mismatch(After(step), Eigen::Vector3d::Zero()) <= energy_tolerance_) return step;
  }
  return step_with(translation.unitary);
}

Model Primitive::After(const Step& step) const {
  Model model{.lattice = step.folding.lattice(),
              .hoppings = step.folding.Component(HoppingsOf(model_).InBasis(step.basis)).parts[0]};
  // The interaction within the atoms that have stayed is enough to tell orbitals apart.
  std::vector<int> stayed(model.lattice.size());
  for (int a = model_.lattice.size() - 1; a >= 0; --a) stayed[step.folding.site(a).orbital] = a;
  for (VertexEntry entry : model_.vertex) {
    bool has_stayed = true;
    for (Site& site : entry.sites) {
      const int kind = step.folding.site(site.orbital).orbital;
      has_stayed &= stayed[kind] == site.orbital;
      site = {kind, {}};
    }
    if (has_stayed) model.vertex.push_back(entry);
  }
  return model;
}

Wave Primitive::Take(Wave wave) const {
  for (const Step& step : steps_) wave = step.folding.MainComponent(wave.InBasis(step.basis));
  return wave;
}

std::vector<Wave> Primitive::TakeAll(std::vector<Wave> waves) const {
  for (const Step& step : steps_) {
    for (const Wave& wave : std::exchange(waves, {})) {
      for (const Wave& component : step.folding.Components(wave.InBasis(step.basis)))
        Accumulate(1, component, waves);
    }
  }
  return waves;
}

bool Primitive::PairsAtRest(const Eigen::Vector3d& q) const {
  // Tighter than the tolerance, since a small q is no perturbation.
  return IsWhole(q) || Mismatch(model_, q) <= 1e-3 * SpreadOfBands(model_);
}

const Primitive::Frame& Primitive::FrameAbout(const Eigen::Vector3d& near) const {
  for (const auto& [known, frame] : frames_) {
    if (known == near) return frame;
  }
  const int dimension = model_.lattice.dimension;
  // With a fourfold axis, no other origin has more symmetry.
  const size_t enough = std::array{4, 16, 32}[dimension - 1];
  const Mesh halves = Mesh::Even(dimension, 2);
  Frame best;
  for (int i = 0; i < halves.size() && best.group.size() < enough; ++i) {
    const Eigen::Vector3d centre = near + halves.Fraction(halves.Point(i));
    std::vector<Operation> group = FindSymmetry(CentredAt(centre, model_), tolerance_);
    if (group.size() > best.group.size()) best = {centre, std::move(group)};
  }
  return frames_.emplace_back(near, std::move(best)).second;
}

}  // namespace frg::orders
