#include "server/system/wannier/spinors.h"

#include <algorithm>

#include "common/status.h"
#include "server/system/wannier/phases.h"

namespace frg {
namespace {

// As a share of the largest hopping: less is noise.
constexpr double kSpinNoise = 0.02;

// What speaks for one order of spinors. Sizes are shares of the largest hopping.
struct SpinReading {
  SpinReading(const WannierFunctions& functions, const SpinClues& clues, std::string name)
      : order(std::move(name)) {
    const std::vector<int> indices = Interleaving(order, functions.count());
    for (int a = 0; a < functions.count() && !clues.atom_of.empty(); a += 2) {
      pairs_atoms &= clues.atom_of[indices[a]] == clues.atom_of[indices[a + 1]];
    }
    WannierFunctions ordered = functions;
    ordered.Reorder(indices);
    const double unit = std::max(LargestHopping(functions.hoppings), 1e-300);
    for (const auto& [cell, h] : Rephased(ordered.hoppings, RealPhases(ordered.hoppings, 2))) {
      for (int a = 0; a < h.rows(); a += 2) {
        for (int b = 0; b < h.cols(); b += 2) {
          const double odd = std::hypot(std::abs(h(a, b) - std::conj(h(a + 1, b + 1))),
                                        std::abs(h(a, b + 1) + std::conj(h(a + 1, b))));
          breaking = std::max(breaking, odd / (2 * unit));
          // Within the cell, an exchange field may outweigh all else.
          if (cell == Cell{}) continue;
          const double flips = std::norm(h(a, b + 1)) + std::norm(h(a + 1, b));
          const double split = std::abs(h(a, b)) - std::abs(h(a + 1, b + 1));
          dependence += (flips + split * split) / (unit * unit);
        }
      }
    }
  }

  bool is_kramers() const { return pairs_atoms && breaking < kSpinNoise; }
  bool KeepsTimeReversalUnlike(const SpinReading& other) const {
    return pairs_atoms && breaking < 5 * kSpinNoise && 5 * breaking + 1e-4 < other.breaking;
  }
  bool IsBetterThan(const SpinReading& other) const {
    if (!pairs_atoms || other.KeepsTimeReversalUnlike(*this)) return false;
    return !other.pairs_atoms || KeepsTimeReversalUnlike(other) ||
           (is_kramers() ? 4 : 25) * dependence + 1e-6 < other.dependence;
  }

  std::string order;
  bool pairs_atoms = true;
  double breaking = 0;    // of time reversal
  double dependence = 0;  // of the hoppings between cells on spin, as a sum of squares
};

bool CanBeReal(const ByCell& hoppings) {
  const double noise = 0.1 * kSpinNoise * LargestHopping(hoppings);
  return std::ranges::all_of(Rephased(hoppings, RealPhases(hoppings, 1)), [&](const auto& each) {
    return each.second.imag().cwiseAbs().maxCoeff() <= noise;
  });
}

void CheckGivenOrder(const SpinReading& given, const SpinReading& other, const SpinClues& clues) {
  if (!given.pairs_atoms) {
    Refuse("has no spinors in the order ", given.order,
           ", which would pair functions of different atoms");
  }
  if (clues.trusts_key || !other.KeepsTimeReversalUnlike(given)) return;
  Refuse("breaks time reversal with its spinors in the order ", given.order,
         ", and keeps it in the order ", other.order,
         "; change spinors, or set tolerance = 0 if that is meant");
}

}  // namespace

std::string FindSpinOrder(const WannierFunctions& functions, const SpinClues& clues) {
  const int count = functions.count();
  const bool says_spinors = !clues.key.empty() && clues.key != "none";
  if (!clues.key.empty() && clues.stated && *clues.stated != says_spinors) {
    Refuse(says_spinors ? "has no" : "has", " spinors by its .win, but spinors is ", clues.key);
  }
  const bool is_stated = says_spinors || clues.stated.value_or(false);
  if (is_stated && count % 2 != 0) {
    Refuse("has an odd number of Wannier functions, which cannot be spinors");
  }
  if (clues.key == "none" || clues.stated == false || count % 2 != 0) return "none";

  const SpinReading interleaved(functions, clues, "interleaved");
  const SpinReading blocks(functions, clues, "blocks");
  if (says_spinors) {
    const bool in_blocks = clues.key == "blocks";
    CheckGivenOrder(in_blocks ? blocks : interleaved, in_blocks ? interleaved : blocks, clues);
    return clues.key;
  }
  if (!is_stated) {
    if (!interleaved.is_kramers() && !blocks.is_kramers()) return "none";
    // Two equal copies of real hoppings may as well be two layers, or two orbitals.
    const bool is_real = CanBeReal(functions.hoppings);
    if (is_real && clues.orbitals == count) return "none";
    if (clues.orbitals == count || (is_real && clues.orbitals == 0)) {
      Refuse("looks like ", count / 2, " orbitals with two spins each; name that ",
             "many orbitals, or set spinors, which may be \"none\"");
    }
  }
  if (!interleaved.pairs_atoms && !blocks.pairs_atoms) {
    Refuse("has spinors, but neither interleaved nor in blocks do their centres come in pairs");
  }
  if (blocks.IsBetterThan(interleaved)) return blocks.order;
  const bool is_all_one =
      count == 2 || (interleaved.is_kramers() && CanBeReal(functions.hoppings) &&
                     interleaved.dependence + blocks.dependence < 1e-6);
  if (is_all_one || interleaved.IsBetterThan(blocks)) return interleaved.order;
  Refuse("has spinors, but does not tell their order; set spinors to interleaved or blocks");
}

std::vector<int> Interleaving(const std::string& order, int count) {
  std::vector<int> indices(count);
  for (int i = 0; i < count; ++i) indices[i] = order == "blocks" ? i / 2 + i % 2 * (count / 2) : i;
  return indices;
}

}  // namespace frg
