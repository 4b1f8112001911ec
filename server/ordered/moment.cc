#include "server/ordered/moment.h"

#include <map>

#include "server/ordered/free_energy.h"
#include "server/orders/magnets.h"

namespace frg::ordered {

// The normal state's density is taken off, which cancels most of the sum's error.
double LargestMoment(const MeanField& field, double temperature, double scale) {
  const Eigen::VectorXd one = Eigen::VectorXd::Ones(1);
  std::optional<ZoneRule> rule;
  for (double tolerance = 3e-3; !rule; tolerance *= 4)
    rule = RuleFor(field, WholeZone(field), one, temperature, scale, tolerance);
  const Eigen::VectorXcd density = PotentialOf(field.At(one), *rule, temperature).slopes -
                                   PotentialOf(field.At({}), *rule, temperature).slopes;
  const std::vector<int> atoms = orders::AtomsOf(field.model());
  std::map<std::pair<int, int>, std::pair<double, Complex>> moments;  // along z, and across it
  for (int i = 0; i < density.size(); ++i) {
    const Term& term = field.series().terms[i];
    const MeanField::Row& row = field.rows()[term.row];
    if (row.is_hole || term.row / 2 != term.column / 2 || field.series().cells[term.cell] != Cell{})
      continue;
    auto& [along, across] = moments[{row.cell, atoms[row.orbital * field.model().spins()]}];
    if (term.row == term.column) along += (row.spin == 0 ? 1 : -1) * density[i].real();
    if (term.row != term.column) across += density[i];
  }
  double largest = 0;
  for (const auto& [atom, moment] : moments)
    largest = std::max(largest, std::hypot(moment.first, std::abs(moment.second)));
  return largest < 1e-9 ? 0 : largest;
}

}  // namespace frg::ordered
