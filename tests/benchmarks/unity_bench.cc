// The truncated-unity solver's whole flows and their parts. The argument is the number of threads.
#include <benchmark/benchmark.h>
#include <tbb/global_control.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "common/status.h"
#include "server/solver/unity/equation/equation.h"
#include "server/solver/unity/flow.h"
#include "server/solver/unity/kernels/products.h"
#include "server/solver/unity/results/spectrum.h"
#include "server/trajectory/frame_codec.h"
#include "tests/support/requests.h"

namespace frg::unity {
namespace {

struct BenchCase {
  std::string Name() const {
    return absl::StrCat(system, "_mesh_", mesh, use_symmetry ? "" : "_no_symmetry");
  }

  Parameters ToParameters() const {
    Parameters parameters = OrThrow(Parameters::Defaults(OrThrow(BuiltInSystem(system)), values));
    parameters.mu = mu;
    parameters.range = range;
    parameters.regulator = Regulator::kSharp;
    parameters.mesh = Mesh::Even(2, mesh);
    return parameters;
  }

  const char* system;
  ParameterValues values;
  double mu, range;
  int mesh = 24;
  bool use_symmetry = true;
};

// With nothing cached.
void Flow(benchmark::State& state, const BenchCase& bench) {
  const Parameters parameters = bench.ToParameters();
  while (state.KeepRunning()) {
    OrThrow(SolveFlow(parameters, Tables(), {.use_symmetry = bench.use_symmetry}));
  }
}

void AnotherU(benchmark::State& state, const BenchCase& bench) {
  Parameters parameters = bench.ToParameters();
  const FlowOptions options{.use_symmetry = bench.use_symmetry};
  const Tables tables;
  state.counters["evaluations"] = OrThrow(SolveFlow(parameters, tables, options)).evaluations;
  parameters.values["u"] *= 1.01;
  while (state.KeepRunning()) OrThrow(SolveFlow(parameters, tables, options));
}

// A flow at its stop, on which the parts of one step are timed.
struct Stopped {
  explicit Stopped(const BenchCase& bench)
      : parameters(bench.ToParameters()),
        shared(tables.For(parameters, OrThrow(LayoutOf(parameters, bench.use_symmetry)))),
        frame(OrThrow(SolveFlow(parameters, tables, {.use_symmetry = bench.use_symmetry})).state),
        couplings(shared.layout.StateOf(frame)),
        out(couplings.size()) {
    shared.loops.Evaluate({15, {1}}, loops);
  }

  Parameters parameters;
  Tables tables;
  const Tables::Shared& shared;
  Floats frame, couplings, out, loops;
};

void CountFlops(benchmark::State& state, double per_iteration) {
  state.counters["FLOP/s"] = {per_iteration, benchmark::Counter::kIsIterationInvariantRate};
}

void Products(benchmark::State& state, Stopped& flow) {
  const Layout& layout = flow.shared.layout;
  while (state.KeepRunning()) {
    LadderGains(layout, flow.couplings.data(), flow.loops, flow.out.data());
  }
  // One whole product and one triangle, at the stars without their padding.
  double flops = 0;
  for (const Channel& channel : layout.channels()) {
    for (const Block& block : layout.blocks(channel.pair)) {
      flops += (block.is_real ? 3 : 12) * std::pow(block.size(), 3) * layout.star_count();
    }
  }
  CountFlops(state, flops);
}

void SharedEntries(benchmark::State& state, Stopped& flow) {
  const auto& [layout, map, loops] = flow.shared;
  while (state.KeepRunning()) AddSharedEntries(layout, map, flow.out.data());
  // One multiply-add for each star and each wave that an entry gives or takes.
  size_t waves = 0;
  for (size_t channel = 0; channel < layout.channels().size(); ++channel) {
    waves += map.analyses[layout.channels()[channel].pair].waves.columns.size() +
             map.syntheses[channel].waves.columns.size();
  }
  CountFlops(state, 2.0 * static_cast<double>(waves) * layout.star_count());
}

void Eigenvalues(benchmark::State& state, Stopped& flow) {
  while (state.KeepRunning()) FindLowest(flow.shared.layout, flow.couplings);
}

void Storing(benchmark::State& state, Stopped& flow) {
  while (state.KeepRunning()) benchmark::DoNotOptimize(EncodeFrame(flow.frame, 1e-5));
}

// The floor of the two above, which must read each number once.
void Copy(benchmark::State& state, Stopped& flow) {
  while (state.KeepRunning()) {
    std::copy(flow.couplings.begin(), flow.couplings.end(), flow.out.begin());
    benchmark::ClobberMemory();
  }
}

// The loop sums' kernel, at the size that it has for the nickelate's tails.
void UnityLoopProduct(benchmark::State& state) {
  constexpr size_t kRows = 448;
  constexpr size_t kLines = 240;
  constexpr size_t kColumns = 416;
  const Floats a(kRows * kLines, 1);
  const Floats b(kLines * kColumns, 1);
  Floats c(kRows * kColumns);
  while (state.KeepRunning()) AddProduct(kRows, kLines, kColumns, a.data(), b.data(), c.data());
  CountFlops(state, 2 * kRows * kLines * kColumns);
}
BENCHMARK(UnityLoopProduct);

// The loops of the grid against those of lines, on diverging flows at random levels.
void UnityGridError(benchmark::State& state) {
  const std::vector<BenchCase> cases = {{"square", {{"tprime", -0.25}, {"u", 3.5}}, -1, 2},
                                        {"square", {{"u", -1.5}}, -1.5, 1},
                                        {"triangular", {{"u", 5}}, 2, 2},
                                        {"honeycomb", {{"u", 4.5}}, 1, 1.2},
                                        {"kagome", {{"u", 6}}, 0, 1},
                                        {"pnictide", {{"u", 6}, {"hund", 1.3}}, 1.45, 1.5},
                                        {"rashba", {{"u", -2}}, -0.6, 1}};
  std::mt19937 engine(1);
  std::vector<double> errors;
  while (state.KeepRunning()) {
    Parameters parameters = cases[state.iterations() % cases.size()].ToParameters();
    parameters.mu += std::uniform_real_distribution(-0.25, 0.25)(engine);
    parameters.regulator = Regulator::kTemperature;
    const FlowResult lines = OrThrow(SolveFlow(parameters, Tables()));
    if (!lines.diverged) continue;
    parameters.uses_grid = true;
    const FlowResult grid = OrThrow(SolveFlow(parameters, Tables()));
    state.counters["other_order"] += grid.leading() == lines.leading() ? 0 : 1;
    errors.push_back(100 * std::abs(grid.final_scale / lines.final_scale - 1));
  }
  std::ranges::sort(errors);
  state.counters["diverged"] = static_cast<double>(errors.size());
  state.counters["median_percent"] = errors.at(errors.size() / 2);
  state.counters["ninth_decile_percent"] = errors.at(errors.size() * 9 / 10);
  state.counters["worst_percent"] = errors.back();
}
BENCHMARK(UnityGridError)->Iterations(140);

// What a sweep costs for each point before any flow runs.
void Resolve(benchmark::State& state, const BenchCase& bench) {
  const System::Pointer system = bench.ToParameters().system;
  pb::Parameters request;
  request.set_filling(0.9);
  while (state.KeepRunning()) {
    request.set_u(2 + 1e-6 * static_cast<double>(state.iterations()));
    const ProblemPtr problem = OrThrow(ResolveOn(request, system));
    benchmark::DoNotOptimize(problem->Key() + problem->Finer(1, Purpose::kCheck)->Key());
  }
}

template <void (*kPart)(benchmark::State&, Stopped&)>
void AtTheStop(benchmark::State& state, const BenchCase& bench) {
  static auto* const flows = new std::map<std::string, Stopped>;
  kPart(state, flows->try_emplace(bench.Name(), bench).first->second);
}

bool RegisterUnityBenchmarks() {
  using Body = void (*)(benchmark::State&, const BenchCase&);
  const std::vector<std::pair<std::string, Body>> bodies = {
      {"UnityFlow", Flow},
      {"UnityAnotherU", AnotherU},
      {"UnityProducts", AtTheStop<Products>},
      {"UnitySharedEntries", AtTheStop<SharedEntries>},
      {"UnityEigenvalues", AtTheStop<Eigenvalues>},
      {"UnityStoring", AtTheStop<Storing>},
      {"UnityCopy", AtTheStop<Copy>},
      {"UnityResolve", Resolve}};
  const std::vector<BenchCase> cases = {
      {"square", {{"tprime", -0.25}}, -1, 2},
      {"triangular", {{"u", 4}}, 2, 2},
      {"honeycomb", {{"u", 3.6}}, 1, 1.2},
      {"kagome", {{"u", 6}}, 0, 1},
      {.system = "kagome", .values = {{"u", 6}}, .mu = 0, .range = 1, .mesh = 48},
      {.system = "kagome", .values = {{"u", 6}}, .mu = 0, .range = 1, .use_symmetry = false},
      {"pnictide", {{"u", 5.5}, {"hund", 1}}, 1.45, 1.5},
      {"rashba", {{"tprime", -0.15}}, -0.6, 1.5},
      {"nickelate", {{"u", 2.7}, {"hund", 0.5}}, 0, 2}};
  for (const auto& [name, body] : bodies) {
    for (const BenchCase& bench : cases) {
      const auto run = [body = body, bench](benchmark::State& state) {
        const tbb::global_control threads(tbb::global_control::max_allowed_parallelism,
                                          state.range(0));
        body(state, bench);
      };
      // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library keeps it.
      benchmark::RegisterBenchmark((name + "/" + bench.Name()).c_str(), run)
          ->Arg(1)
          ->Arg(2)
          ->UseRealTime()
          ->MeasureProcessCPUTime()
          ->Unit(benchmark::kMillisecond);
    }
  }
  return true;
}

const bool kUnityRegistered = RegisterUnityBenchmarks();

}  // namespace
}  // namespace frg::unity
