#include "server/system/wannier/files.h"

#include <array>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"

namespace frg {
namespace {

constexpr int kMaxFunctions = 2 * kMaxOrbitals;
constexpr double kAngstromsPerBohr = 0.529177210903;

class HamiltonianReader {
 public:
  explicit HamiltonianReader(const TextFile& file) : reader_(file) {}

  WannierFunctions Read() {
    reader_.NextLine();  // of free text
    reader_.Advance();
    const bool has_cell = reader_.words().size() == 3;
    std::optional<Eigen::Matrix3d> cell;
    if (has_cell) {
      cell = reader_.CellVectors();
      reader_.Advance();
    }
    reader_.Require(1, "the number of Wannier functions");
    const int n = size_ = reader_.Whole(0, 1, kMaxFunctions, "the number of Wannier functions");
    reader_.Expect(1, "the number of R");
    count_ = reader_.Whole(0, 1, std::min(kMaxHoppingCells, kMaxWannierEntries / (n * n)),
                           "the number of R");
    ReadWeights(has_cell ? 3 : 7);
    for (int row = 0; row < count_ * n * n; ++row, reader_.Advance()) {
      if (!has_cell) {
        reader_.Require(7, "a row R1 R2 R3 m n Re Im");
        Add(reader_.LatticeVector(), 3);
        continue;
      }
      if (row % (n * n) == 0) BeginBlock();
      reader_.Require(4, "a row m n Re Im");
      Add(block_, 0);
    }
    WannierFunctions functions(n, hoppings_);
    functions.cell = cell;
    if (has_cell && !reader_.words().empty()) functions.centres = ReadPositions();
    if (!reader_.words().empty()) {
      reader_.Fail("there are more rows than the ", count_, " R of the header need");
    }
    return functions;
  }

  void CheckHermitian() const {
    double largest = 0;
    for (const auto& [cell, hopping] : hoppings_) {
      largest = std::max(largest, hopping.cwiseAbs().maxCoeff());
    }
    for (const auto& [cell, hopping] : hoppings_) {
      const auto reverse = hoppings_.find(-cell);
      Eigen::MatrixXcd change = hopping;
      if (reverse != hoppings_.end()) change -= reverse->second.adjoint();
      int row = 0;
      int column = 0;
      const double error = change.cwiseAbs().maxCoeff(&row, &column);
      if (error <= 2e-6 + 1e-5 * largest) continue;
      reader_.FailAt(sources_.at(cell).lines(row, column),
                     "H is not Hermitian: this hopping differs by ", error,
                     " from the conjugate of the one at R = ", absl::StrJoin(-cell, " "),
                     ", m = ", column + 1, ", n = ", row + 1);
    }
  }

 private:
  // Leaves the reader at the first row, which has `row_words` words.
  void ReadWeights(size_t row_words) {
    const auto is_weight = [](const std::string& word) {
      return word.find_first_not_of("0123456789") == std::string::npos;
    };
    while (reader_.Advance()) {
      const auto& words = reader_.words();
      const bool all_weights = std::all_of(words.begin(), words.end(), is_weight);
      if (std::ssize(weights_) >= count_ && (words.size() == row_words || !all_weights)) return;
      if (!all_weights) {
        reader_.Fail("expected ", count_, " weights, one for each R, but found ", weights_.size());
      }
      for (int i = 0; i < std::ssize(words); ++i) {
        weights_.push_back(reader_.Whole(i, 1, 10'000, "a weight"));
      }
    }
  }

  void BeginBlock() {
    reader_.Require(3, "a lattice vector R");
    block_ = reader_.LatticeVector();
    reader_.Advance();
  }

  // The row has m, n, Re and Im from the word `first` on.
  void Add(Cell cell, int first) {
    const int n = size_;
    const int row = reader_.Whole(first, 1, n, "m") - 1;
    const int column = reader_.Whole(first + 1, 1, n, "n") - 1;
    const auto [found, is_new] = sources_.try_emplace(cell);
    if (is_new) {
      if (std::ssize(sources_) > count_) {
        reader_.Fail("there are more R than the ", count_, " of the header");
      }
      found->second = {weights_[sources_.size() - 1], Eigen::MatrixXi::Zero(n, n)};
      hoppings_[cell].setZero(n, n);
    }
    int& line = found->second.lines(row, column);
    if (line != 0) reader_.Fail("this hopping is also in line ", line);
    line = reader_.line();
    hoppings_[cell](row, column) =
        Complex(reader_.Real(first + 2), reader_.Real(first + 3)) / (1.0 * found->second.weight);
  }

  // The centres are the diagonal of the position operator at R = 0.
  std::vector<Eigen::Vector3d> ReadPositions() {
    const int n = size_;
    std::vector<Eigen::Vector3d> centres(n, Eigen::Vector3d::Zero());
    for (int row = 0; row < count_ * n * n; ++row, reader_.Advance()) {
      if (row % (n * n) == 0) BeginBlock();
      reader_.Require(8, "a row of the position operator");
      const int m = reader_.Whole(0, 1, n, "m");
      if (block_ == Cell{} && m == reader_.Whole(1, 1, n, "n")) {
        centres[m - 1] = reader_.Vector(2, 2);
      }
    }
    return centres;
  }

  struct Source {
    int weight;
    Eigen::MatrixXi lines;
  };

  WordReader reader_;
  ByCell hoppings_;
  int size_ = 0;
  int count_ = 0;             // of R
  std::vector<int> weights_;  // in the order in which the R first appear
  Cell block_{};              // the R of the present rows of a _tb.dat
  std::map<Cell, Source> sources_;
};

// Blocks of a lattice vector and the rows "i j Re Im". The reader is at the first vector.
ByCell ReadBlocks(WordReader& reader) {
  std::map<Cell, std::map<std::array<int, 2>, double>> blocks;
  int size = 0;
  int entries = 0;
  while (!reader.words().empty()) {
    reader.Require(3, "a lattice vector R");
    const auto [block, is_new] = blocks.try_emplace(reader.LatticeVector());
    if (!is_new) reader.Fail("this R is listed twice");
    while (reader.Advance() && reader.words().size() != 3) {
      reader.Require(4, "a row i j Re Im");
      const std::array<int, 2> place = {reader.Whole(0, 1, kMaxFunctions, "i") - 1,
                                        reader.Whole(1, 1, kMaxFunctions, "j") - 1};
      if (!block->second.emplace(place, reader.Real(2)).second) {
        reader.Fail("this entry is listed twice");
      }
      if (blocks.size() == 1) size = std::max({size, place[0] + 1, place[1] + 1});
      if (std::max(place[0], place[1]) >= size) reader.Fail("the first R has fewer functions");
      if (++entries > kMaxWannierEntries) reader.Fail("there are too many entries");
    }
    if (size == 0 || std::ssize(block->second) != size * size) {
      reader.Fail("the file is cut short: the last R lacks some of its entries");
    }
  }
  ByCell matrices;
  for (const auto& [cell, block] : blocks) {
    for (const auto& [place, value] : block)
      EntryOf(matrices, {place[0], place[1], cell}, size) = value;
  }
  return matrices;
}

// The unit that may stand in a block's first line. The reader moves on to the line after it.
double ReadUnit(WordReader& reader) {
  reader.Advance();
  const bool in_bohr = absl::StrContains(reader.Word(0), "bohr");
  if (reader.words().size() == 1 && (in_bohr || absl::StrContains(reader.Word(0), "ang"))) {
    reader.Advance();
  }
  return in_bohr ? kAngstromsPerBohr : 1;
}

// The reader is at the block's first row.
std::vector<Eigen::Vector3d> ReadAtoms(WordReader& reader, double unit) {
  constexpr size_t kMostAtoms = 10'000;
  std::vector<Eigen::Vector3d> atoms;
  for (; reader.words().size() >= 4 && atoms.size() < kMostAtoms; reader.Advance()) {
    atoms.emplace_back(unit * reader.Vector(1));
  }
  return atoms;
}

}  // namespace

WannierFunctions ReadHamiltonian(const TextFile& file) {
  HamiltonianReader reader(file);
  WannierFunctions functions = reader.Read();
  reader.CheckHermitian();
  return functions;
}

ByCell ReadInteraction(const TextFile& file) {
  WordReader reader(file);
  reader.Advance();
  int component = 0;
  const auto is_whole = [&](const std::string& word) { return absl::SimpleAtoi(word, &component); };
  if (reader.words().size() == 3 && std::ranges::all_of(reader.words(), is_whole)) {
    return ReadBlocks(reader);
  }
  ByCell matrices = HamiltonianReader(file).Read().hoppings;
  for (auto& [cell, matrix] : matrices) matrix.imag().setZero();
  return matrices;
}

WannierInput ReadWannierInput(const TextFile& file) {
  WordReader reader(file, " \t\r,=:");
  WannierInput input;
  bool atoms_are_fractions = false;
  while (reader.Advance()) {
    const std::string key = reader.Word(0) == "begin" ? "begin" + reader.Word(1) : reader.Word(0);
    const bool is_true = reader.Word(1).starts_with('t') || reader.Word(1).starts_with(".t");
    if (key == "translate_home_cell") input.translates_centres = is_true;
    if (key == "use_ws_distance") input.asks_for_shifts = is_true;
    if (key == "spinors") input.spinors = is_true;
    if (reader.words().size() == 2) {
      if (key == "num_wann") input.functions = reader.Whole(1, 1, 1'000'000, "num_wann");
      if (key == "fermi_energy") input.fermi_energy = reader.Real(1);
      if (key == "ws_distance_tol") input.shift_tolerance = std::abs(reader.Real(1));
    }
    if (key == "mp_grid") {
      reader.Require(4, "mp_grid and three numbers");
      input.grid.emplace();
      for (int i = 0; i < 3; ++i) input.grid->points[i] = reader.Whole(i + 1, 1, 1000, "mp_grid");
    } else if (key == "beginunit_cell_cart") {
      const double unit = ReadUnit(reader);
      input.cell = unit * reader.CellVectors();
    } else if (key == "beginatoms_cart" || key == "beginatoms_frac") {
      atoms_are_fractions = key.ends_with("frac");
      input.atoms = ReadAtoms(reader, ReadUnit(reader));
    }
  }
  if (!input.cell) input.atoms.clear();
  for (Eigen::Vector3d& atom : input.atoms) {
    if (atoms_are_fractions) atom = *input.cell * atom;
  }
  return input;
}

WannierGeometry ReadCentres(const TextFile& file) {
  WordReader reader(file);
  reader.NextLine();  // the number of centres and atoms
  reader.NextLine();
  WannierGeometry geometry;
  while (reader.Advance() && reader.words()[0] == "X") {
    reader.Require(4, "a centre X x y z");
    geometry.centres.push_back(reader.Vector(1));
  }
  if (geometry.centres.empty()) reader.Fail("expected a centre X x y z");
  geometry.atoms = ReadAtoms(reader, 1);
  return geometry;
}

WannierGeometry ReadWannierOutput(const TextFile& file) {
  WordReader reader(file, " \t\r,()");
  WannierGeometry geometry;
  double unit = 1;
  while (reader.Advance()) {
    if (reader.Word(0) == "lattice" && reader.Word(1) == "vectors") {
      unit = reader.Word(2) == "bohr" ? kAngstromsPerBohr : 1;
      reader.Advance();
      geometry.cell = unit * reader.CellVectors(1);
    } else if (reader.Word(0) == "final" && reader.Word(1) == "state") {
      geometry.centres.clear();
      while (reader.Advance() && reader.Word(0) == "wf") {
        reader.Require(9, "a function's centre and spread");
        geometry.centres.emplace_back(unit * reader.Vector(5));
      }
    }
  }
  return geometry;
}

WannierGeometry ReadRespackGeometry(const TextFile& file) {
  WordReader reader(file);
  reader.Advance();
  WannierGeometry geometry{reader.CellVectors()};
  reader.Expect(1, "the number of Wannier functions");
  for (int left = reader.Whole(0, 1, kMaxFunctions, "their number"); left > 0; --left) {
    reader.Expect(3, "a centre");
    geometry.centres.emplace_back(*geometry.cell * reader.Vector());
  }
  return geometry;
}

double ReadFermiEnergy(const TextFile& file) {
  constexpr double kHartree = 27.211386;
  WordReader reader(file);
  reader.Expect(1, "the Fermi energy");
  return kHartree * reader.Real(0);
}

}  // namespace frg
