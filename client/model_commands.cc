// train, predict and analyse.
#include <iostream>

#include "client/context.h"
#include "client/grid_options.h"
#include "client/model_report.h"
#include "client/output_options.h"
#include "common/status.h"

namespace frg {
namespace {

struct TrainOptions {
  pb::TrainRequest request;
  bool detach = false;
};

struct PredictOptions {
  pb::PredictRequest request;
  GridOptions grid;
  OutputOptions output;
  bool csv = false;
};

void Train(Context& context, TrainOptions& options) {
  pb::Job job;
  *job.mutable_model() = context.daemon().Ask(&Daemon::Stub::Train, options.request);
  if (!options.detach) job = context.Wait(job);
  context.Output(job.model(), [&] { PrintModel(job.model(), std::cout); });
  if (!options.detach) RequireSuccess(job);
}

void Predict(Context& context, PredictOptions& options) {
  pb::PredictRequest& request = options.request;
  *request.mutable_grid() = options.grid.Grid();
  *request.mutable_inputs() = options.grid.Inputs();
  const std::optional<size_t> many = options.grid.ManyPoints();
  std::unique_ptr<ArrayFile> file;
  if (!options.output.path.empty()) {
    file = options.output.Open(many);
    *request.mutable_sampling() = options.output.Sampling();
  }
  pb::Predictions all;
  options.grid.NamingLines([&] {
    context.daemon().Stream(&Daemon::Stub::Predict, request, [&](const pb::DataPart& part) {
      all.MergeFrom(part.predictions());
      if (file) file->Add(part);
    });
  });
  if (file) file->Commit();
  const auto table = [&] { PredictionTable(all, options.csv).Print(std::cout, options.csv); };
  if (many) return context.Output(all, table);
  context.Output(all.predictions(0),
                 [&] { options.csv ? table() : PrintPrediction(all.predictions(0), std::cout); });
}

void Analyse(Context& context, pb::AnalyseRequest& request) {
  const pb::Analysis analysis = context.daemon().Ask(&Daemon::Stub::Analyse, request);
  context.Output(analysis, [&] {
    Table::PrintCsvRow({"quantity", analysis.along(), "other", "value"}, std::cout);
    for (const auto& [name, rows] : {std::pair{"start_correlation", &analysis.start_correlation()},
                                     {"stop_correlation", &analysis.stop_correlation()},
                                     {"activation", &analysis.activations()}}) {
      for (int i = 0; i < rows->size(); ++i) {
        for (int k = 0; k < rows->Get(i).values_size(); ++k) {
          const double other = rows == &analysis.activations() ? k : analysis.values(k);
          Table::PrintCsvRow({name, analysis.values(i), other, rows->Get(i).values(k)}, std::cout);
        }
      }
    }
  });
}

}  // namespace

void AddModelCommands(CLI::App& app, Context& context) {
  const auto [train, training] = context.Command(
      app, "train", "Train a neural-ODE surrogate on a sweep", "train vh --name vh-model", Train);
  pb::TrainRequest& request = training->request;
  AddField(*train, request, "SWEEP", "The sweep's name")->required();
  AddField(*train, request, "--name", "The model's; one that exists gets a new version")
      ->required();
  AddField(*train, request, "--architecture", "modal (default) or paper");
  AddField(*train, request, "--latent-size", "Default 32");
  AddField(*train, request, "--steps", "Of the optimiser (default: by the sweep's size)");
  AddField(*train, request, "--learning-rate", "Default 3e-3 for modal, 1e-3 for paper");
  AddField(*train, request, "--seed", "For weights, batches and check flows (default 0)");
  AddField(*train, request, "--start-from", "A model whose weights to start with");
  AddField(*train, request, "--checks",
           "Extra flows for the error estimate and the report (default 160 to 300)");
  AddField(*train, request, "--target-error",
           "Add flows and train on until nine in ten errors are below this");
  AddField(*train, request, "--budget", "The most flows to add (default: as many as the sweep has)")
      ->needs("--target-error");
  train->add_flag("--detach", training->detach, "Return at once, without waiting");

  const auto [predict, options] =
      context.Command(app, "predict", "Ask a surrogate, or the solver where it is unsure",
                      "predict vh-model --tprime -0.17", Predict);
  AddField(*predict, options->request, "MODEL", "NAME or NAME@VERSION")->required();
  options->grid.Declare(*predict, /*many=*/true);
  options->grid.DeclareInputs(*predict);
  AddField(*predict, options->request, "--tolerance",
           "Estimated error above which the solver runs (default 0.02)");
  AddField(*predict, options->request, "--surrogate-only", "Never run the solver");
  options->output.Declare(*predict,
                          ".npy: the vertex, as for export; .h5: the latent trajectory too");
  options->output.DeclareSnapshots(*predict);
  AddCsv(*predict, options->csv);

  const auto [analyse, analysis] = context.Command(
      app, "analyse", "Print a model's latent correlations and neuron activations as CSV",
      "analyse vh-model --points 50", Analyse);
  AddField(*analyse, *analysis, "MODEL", "NAME or NAME@VERSION")->required();
  AddField(*analyse, *analysis, "--along", "The input to vary (default: the first)");
  AddField(*analyse, *analysis, "--points", "How many of its values (default 50)");
}

}  // namespace frg
