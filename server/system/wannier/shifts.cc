#include "server/system/wannier/shifts.h"

#include <algorithm>
#include <map>

#include "common/stop.h"

namespace frg {
namespace {

struct ListedShifts {
  std::vector<Cell> shifts;  // ascending
  int line;
};

void Share(Complex value, const Bond& bond, const std::vector<Cell>& shifts, Eigen::Index size,
           ByCell& result) {
  for (Cell shift : shifts) {
    EntryOf(result, {bond.from, bond.to, bond.cell + shift}, size) +=
        value / static_cast<double>(shifts.size());
  }
}

std::map<Bond, ListedShifts> ReadShifts(const WannierFunctions& functions, WordReader& reader,
                                        const std::optional<Mesh>& grid) {
  const int n = functions.count();
  std::map<Bond, ListedShifts> listed;
  while (listed.size() < functions.hoppings.size() * n * n) {
    reader.Expect(5, "a row R1 R2 R3 m n");
    const Bond bond{reader.Whole(3, 1, n, "m") - 1, reader.Whole(4, 1, n, "n") - 1,
                    reader.LatticeVector()};
    if (!functions.hoppings.contains(bond.cell)) {
      reader.Fail("the Hamiltonian has no such R; is this file from another run?");
    }
    const auto [entry, is_new] = listed.try_emplace(bond, ListedShifts{.line = reader.line()});
    if (!is_new) reader.Fail("this hopping is listed twice");
    std::vector<Cell>& shifts = entry->second.shifts;
    reader.Expect(1, "the number of shifts");
    for (int left = reader.Whole(0, 1, 100, "the number of shifts"); left > 0; --left) {
      reader.Expect(3, "a shift T1 T2 T3");
      shifts.push_back(reader.LatticeVector());
      if (grid && grid->Index(shifts.back()) != 0) {
        reader.Fail("this shift is no period of mp_grid, as happens with bands_plot_mode = cut");
      }
    }
    std::ranges::sort(shifts);
  }
  if (reader.Advance()) {
    reader.Fail("the Hamiltonian has fewer hoppings; is this file from another run?");
  }
  return listed;
}

}  // namespace

ByCell WithListedShifts(const WannierFunctions& functions, const TextFile& file,
                        const std::optional<Mesh>& grid) {
  const std::string_view heading = file.text.substr(0, file.text.find('\n'));
  if (heading.find("write_ndegen_applied=.true.") != std::string_view::npos)
    return functions.hoppings;
  WordReader reader(file);
  reader.NextLine();
  const std::map<Bond, ListedShifts> listed = ReadShifts(functions, reader, grid);
  ByCell result;
  for (const auto& [bond, own] : listed) {
    if (const auto reverse = listed.find(bond.Reversed()); reverse != listed.end()) {
      const auto opposite = [](Cell a, Cell b) { return a == -b; };
      const std::vector<Cell>& others = reverse->second.shifts;
      if (!std::equal(own.shifts.begin(), own.shifts.end(), others.rbegin(), others.rend(),
                      opposite)) {
        reader.FailAt(own.line, "these shifts are not minus those of the reverse hopping in line ",
                      reverse->second.line, ", as happens with bands_plot_mode = cut");
      }
    }
    Share(functions.hoppings.at(bond.cell)(bond.from, bond.to), bond, own.shifts, functions.count(),
          result);
    if (result.size() > kMaxHoppingCells) {
      reader.FailAt(own.line, "the hoppings reach more than ", kMaxHoppingCells, " cells");
    }
  }
  return result;
}

ByCell WithShortestImages(const ByCell& hoppings, const Mesh& grid, const Eigen::Matrix3d& cell,
                          const std::vector<Eigen::Vector3d>& centres, double tolerance) {
  std::vector<Cell> periods = CellsAround(3, 2);
  Eigen::Matrix3Xd steps(3, periods.size());
  for (int i = 0; i < steps.cols(); ++i) {
    for (int x = 0; x < 3; ++x) periods[i][x] *= grid.points[x];
    steps.col(i) = cell * periods[i].vector();
  }
  const int size = static_cast<int>(centres.size());
  ByCell result;
  std::vector<Cell> shortest;
  for (const auto& [r, hopping] : hoppings) {
    PollStop();
    for (int i = 0; i < hopping.size(); ++i) {
      if (hopping(i) == 0.0) continue;
      const auto [b, a] = std::div(i, size);
      const Eigen::Vector3d along = cell * r.vector() + centres[b] - centres[a];
      const Eigen::RowVectorXd lengths = (steps.colwise() + along).colwise().norm();
      const double longest = lengths.minCoeff() + tolerance;
      shortest.clear();
      for (int p = 0; p < lengths.size(); ++p) {
        if (lengths[p] <= longest) shortest.push_back(periods[p]);
      }
      Share(hopping(i), {a, b, r}, shortest, size, result);
      if (result.size() > kMaxHoppingCells) {
        Refuse("the hoppings reach more than ", kMaxHoppingCells, " cells");
      }
    }
  }
  return result;
}

}  // namespace frg
