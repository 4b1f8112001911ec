// All files of one run of Wannier90 or RESPACK, which share a seed name.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "server/system/wannier/files.h"

namespace frg {

// The texts of files, by their names relative to the system's own.
using Attachments = std::map<std::string, std::string>;

// The Hamiltonian's name, and then those of the files that count if they lie beside it.
std::vector<std::string> FilesOfRun(const std::string& hamiltonian);

struct WannierRun {
  WannierFunctions functions;
  WannierInput input;  // with the atoms and the Fermi energy from whichever file has them
  // Why the shifts of shifts.h must still be worked out, or empty.
  std::string lacks_shifts;
};

// `files` must hold the Hamiltonian. Throws StatusError.
WannierRun ReadRun(const std::string& hamiltonian, const Attachments& files);

// One run of spinors, interleaved. Throws StatusError, without the place.
WannierRun JoinSpins(WannierRun up, const WannierRun& down);

}  // namespace frg
