// The symmetries that a state breaks.
//
// An operation is kept if, with some lattice translation, it gives the same state again: up to the
// phase of the pairs and, without spin-orbit coupling, up to a rotation of the spins. Time reversal
// gets neither a translation nor a rotation of the spins.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/orders/wave.h"

namespace frg::ordered {

// A state beside the symmetries of its model.
struct SymmetricState {
  // Nothing if the model itself breaks it.
  std::optional<bool> KeepsTimeReversal() const;
  bool Keeps(const Operation& operation) const;

  // Each has the four parts of SpinParts::Four, or one that has its spin.
  std::vector<orders::Wave> waves;
  Lattice lattice;
  std::vector<Operation> group;
};

struct Breaking {
  std::vector<std::string> broken;  // as in OrderedState
  std::string in_words;             // a sentence
};

// `primitive` is the state in the smallest cell, and `turning` is the one whose operations act as
// the model's do on spins. They differ only with spin-orbit coupling.
Breaking BrokenBy(const SymmetricState& primitive, const SymmetricState& turning);

// <part i|part j> among the three directions of spin, summed over the waves.
Eigen::Matrix3cd SpinOverlaps(const std::vector<orders::Wave>& waves);

}  // namespace frg::ordered
