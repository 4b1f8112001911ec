// Reads a file of Fortran's kind, a line of words at a time. Its methods throw StatusError.
#pragma once

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "common/status.h"
#include "server/system/expression.h"
#include "server/system/lattice.h"
#include "server/system/limits.h"

namespace frg {

struct TextFile {
  std::string name;
  std::string_view text;
};

class WordReader {
 public:
  explicit WordReader(const TextFile& file, const char* separators = " \t\r,")
      : name_(file.name), rest_(file.text), separators_(separators) {
    if (rest_.size() > kMaxWannierBytes) {
      Refuse(name_, ": a Wannier90 file may have at most ", kMaxWannierBytes >> 20, " MiB");
    }
  }

  // Moves to the very next line. Comments start with ! or #.
  void NextLine() {
    constexpr size_t kLongestLine = 1 << 16;
    const size_t end = std::min(rest_.find('\n'), rest_.size());
    const std::string_view line =
        rest_.substr(0, std::min(end, rest_.substr(0, end).find_first_of("!#")));
    rest_.remove_prefix(std::min(end + 1, rest_.size()));
    ++line_;
    if (line.size() > kLongestLine) Fail("the line is too long");
    words_ = absl::StrSplit(std::string(line), absl::ByAnyChar(separators_), absl::SkipEmpty());
  }

  // Moves to the next line that has words, and returns whether there is one.
  bool Advance() {
    words_.clear();
    while (words_.empty() && !rest_.empty()) NextLine();
    return !words_.empty();
  }

  // The line must hold `what`, in `count` words.
  void Require(size_t count, const char* what) const {
    if (words_.empty()) Fail("the file is cut short: ", what, " should follow");
    if (words_.size() != count) {
      Fail("expected ", what, ", but the line has ", words_.size(), " words");
    }
  }

  void Expect(size_t count, const char* what) {
    Advance();
    Require(count, what);
  }

  const std::vector<std::string>& words() const { return words_; }
  // In lower case, and empty beyond the line's end.
  std::string Word(size_t index) const {
    return index < words_.size() ? absl::AsciiStrToLower(words_[index]) : "";
  }
  int line() const { return line_; }

  int Whole(int index, int low, int high, const char* what) const {
    int value = 0;
    if (!absl::SimpleAtoi(words_[index], &value) || value < low || value > high) {
      Fail(what, " is ", Excerpt(words_[index]), ", but must be a whole number from ", low, " to ",
           high);
    }
    return value;
  }

  double Real(int index) const {
    std::string word = words_[index];
    std::replace_if(
        word.begin(), word.end(), [](char c) { return c == 'd' || c == 'D'; }, 'e');
    double value = 0;
    if (!absl::SimpleAtod(word, &value) || !(std::abs(value) < 1e20)) {
      Fail(Excerpt(words_[index]), " is no finite number");
    }
    return value;
  }

  Eigen::Vector3d Vector(int first = 0, int step = 1) const {
    return {Real(first), Real(first + step), Real(first + 2 * step)};
  }

  // Three lines with a vector each, from their word `first` on. The reader is at the first line.
  Eigen::Matrix3d CellVectors(int first = 0) {
    Eigen::Matrix3d cell;
    for (int i = 0; i < 3; ++i) {
      if (i > 0) Advance();
      Require(first + 3, "a lattice vector");
      cell.col(i) = Vector(first);
    }
    if (!(std::abs(cell.colwise().normalized().determinant()) > 1e-3 &&
          cell.colwise().norm().minCoeff() > 1e-3)) {
      Fail("the lattice vectors are linearly dependent");
    }
    return cell;
  }

  Cell LatticeVector() const {
    Cell cell{};
    for (int i = 0; i < 3; ++i) cell[i] = Whole(i, -kMaxCell, kMaxCell, "a component of R");
    return cell;
  }

  template <typename... Parts>
  [[noreturn]] void Fail(const Parts&... cause) const {
    FailAt(line_, cause...);
  }

  template <typename... Parts>
  [[noreturn]] void FailAt(int line, const Parts&... cause) const {
    Refuse(name_, ":", line, ": ", cause...);
  }

 private:
  std::string name_;
  std::string_view rest_;
  const char* separators_;
  int line_ = 0;
  std::vector<std::string> words_;
};

}  // namespace frg
