#include "server/system/wannier/run.h"

#include <algorithm>
#include <array>

#include "server/system/wannier/placing.h"
#include "server/system/wannier/shifts.h"

namespace frg {
namespace {

constexpr std::array kEndings = {"_wsvec.dat", ".win",  "_centres.xyz", "_geom.dat",
                                 "_ef.dat",    ".wout", "_tb.dat"};

// What follows "_hr.dat" may follow the other endings too, as WIEN2k's "up" does. Or it may not, as
// the "_nsymm48" of a file that WannierTools has symmetrised.
std::vector<std::string> NamesWithEnding(const std::string& hamiltonian,
                                         const std::string& ending) {
  const size_t name = hamiltonian.rfind('/') + 1;
  for (const std::string own : {"_hr.dat", "_tb.dat"}) {
    const size_t place = hamiltonian.find(own, name);
    if (place == std::string::npos) continue;
    const std::string plain = hamiltonian.substr(0, place) + ending;
    return {plain + hamiltonian.substr(place + own.size()), plain};
  }
  return {hamiltonian + ending};
}

class RunReader {
 public:
  RunReader(const std::string& name, const Attachments& files)
      : name_(name), files_(files), run_{ReadHamiltonian({name, files.at(name)})} {}

  WannierRun Read() && {
    if (const auto file = Beside(".win")) TakeInput(*file);
    if (const auto file = Beside("_ef.dat")) run_.input.fermi_energy = ReadFermiEnergy(*file);
    // Hoppings that were symmetrised after the run must stay so, however its centres scatter.
    if (!name_.ends_with(".dat") && !files_.contains(NamesWithEnding(name_, ".win")[0])) {
      run_.input.shift_tolerance = std::max(run_.input.shift_tolerance, 0.1);
    }
    TakeShifts();
    TakeCentres();
    return std::move(run_);
  }

 private:
  std::optional<TextFile> Beside(const char* ending) const {
    for (const std::string& name : NamesWithEnding(name_, ending)) {
      if (name != name_ && files_.contains(name)) return TextFile{name, files_.at(name)};
    }
    return std::nullopt;
  }

  void RequireSameCount(const TextFile& file, size_t count, const char* what) const {
    if (count == run_.functions.in_file.size()) return;
    Refuse(file.name, ": there are ", count, " ", what, ", but ", name_, " has ",
           run_.functions.count(), "; is this file from another run?");
  }

  void TakeInput(const TextFile& file) {
    run_.input = ReadWannierInput(file);
    if (!run_.functions.cell) run_.functions.cell = run_.input.cell;
    if (!run_.input.functions) return;
    // Some add the spin to a finished run by hand.
    is_doubled_ = 2 * *run_.input.functions == run_.functions.count();
    if (is_doubled_) run_.input.spinors = true;
    if (!is_doubled_) RequireSameCount(file, *run_.input.functions, "Wannier functions");
  }

  void TakeShifts() {
    const std::optional<TextFile> file = Beside("_wsvec.dat");
    if (!file) {
      if (!run_.input.asks_for_shifts) return;
      run_.lacks_shifts = absl::StrCat(Beside(".win")->name, " has use_ws_distance, but ",
                                       NamesWithEnding(name_, "_wsvec.dat")[0], " is missing");
      return;
    }
    const absl::Status status = Guarded([&] {
      run_.functions.hoppings = WithListedShifts(run_.functions, *file, run_.input.grid);
      return absl::OkStatus();
    });
    const bool has_none = file->text.find("use_ws_distance=.false.") != std::string_view::npos;
    if (status.ok() || has_none) return;
    if (!run_.input.grid) throw StatusError(status);
    run_.lacks_shifts = std::string(status.message());
  }

  static WannierGeometry ReadTbGeometry(const TextFile& file) {
    const WannierFunctions functions = ReadHamiltonian(file);
    return {functions.cell, functions.centres};
  }

  void TakeCentres() {
    WannierFunctions& functions = run_.functions;
    for (const auto& [ending, read] : {std::pair{"_centres.xyz", &ReadCentres},
                                       {"_geom.dat", &ReadRespackGeometry},
                                       {".wout", &ReadWannierOutput},
                                       {"_tb.dat", &ReadTbGeometry}}) {
      const std::optional<TextFile> file = Beside(ending);
      if (!file || (functions.cell && !functions.centres.empty())) continue;
      WannierGeometry geometry = read(*file);
      if (!functions.cell) functions.cell = geometry.cell;
      if (run_.input.atoms.empty()) run_.input.atoms = geometry.atoms;
      if (geometry.centres.empty() || !functions.cell) continue;
      if (is_doubled_ && 2 * geometry.centres.size() == functions.in_file.size()) continue;
      RequireSameCount(*file, geometry.centres.size(), "centres");
      functions.centres = std::move(geometry.centres);
      is_translated_ = run_.input.translates_centres && read == &ReadCentres;
    }
    std::vector<Eigen::Vector3d> positions;
    for (const Eigen::Vector3d& centre : functions.centres) {
      positions.emplace_back(functions.cell->inverse() * centre);
      if (positions.back().cwiseAbs().maxCoeff() <= kMaxCell) continue;
      Refuse(name_, ": a centre is more than ", kMaxCell, " cells away");
    }
    if (!is_translated_) return;
    // translate_home_cell moves centres by lattice vectors, but not their hoppings.
    const std::vector<Cell> shifts = ShiftsToShortenHoppings(functions.hoppings, positions);
    for (int a = 0; a < functions.count(); ++a) {
      functions.centres[a] -= *functions.cell * shifts[a].vector();
    }
  }

  const std::string& name_;
  const Attachments& files_;
  WannierRun run_;
  bool is_doubled_ = false;
  bool is_translated_ = false;
};

}  // namespace

std::vector<std::string> FilesOfRun(const std::string& hamiltonian) {
  std::vector<std::string> names = {hamiltonian};
  for (const char* ending : kEndings) {
    for (const std::string& name : NamesWithEnding(hamiltonian, ending)) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  return names;
}

WannierRun ReadRun(const std::string& hamiltonian, const Attachments& files) {
  return RunReader(hamiltonian, files).Read();
}

WannierRun JoinSpins(WannierRun up, const WannierRun& down) {
  const int n = up.functions.count();
  if (down.functions.count() != n || n > kMaxOrbitals) {
    Refuse("the files for up and down have ", n, " and ", down.functions.count(),
           " Wannier functions, but need as many, and at most ", kMaxOrbitals);
  }
  if (up.input.spinors.value_or(false) || down.input.spinors.value_or(false)) {
    Refuse("a file for one spin has spinors, by its .win");
  }
  const std::array<const WannierFunctions*, 2> halves = {&up.functions, &down.functions};
  WannierFunctions both(2 * n, {});
  both.cell = up.functions.cell ? up.functions.cell : down.functions.cell;
  if (down.functions.cell && !down.functions.cell->isApprox(*both.cell, 1e-3)) {
    Refuse("the files for up and down have different cells");
  }
  for (int spin = 0; spin < 2; ++spin) {
    for (const auto& [cell, hopping] : halves.at(spin)->hoppings) {
      for (int i = 0; i < n * n; ++i) {
        EntryOf(both.hoppings, {2 * (i % n) + spin, 2 * (i / n) + spin, cell}, 2 * n) = hopping(i);
      }
    }
  }
  for (int a = 0; a < 2 * n; ++a) {
    const auto& own = halves.at(a % 2)->centres;
    const auto& centres = own.empty() ? halves.at(1 - a % 2)->centres : own;
    if (!centres.empty()) both.centres.push_back(centres[a / 2]);
  }
  up.functions = std::move(both);
  if (!up.input.grid) up.input = down.input;
  if (up.lacks_shifts.empty()) up.lacks_shifts = down.lacks_shifts;
  up.input.spinors = true;
  return up;
}

}  // namespace frg
