// frgd's command line.
#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "server/jobs/engine.h"
#include "server/rpc/credentials.h"
#include "server/slurm/options.h"

namespace frg {

struct DaemonOptions {
  // Also sets the defaults that depend on the machine.
  void Declare(CLI::App& app);

  int port = 50051;
  std::string listen = "127.0.0.1";
  std::string advertise;
  CertificateFiles tls;
  EngineOptions engine;
  std::string executor = "local";
  SlurmOptions slurm;
};

}  // namespace frg
