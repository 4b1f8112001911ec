#include "server/system/toml_reader.h"

// toml++ asserts on some bad input that it goes on to report, which would abort a debug build.
#define TOML_ASSERT(condition) static_assert(true)
#include <toml++/toml.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/numbers.h"
#include "common/status.h"
#include "server/system/expression.h"
#include "server/system/limits.h"

namespace frg {
namespace {

// toml++ recurses once for each part of a dotted key, without a limit. Returns the first line with
// so many dots outside numbers that it could overflow the stack, or 0.
int LineWithDeepKey(std::string_view text) {
  constexpr int kMostDots = 500;
  int line = 1;
  int dots = 0;
  bool in_fraction = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '.') {
      const bool is_decimal = !in_fraction && i > 0 && absl::ascii_isdigit(text[i - 1]);
      if (!is_decimal && ++dots > kMostDots) return line;
      in_fraction = true;
    } else if (text[i] == '\n') {
      ++line;
      dots = 0;
      in_fraction = false;
    } else if (text[i] == ',') {
      in_fraction = false;
    }
  }
  return 0;
}

// toml++ checks the encoding a block at a time, and so may blame an earlier line. Returns 0 if all
// lines have sequences of the right lengths.
int FirstLineNotUtf8(std::string_view text) {
  int line = 1;
  int missing = 0;
  for (char c : text) {
    const int leading_ones = std::countl_one(static_cast<unsigned char>(c));
    if ((leading_ones == 1) != (missing > 0) || leading_ones > 4) return line;
    missing = missing > 0 ? missing - 1 : std::max(0, leading_ones - 1);
    if (c == '\n') ++line;
  }
  return missing > 0 ? line : 0;
}

// Its methods throw StatusError.
class TomlReader {
 public:
  explicit TomlReader(const std::string& file) { source_.origins.file = file; }

  SystemSource Read(const toml::table& root) && {
    for (const auto& [key, node] : root) Note(node, std::string(key.str()));
    v1::System& system = source_.system;
    Fields(root, "a system",
           {{"lattice", Each([&](Node row) { AddVector(row); })},
            {"orbitals", [&](Node table) { AddOrbitals(table); }},
            {"parameters", [&](Node table) { AddParameters(table); }},
            {"labels", [&](Node table) { AddLabels(table); }},
            {"hopping", Each([&](Node term) { AddHopping(term); })},
            {"interaction", Each([&](Node term) { AddInteraction(term); })},
            {"wannier90", [&](Node names) { SetWannierFiles(names); }},
            {"plane", Each([&](Node row) { ReadCell(row, *system.add_plane()); })},
            {"cutoff", [&](Node x) { system.set_cutoff(Number(x)); }},
            {"mean_field", [&](Node choice) { system.set_mean_field(Text(choice)); }},
            {"tolerance", [&](Node x) { system.set_tolerance(Number(x)); }},
            {"spinors", [&](Node order) { system.set_spinors(Text(order)); }}});
    return std::move(source_);
  }

 private:
  using Node = const toml::node&;
  using Handler = std::function<void(Node)>;
  using Handlers = std::map<std::string, Handler>;

  std::string Place(Node node) const {
    return absl::StrCat(source_.origins.file, ":", node.source().begin.line);
  }

  void Note(Node node, const std::string& key, int index = Origins::kWhole) {
    source_.origins.places[{key, index}] = Place(node);
  }

  [[noreturn]] void Fail(Node node, const std::string& cause) const {
    throw StatusError(Invalid(Place(node), ": ", cause));
  }

  const toml::table& Table(Node node, const std::string& what) const {
    if (!node.is_table()) Fail(node, what + " must be a table, such as { name = ... }");
    return *node.as_table();
  }

  std::string Text(Node node) const {
    if (!node.is_string() || node.as_string()->get().empty()) {
      Fail(node, "expected some text in quotes");
    }
    return node.as_string()->get();
  }

  std::string Number(Node node) const {
    if (node.is_integer()) return absl::StrCat(node.as_integer()->get());
    if (node.is_floating_point()) return Shortest(node.as_floating_point()->get());
    if (!node.is_string()) Fail(node, "expected a number, or an expression in quotes");
    return Text(node);
  }

  int Whole(Node node) const {
    const absl::StatusOr<double> value = EvaluateExpression(Number(node), {});
    if (!value.ok() || *value != std::round(*value) || std::abs(*value) > 1e9) {
      Fail(node, "expected a small whole number, not " + Excerpt(Number(node)));
    }
    return static_cast<int>(*value);
  }

  Handler Each(const Handler& element) const {
    return [this, element](Node list) {
      if (!list.is_array()) Fail(list, "expected a list in square brackets");
      for (Node node : *list.as_array()) element(node);
    };
  }

  void Fields(Node node, const std::string& what, const Handlers& handlers) const {
    for (const auto& [key, value] : Table(node, what)) {
      const auto handler = handlers.find(std::string(key.str()));
      if (handler == handlers.end()) {
        const auto name = [](std::string* out, const auto& entry) { *out += entry.first; };
        Fail(value, absl::StrCat("unknown key ", Excerpt(std::string(key.str())), "; ", what,
                                 " has ", absl::StrJoin(handlers, ", ", name)));
      }
      handler->second(value);
    }
  }

  void AddVector(Node row) {
    Note(row, "lattice", source_.system.lattice_size());
    auto& vector = *source_.system.add_lattice();
    Each([&](Node x) { vector.add_components(Number(x)); })(row);
  }

  void ReadCell(Node row, v1::System::Cell& cell) const {
    Each([&](Node x) { cell.add_components(Whole(x)); })(row);
  }

  // One name, or those for spin up and down.
  void SetWannierFiles(Node node) {
    v1::System& system = source_.system;
    const Handler up = [&](Node name) { system.set_wannier90(Text(name)); };
    const Handler down = [&](Node name) { system.set_wannier90_down(Text(name)); };
    if (!node.is_table() && !node.is_array()) return up(node);
    if (node.is_table()) Fields(node, "wannier90", {{"up", up}, {"down", down}});
    if (node.is_array() && node.as_array()->size() == 2) {
      up(node.as_array()->front());
      down(node.as_array()->back());
    }
    if (system.wannier90().empty() || system.wannier90_down().empty()) {
      Fail(node, "a pair of files needs one for up and one for down");
    }
  }

  void AddOrbitals(Node node) {
    const toml::table& table = Table(node, "orbitals");
    std::map<toml::source_position, std::string> names;
    for (const auto& [name, position] : table) names[position.source().begin] = name.str();
    for (const auto& [place, name] : names) {
      Note(table.at(name), "orbitals", source_.system.orbitals_size());
      auto& orbital = *source_.system.add_orbitals();
      orbital.set_name(name);
      Each([&](Node x) { orbital.add_position(Number(x)); })(table.at(name));
    }
  }

  void AddParameters(Node node) {
    for (const auto& [key, value] : Table(node, "parameters")) {
      const std::string name(key.str());
      Note(value, "parameter " + name);
      (*source_.system.mutable_parameters())[name] = Number(value);
    }
  }

  void AddLabels(Node node) {
    for (const auto& [key, value] : Table(node, "labels")) {
      const std::string name(key.str());
      Note(value, "label " + name);
      v1::System::Label& label = (*source_.system.mutable_labels())[name];
      Fields(value, "a label",
             {{"label", [&](Node text) { label.set_label(Text(text)); }},
              {"unit", [&](Node text) { label.set_unit(Text(text)); }}});
    }
  }

  template <typename Term>
  Handlers TermHandlers(Term& term) const {
    return {{"between", Each([this, &term](Node name) { term.add_between(Text(name)); })},
            {"cell", Each([this, &term](Node x) { term.add_cell(Whole(x)); })},
            {"neighbour", [this, &term](Node n) { term.set_neighbour(Whole(n)); }},
            {"value", [this, &term](Node x) { term.set_value(Number(x)); }}};
  }

  void AddHopping(Node node) {
    Note(node, "hopping", source_.system.hopping_size());
    auto& term = *source_.system.add_hopping();
    Handlers handlers = TermHandlers(term);
    handlers["imaginary"] = [&](Node x) { term.set_imaginary(Number(x)); };
    handlers["spin"] = [&](Node axis) { term.set_spin(Text(axis)); };
    handlers["symmetrising"] = [&](Node flag) {
      if (!flag.is_boolean()) Fail(flag, "expected true or false");
      term.set_symmetrising(flag.as_boolean()->get());
    };
    Fields(node, "a hopping", handlers);
  }

  void AddInteraction(Node node) {
    Note(node, "interaction", source_.system.interaction_size());
    auto& term = *source_.system.add_interaction();
    Handlers handlers = TermHandlers(term);
    handlers["kind"] = [&](Node kind) { term.set_kind(Text(kind)); };
    handlers["orbitals"] = [&](Node list) {
      Each([&](Node name) { term.add_orbitals(Text(name)); })(list);
      if (term.orbitals().empty()) Fail(list, "orbitals is empty; leave it out to mean all");
    };
    handlers["u"] = [&](Node x) { term.set_u(Number(x)); };
    handlers["j"] = [&](Node x) { term.set_j(Number(x)); };
    handlers["reach"] = [&](Node x) { term.set_reach(Number(x)); };
    handlers["scale"] = [&](Node x) { term.set_scale(Number(x)); };
    handlers["f4_over_f2"] = [&](Node x) { term.set_f4_over_f2(Number(x)); };
    handlers["harmonics"] = Each([&](Node name) { term.add_harmonics(Text(name)); });
    handlers["cells"] = Each([&](Node row) { ReadCell(row, *term.add_cells()); });
    Fields(node, "an interaction", handlers);
  }

  SystemSource source_;
};

}  // namespace

absl::Status CheckSystemText(const std::string& file, std::string_view text) {
  if (text.size() > kMaxSystemBytes) {
    return Invalid(file, ": a system file may have at most ", kMaxSystemBytes >> 20, " MiB");
  }
  const auto starts_value = [](char c) { return c == ',' || c == '=' || c == '[' || c == '.'; };
  if (std::ranges::count_if(text, starts_value) > kMaxSystemValues) {
    return Invalid(file, ": it has more values than any system");
  }
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    return Invalid(file, ":1: the file is UTF-16; save it as UTF-8");
  }
  if (const int line = FirstLineNotUtf8(text); line > 0) {
    return Invalid(file, ":", line, ": this is not UTF-8 text; save the file as UTF-8");
  }
  if (const int line = LineWithDeepKey(text); line > 0) {
    return Invalid(file, ":", line, ": the line has too many dots");
  }
  return absl::OkStatus();
}

absl::StatusOr<SystemSource> ReadToml(const std::string& file, std::string_view text) {
  FRG_RETURN_IF_ERROR(CheckSystemText(file, text));
  return Guarded([&]() -> absl::StatusOr<SystemSource> {
    try {
      return TomlReader(file).Read(toml::parse(text));
    } catch (const toml::parse_error& error) {
      const std::string cause(error.description());
      return Invalid(file, ":", error.source().begin.line, ": ",
                     absl::StrReplaceAll(cause, {{"\n", " "}, {"\r", " "}}));
    }
  });
}

}  // namespace frg
