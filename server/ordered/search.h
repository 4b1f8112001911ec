// The minima of one trial's free energy. They are found with a coarse sum over k, and each is then
// refined with a sum that is fitted to it.
#pragma once

#include <random>

#include "server/ordered/condensate.h"
#include "server/ordered/free_energy.h"
#include "server/ordered/trials.h"

namespace frg::ordered {

class Search;

struct Candidate {
  double gain() const { return -minimum.value; }

  const Search* search;
  Minimum minimum;
  double shift = 0;         // of mu
  double error = INFINITY;  // of the gain
};

class Search {
 public:
  // `model` must outlive it.
  Search(const Model& model, const orders::SoftModes& modes, Trial trial,
         const Conditions& conditions);

  // The lowest minimum of each name. Throws StatusError if no sum over k is affordable.
  std::vector<Candidate> Explore(absl::FunctionRef<std::string(const Candidate&)> name) const;
  // Goes on to a sum with that error of the gain, or as near to it as is affordable.
  void Refine(double relative_error, Candidate& candidate) const;
  // Of the same minimum, as it is followed through these temperatures.
  std::vector<double> AmplitudesAt(const std::vector<double>& temperatures,
                                   Candidate candidate) const;

  // Whether it is more than the normal state.
  bool Orders(const Candidate& candidate) const;
  // Without the waves that are only what the search has left over.
  Condensate StateOf(const Candidate& candidate) const;
  // The multiplets that it holds.
  std::vector<int> MultipletsOf(const Candidate& candidate) const;

  const Trial& trial() const { return trial_; }

 private:
  std::vector<Candidate> ExploreAt(double tolerance,
                                   absl::FunctionRef<std::string(const Candidate&)> name) const;
  int SymmetricStarts() const { return 3 * static_cast<int>(multiplets_.size()); }
  Eigen::VectorXd Start(int number, std::mt19937& random) const;
  // The size of its part of the free energy.
  double OmegaOf(const Candidate& candidate) const;
  std::optional<ZoneRule> RuleNear(const Candidate& candidate, double temperature,
                                   double tolerance) const;
  Candidate Descend(FreeEnergy& energy, Candidate start, double tolerance) const;
  // By field, whether its arm has a share of the state.
  std::vector<bool> Present(const Candidate& candidate) const;

  Trial trial_;
  Conditions conditions_;
  std::vector<int> multiplets_;  // that have fields
  // Their highest transition temperature: the scale of the fields, and of what a sum must resolve.
  double scale_ = 0;
  MeanField field_;
  Zone zone_;
  Eigen::VectorXd stiffness_;
};

}  // namespace frg::ordered
