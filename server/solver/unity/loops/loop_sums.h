// The sharp regulator's loops at one frequency w. Between the bonds (a,b) and (c,d),
//
//   Lpp =   w / (2 pi)  G(a,c; iw) G(b,d; -iw) + adjoint
//   Lph = - w / (2 pi)  G(a,c; iw) G(d,b; iw)  + adjoint,
//
// with G on the infinite lattice. The second factor of Lpp is the conjugate of Lph's, and both
// depend on the bonds only through four orbitals and the difference delta of their cells.
//
// The transform to q is an integral over lines k (line_rule.h) of a sum over the cells x along
// them,
//
//   sum over x of exp(2 pi i q_1 x) g(-x; k + q)[a,c] g(x + delta_1; k)[d,b] exp(2 pi i k.delta).
//
// Beyond a few cells both g are sums of modes, and the sum over x is geometric. So each term is a
// factor that depends on (q, a, c) times one that depends on (b, d, delta), and the whole is a
// matrix product. The few cells near the origin need it only once for all q_1.
#pragma once

#include <vector>

#include "server/numerics/arrays.h"
#include "server/solver/unity/equation/layout.h"
#include "server/solver/unity/loops/line_rule.h"

namespace frg::unity {

struct PoleLoops {
  Floats values;                // padded, for pairs of particles and then for particle-hole pairs
  std::vector<LineSize> lines;  // in two dimensions
};

// The result does not depend on the thread count.
PoleLoops SumLoops(const Model& model, const Layout& layout, Complex energy,
                   const std::vector<Offset>& offsets, double tolerance);

}  // namespace frg::unity
