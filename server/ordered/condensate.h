// One ordered state: all that its Hamiltonian needs besides the model.
#pragma once

#include "common/small_array.h"
#include "server/ordered/mean_field.h"

namespace frg::ordered {

struct Condensate {
  // The reverse of ToArrays. Throws StatusError if `flow` lacks them.
  static Condensate Of(const pb::Flow& flow, const Model& model);
  // "field" and "twist", as docs/formats.md describes them.
  Named<SmallArray> ToArrays() const;

  // Its Hamiltonian is that at the one field 1.
  MeanField FieldIn(const Model& model) const { return {model, mu, twist, {waves}}; }

  Operator waves;  // sum phi_i O_i, with a wave for each kind and q
  Twist twist;
  double mu;
};

}  // namespace frg::ordered
