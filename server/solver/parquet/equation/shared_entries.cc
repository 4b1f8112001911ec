#include "server/solver/parquet/equation/shared_entries.h"

#include <map>
#include <tuple>

#include "common/stop.h"

namespace frg::parquet {
namespace {

using EntryIndices = std::map<std::tuple<int, int, Cell>, int>;

EntryIndices FindEntries(const unity::BondSet& bonds, const unity::BondSet& links) {
  EntryIndices indices;
  for (int row = 0; row < bonds.size(); ++row) {
    PollStop();
    for (int column = 0; column < bonds.size(); ++column) {
      // A bond leads from the row's first site to one of the column's sites.
      for (const Bond& link : links.all()) {
        if (link.from != bonds[row].from) continue;
        for (const Cell cell : {link.cell, link.cell - bonds[column].cell}) {
          const std::array sites = bonds.Sites(0, {row, column, cell});
          if (links.Fit(1, sites) || links.Fit(2, sites)) indices[{row, column, cell}] = 0;
        }
      }
    }
  }
  int count = 0;
  for (auto& [entry, index] : indices) index = count++;
  return indices;
}

}  // namespace

int CountSharedEntries(const unity::BondSet& bonds) {
  return static_cast<int>(FindEntries(bonds, bonds).size());
}

SharedEntries::SharedEntries(const unity::Layout& layout, const unity::BondSet& links) {
  const unity::BondSet& bonds = layout.bonds();
  const EntryIndices indices = FindEntries(bonds, links);
  for (const auto& [key, index] : indices) {
    const auto& [row, column, cell] = key;
    entries.push_back({row, column, cell});
    is_local = is_local && cell == Cell{};
    adjoints.push_back(indices.at({column, row, -cell}));
    for (int own = 0; own < kPatterns; ++own) {
      for (int other = 0; other < kPatterns; ++other) {
        const auto fit = bonds.Fit(other, bonds.Sites(own, entries.back()));
        if (other == own || !fit) continue;
        fits[own][other].emplace_back(index, indices.at({fit->row, fit->column, fit->cell}));
      }
    }
  }

  for (const Pair pair : unity::kPairs) {
    std::map<std::tuple<int, int, bool>, Complex> terms;
    for (const int mover : layout.movers()) {
      PollStop();
      const unity::BondOperation& moving = layout.operations()[mover];
      const bool transposes = moving.operation.antiunitary;
      for (int e = 0; e < size(); ++e) {
        const auto& [row, column, cell] = entries[e];
        const Cell moved =
            moving.operation.rotation * cell + moving.shifts[column] - moving.shifts[row];
        for (const auto& [r, left] : moving.images[pair][row]) {
          for (const auto& [c, right] : moving.images[pair][column]) {
            terms[{indices.at({r, c, moved}), transposes ? adjoints[e] : e, transposes}] +=
                left * std::conj(right) / static_cast<double>(layout.movers().size());
          }
        }
      }
    }
    for (const auto& [key, factor] : terms) {
      const auto& [to, from, transposes] = key;
      if (std::abs(factor) > 1e-9) means[pair].push_back({to, from, Number(factor), transposes});
    }
  }
}

Matrix SharedEntries::Symmetrised(Pair pair, int width, const Matrix& values) const {
  Matrix result = Matrix::Zero(values.rows(), values.cols());
  for (const auto& [to, from, factor, transposes] : means[pair]) {
    if (transposes) {
      Matrix::Map(&result(0, to), width, width) +=
          factor * Matrix::Map(&values(0, from), width, width).transpose();
    } else {
      result.col(to) += factor * values.col(from);
    }
  }
  return result;
}

}  // namespace frg::parquet
