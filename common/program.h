// What frgd and frgctl share as programs: one line for each error, and the exit status.
#pragma once

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <iostream>

#include "absl/strings/str_replace.h"
#include "common/status.h"

namespace frg {

// 0 done, 1 the job failed or was cancelled, 2 bad input, 3 no daemon or no access.
inline int ExitStatus(const absl::Status& status) {
  switch (status.code()) {
    case absl::StatusCode::kOk:
      return 0;
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kNotFound:
    case absl::StatusCode::kAlreadyExists:
    case absl::StatusCode::kOutOfRange:
    case absl::StatusCode::kFailedPrecondition:
    case absl::StatusCode::kPermissionDenied:
      return 2;
    case absl::StatusCode::kUnavailable:
    case absl::StatusCode::kUnauthenticated:
      return 3;
    default:
      return 1;
  }
}

// `declare` adds the options and the callbacks that do the work, which throw StatusError. If an
// argument is unknown, it gets another go with `again` set, in which it may add further options.
template <typename Declare>
int RunProgram(const char* name, const char* description, int argc, char** argv,
               const Declare& declare) {
  // gRPC would log what our own messages already say.
  setenv("GRPC_VERBOSITY", "NONE", /*replace=*/0);
  const absl::Status status = Guarded([&] {
    for (const bool again : {false, true}) {
      CLI::App app(description, name);
      app.set_version_flag("--version", FRG_VERSION);
      declare(app, again);
      try {
        app.parse(argc, argv);
      } catch (const CLI::Success& help) {
        app.exit(help);
      } catch (const CLI::ParseError& error) {
        if (!again && dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr) continue;
        return Invalid(error.what(), "; see --help");
      }
      break;
    }
    return absl::OkStatus();
  });
  if (!status.ok()) {
    std::cerr << name << ": " << absl::StrReplaceAll(status.message(), {{"\n", " "}}) << "\n";
  }
  return ExitStatus(status);
}

}  // namespace frg
