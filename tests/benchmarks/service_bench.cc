// A real frgd, through gRPC with TLS and through frgctl.
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "common/numbers.h"
#include "tests/benchmarks/measure.h"
#include "tests/support/cluster.h"

namespace frg {
namespace {

using Stub = Daemon::Stub;

pb::Flow SubmitAndWait(Daemon& daemon, double tprime, double u, int64_t nk) {
  pb::SubmitRequest request;
  request.mutable_parameters()->set_tprime(tprime);
  request.mutable_parameters()->set_u(u);
  request.mutable_parameters()->set_nk(static_cast<int>(nk));
  pb::Flow flow = daemon.Ask(&Stub::Submit, request);
  if (HasEnded(flow.state())) return flow;
  return daemon.Watch(std::to_string(flow.id()), [](const pb::Job*) {}).flow();
}

double PeakMegabytes(Process& process) {
  const std::string status = Contents(absl::StrCat("/proc/", process.pid(), "/status"));
  return std::stod(status.substr(status.find("VmHWM:") + 6)) / 1000;
}

// What one flow adds to the daemon's peak memory.
void Memory(benchmark::State& state) {
  Lab lab;
  lab.Start();
  Daemon daemon = lab.Connect();
  SubmitAndWait(daemon, -0.3, 3, 16);
  const double before = PeakMegabytes(lab.frgd());
  while (state.KeepRunning()) SubmitAndWait(daemon, -0.3, 3, state.range(0));
  state.counters["MB"] = PeakMegabytes(lab.frgd()) - before;
  state.counters["daemon_MB"] = before;
}

// From request to stored result with nothing cached, and then for another U; in milliseconds.
void VanHoveLine(benchmark::State& state) {
  Lab lab;
  lab.Start();
  Daemon daemon = lab.Connect();
  daemon.Ask(&Stub::GetStatus, {});
  const auto points = static_cast<int>(state.range(1));
  std::map<std::string, std::vector<double>> seconds;
  while (state.KeepRunning()) {
    for (double tprime :
         points > 3 ? EvenTimes(-0.49, 0, points) : std::vector{-0.335, -0.3, 0.0}) {
      seconds["cold"].push_back(Seconds([&] { SubmitAndWait(daemon, tprime, 3, state.range(0)); }));
      seconds["other_u"].push_back(
          Seconds([&] { SubmitAndWait(daemon, tprime, 3.1, state.range(0)); }));
    }
  }
  for (auto& [name, values] : seconds) {
    std::sort(values.begin(), values.end());
    state.counters[name + "_median"] = 1e3 * values[values.size() / 2];
    state.counters[name + "_worst"] = 1e3 * values.back();
  }
  state.counters["stored_MB"] = daemon.Ask(&Stub::GetStatus, {}).cache_bytes() / 2e6 / points;
}

// On this many threads.
void Sweep100(benchmark::State& state) {
  Lab lab;
  lab.Start({"--threads", std::to_string(state.range(0))});
  while (state.KeepRunning()) RunOrThrow(lab, "sweep --name vh --tprime -0.495:0:100");
}

// While large flows fill all threads; in milliseconds.
void UnderLoad(benchmark::State& state) {
  Lab lab;
  lab.Start();
  Daemon daemon = lab.Connect();
  const auto running = [&] { return daemon.Ask(&Stub::GetStatus, {}).running(); };
  const auto load = [&] {
    RunOrThrow(lab, "sweep --detach --name large --tprime -0.3:0:1000 --nk 256");
    std::this_thread::sleep_for(std::chrono::seconds(3));
  };
  while (state.KeepRunning()) {
    load();
    state.counters["status"] = 1e3 * Seconds(running);
    state.counters["submit"] = 1e3 * Seconds([&] { SubmitAndWait(daemon, -0.3, 3, 48); });
    state.counters["cancel"] = 1e3 * Seconds([&] {
                                 daemon.Ask(&Stub::Cancel, JobNamed("large"));
                                 while (running() > 0) {
                                   std::this_thread::sleep_for(std::chrono::milliseconds(5));
                                 }
                               });
    load();
    state.counters["sigterm"] = 1e3 * Seconds([&] { lab.Stop(); });
  }
}

// What frgd itself spends on each flow that Slurm computes, in CPU milliseconds.
void SlurmOverhead(benchmark::State& state) {
  const Cluster cluster(1001);
  if (!cluster.problem().empty()) return state.SkipWithError(cluster.problem().c_str());
  Lab lab;
  lab.Start(
      Words("--executor slurm --local-seconds 0 --task-seconds 10 --poll-seconds 2 --throttle 2"),
      {cluster.variable()});
  const auto cpu_milliseconds = [&] {
    const Arguments fields = Words(Contents(absl::StrCat("/proc/", lab.frgd().pid(), "/stat")));
    double ticks = 0;
    for (int i = 13; i <= 16; ++i) ticks += std::stod(fields.at(i));  // its own and its children's
    return 1e3 * ticks / static_cast<double>(sysconf(_SC_CLK_TCK));
  };
  const double before = cpu_milliseconds();
  const std::string sweep =
      absl::StrCat("sweep --name s --tprime -0.25:0:", state.range(1), " --nk ", state.range(0));
  while (state.KeepRunning()) RunOrThrow(lab, sweep);
  state.counters["frgd_ms_per_flow"] =
      (cpu_milliseconds() - before) / static_cast<double>(state.range(1));
}

BENCHMARK(VanHoveLine)
    ->Args({48, 99})
    ->Args({96, 20})
    ->Args({192, 3})
    ->Iterations(1)
    ->Apply(InMilliseconds);
BENCHMARK(Sweep100)->Arg(1)->Arg(2)->Apply(Once);
BENCHMARK(Memory)->Arg(48)->Arg(96)->Arg(192)->Arg(256)->Apply(Once);
BENCHMARK(SlurmOverhead)->Args({48, 300})->Args({192, 4})->Apply(Once);
BENCHMARK(UnderLoad)->Apply(Once);

}  // namespace
}  // namespace frg
