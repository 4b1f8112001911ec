// Whether a file's functions include spin, and in which order. Its bands are the same either way,
// so this is read from the .win, from the centres, which a function shares with its partner, and
// from time reversal, which holds in the usual form only between true partners.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/system/wannier/functions.h"

namespace frg {

struct SpinClues {
  std::string key;             // `spinors` of the system, or empty
  bool trusts_key;             // against time reversal
  std::optional<bool> stated;  // by the .win
  int orbitals;                // how many the system names
  std::vector<int> atom_of;    // by function, or empty
};

// "none", "interleaved" or "blocks". Throws StatusError, whose cause follows the file's name.
std::string FindSpinOrder(const WannierFunctions& functions, const SpinClues& clues);

// For WannierFunctions::Reorder, to make spinors interleaved.
std::vector<int> Interleaving(const std::string& order, int count);

}  // namespace frg
