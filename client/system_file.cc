#include "client/system_file.h"

#include <iostream>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "client/text_lines.h"
#include "client/values.h"
#include "common/atomic_file.h"
#include "common/status.h"

namespace frg {

namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxFilesBytes = 63 << 20;  // of a system's files together: what a request holds

// The daemon may be someone else's, so it gets only Wannier90 files beside one that the user named.
void Attach(const pb::SystemInfo& question, const fs::path& folder,
            pb::DefineSystemRequest& request) {
  const fs::path named = question.wanted_files(0);
  for (const fs::path name : question.wanted_files()) {
    if (name != named && !fs::exists(folder / name)) continue;
    const fs::path ending = name.extension();
    if (!absl::StrContains(request.text(), named.string()) ||
        name.parent_path() != named.parent_path() ||
        (ending != ".dat" && ending != ".win" && ending != ".xyz")) {
      throw StatusError(Invalid(request.name(), ": wannier90 must name a _hr.dat or a _tb.dat"));
    }
    pb::DefineSystemRequest::File& file = *request.add_files();
    file.set_name(name);
    file.set_text(OrThrow(ReadWholeFile(folder / name, kMaxFilesBytes)));
    if (request.ByteSizeLong() > kMaxFilesBytes) {
      throw StatusError(Invalid(request.name(), ": it and its Wannier90 files exceed ",
                                kMaxFilesBytes >> 20, " MiB together"));
    }
  }
}

}  // namespace

pb::SystemInfo DefineSystem(Daemon& daemon, const std::string& argument) {
  pb::DefineSystemRequest request;
  request.set_name(fs::path(argument).filename());
  if (argument.find_first_of("./") != std::string::npos) {
    request.set_text(OrThrow(ReadWholeFile(argument, kMaxFilesBytes)));
  }
  pb::SystemInfo system = daemon.Ask(&Daemon::Stub::DefineSystem, request);
  if (!system.wanted_files().empty()) {
    Attach(system, fs::path(argument).parent_path(), request);
    system = daemon.Ask(&Daemon::Stub::DefineSystem, request);
  }
  for (const std::string& note : system.notes()) std::cerr << note << "\n";
  return system;
}

absl::StatusOr<std::vector<pb::Vector>> ParseKPoints(std::istream& in) {
  TextLines lines(in);
  std::vector<pb::Vector> points;
  while (true) {
    FRG_ASSIGN_OR_RETURN(const bool more, lines.Next());
    if (!more) break;
    const std::string text = Plain(lines.text().substr(0, lines.text().find_first_of("#!")));
    // Beside semicolons or blanks alone, a comma would be a decimal one.
    if (text.find(',') != std::string::npos && text.find_first_of(";\t") != std::string::npos) {
      return lines.Blame(Invalid("write decimal points, not commas"));
    }
    const std::vector<std::string> cells =
        absl::StrSplit(text, absl::ByAnyChar(" \t,;"), absl::SkipEmpty());
    const bool is_heading = points.empty() && !cells.empty() && !ParseNumber(cells[0]);
    if (cells.empty() || is_heading) continue;
    pb::Vector& point = points.emplace_back();
    for (const std::string& cell : cells) {
      const std::optional<double> value = ParseNumber(cell);
      if (!value) return lines.Blame(Invalid("'", cell.substr(0, 40), "' is not a number"));
      point.add_components(*value);
    }
    if (points.size() > kMaxKPoints + 1) {
      return Invalid("there are more than ", kMaxKPoints, " points");
    }
  }
  if (points.empty()) return Invalid("there is no row of numbers");

  // Wannier90 puts their count first, and a weight after each.
  const bool counted =
      points.size() > 1 && points[0].components_size() == 1 && points[1].components_size() == 4;
  if (!counted) return points;
  if (points[0].components(0) != static_cast<double>(points.size() - 1)) {
    return Invalid("it announces ", points[0].components(0), " points, but has ",
                   points.size() - 1);
  }
  points.erase(points.begin());
  for (pb::Vector& point : points) {
    if (point.components_size() == 4) point.mutable_components()->RemoveLast();
  }
  return points;
}

}  // namespace frg
