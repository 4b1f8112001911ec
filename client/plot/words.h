// The words of labels and titles. They give physics, and never a job's number or name.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/context.h"

namespace frg::plot {

// With `digits` digits and a typographic minus.
std::string Pretty(double value, int digits = 3);

// "T" or "Λ".
std::string ScaleSymbol(const pb::Parameters& parameters);

// What a solver and a system call their parameters and results. All of it is plain text from
// outside, which needs Verbatim or Marked.
class Words {
 public:
  using Inputs = google::protobuf::Map<std::string, double>;

  Words() = default;
  // Of the solver and the system that these parameters are for.
  Words(Context& context, const pb::Parameters& parameters);

  const pb::Solver& solver() const { return solver_; }

  // Of a parameter, an input or an observable.
  std::string Label(const std::string& name) const { return TermOf(name).label; }
  // The same with its unit, such as "U / t".
  std::string Axis(const std::string& name) const;
  // What follows the symbol of an energy on an axis, such as " / eV".
  std::string PerEnergy() const;
  // And that of an inverse energy, such as " · eV".
  std::string TimesEnergy() const { return energy_unit_.empty() ? "" : " · " + energy_unit_; }
  // Such as "0.25 eV".
  std::string Energy(double value) const;
  // Such as "T = 0.00465 t".
  std::string Scale(const pb::Parameters& parameters, double scale) const;

  // Such as "U = 3".
  std::string Setting(const std::string& name, double value) const;
  // The system, the physical parameters that differ from their defaults, and the level. A solver's
  // own parameters count unless they are 0. So does any setting that differs in one of `beside`.
  std::string Settings(const pb::Parameters& parameters, const Inputs& inputs = {},
                       const std::vector<pb::Parameters>& beside = {}) const;

  // Such as "d-wave SC at T = 0.00465 t". With `scale`, of a snapshot on the way there.
  std::string Ending(const pb::Flow& flow, std::optional<double> scale = std::nullopt) const;

 private:
  struct Term {
    std::string label, unit;
    bool is_physical = true;
    double usual = 0;
  };
  Term TermOf(const std::string& name) const;

  pb::Solver solver_;
  std::string energy_unit_;
  std::map<std::string, Term> terms_;
};

}  // namespace frg::plot
