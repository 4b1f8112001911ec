// Each command through frgctl, from its start to its exit, in milliseconds.
#include "tests/benchmarks/measure.h"

namespace frg {
namespace {

using NamedCommands = std::vector<std::pair<std::string, std::string>>;

void TimeEach(benchmark::State& state, const NamedCommands& commands) {
  Lab lab;
  lab.Start();
  while (state.KeepRunning()) {
    for (const auto& command : commands) {
      state.counters[command.first] = 1e3 * Seconds([&] { RunOrThrow(lab, command.second); });
    }
  }
}

void OneFlow(benchmark::State& state) {
  const std::string submit = absl::StrCat("submit --tprime -0.28 --nk ", state.range(0));
  TimeEach(state, {{"submit", submit},
                   {"cache_hit", submit},
                   {"show", "show 1"},
                   {"export", "export 1 -o last.npy"},
                   {"dmd", "dmd 1 --rank 8"},
                   {"plot", "plot vertex 1 -o vertex.png"}});
}

void OtherFlows(benchmark::State& state) {
  TimeEach(state, {{"temperature", "submit --tprime -0.28"},
                   {"sharp", "submit --tprime -0.281 --regulator sharp"},
                   {"omega", "submit --tprime -0.282 --regulator omega"},
                   {"no_divergence", "submit --tprime -0.1 --mu -2 --u 2"},
                   {"accuracy_0.001", "submit --tprime -0.283 --accuracy 0.001"}});
}

void TenThousandFlows(benchmark::State& state) {
  const std::string grid = " --detach --tprime -0.45:0:100 --u 2.5:3.5:100 --nk 16";
  TimeEach(state, {{"accept", "sweep --name s" + grid},
                   {"compute", "watch s"},
                   {"cached", "sweep --name again" + grid},
                   {"show", "show s"},
                   {"show_json", "show s --json"},
                   {"list", "list"},
                   {"export", "export s -o all.npy"},
                   {"plot", "plot phase s -o phase.png"}});
}

BENCHMARK(OneFlow)->Arg(16)->Arg(40)->Arg(56)->Arg(128)->Arg(256)->Apply(Once);
BENCHMARK(OtherFlows)->Apply(Once);
BENCHMARK(TenThousandFlows)->Apply(Once);

}  // namespace
}  // namespace frg
