// What the floats of a flow's state mean.
//
// A state holds the couplings W~(q) of blocks.h as [channel][block][entry][q], with the q padded
// for SIMD. Channels are in the order of channels.h, even blocks precede odd ones, and bonds
// ascend in (from, to, cell). The q are the irreducible ones: of each star, the point with the
// lowest index.
//
// A frame is a state without the padding, and with each float times the square root of how often it
// occurs on the whole mesh, over the mesh's size. So its squared norm is the mean over q of
// |W(q)|^2, summed over channels. The susceptibilities of responses.h follow. Stored frames depend
// on all this, and on the choices that FindSymmetry and FindBlocks make, so tests pin them.
#pragma once

#include <Eigen/Core>
#include <optional>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "server/numerics/arrays.h"
#include "server/solver/unity/equation/blocks.h"
#include "server/solver/unity/equation/bonds.h"
#include "server/system/model.h"

namespace frg::unity {

// The points of the mesh that symmetry makes equivalent.
struct Star {
  Eigen::Vector3d q;  // the irreducible one, in [0, 1)
  Cell point;
  int size;
};

class Layout {
 public:
  // A state pads the q of each entry to a multiple of this.
  static constexpr int kLanes = 16;

  // Keeps those operations of `symmetry` that map the mesh and the bonds onto themselves. A
  // `translation` that is a symmetry too may split the blocks.
  Layout(const Model& model, const std::vector<Operation>& symmetry, Mesh mesh,
         std::vector<Bond> bonds, const std::optional<Operation>& translation = {});

  // The same on a mesh `factor` times as fine.
  Layout Finer(int factor) const;
  // Drops the other stars, and numbers these in this order. Points of the others must not be used.
  void KeepStars(const std::vector<int>& kept);

  const Lattice& lattice() const { return lattice_; }
  bool spin_orbit() const { return spin_orbit_; }
  absl::Span<const Channel> channels() const { return Channels(spin_orbit_); }
  const Mesh& mesh() const { return mesh_; }
  const BondSet& bonds() const { return bonds_; }
  const Eigen::Vector3d& midpoint(int bond) const { return midpoints_[bond]; }
  const std::vector<Block>& blocks(Pair pair) const { return blocks_[pair]; }

  const std::vector<BondOperation>& operations() const { return operations_; }
  const std::optional<Operation>& translation() const { return translation_; }
  // One operation for each way of moving q.
  const std::vector<int>& movers() const { return movers_; }
  Cell Moved(const BondOperation& operation, Cell point) const;

  const std::vector<Star>& stars() const { return stars_; }
  int star_count() const { return static_cast<int>(stars_.size()); }
  int StarOf(Cell point) const { return members_[mesh_.Index(point)].star; }

  // From the irreducible point of its star.
  const BondOperation& OperationTo(Cell point) const {
    return operations_[members_[mesh_.Index(point)].operation];
  }

  int entries(Pair pair) const {
    return blocks_[pair].back().first_entry + blocks_[pair].back().entries();
  }
  // Of a channel, or the count of all entries for one past the last channel.
  int first_entry(int channel) const;
  int entries() const { return first_entry(static_cast<int>(channels().size())); }
  int padded_stars() const { return (star_count() + kLanes - 1) / kLanes * kLanes; }

  // Of the couplings, which come first in a frame.
  size_t frame_size() const { return static_cast<size_t>(entries()) * star_count(); }
  // `factor` times the state.
  void ToFrame(const Floats& state, double factor, absl::Span<float> frame) const;
  Floats StateOf(absl::Span<const float> frame) const;

  // W(q) as a matrix in bonds, at any point of the mesh.
  Eigen::MatrixXcd Coupling(absl::Span<const float> state, int channel, Cell point) const;

  // Writes the entries of a matrix in bonds that has the symmetry of the blocks. `entries` points
  // at the first one's first q, in a state.
  void Store(Pair pair, int star, const Eigen::MatrixXcd& matrix, float* entries) const;

  // Weights on such entries that add up to the mean of v+ W v over the columns v of `vectors`.
  Eigen::VectorXf Weights(Pair pair, int star, const Eigen::MatrixXcd& vectors) const;

  // Takes the mean of a matrix over the operations that keep its q.
  void Symmetrise(Pair pair, int star, Eigen::MatrixXcd& matrix) const;

  // Equal for two layouts exactly when their frames mean the same.
  std::string Key() const;

  size_t bytes() const {
    return operations_.size() * bonds_.size() * 2 * sizeof(SparseVector) +
           members_.size() * sizeof(Member);
  }

 private:
  struct Member {
    int star = -1;
    int operation = 0;  // takes the star's point here
  };

  void FindStars();
  // Calls visit(entry, factors), where `factors` take that entry's floats from a state to a frame.
  template <typename Visit>
  void ForEachWeight(const Visit& visit) const;
  Eigen::VectorXcd MidpointPhases(int star) const;

  Lattice lattice_;
  bool spin_orbit_;
  Mesh mesh_;
  BondSet bonds_;
  std::vector<BondOperation> operations_;
  std::optional<Operation> translation_;
  std::vector<int> movers_;
  std::vector<Eigen::Vector3d> midpoints_;
  std::array<std::vector<Block>, 2> blocks_;
  std::vector<Star> stars_;
  std::vector<Member> members_;  // by point of the mesh
};

}  // namespace frg::unity
