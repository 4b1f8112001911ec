// Turns a system that names files of Wannier90 or RESPACK into one that lists all its terms, so
// that nothing else needs the files, and editing them changes no stored result. The steps are:
//
//   run.h         reads the files of a seed name, with the shifts of shifts.h
//   placing.h     brings each function to its atom, and each slab together
//   spinors.h     finds whether and how the functions include spin
//   phases.h      makes them real
//   symmetrise.h  makes the symmetry exact, and cutoff.h drops what is small
//   crpa.h        adds the interactions from files
//
// orbitals.h runs the first four, and interactions.h the last. Each step refuses what contradicts
// the files, and leaves a note on what it has changed.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/system/toml_reader.h"
#include "server/system/wannier/run.h"

namespace frg {

// The files that a system names, and then those that count if they exist.
std::vector<std::string> WantedFiles(const v1::System& system);
// Whether that one only repeats the centres, and may be large.
bool IsSpareFile(const v1::System& system, const std::string& name);

// The result is canonical, and names no file.
absl::StatusOr<SystemSource> ImportFiles(SystemSource source, const Attachments& files);

}  // namespace frg
