// A model's answer to how a flow ends: its order, stop and observables, each with its uncertainty.
//
// A model of two resolutions has a second map, over its few fine flows. That gives how much later
// the fine flow stops than the coarse one, and whether their orders agree.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/arrays.h"
#include "common/descriptions.h"
#include "server/outcomes/observable_map.h"
#include "server/outcomes/outcome_map.h"

namespace frg {

struct Point {
  Eigen::VectorXd inputs;  // in the order of the model's
  double max_time;         // where a flow that does not diverge ends
};

// The inputs in the model's box scaled to [0, 1].
Eigen::VectorXd PositionIn(const pb::Model& model, const Eigen::VectorXd& inputs);

// How a flow has ended.
struct Outcome {
  // One that has failed is unresolved.
  static Outcome Of(const pb::Flow& flow, const Point& point);

  Point point;
  std::string leading;  // empty for an imported flow that diverges, and without a vertex
  std::optional<pb::Instability> instability;
  bool diverged;
  double stop;
  double margin;  // as in outcome_map.h
  Observables observables;
};

struct Forecast {
  std::string leading;
  const pb::Instability* instability;  // in the model, or null
  bool diverged;
  double confidence;  // in `leading`
  double stop;
  double reach;  // the stop is this near in 99 of 100 cases
  std::vector<std::pair<const pb::Solver::Quantity*, ObservableMap::Forecast>> observables;
};

// What a forecast must meet to be an answer.
struct Demands {
  // Why it does not, or nothing.
  std::string Doubt(const Forecast& forecast) const;

  double confidence = 0.99;
  double scale_tolerance = 0.1;
};

// Immutable and thread-safe.
class Outcomes {
 public:
  struct Pair {
    Outcome coarse, fine;
  };
  // Lists the flows' labels and instabilities in the model, and gives the arrays that hold the
  // rest.
  static Arrays Tabulate(const std::vector<Outcome>& flows, const std::vector<Pair>& pairs,
                         pb::Model& model);

  static bool AreIn(const Arrays& arrays);
  // Throws StatusError unless the arrays fit the model, which must outlive this.
  Outcomes(const pb::Model& model, const Arrays& arrays);

  // If `unseen`, the flows at that very point are ignored.
  Forecast At(const Point& point, bool unseen = false) const;
  std::vector<Forecast> At(const std::vector<Point>& points) const;

  bool has_fine_flows() const { return fine_.has_value(); }
  // As Tabulate gave them.
  const Arrays& arrays() const { return arrays_; }

 private:
  const pb::Model& model_;
  Arrays arrays_;
  OutcomeMap coarse_;
  std::optional<OutcomeMap> fine_;
  struct Learnt {
    const pb::Solver::Quantity* quantity;
    int label;  // of the flows that it is from, if it is a multiple of their scale
    ObservableMap map;
  };
  std::vector<Learnt> observables_;
};

}  // namespace frg
