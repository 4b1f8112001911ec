// The eigenvectors of a channel's W(q), in groups that share an eigenvalue.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "server/solver/unity/equation/layout.h"

namespace frg::unity {

// Eigenvalues within this share of the lowest are tied with it. That moves a scale far less than
// the accuracy, and a perturbation that is too small to matter may decide between them.
inline constexpr double kTie = 0.01;

// Its partners are each even or odd under as many mirrors as can be, as p_x and p_y are.
struct Multiplet {
  int degeneracy() const { return static_cast<int>(eigenvectors.cols()); }

  int channel;  // as in channels.h
  int star;
  Eigen::Vector3d q;  // in units of the reciprocal vectors; its whole star is equivalent
  double eigenvalue;
  Eigen::MatrixXcd eigenvectors;  // orthonormal columns over the bonds, as in bonds.h
  bool has_close_mode = false;    // another eigenvalue at this q differs by a few percent at most
  bool is_attractive = true;      // by more than rounding
};

// Ascending, and no more than `most`. The lowest one is there in any case.
std::vector<Multiplet> MultipletsBelow(const Layout& layout, absl::Span<const float> state,
                                       int channel, int star, double threshold, size_t most = 1000);

inline Multiplet LowestMultiplet(const Layout& layout, absl::Span<const float> state, int channel,
                                 int star) {
  return MultipletsBelow(layout, state, channel, star, 0, 1)[0];
}

}  // namespace frg::unity
