// DMD, surrogates and Slurm, through a real frgd. Errors are in percent, times in milliseconds.
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "common/numbers.h"
#include "tests/benchmarks/measure.h"
#include "tests/support/cluster.h"

namespace frg {
namespace {

void Dmd(benchmark::State& state) {
  Lab lab;
  lab.Start();
  RunOrThrow(lab, absl::StrCat("submit --tprime -0.315 --nk ", state.range(0)));
  Daemon daemon = lab.Connect();
  pb::DecomposeRequest request;
  request.add_ids("1");
  request.set_rank(8);
  while (state.KeepRunning()) daemon.Stream(&Daemon::Stub::Decompose, request, [](const auto&) {});
}

template <typename Method, typename Request>
std::vector<float> VerticesOf(Daemon& daemon, Method method, const Request& request,
                              pb::Prediction& prediction) {
  std::string bytes;
  daemon.Stream(method, request, [&](const pb::DataPart& part) {
    if (part.has_predictions()) prediction = part.predictions().predictions(0);
    bytes += part.chunk().data();
  });
  std::vector<float> values(bytes.size() / sizeof(float));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

// On flows that the daemon never used for the model.
void Score(Daemon& daemon, const std::vector<pb::Flow>& flows, benchmark::UserCounters& counters) {
  std::map<std::string, std::vector<double>> spreads;
  for (const pb::Flow& flow : flows) {
    pb::ReadFlowRequest read;
    read.set_id(flow.id());
    read.mutable_sampling()->set_snapshots(32);
    pb::PredictRequest request;
    request.set_model("m");
    request.set_surrogate_only(true);
    *request.mutable_grid()->mutable_base() = flow.parameters();
    *request.mutable_sampling() = read.sampling();
    pb::Prediction prediction;
    const std::vector<float> truth = VerticesOf(daemon, &Daemon::Stub::ReadFlow, read, prediction);
    const std::vector<float> guess =
        VerticesOf(daemon, &Daemon::Stub::Predict, request, prediction);
    double error = 0;
    double norm = 0;
    for (size_t i = 0; i < truth.size(); ++i) {
      error += (guess.at(i) - truth[i]) * (guess[i] - truth[i]);
      norm += truth[i] * truth[i];
    }
    error = std::sqrt(error / norm);
    spreads["trajectory"].push_back(100 * error);
    spreads["tc"].push_back(100 * std::abs(prediction.final_scale() / flow.final_scale() - 1));
    spreads["estimate_ratio"].push_back(prediction.estimated_error() / error);
    counters["wrong_labels"].value += static_cast<int>(prediction.leading() != flow.leading());
    counters["not_covered"].value += static_cast<int>(error > prediction.estimated_error());
  }
  counters["tested"] = static_cast<double>(flows.size());
  for (auto& [name, values] : spreads) {
    std::sort(values.begin(), values.end());
    counters[name + "_median"] = values[values.size() / 2];
    counters[name + "_p90"] = values[values.size() * 9 / 10];
  }
}

void TimePredictions(Daemon& daemon, benchmark::UserCounters& counters) {
  pb::PredictRequest request;
  request.set_model("m");
  request.set_surrogate_only(true);
  request.mutable_grid()->mutable_base()->set_tprime(-0.17);
  const auto milliseconds = [&](int times) {
    return 1e3 / times * Seconds([&] {
             for (int i = 0; i < times; ++i)
               daemon.Stream(&Daemon::Stub::Predict, request, [](const auto&) {});
           });
  };
  milliseconds(1);  // loads the model
  counters["summary_ms"] = milliseconds(100);
  request.mutable_sampling();
  counters["last_vertex_ms"] = milliseconds(100);
  request.clear_sampling();
  FromJson(
      R"({"axes": [{"parameter": "tprime", "range": {"first": -0.4, "last": -0.1, "count": 10000}}]})",
      *request.mutable_grid());
  counters["grid_ms"] = milliseconds(1);
}

// Times the training. `test` empty means 200 random points of the box.
void Surrogate(benchmark::State& state, const std::string& sweep, const std::string& test,
               const std::string& options) {
  Lab lab;
  lab.Start();
  RunOrThrow(lab, "sweep --name s " + sweep);
  pb::Model model;
  while (state.KeepRunning()) model = lab.Json<pb::Model>("train s --name m " + options);
  for (const pb::Model::Score& score : model.report().scores()) {
    state.counters["report_" + score.predictor()] = 100 * score.trajectory().median();
  }
  std::mt19937 random(200);
  std::string points = "tprime,u,dmu\n";
  for (int i = 0; i < 200; ++i) {
    for (const pb::Model::Input& input : model.inputs()) {
      absl::StrAppend(
          &points, Shortest(std::lerp(input.low(), input.high(), std::ldexp(random(), -32))), ",");
    }
    points.back() = '\n';
  }
  RunOrThrow(lab, "sweep --name test " +
                      (test.empty() ? "--from " + lab.files.Write("test.csv", points) : test));
  Daemon daemon = lab.Connect();
  if (model.architecture() == "modal") TimePredictions(daemon, state.counters);
  Score(daemon, daemon.FlowsOf("test"), state.counters);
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

constexpr const char* kLine = "--tprime -0.49:0:50";
constexpr const char* kMidpoints = "--tprime -0.485:-0.005:49";

BENCHMARK(Dmd)->Arg(48)->Arg(96)->Arg(192)->Apply(InMilliseconds);
BENCHMARK_CAPTURE(Surrogate, line, kLine, kMidpoints, "")->Apply(Once);
BENCHMARK_CAPTURE(Surrogate, line_weaker, absl::StrCat(kLine, " --u 2.5"),
                  absl::StrCat(kMidpoints, " --u 2.5"), "")
    ->Apply(Once);
BENCHMARK_CAPTURE(Surrogate, box, "--sample 1000 --tprime -0.45:0 --u 2:4 --dmu -0.1:0.1", "", "")
    ->Apply(Once);
BENCHMARK_CAPTURE(Surrogate, paper, kLine, "--tprime -0.485:-0.005:9",
                  "--architecture paper --checks 4 --steps 200")
    ->Apply(Once);
BENCHMARK(SlurmOverhead)->Args({48, 300})->Args({192, 4})->Apply(Once);

}  // namespace
}  // namespace frg
