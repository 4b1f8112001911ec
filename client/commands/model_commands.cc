// train, predict and analyse.
#include <iostream>

#include "absl/strings/strip.h"
#include "client/commands/output_options.h"
#include "client/context.h"
#include "client/grid_options.h"
#include "client/model_report.h"
#include "client/report.h"
#include "common/status.h"

namespace frg {
namespace {

struct TrainOptions {
  pb::TrainRequest request;
  GridOptions box;
  bool detach = false;
};

struct PredictOptions {
  pb::PredictRequest request;
  GridOptions grid;
  OutputOptions output;
  bool csv = false;
};

void Train(Context& context, TrainOptions& options) {
  pb::TrainRequest& request = options.request;
  options.box.DefineSystem(context.daemon());
  if (const std::optional<pb::Box> box = options.box.Box()) *request.mutable_box() = *box;
  if (request.has_budget() && !request.has_box() && !request.has_target_error()) {
    Refuse("budget is for a box, or for --target-error");
  }
  pb::Job job;
  *job.mutable_model() = context.daemon().Ask(&Daemon::Stub::Train, request);
  if (!request.has_box()) Warn(context.daemon().Get(request.sweep()));
  if (!options.detach) job = context.Wait(job);
  context.Output(job.model(), [&] { PrintModel(job.model(), std::cout); });
  if (!options.detach) RequireSuccess(job);
}

// Predictions as they arrived, which takes a tenth of the memory of their messages.
class PackedPredictions {
 public:
  void Add(const pb::Predictions& part) {
    head_.set_model(part.model());
    parts_.push_back(part.SerializeAsString());
  }

  void ForEach(const std::function<void(const pb::Prediction&)>& take) const {
    for (pb::Predictions part; const std::string& bytes : parts_) {
      part.ParseFromString(bytes);
      for (const pb::Prediction& prediction : part.predictions()) take(prediction);
    }
  }

  // As ToJson would print them all in one message.
  void PrintJson(std::ostream& out) const {
    out << absl::StripSuffix(ToJson(head_), "]}");
    const char* separator = "";
    ForEach(
        [&](const pb::Prediction& one) { out << std::exchange(separator, ",") << ToJson(one); });
    out << "]}\n";
  }

 private:
  pb::Predictions head_;
  std::vector<std::string> parts_;
};

// As for a sweep, the command fails once it has printed all rows.
void RequireAnswers(const PackedPredictions& all) {
  int points = 0;
  int failed = 0;
  std::string first;
  all.ForEach([&](const pb::Prediction& one) {
    ++points;
    if (one.has_error() && failed++ == 0) first = absl::StrCat("point ", points, ": ", one.error());
  });
  if (failed == 0) return;
  throw StatusError(absl::AbortedError(
      absl::StrCat(first, "; no answer at ", failed, " of ", points, " points")));
}

void Predict(Context& context, PredictOptions& options) {
  pb::PredictRequest& request = options.request;
  options.grid.TakeNamesOf(context.daemon(), request.model());
  *request.mutable_grid() = options.grid.Grid();
  const std::optional<size_t> many = options.grid.ManyPoints();
  std::unique_ptr<ArrayFile> file;
  if (!options.output.path.empty()) {
    file = options.output.Open(many);
    *request.mutable_sampling() = options.output.Sampling();
  }
  PackedPredictions all;
  std::optional<pb::Prediction> last;  // of those with an answer
  const auto receive = [&](const pb::DataPart& part) {
    if (part.has_predictions()) {
      all.Add(part.predictions());
      const auto& batch = part.predictions().predictions();
      const auto found =
          std::find_if_not(batch.rbegin(), batch.rend(), std::mem_fn(&pb::Prediction::has_error));
      if (found != batch.rend()) last = *found;
    }
    if (file) file->Add(part);
  };
  try {
    options.grid.NamingLines(
        [&] { context.daemon().Stream(&Daemon::Stub::Predict, request, receive); });
  } catch (const StatusError& error) {
    if (!absl::IsCancelled(error.status())) throw;
    throw StatusError(absl::CancelledError(absl::StrCat(
        error.what(), "; any flows that it started are cancelled, and finished ones stay cached")));
  }
  if (file && last) file->Commit();
  if (!many && (context.json() || !options.csv)) {
    return context.Output(*last, [&] { PrintPrediction(*last, std::cout); });
  }
  if (last && last->has_note()) std::cerr << "frgctl: " << last->note() << "\n";
  if (context.json()) {
    all.PrintJson(std::cout);
  } else {
    PrintPredictions([&](const auto& take) { all.ForEach(take); }, options.csv, std::cout);
  }
  options.grid.NamingLines([&] { RequireAnswers(all); });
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
      app, "train", "Train a surrogate on a sweep, or on flows that it picks in a box",
      "train --name m --system square --tprime -0.3:0 --filling 0.7:1.1 --budget 300", Train);
  pb::TrainRequest& request = training->request;
  AddField(*train, request, "SWEEP", "The sweep's name");
  AddField(*train, request, "--name",
           "The model's; one that exists gets a new version (default: from the request)");
  training->box.DeclareBox(*train);
  AddField(*train, request, "--budget",
           "All flows of a box (default 300), or the most that --target-error adds");
  AddField(*train, request, "--fine", "A few flows at a finer resolution, which it then predicts")
      ->type_name("SWEEP");
  AddField(*train, request, "--architecture", "modal (default) or paper");
  AddField(*train, request, "--latent-size", "Default 32");
  AddField(*train, request, "--steps", "Of the optimiser (default: by the sweep's size)");
  AddField(*train, request, "--learning-rate", "Default 3e-3 for modal, 1e-3 for paper");
  AddField(*train, request, "--seed", "For weights, batches and check flows (default 0)");
  AddField(*train, request, "--start-from", "A model whose weights to start with");
  AddField(*train, request, "--checks",
           "Extra flows for the error estimate and the report (default 80 to 200, or a tenth of a "
           "box's budget)");
  AddField(*train, request, "--target-error",
           "Add flows and train on until nine in ten errors are below this");
  train->add_flag("--detach", training->detach, "Return at once, without waiting");

  const auto [predict, options] =
      context.Command(app, "predict", "Ask a surrogate, or the solver where it is unsure",
                      "predict vh-model --tprime -0.17", Predict);
  AddField(*predict, options->request, "MODEL", "NAME or NAME@VERSION")->required();
  options->grid.Declare(*predict, /*many=*/true);
  options->grid.DeclareForModel(*predict);
  AddField(*predict, options->request, "--confidence",
           "The solver runs where the order is less sure than this (default 0.99)");
  AddField(*predict, options->request, "--scale-tolerance",
           "Or where the scale may be off by more than this share (default 0.1)");
  AddField(*predict, options->request, "--tolerance",
           "Or the trajectory (default 0.02 with -o, and otherwise no limit)");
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
