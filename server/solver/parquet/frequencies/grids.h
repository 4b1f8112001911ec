// The frequencies at which propagators and vertices are kept, in units of pi T.
//
// A pair with the bosonic frequency Omega is labelled by s. Its second leg has Omega - s. Its first
// has s for two particles, and -s for a particle and a hole. So either loop has its poles at s = 0
// and s = Omega. Only Omega >= 0 is kept, since for any of the matrices
//
//   X(q, -Omega; -s, -s') = X(q, Omega; s', s)+.
#pragma once

#include <vector>

#include "server/solver/parquet/frequencies/segment.h"

namespace frg::parquet {

// All s at one Omega. The nodes ascend, and are symmetric about Omega / 2.
class Line {
 public:
  Line(double omega, double scale, Fineness fineness);

  double omega() const { return omega_; }
  int size() const { return static_cast<int>(nodes_.size()); }
  // With one more node, at infinity, which comes last.
  int width() const { return size() + 1; }
  double node(int index) const { return nodes_[index]; }
  double weight(int index) const { return weights_[index]; }
  // The node at Omega - s.
  int Mirrored(int index) const { return index == size() ? index : size() - 1 - index; }

  // The place that corresponds to `s` on the line of another `omega`: as far outside the poles,
  // or at the same share of the way in x between them.
  Stencil Like(double omega, double s) const;

 private:
  double omega_;
  Segment outer_, inner_;
  std::vector<double> nodes_, weights_;
};

// A value at any (Omega >= 0, s), from the lines around it.
struct Place {
  Stencil lines;
  std::array<Stencil, Stencil::kMostNodes> nodes;  // on each of those
};

struct Grids {
  // `reach` is the largest energy of an excitation, and `accuracy` the relative error aimed at.
  Grids(double temperature, double reach, double accuracy);

  // Vertices vanish at an infinite Omega, so that needs no line.
  Stencil LinesAt(double omega) const;
  Place Locate(double omega, double s) const;

  // A propagator has slots for the nodes of `fermionic`, and then for their negatives.
  int slots() const { return 2 * fermionic.size(); }
  // G(nu) from those.
  Stencil PropagatorAt(double nu) const;

  double temperature;
  double scale;   // of the outer segments
  Fineness fine;  // for sums that need no solve
  Segment fermionic, bosonic;
  std::vector<Line> lines;  // for Omega = 0, and the nodes of `bosonic`
  // The points (s, s') of all earlier lines, for each line and for one past the last.
  std::vector<int> offsets;

  // The sum over Omega at each positive fermionic node nu, where s = Omega - nu. A term with a
  // negative Omega is listed with all its frequencies reversed, under the slot of -nu.
  struct Term {
    int slot;
    double omega, s, weight;
  };
  std::vector<Term> closing_sum;
};

}  // namespace frg::parquet
