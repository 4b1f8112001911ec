// Where the lines of line_propagator.h lie. A loop pairs the line at k with those at k + q and
// q - k, so a rule is a set of offsets, closed under negation, that repeats in each cell of the
// mesh.
//
// An even rule converges exponentially, and needs lines in proportion to velocity / w. But once the
// integral along the lines is exact, the only sharp features of weight lie where a line touches the
// Fermi surface, whatever q is. (Where two Fermi surfaces cross, the whole loop is of order w.) So
// in two dimensions low poles take a rule that is graded towards those lines, and grows only like
// ln(1 / w). Each pole finds them as the peaks of |g(0)| on the lines of the pole above it.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "server/solver/unity/resolution.h"
#include "server/system/model.h"

namespace frg::unity {

// It stands for itself and its negative, unless it is zero.
struct Offset {
  Eigen::Vector3d x;  // in cells of the mesh, from -1/2 to 1/2
  double weight;      // of each of the two; all add up to 1
};

// |g(0)| on the line at k_2, which is in cells of the mesh.
struct LineSize {
  double k;
  double size;
};

// In three dimensions a rule has at most this many lines along each direction.
inline constexpr int kMostLinesIn3d = 240;

// As LargestVelocities(), within the bands that come near mu: nearer than the energy `unit` plus an
// eighth of their own width. The others set no length, however fast they are.
Eigen::Vector3d NearVelocities(const Model& model, double mu, double unit);

class LineRules {
 public:
  // `extent` is that of the bonds.
  LineRules(const Model& model, double mu, const Mesh& mesh, Cell extent,
            const Resolution& resolution);

  // The cells along a direction that a torus needs, for the propagator to decay round it.
  double Span(double pole, int direction) const;

  // `above` has the lines of the pole above, in any order, or none.
  std::vector<Offset> For(double pole, std::vector<LineSize> above) const;

  // Below this scale, the rules have too few lines for their accuracy.
  double lowest_scale() const;

 private:
  struct Peak {
    double centre;  // folded into [0, 1/2]
    double width;
  };

  std::vector<Peak> Peaks(double pole, std::vector<LineSize> lines) const;
  std::vector<Offset> Graded(std::vector<Peak> peaks) const;

  int dimension_;
  Mesh mesh_;
  Cell margin_;  // cells that the torus needs besides the propagator's decay
  Cell reach_;   // of the hoppings
  Eigen::Vector3d velocities_, all_velocities_;  // of the near bands, and of all
  Resolution resolution_;
  double far_;  // as in GradedRule
};

}  // namespace frg::unity
