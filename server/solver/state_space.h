// What the floats of a frame mean. Codec, export and DMD know a solver's state through this alone.
// A frame's plain L2 norm is the physical one, up to a factor.
#pragma once

#include <Eigen/SparseCore>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "common/small_array.h"

namespace frg {

// The whole vertex that a frame stands for.
struct VertexForm {
  std::string name;  // of the array in an export
  std::vector<uint32_t> shape;
  bool complex = false;
};

// What a stored flow or model says of how its frames were made.
struct Provenance {
  int solver_version;
  std::string symmetry;  // the point group, if it is known
};

// Which mode to show, as in ReadFlowRequest.
struct ModeChoice {
  std::string contender;
  int partner = 0;
};

// A stored flow, and the times at which it is read.
struct Snapshots {
  const pb::Flow& flow;  // with its arrays
  absl::Span<const double> times;
  absl::FunctionRef<void(double time, absl::Span<float> frame)> read;
};

// Immutable and thread-safe. Its methods throw StatusError if they fail.
class StateSpace {
 public:
  virtual ~StateSpace() = default;

  // Such as "nk 48". Equal exactly for spaces whose frames can be compared.
  virtual std::string Name() const = 0;
  // The number of floats in a frame.
  virtual size_t Size() const = 0;
  // Above the singular values that storing frames adds to them, relative to their norm.
  virtual double StorageNoise() const = 0;

  virtual VertexForm Form() const = 0;
  // Passes the whole vertex on in row-major order, a piece at a time.
  using Pieces = absl::FunctionRef<void(absl::Span<const float>)>;
  virtual void Expand(absl::Span<const float> frame, Pieces take) const = 0;

  // Numbers that describe a frame, such as eigenvalues. Every frame has the same names.
  virtual Named<double> Observables(absl::Span<const float> /*frame*/) const { return {}; }
  // What the vertex's indices stand for, as arrays and as texts.
  virtual Named<SmallArray> Axes() const { return {}; }
  // `frame` is the one that OrderArrays gets, and may be empty.
  virtual Named<std::string> Legend(absl::Span<const float> /*frame*/) const { return {}; }
  // Arrays that show a frame's leading order.
  virtual Named<SmallArray> OrderArrays(absl::Span<const float> /*frame*/,
                                        const ModeChoice& /*choice*/) const {
    return {};
  }
  // One of the groups that the solver's description lists as `derived`.
  virtual Named<SmallArray> Derive(const std::string& /*group*/,
                                   const Snapshots& /*snapshots*/) const {
    return {};
  }
  // By order, weights on a frame's floats that add up to the coupling which drives that order.
  virtual Named<Eigen::SparseVector<float>> OrderMeasures() const { return {}; }
};

using StateSpacePtr = std::shared_ptr<const StateSpace>;

}  // namespace frg
