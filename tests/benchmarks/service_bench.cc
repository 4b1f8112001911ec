// A real frgd, through gRPC with TLS and through frgctl.
#include <algorithm>
#include <thread>

#include "absl/strings/str_format.h"
#include "common/numbers.h"
#include "tests/benchmarks/measure.h"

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
  state.counters["peak_MB"] = PeakMegabytes(lab.frgd());
  state.counters["stored_MB"] = daemon.Ask(&Stub::GetStatus, {}).cache_bytes() / 2e6 / points;
}

void Sweep100(benchmark::State& state) {
  Lab lab;
  lab.Start();
  while (state.KeepRunning()) RunOrThrow(lab, "sweep --name vh --tprime -0.495:0:100");
}

// Calls on a database with this many jobs; in milliseconds.
void Calls(benchmark::State& state) {
  Lab lab;
  lab.Start();
  Daemon daemon = lab.Connect();
  SubmitAndWait(daemon, -0.3, 3, 48);
  RunOrThrow(lab, absl::StrCat("sweep --detach --name many --tprime -0.3:-0.3:", state.range(0)));
  const std::map<std::string, std::function<void()>> calls = {
      {"cache_hit", [&] { SubmitAndWait(daemon, -0.3, 3, 48); }},
      {"show", [&] { daemon.Get("50"); }},
      {"list", [&] { daemon.Ask(&Stub::ListFlows, {}); }},
      {"status", [&] { daemon.Ask(&Stub::GetStatus, {}); }},
      {"frgctl_cache_hit", [&] { RunOrThrow(lab, "submit --tprime -0.3"); }}};
  while (state.KeepRunning()) {
    for (const auto& [name, call] : calls) {
      state.counters[name].value += 1e3 * Seconds(call) / static_cast<double>(state.max_iterations);
    }
  }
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
                                 while (running() > 0)
                                   std::this_thread::sleep_for(std::chrono::milliseconds(5));
                               });
    load();
    state.counters["sigterm"] = 1e3 * Seconds([&] { lab.Stop(); });
  }
}

void Export(benchmark::State& state, const std::string& file) {
  Lab lab;
  lab.Start();
  RunOrThrow(lab, absl::StrCat("submit --tprime -0.3 --nk ", state.range(0)));
  const std::string command =
      absl::StrFormat("export 1 -o %s --snapshots %d", file, state.range(1));
  while (state.KeepRunning()) RunOrThrow(lab, command);
  state.SetBytesProcessed(state.iterations() * std::filesystem::file_size(lab.files / file));
}

void Import(benchmark::State& state) {
  Lab lab;
  lab.Start();
  RunOrThrow(lab, "sweep --name s --tprime -0.3 --u 3:3.1:10");
  RunOrThrow(lab, "export s -o s.h5 --layout neuralfrg --snapshots 64");
  for (int i = 0; state.KeepRunning(); ++i)
    RunOrThrow(lab, absl::StrCat("import s.h5 --name s", i));
  state.SetBytesProcessed(state.iterations() * std::filesystem::file_size(lab.files / "s.h5"));
}

BENCHMARK(VanHoveLine)
    ->Args({48, 99})
    ->Args({96, 20})
    ->Args({192, 3})
    ->Iterations(1)
    ->Apply(InMilliseconds);
BENCHMARK(Sweep100)->Apply(Once);
BENCHMARK(UnderLoad)->Apply(Once);
BENCHMARK(Calls)->Arg(100)->Arg(100'000)->Iterations(50)->Apply(InMilliseconds);
BENCHMARK_CAPTURE(Export, npy, "v.npy")
    ->Args({48, 32})
    ->Args({48, 500})
    ->Args({96, 100})
    ->Apply(InMilliseconds);
BENCHMARK_CAPTURE(Export, hdf5, "v.h5")
    ->Args({48, 32})
    ->Args({48, 500})
    ->Args({96, 100})
    ->Apply(InMilliseconds);
BENCHMARK(Import)->Apply(InMilliseconds);

}  // namespace
}  // namespace frg
