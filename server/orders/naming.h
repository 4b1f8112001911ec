// Names the order that a mode of a model stands for, from what a physicist would look at: the
// symmetry in the primitive cell, the gap on the Fermi surface, and the pattern on the lattice.
//
// None of that depends on how the file is written. The model is first stripped to its orbitals at
// the Fermi level (fermi_bands.h), drawn as its hoppings see it (skeleton.h), and brought to its
// smallest cell (primitive.h). Spin is taken out too: a mode with spin is a singlet or a charge and
// three triplets or spins, each a wave without spin.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "server/orders/primitive.h"
#include "server/orders/representation.h"
#include "server/orders/vocabulary.h"
#include "server/system/fermi_bands.h"
#include "server/system/skeleton.h"

namespace frg::orders {

struct Description {
  Name name;
  // Of the mode's spatial part, and the point group that it belongs to. Empty if it has several.
  std::string representation, group;
  bool is_commensurate = false;  // exactly uniform, Neel or 120-degree order
  // Of the singlet or the charge, and of the triplet or the spin along x, y and z.
  Eigen::Vector4d spin_weights = Eigen::Vector4d::Zero();
  std::vector<std::string> remarks;  // sentences, such as which way the spins point
};

// Not thread-safe. Its methods throw StatusError.
class Namer {
 public:
  Namer(Model model, double mu, const FermiBands& bands, Skeleton skeleton);

  // The primitive ones in the model's cell, as its nodes show them.
  int cells() const;

  struct Context {
    bool is_spin;  // the channel of a density wave, in a model without spin-orbit coupling
    // Without another mode close by, spin-orbit coupling or a strain has split any doublet.
    bool has_close_mode;
  };
  // `modes` has orthonormal parts, which diverge together.
  Description Describe(const Wave& modes, Context context);

  // A sum of waves in the primitive cell, in the gauge in which Cooper pairs are at rest.
  struct Dissection {
    std::vector<Wave> waves;  // one for each kind and q that has a share of the weight
    Lattice lattice;
    std::vector<Operation> group;
  };
  // `waves` have no spin, and equally many parts.
  Dissection Dissect(const std::vector<Wave>& waves);

 private:
  // A wave in the primitive cell, with the symmetry that it keeps.
  struct Shaped {
    const Primitive& primitive;
    Eigen::Vector3d centre;  // the origin of the wave's momenta
    Wave wave;
    Representation representation;
  };
  enum class Move { kNone, kToRest, kToPlace };

  Wave Stripped(const Wave& wave) const;
  // For what lies mostly on orbitals away from the Fermi level.
  Namer WithAllOrbitals() const;
  // For one of the tolerances.
  const Primitive& PrimitiveAt(size_t level);
  Shaped Analyse(const Wave& wave, Move move);

  void DescribePairs(const Wave& modes, const Wave& singlet, const Wave& triplet,
                     bool has_close_mode, Description& out);
  Harmonic HarmonicOf(const Representation& representation, bool is_singlet) const;
  bool HasNodesAlongLinks(const Representation& representation) const;

  void DescribeDensity(const Wave& wave, bool is_spin, Description& out);
  std::optional<double> ParityUnderTimeReversal(const Wave& wave);
  void LookAtAtoms(const Wave& wave, int partners, DensityTraits& traits) const;

  Model model_;
  double mu_;
  FermiBands bands_;
  Skeleton skeleton_;
  std::optional<Folding> homing_;                     // of the active orbitals, into the home cell
  Eigen::MatrixXcd selection_;                        // those orbitals as columns, without spin
  Eigen::Vector3d centre_ = Eigen::Vector3d::Zero();  // of their bands
  Model stripped_;
  std::vector<int> atoms_;
  bool has_sought_reversal_ = false;
  std::optional<Operation> reversal_;                   // of time, in the stripped model
  std::array<std::optional<Primitive>, 2> primitives_;  // with a loose tolerance, and a tight one
};

}  // namespace frg::orders
