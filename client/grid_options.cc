#include "client/grid_options.h"

#include <fstream>
#include <regex>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/context.h"
#include "client/points_file.h"
#include "client/system_file.h"
#include "client/values.h"
#include "common/descriptions.h"
#include "common/parameters.h"
#include "common/status.h"

namespace frg {
namespace {

// This type marks the options that set a parameter.
constexpr const char* kParameterType = "X";

std::string OptionFor(const std::string& parameter) {
  return "--" + absl::StrReplaceAll(parameter, {{"_", "-"}});
}

}  // namespace

void AddOptionsOfSolvers(CLI::App& app, const pb::ListSolversResponse& solvers) {
  for (CLI::App* command : app.get_subcommands({})) {
    if (command->get_option_no_throw("--nk") == nullptr) continue;
    for (const pb::Solver& solver : solvers.solvers()) {
      for (const pb::Solver::Parameter& parameter : solver.parameters()) {
        const std::string option = OptionFor(parameter.name());
        if (command->get_option_no_throw(option) != nullptr) continue;
        command->add_option(option)->type_name(kParameterType);
      }
    }
  }
}

void GridOptions::DeclareOptions(CLI::App& command, const std::vector<std::string>& names,
                                 const std::string& group) {
  const std::map<std::string, std::string> help = {
      {"tprime", "Hopping t', between -0.5 and 0.5"},
      {"u", "On-site repulsion (default 3)"},
      {"mu", "Chemical potential (default: van Hove filling, 4 t'; for a system 0)"},
      {"dmu", "Or its distance from van Hove filling"},
      {"filling", "Or electrons per site, between 0 and 2; for a system, per cell"},
      {"nk", "Patches: a multiple of 8 from 16 to 256 (default 48, with a check)"},
      {"v1", "Nearest-neighbour repulsion (default 0)"},
      {"j", "Nearest-neighbour exchange (default 0)"},
      {"regulator", "temperature (default), sharp or omega"},
      {"vstop",
       "Largest |V| at which the flow has diverged (default 18; for a system 4 times the width of "
       "the bands at the Fermi level)"},
      {"scale_min", "Scale at which it ends otherwise (default 1e-5; for a system by that width)"},
      {"accuracy", "Relative error aimed at in the final scale (default 0.01)"},
      {"mesh", "Points of q: one number, or one for each direction as in 24x12"},
      {"range", "The longest bond, in units of the shortest lattice vector"},
      {"hop_range", "Or the longest in the lattice as its hoppings see it"}};
  command_ = &command;
  for (const std::string& name : names) {
    CLI::Option* option = command.add_option(OptionFor(name))->description(help.at(name));
    option->type_name(kParameterType)->group(group);
    if (name == "mesh") option->expected(1, 3);
  }
}

void GridOptions::DeclareSystem(CLI::App& command) {
  const std::string group = "A system, and its solver";
  command
      .add_option("--system", system_argument_,
                  "A built-in one (see frgctl systems), or a TOML file")
      ->type_name("NAME|FILE")
      ->group(group)
      ->check(Utf8())
      ->check([](const std::string& text) { return text.empty() ? "must not be empty" : ""; });
  DeclareSettings(command, group);
  if (command.get_option_no_throw("--nk") == nullptr) return;
  command
      .add_option("--solver", solver_argument_,
                  "Default: patch; unity for a system, or parquet with --temperature. frgctl "
                  "solvers lists each one's options")
      ->type_name("NAME")
      ->group(group)
      ->check(Utf8());
}

void GridOptions::DeclareForModel(CLI::App& command) {
  DeclareSettings(command, "For a model of a system, or of imported flows");
}

void GridOptions::DeclareSettings(CLI::App& command, const std::string& group) {
  set_ =
      command.add_option("--set", settings_, "One of its parameters; --u X is short for --set u=X")
          ->type_name("NAME=X")
          ->group(group)
          ->allow_extra_args(false)
          ->check(Utf8());
  if (command.get_option_no_throw("--nk") != nullptr)
    DeclareOptions(command, {"mesh", "range", "hop_range"}, group);
}

void GridOptions::DefineSystem(Daemon& daemon) {
  if (has_system()) system_ = frg::DefineSystem(daemon, system_argument_);
  // A daemon from before --solver would ignore it, but refuses this call.
  if (!file_.empty() || !solver_argument_.empty()) columns_ = daemon.SolverOf(Base());
  if (!system_) return;
  for (const auto& [name, value] : system_->parameters()) columns_.add_parameters()->set_name(name);
}

void GridOptions::TakeNamesOf(Daemon& daemon, const std::string& model) {
  if (file_.empty()) return;
  const pb::Model known = daemon.Get(model).model();
  columns_ = daemon.SolverOf(known.example());
  const auto add = [&](const std::string& name) {
    if (ParameterOf(columns_, name).name().empty()) columns_.add_parameters()->set_name(name);
  };
  for (const auto& [name, value] : known.example().values()) add(name);
  for (const pb::Model::Input& input : known.inputs()) add(input.name());
}

void GridOptions::DeclareBands(CLI::App& command) {
  DeclareSystem(command);
  DeclareOptions(command, {"tprime", "mu", "filling"}, "Parameters");
  command.get_option("--mu")->excludes("--filling");
}

void GridOptions::DeclareLevel(CLI::App& command) {
  const std::string group = "For the summary of a file";
  DeclareSettings(command, group);
  DeclareOptions(command, {"u", "mu", "filling", "scale_min"}, group);
  command.get_option("--mu")->excludes("--filling");
}

void GridOptions::DeclareParameters(CLI::App& command, const std::string& group) {
  DeclareOptions(command,
                 {"tprime", "u", "mu", "dmu", "filling", "nk", "v1", "j", "regulator", "vstop",
                  "scale_min", "accuracy"},
                 group);
  command.get_option("--mu")->excludes("--dmu")->excludes("--filling");
  command.get_option("--dmu")->excludes("--filling");
}

void GridOptions::DeclareBox(CLI::App& command) {
  DeclareParameters(command, "A box, in place of a sweep (each a value, or a range first:last)");
  DeclareSystem(command);
}

void GridOptions::Declare(CLI::App& command, bool many) {
  DeclareParameters(command, many ? "Parameters (each a value, a list a,b,c, or first:last:count)"
                                  : "Parameters (energies in units of t)");
  if (!many) return;
  command.add_option("--from", file_, "CSV with a column for each parameter that it sets")
      ->type_name("FILE");
  auto* sample = command.add_option("--sample", sample_,
                                    "Fill the box of all first:last ranges with this many points");
  command.add_option("--seed", seed_, "Picks another such sample")->needs(sample);
}

void GridOptions::DeclareInputs(CLI::App& command) {
  command.add_option("--set", inputs_, "An input of a model of imported flows")
      ->type_name("NAME=X")
      ->allow_extra_args(false)
      ->check(Utf8());
}

google::protobuf::Map<std::string, double> GridOptions::Inputs() const {
  return OrThrow(ParseAssignments("set", inputs_));
}

std::vector<std::pair<std::string, std::string>> GridOptions::Given() const {
  std::vector<std::pair<std::string, std::string>> given;
  std::set<const CLI::Option*> seen;
  auto setting = settings_.begin();
  for (const CLI::Option* option : command_->parse_order()) {
    if (option == set_) {
      if (!absl::StrContains(*setting, '=')) {
        throw StatusError(Invalid("set is '", *setting, "', but must be NAME=VALUE"));
      }
      given.push_back(absl::StrSplit(*setting++, absl::MaxSplits('=', 1)));
      given.back().first = Plain(given.back().first);
    } else if (option->get_type_name() == kParameterType && seen.insert(option).second) {
      const std::string name = absl::StrReplaceAll(option->get_single_name(), {{"-", "_"}});
      given.emplace_back(
          name, name == "mesh" ? absl::StrJoin(option->results(), "x") : option->as<std::string>());
    }
  }
  std::set<std::string> names;
  for (const auto& [name, text] : given) {
    if (!names.insert(IsLevel(name) ? "mu" : name).second) {
      throw StatusError(Invalid(IsLevel(name) ? "the level" : name, " is given twice"));
    }
  }
  return given;
}

pb::Parameters GridOptions::Base() const {
  pb::Parameters base;
  if (!solver_argument_.empty()) base.set_solver(solver_argument_);
  if (system_) {
    base.set_system(system_->name());
    base.set_system_id(system_->id());
  }
  return base;
}

pb::Parameters GridOptions::Point() const {
  pb::Parameters point = Base();
  for (const auto& [name, text] : Given()) {
    // For one point a comma cannot mean a list.
    OrThrow(ParseParameter(name, name == "mesh" ? absl::StrReplaceAll(text, {{",", "x"}}) : text,
                           point));
  }
  return point;
}

std::optional<pb::Box> GridOptions::Box() const {
  if (Given().empty() && Base().ByteSizeLong() == 0) return std::nullopt;
  pb::Grid grid;
  *grid.mutable_base() = Base();
  grid.mutable_sample();  // which lets ranges go without a count
  for (const auto& [name, text] : Given()) {
    OrThrow(ParseAxis(name, text, grid));
    if (grid.axes().empty()) continue;
    throw StatusError(Invalid(name, " is '", text, "', but a box takes one value or first:last"));
  }
  pb::Box box;
  *box.mutable_base() = grid.base();
  *box.mutable_sides() = grid.sample().box();
  return box;
}

pb::Grid GridOptions::Grid() {
  pb::Grid grid;
  if (Base().ByteSizeLong() > 0) *grid.mutable_base() = Base();
  if (command_->count("--sample") > 0) {
    grid.mutable_sample()->set_count(sample_);
    grid.mutable_sample()->set_seed(seed_);
    points_per_line_ = std::max(sample_, 1);
  }
  for (const auto& [name, text] : Given()) OrThrow(ParseAxis(name, text, grid));
  for (const pb::Axis& axis : grid.axes()) {
    points_per_line_ *= std::max(1, axis.values_size() + axis.names_size() + axis.range().count());
  }
  if (command_->count("--from") > 0) {
    std::ifstream in(file_, std::ios::binary);
    const auto file = ParsePoints(in, columns_);
    if (!in.is_open() || in.bad())
      throw StatusError(absl::ErrnoToStatus(errno, "cannot read " + file_));
    if (!file.ok()) throw StatusError(Within(file_, file.status()));
    grid.mutable_points()->Add(file->points.begin(), file->points.end());
    lines_ = file->lines;
  }
  many_ = grid.has_sample() || !grid.axes().empty() || !grid.points().empty();
  return grid;
}

std::optional<size_t> GridOptions::ManyPoints() const {
  return many_ ? std::optional(points_per_line_ * std::max<size_t>(1, lines_.size()))
               : std::nullopt;
}

void GridOptions::NamingLines(const std::function<void()>& call) const {
  try {
    call();
  } catch (const StatusError& error) {
    throw StatusError(Locate(error.status()));
  }
}

absl::Status GridOptions::Locate(const absl::Status& status) const {
  const std::string message(status.message());
  std::smatch match;
  if (lines_.empty() || !std::regex_search(message, match, std::regex(R"(^point (\d+): )"))) {
    return status;
  }
  const std::string parameter = match.suffix().str().substr(0, match.suffix().str().find(' '));
  for (const auto& [name, text] : Given()) {
    if (name == parameter) return {status.code(), match.suffix().str()};
  }
  const int line = lines_.at((std::stoul(match.str(1)) - 1) / points_per_line_);
  return {status.code(), absl::StrCat(file_, ": line ", line, ": ", match.suffix().str())};
}

}  // namespace frg
