// Where a point lies for a model: inside its box, or outside of what it knows.
#pragma once

#include <map>
#include <string>

#include "absl/functional/function_ref.h"
#include "server/outcomes/outcomes.h"
#include "server/solver/solvers.h"

namespace frg {

struct Location {
  pb::Parameters requested;  // the model's fixed parameters, and the given ones
  Point point;
  std::string outside;  // why the model does not cover it, if so
  ProblemPtr problem;   // null where the model could tell without it
};

// The model must outlive it.
class ModelDomain {
 public:
  ModelDomain(const pb::Model& model, SystemFinder find);

  // Parameters that are not given take the model's fixed values, and then the usual defaults.
  // `inputs` are for a model of imported flows.
  absl::StatusOr<Location> Locate(const pb::Parameters& given,
                                  const std::map<std::string, double>& inputs = {}) const;
  // Of a flow that is like the model's, but for its resolution perhaps.
  absl::StatusOr<Location> Locate(const pb::Flow& flow) const;

  // What to ask the solver for at these inputs. If the model's flows were checked, so is this.
  pb::Parameters RequestAt(const Eigen::VectorXd& inputs) const;

 private:
  absl::StatusOr<Location> LocateImported(const pb::Parameters& given,
                                          std::map<std::string, double> values) const;
  bool Knows(const std::string& name) const;
  bool IsPlainlyCovered(Location& location) const;
  std::string WhyNotCovered(Location& location) const;
  // `value_of` gives a parameter's value by name. Returns why the point is outside, if so.
  std::string Place(absl::FunctionRef<double(const std::string&)> value_of, Point& point) const;

  const pb::Model& model_;
  SystemFinder find_;
  std::map<std::string, double> fixed_;
};

// Whether two values of a parameter differ by no more than its rounding.
bool IsSameValue(double a, double b, bool imported = false);

// The inputs at a position in the model's box scaled to [0, 1].
Eigen::VectorXd InputsAt(const pb::Model& model, const Eigen::VectorXd& position);
Eigen::VectorXd CentreOf(const pb::Model& model);

Point PointAt(const pb::Model& model, const Eigen::VectorXd& inputs);

}  // namespace frg
