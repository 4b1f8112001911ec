#include "server/system/canonical.h"

#include <openssl/sha.h>

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/status.h"
#include "server/system/expression.h"
#include "server/system/terms.h"

namespace frg {
namespace {

std::string TomlText(const std::string& text) {
  return absl::StrCat("\"", absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}}), "\"");
}

std::string TomlNumber(const std::string& text) {
  double number = 0;
  return absl::SimpleAtod(text, &number) ? text : TomlText(text);
}

template <typename Elements, typename Format>
std::string TomlList(const Elements& elements, const Format& format) {
  const auto append = [&](std::string* out, const auto& element) { *out += format(element); };
  return absl::StrCat("[", absl::StrJoin(elements, ", ", append), "]");
}

template <typename Term>
void AddPairFields(const Term& term, std::vector<std::string>& fields) {
  if (!term.between().empty()) fields.push_back("between = " + TomlList(term.between(), TomlText));
  if (!term.cell().empty()) fields.push_back("cell = [" + absl::StrJoin(term.cell(), ", ") + "]");
  if (term.has_neighbour()) fields.push_back(absl::StrCat("neighbour = ", term.neighbour()));
  if (!term.value().empty()) fields.push_back("value = " + TomlNumber(term.value()));
}

std::string Line(const v1::System::Orbital& orbital) {
  return TomlText(orbital.name()) + " = " + TomlList(orbital.position(), TomlNumber);
}

std::string Line(const v1::System::Hopping& term) {
  std::vector<std::string> fields;
  AddPairFields(term, fields);
  if (!term.imaginary().empty()) fields.push_back("imaginary = " + TomlNumber(term.imaginary()));
  if (!term.spin().empty()) fields.push_back("spin = " + TomlText(term.spin()));
  if (term.symmetrising()) fields.emplace_back("symmetrising = true");
  return "{ " + absl::StrJoin(fields, ", ") + " }";
}

std::string Line(const v1::System::Interaction& term) {
  std::vector<std::string> fields = {"kind = " + TomlText(term.kind())};
  if (!term.orbitals().empty()) {
    fields.push_back("orbitals = " + TomlList(term.orbitals(), TomlText));
  }
  AddPairFields(term, fields);
  if (!term.u().empty()) fields.push_back("u = " + TomlNumber(term.u()));
  if (!term.j().empty()) fields.push_back("j = " + TomlNumber(term.j()));
  if (!term.harmonics().empty())
    fields.push_back("harmonics = " + TomlList(term.harmonics(), TomlText));
  if (!term.f4_over_f2().empty()) fields.push_back("f4_over_f2 = " + TomlNumber(term.f4_over_f2()));
  if (!term.cells().empty()) {
    const auto cell = [](const auto& each) {
      return "[" + absl::StrJoin(each.components(), ", ") + "]";
    };
    fields.push_back("cells = " + TomlList(term.cells(), cell));
  }
  if (!term.reach().empty()) fields.push_back("reach = " + TomlNumber(term.reach()));
  if (!term.scale().empty()) fields.push_back("scale = " + TomlNumber(term.scale()));
  return "{ " + absl::StrJoin(fields, ", ") + " }";
}

void Respell(std::string& text) {
  if (!text.empty()) text = OrThrow(CanonicalExpression(text));
}

// Returns whether it has turned the pair round.
template <typename Term>
bool OrientPair(Term& term) {
  auto& cell = *term.mutable_cell();
  const auto leading = std::find_if(cell.begin(), cell.end(), [](int x) { return x != 0; });
  const bool backwards = leading != cell.end() && *leading < 0;
  if (leading == cell.end()) cell.Clear();
  if (term.between().empty()) return false;
  if (term.between(0) == term.between(1) ? !backwards : term.between(0) < term.between(1)) {
    return false;
  }
  term.mutable_between()->SwapElements(0, 1);
  for (int& x : cell) x = -x;
  return true;
}

void OrderOrbitals(const v1::System& system, v1::System::Interaction& term) {
  if (term.kind() == "vertex") {
    const auto is_home = [](const auto& cell) {
      return std::ranges::count(cell.components(), 0) == cell.components_size();
    };
    if (std::ranges::all_of(term.cells(), is_home)) term.clear_cells();
    return;
  }
  if (!term.harmonics().empty()) {
    std::map<std::string, std::string> shapes;
    for (int i = 0; const std::string& name : OrbitalsOf(system, term))
      shapes[name] = term.harmonics(i++);
    term.clear_orbitals();
    term.clear_harmonics();
    for (const auto& [name, shape] : shapes) {
      term.add_orbitals(name);
      term.add_harmonics(shape);
    }
    return;
  }
  std::sort(term.mutable_orbitals()->begin(), term.mutable_orbitals()->end());
  if (term.orbitals_size() == system.orbitals_size()) term.clear_orbitals();
}

template <typename Part>
void SortParts(google::protobuf::RepeatedPtrField<Part>& parts, const std::string& key,
               Origins& origins) {
  std::vector<std::pair<std::string, int>> lines;
  std::vector<std::string> places;
  for (int i = 0; i < parts.size(); ++i) {
    lines.emplace_back(Line(parts[i]), i);
    places.push_back(origins.Of(key, i));
  }
  std::sort(lines.begin(), lines.end());
  const google::protobuf::RepeatedPtrField<Part> unsorted = parts;
  for (int i = 0; i < parts.size(); ++i) {
    parts[i] = unsorted[lines[i].second];
    origins.places[{key, i}] = places[lines[i].second];
  }
}

}  // namespace

SystemSource CanonicalSystem(SystemSource source) {
  v1::System& system = source.system;
  for (auto& vector : *system.mutable_lattice()) {
    for (std::string& x : *vector.mutable_components()) Respell(x);
  }
  for (auto& orbital : *system.mutable_orbitals()) {
    for (std::string& x : *orbital.mutable_position()) Respell(x);
  }
  for (auto& parameter : *system.mutable_parameters()) Respell(parameter.second);
  for (auto& term : *system.mutable_hopping()) {
    if (OrientPair(term) && !term.imaginary().empty()) {
      term.set_imaginary("-(" + term.imaginary() + ")");
    }
    if (term.value().empty()) term.set_value("0");
    Respell(*term.mutable_value());
    Respell(*term.mutable_imaginary());
    if (term.imaginary() == "0") term.clear_imaginary();
  }
  for (auto& term : *system.mutable_interaction()) {
    OrientPair(term);
    for (std::string* x : {term.mutable_value(), term.mutable_u(), term.mutable_j(),
                           term.mutable_reach(), term.mutable_scale(), term.mutable_f4_over_f2()}) {
      Respell(*x);
    }
    if (term.scale() == "1") term.clear_scale();
    OrderOrbitals(system, term);
  }
  if (system.mean_field() == "excluded") system.clear_mean_field();
  SortParts(*system.mutable_orbitals(), "orbitals", source.origins);
  SortParts(*system.mutable_hopping(), "hopping", source.origins);
  SortParts(*system.mutable_interaction(), "interaction", source.origins);
  system.DiscardUnknownFields();
  OrThrow(CheckSystemText("the system as it would be exported", ToToml(system)));
  return source;
}

std::string Sha256(const std::string& text) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return absl::BytesToHexString(digest);
}

std::string ToToml(const v1::System& system) {
  const auto vector = [](const auto& row) { return TomlList(row.components(), TomlNumber); };
  std::string text = "lattice = " + TomlList(system.lattice(), vector) + "\n";
  if (!system.mean_field().empty()) text += "mean_field = " + TomlText(system.mean_field()) + "\n";
  text += "\nhopping = [\n";
  for (const auto& term : system.hopping()) absl::StrAppend(&text, "  ", Line(term), ",\n");
  text += "]\ninteraction = [\n";
  for (const auto& term : system.interaction()) absl::StrAppend(&text, "  ", Line(term), ",\n");
  text += "]\n\n[orbitals]\n";
  for (const auto& orbital : system.orbitals()) absl::StrAppend(&text, Line(orbital), "\n");
  text += "\n[parameters]\n";
  const std::map<std::string, std::string> sorted(system.parameters().begin(),
                                                  system.parameters().end());
  for (const auto& [name, value] : sorted) {
    absl::StrAppend(&text, name, " = ", TomlNumber(value), "\n");
  }
  return text;
}

std::string LabelsToToml(const SystemLabels& labels) {
  std::set<std::string> lines;
  for (const auto& [name, label] : labels) {
    std::vector<std::string> fields;
    if (!label.label().empty()) fields.push_back("label = " + TomlText(label.label()));
    if (!label.unit().empty()) fields.push_back("unit = " + TomlText(label.unit()));
    lines.insert(absl::StrCat(name, " = { ", absl::StrJoin(fields, ", "), " }\n"));
  }
  return lines.empty() ? "" : "\n[labels]\n" + absl::StrJoin(lines, "");
}

}  // namespace frg
