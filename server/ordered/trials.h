// The families of states that are searched, and their fields.
//
// All waves of a star are tried together if their cell is small enough. Otherwise the trials are
// the star at the nearest wave vectors whose cell is, if those are close; one direction of the wave
// in the nearest such cell; and a twist, which is exact for any q. A close competitor joins each
// trial that has room for it, and gets its own if there is none.
#pragma once

#include <string>
#include <vector>

#include "server/ordered/mean_field.h"
#include "server/orders/soft_modes.h"

namespace frg::ordered {

// The O_i are orthogonal and span the soft modes. Each has the squared norm 2 per cell of the
// system, so that a field on a site splits its two spins by 2 phi.
struct Field {
  int multiplet;
  int arm;  // a density wave's -q belongs to the arm of q
  Operator waves;
};

struct Trial {
  std::vector<Operator> Operators() const;

  std::string periodicity;  // as in OrderedState
  Twist twist;
  std::vector<Field> fields;  // the first ones are its leader's
};

struct Trials {
  std::vector<Trial> all;
  std::vector<std::string> notes;  // on what was not tried
};

// Throws StatusError with OutOfRange if the leading order has none.
Trials TrialsFor(const Model& model, const orders::SoftModes& modes);

}  // namespace frg::ordered
