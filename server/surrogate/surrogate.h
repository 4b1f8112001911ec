// A trained model. This header and training.h keep LibTorch's headers from the rest of the daemon.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "common/arrays.h"
#include "common/status.h"
#include "server/solver/solvers.h"
#include "server/surrogate/examples.h"

namespace frg {

// The first convolution of the paper's decoder grows like N^3.
inline constexpr int kMaxPaperPatches = 96;
inline constexpr int kMaxInputs = 16;

// A model of a solver without a vertex has outcomes alone.
inline bool HasNetwork(const pb::Model& model) { return HasVertex(model.example()); }

// Makes LibTorch and its BLAS use one thread per call: the matrices are small, and the daemon's
// other threads have flows to compute.
void UseOneTorchThread();

// Of the frames that a model gives; null without a network.
absl::StatusOr<StateSpacePtr> SpaceOf(const pb::Model& model, const SystemFinder& find);

// Immutable and thread-safe. Its methods throw on failure. A share is (l - start) / (stop - start).
class Surrogate {
 public:
  // Checks every array's shape against `model`.
  static absl::StatusOr<std::shared_ptr<const Surrogate>> Load(pb::Model model, StateSpacePtr space,
                                                               Arrays arrays);

  struct Parts;
  Surrogate(pb::Model model, StateSpacePtr space, std::unique_ptr<Parts> parts);
  ~Surrogate();

  const pb::Model& model() const { return model_; }
  // Of the vertices that it gives.
  const StateSpace& space() const { return *space_; }
  // Null for a model from the first release, and for one that is still in training.
  const Outcomes* outcomes() const { return outcomes_ ? &*outcomes_ : nullptr; }
  // An estimate of the memory that it holds.
  size_t bytes() const;
  Arrays Save() const;

  // What the network says. Without one that is nothing, and the methods after this may not be
  // called.
  struct Summary {
    Ending ending;
    double estimated_error;  // of the trajectory
  };
  std::vector<Summary> Summarise(const std::vector<Point>& points, bool corrected = true) const;

  // One solution of the latent ODE.
  struct Path {
    Eigen::VectorXd inputs;
    Eigen::MatrixXf knots;  // as Network::Integrate gives them, one column each
    double stop;            // in the network's time
  };
  Path Follow(const Point& point) const;

  // These give one column for each share.
  Eigen::MatrixXf Vertices(const Path& path, const std::vector<double>& shares,
                           bool corrected = true) const;
  Eigen::MatrixXf Latents(const Path& path, std::vector<double> shares) const;

  Eigen::VectorXf KernelActivations(const Eigen::VectorXf& latent) const;

  const Parts& parts() const { return *parts_; }

 private:
  pb::Model model_;
  std::unique_ptr<Parts> parts_;
  StateSpacePtr space_;
  std::optional<Outcomes> outcomes_;
};

}  // namespace frg
