// Static susceptibilities of spin and charge. A source h, which starts as the density on one atom,
// flows with its channel at each q, and the susceptibilities grow with it:
//
//   dh/dl = -W L h,        d chi_AB / dl = h_A+ L h_B.
//
// chi is per cell, and of the charge n or of the spin S^z. With spin-orbit coupling it is a tensor
// in the spin's axes, and "spin" is the mean of the three. None of this acts back on W.
//
// In a state these follow the couplings. A frame keeps only chi, as [spin, charge][entry][q] with
// the entries of a complex Block in atoms and axes. They are weighted like the couplings, and
// scaled so small that they add nothing to a frame's norm.
#pragma once

#include <Eigen/Core>
#include <array>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "server/solver/unity/equation/layout.h"

namespace frg::unity {

struct Observable {
  const char* name;
  int kind;                 // 0 for the spin, and 1 for the charge
  std::optional<int> axis;  // of a spin; without it, the mean over those that there are
};

class Responses {
 public:
  // `layout` must outlive it. `start_scale` is the flow's. Without the spin's axes it
  // serves only for reading frames.
  Responses(const Layout& layout, double start_scale, bool has_axes = true);

  std::vector<Observable> Observables() const;

  // Of each atom, in the order of their first orbitals.
  const std::vector<Eigen::Vector3d>& positions() const { return positions_; }

  // Appends the bare sources to a state of couplings.
  void AppendTo(Floats& state) const;
  // Writes their part of the slope. `loops` is as PoleLoops::values.
  void Slope(const float* state, const Floats& loops, float* slope) const;

  // Both with the couplings.
  size_t entries() const { return entries_; }
  size_t frame_size() const { return FirstInFrame(2); }
  // Writes their part of the frame.
  void ToFrame(const Floats& state, absl::Span<float> frame) const;

  // chi_AB(q), the sum over R of exp(2 pi i q.R) chi(A in cell 0, B in cell R), in the system's
  // units.
  Eigen::MatrixXcd ByAtom(absl::Span<const float> frame, const Observable& observable,
                          Cell point) const;
  // What scattering sees: their sum with the atoms' phases. `q` lies on the mesh, in any zone.
  double Scattering(absl::Span<const float> frame, const Observable& observable,
                    const Eigen::Vector3d& q) const;
  // The same at the image of the point in the first zone.
  double Total(absl::Span<const float> frame, const Observable& observable, Cell point) const;

 private:
  // The sources of one operator within one block. Each is two real rows, as ResponseGain takes
  // them.
  struct Part {
    int kind;
    double weight;
    const Block* block;
    size_t in_couplings, in_loops;  // entries before the block
    size_t in_state;                // entries before the rows; their products follow them
    Eigen::MatrixXd bare;           // a column for each row
  };

  void AddParts(int kind, int channel, double weight);
  size_t FirstInFrame(int kind) const;
  Eigen::MatrixXcd MovesOf(const Operation& operation, int kind, const Eigen::Vector3d& q) const;
  double FrameFactor(int star) const;

  const Layout& layout_;
  double start_scale_;
  std::vector<int> atom_of_;  // by orbital
  std::vector<Eigen::Vector3d> positions_;
  // By kind. A source's index is its atom's times the number of axes, plus its axis.
  std::array<int, 2> axes_;
  std::array<Block, 2> sources_{};
  std::vector<Part> parts_;
  size_t entries_;  // of the whole state
};

}  // namespace frg::unity
