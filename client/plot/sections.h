// What the page of `reproduce` shows and says. Every statement about a result is computed.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/plot/study.h"

namespace frg::plot {

struct Section {
  std::string file;  // without an extension
  std::string heading;
  std::function<void(Figure&)> draw;
  std::string caption;
  std::string comparison;  // with the paper; may be empty
  std::vector<std::vector<std::string>> table;
};

// They refer to `study`.
std::vector<Section> Sections(const Study& study);

std::vector<std::string> MethodDifferences(const Study& study);

}  // namespace frg::plot
