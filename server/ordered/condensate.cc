#include "server/ordered/condensate.h"

#include "common/status.h"

namespace frg::ordered {
namespace {

// A row is: whether it is a pair, q, the two orbitals with spin, the cell, and the complex value.
constexpr int kFieldColumns = 11;

}  // namespace

Condensate Condensate::Of(const pb::Flow& flow, const Model& model) {
  if (flow.ordered_state().state() == kNormalState) Refuse("nothing orders in flow ", flow.id());
  if (!flow.arrays().contains("field")) {
    Refuse("flow ", flow.id(), " came from a file, without its field; submit its parameters");
  }
  const double* twist = flow.arrays().at("twist").values().data();
  Condensate state{.twist = {{Eigen::Vector3d(twist), Eigen::Vector3d(twist + 3)}},
                   .mu = flow.ordered_state().mu()};
  const auto& values = flow.arrays().at("field").values();
  for (const double* row = values.data(); row < values.data() + values.size();
       row += kFieldColumns) {
    orders::Wave entry{row[0] != 0, Eigen::Vector3d(row + 1), {{}}};
    const Bond bond{static_cast<int>(row[4]), static_cast<int>(row[5]),
                    Cell::Nearest(Eigen::Vector3d(row + 6))};
    EntryOf(entry.parts[0], bond, 2 * model.lattice.size() / model.spins()) = {row[9], row[10]};
    orders::Accumulate(1, entry, state.waves);
  }
  return state;
}

Named<SmallArray> Condensate::ToArrays() const {
  SmallArray field = SmallArray::Table(0, kFieldColumns);
  for (const orders::Wave& wave : waves) {
    for (const auto& [cell, matrix] : wave.parts[0]) {
      for (int from = 0; from < matrix.rows(); ++from) {
        for (int to = 0; to < matrix.cols(); ++to) {
          if (matrix(from, to) == 0.0) continue;
          field.values.insert(field.values.end(),
                              {wave.is_pair ? 1.0 : 0.0, wave.q[0], wave.q[1], wave.q[2],
                               1.0 * from, 1.0 * to, 1.0 * cell[0], 1.0 * cell[1], 1.0 * cell[2]});
          field.Append(matrix(from, to));
          ++field.shape[0];
        }
      }
    }
  }
  SmallArray kappas = SmallArray::Table(2, 3);
  for (const Eigen::Vector3d& kappa : twist.by_spin)
    kappas.values.insert(kappas.values.end(), kappa.begin(), kappa.end());
  return {{"field", field}, {"twist", kappas}};
}

}  // namespace frg::ordered
