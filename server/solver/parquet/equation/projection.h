// The inter-channel projection: J of a pattern is the sum of the shared entries of the other two
// Phi, at the same four legs and frequencies.
//
// Phi has a ridge where its own Omega is 0, which in J(s, s') lies along s' = s or s' = Omega - s.
// Where nodes are sparse, a sum over them would give the ridge too much weight. So on the ridge
// J takes the value with which the sum of J(s, s') g(s') over the nodes equals that over all s',
// for a g that is shaped like a loop.
#pragma once

#include <array>
#include <vector>

#include "server/solver/parquet/equation/shared_entries.h"
#include "server/solver/parquet/frequencies/grids.h"

namespace frg::parquet {

// Phi of each pattern. It has a row for each shared entry, and a column for each (s, s') of each
// line, with s fastest.
using Reducible = std::array<Matrix, kPatterns>;

// sum += factor Phi(Omega; s, s'), for two places with the same Omega.
void AddInterpolated(const Grids& grids, const Matrix& phi, const Place& row, const Place& column,
                     float factor, Number* sum);

// Onto one line.
class Projection {
 public:
  Projection(const Grids& grids, int line);

  // Phi of the `other` pattern at the frequencies of J, with a row for each of its own entries and
  // a column for each (s, s').
  Matrix Relabelled(const Grids& grids, const SharedEntries& shared, const Reducible& phi,
                    int pattern, int other) const;

  // J, with a row for each (s, s') and a column for each entry. It is 0 at the infinite node.
  Matrix Irreducible(const Grids& grids, const SharedEntries& shared, const Reducible& phi,
                     int pattern) const;

 private:
  struct Lookup {
    int point;        // (s, s') in J
    int row, column;  // places in Phi
    float factor;
    bool is_adjoint;  // for a negative Omega
  };

  int width_;
  std::vector<Place> places_;
  std::array<std::array<std::vector<Lookup>, kPatterns>, kPatterns> lookups_;  // by J and Phi
};

}  // namespace frg::parquet
