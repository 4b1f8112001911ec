// The outcome at a point, from the nearest known flows, and how sure it is.
//
// Kriging between those flows gives each label j an indicator I_j, and the largest, a, wins. The
// flows of one label alone give its stop t and its margin m, with standard errors, since both may
// jump at a border. The margin falls to 0 where another channel or an earlier peak would stop the
// flow, so it shows borders that no flow has crossed yet. With the logistic function s,
//
//   room_j   = min(m_j / error(m_j), (max_time - t_j) / error(t_j))
//   against  = sum over j != a with I_j > 0 of  2 I_j s(c min(room_j, 0))
//   log-odds = min(c room_a, c' ln((1 - against) / against) + c'' ln max(1, d / r)),
//
// where d is the distance to another label, and r that to the furthest flow in use. The confidence
// is s(trust log-odds). Predicting each known flow from the others alone calibrates trust <= 1, and
// the number of standard errors that the stop's interval takes.
#pragma once

#include <Eigen/Core>
#include <vector>

namespace frg {

// Immutable and thread-safe.
class OutcomeMap {
 public:
  struct Flow {
    Eigen::VectorXd position;  // in the box scaled to [0, 1]
    int label;
    bool diverged;
    int instability;  // for the caller
    double stop, max_time;
    double margin;
  };

  struct Forecast {
    const Flow* nearest;  // of the flows with the predicted label
    double confidence;    // in that label
    double stop;
    double reach;  // the stop is this near in 99 of 100 cases
  };

  // Of flows at one position the first counts. There must be two positions.
  explicit OutcomeMap(const std::vector<Flow>& flows);

  // If `unseen`, a flow at that very position is ignored.
  Forecast At(const Eigen::VectorXd& position, double max_time, bool unseen) const;

  const std::vector<Flow>& flows() const { return flows_; }

 private:
  // What the flows of one label say about a point.
  struct Estimate {
    const Flow* nearest;
    double room;
    double stop, deviation;
  };
  struct Evidence : Estimate {
    double log_odds;
  };
  // `squares` has the squared distance of each flow, or infinity if it is to be ignored.
  Estimate EstimateFor(int label, const Eigen::VectorXd& position, double max_time,
                       Eigen::VectorXd squares) const;
  Eigen::MatrixXd Offsets(const std::vector<int>& flows, const Eigen::VectorXd& position) const;
  Evidence Weigh(const Eigen::VectorXd& position, double max_time, bool unseen) const;
  void Calibrate();

  std::vector<Flow> flows_;
  Eigen::MatrixXd positions_;  // one row for each flow
  double trust_ = 1;           // the factor on the log-odds
  double deviations_ = 0;      // in a reach
};

}  // namespace frg
