#include "client/system_file.h"

#include <iostream>
#include <regex>
#include <set>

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
constexpr size_t kLongestFileName = 1000;

// The daemon may be someone else's, so it gets only files of Wannier90 and RESPACK, and only from
// folders in which the user has named one.
void Attach(const pb::SystemInfo& question, const fs::path& folder,
            pb::DefineSystemRequest& request) {
  static const std::regex kKnownEnding(R"(.*\.(dat|win|wout|xyz|[A-Z]mat)[\w.-]*)");
  const auto is_named = [&](const std::string& name) {
    return absl::StrContains(request.text(), '"' + name + '"') ||
           absl::StrContains(request.text(), "'" + name + "'");
  };
  std::set<fs::path> folders;
  for (const std::string& name : question.wanted_files()) {
    const fs::path path = name;
    if (is_named(name)) {
      folders.insert(path.parent_path());
    } else if (!fs::is_regular_file(folder / path)) {
      continue;
    }
    if (!folders.contains(path.parent_path()) || name.size() > kLongestFileName ||
        !std::regex_match(path.filename().string(), kKnownEnding)) {
      Refuse(request.name(), ": wannier90 must name a _hr.dat or a _tb.dat, ",
             "and crpa files that end in .dat, .Wmat or .Jmat");
    }
    const bool is_spare = std::ranges::count(question.spare_files(), name) > 0;
    if (is_spare && request.ByteSizeLong() + fs::file_size(folder / path) > kMaxFilesBytes)
      continue;
    pb::DefineSystemRequest::File& file = *request.add_files();
    file.set_name(name);
    file.set_text(OrThrow(ReadWholeFile(folder / path, kMaxFilesBytes)));
    if (request.ByteSizeLong() > kMaxFilesBytes) {
      Refuse(request.name(), ": it and its Wannier90 files exceed ", kMaxFilesBytes >> 20,
             " MiB together");
    }
  }
  if (request.files().empty()) {
    Refuse(request.name(), ": the file ", question.wanted_files(0).substr(0, 200), " is missing");
  }
}

}  // namespace

pb::SystemInfo DefineSystem(Daemon& daemon, const std::string& argument) {
  pb::DefineSystemRequest request;
  request.set_name(fs::path(argument).filename());
  if (NamesAFile(argument)) {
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
