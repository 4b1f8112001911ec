#include "client/model_report.h"

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/report.h"

namespace frg {
namespace {

std::string InputRanges(const pb::Model& model) {
  return absl::StrJoin(model.inputs(), ", ", [](std::string* out, const pb::Model::Input& input) {
    absl::StrAppendFormat(out, "%s %g to %g", input.name(), input.low(), input.high());
  });
}

std::string Percentages(const pb::Model::Spread& spread) {
  return absl::StrFormat("%.2f / %.2f / %.1f", 100 * spread.median(), 100 * spread.p90(),
                         100 * spread.worst());
}

std::string Origin(const pb::Model& model) {
  return model.request().has_box() ? "a box" : "sweep " + model.request().sweep();
}

void PrintAnswers(const pb::Model& model, std::ostream& out) {
  const pb::Model::Report& report = model.report();
  if (!report.has_answers()) return;
  const pb::Model::Answers& answers = report.answers();
  out << "It is sure of "
      << (model.architecture().empty() ? "the observables" : "the order and the scale") << " in "
      << Percent(report.answered_share()) << " of the box; elsewhere predict runs the solver.\n"
      << "Of " << answers.flows() << " flows, each predicted from the others, it was sure of "
      << answers.answered() << " and wrong about " << answers.wrong() << " of those.\n";
  if (answers.has_interval_covers()) {
    out << "The interval held the critical scale in " << Percent(answers.interval_covers())
        << " of the cases.\n";
  }
  if (const pb::Model::Refinement& fine = report.refinement(); fine.flows() > 0) {
    out << "It predicts " << model.resolution() << " from " << model.example_resolution() << ". At "
        << fine.flows() << " fine flows their scales differ by " << Percent(fine.gap().median())
        << " in the median, and its error is " << Percent(fine.error().median()) << ".\n";
  }
}

}  // namespace

void PrintModel(const pb::Model& model, std::ostream& out) {
  out << "Model " << IdOf(model) << ", from " << Origin(model) << ": ";
  for (const std::string& part : {model.fixed().system(), model.architecture()}) {
    if (!part.empty()) out << part << ", ";
  }
  out << InputRanges(model) << "\n";
  if (model.state() != pb::SUCCEEDED) {
    out << StateClause(model) << ".\n";
    if (model.step() > 0) {
      out << "Step " << model.step() << " of " << model.steps()
          << (model.phase().empty() ? "" : ", " + model.phase()) << ".\n";
    }
    return;
  }
  out << absl::StrFormat("Trained on %d flows in %.1f s.\n", model.training_flows(),
                         model.train_seconds());
  if (model.has_note()) out << model.note() << "\n";
  if (model.has_target_met()) {
    out << "The target error was " << (model.target_met() ? "met" : "not met within the budget")
        << ", after " << model.rounds() << " rounds of added flows.\n";
  }
  PrintAnswers(model, out);
  const pb::Model::Report& report = model.report();
  if (report.scores().empty()) return;
  out << "\nErrors in percent on " << report.flows()
      << " unseen flows (median / 90th percentile / worst):\n";
  Table table({"predictor", "trajectory", "last snapshot", "final scale", "right labels"});
  for (const pb::Model::Score& score : report.scores()) {
    table.Add(
        {score.predictor(), Percentages(score.trajectory()), Percentages(score.last_snapshot()),
         Percentages(score.final_scale()),
         score.has_right_labels() ? absl::StrFormat("%.1f", 100 * score.right_labels()) : ""});
  }
  table.Print(out);
  out << absl::StrFormat(
      "The trajectory's estimate covers %.0f%% of them, and is %.1f times the error in the "
      "median.\n",
      100 * report.estimate_covers(), report.estimate_ratio());
}

Table ModelTable(const pb::ListModelsResponse& page) {
  Table table({"model", "state", "sweep", "architecture", "inputs", "median_error"});
  for (const pb::Model& model : page.models()) {
    Table::Row row = {IdOf(model),          StateName(model.state()), model.request().sweep(),
                      model.architecture(), InputRanges(model),       ""};
    if (!model.report().scores().empty()) {
      row.back() = model.report().scores(0).trajectory().median();
    }
    table.Add(row);
  }
  return table;
}

void PrintPrediction(const pb::Prediction& prediction, std::ostream& out) {
  PrintOutcome(prediction, out);
  if (prediction.has_note()) out << prediction.note() << "\n";
  if (prediction.has_flow()) {
    out << "From the solver (flow " << prediction.flow() << "), because " << prediction.reason()
        << ".\n";
  } else {
    if (prediction.has_critical_scale_low()) {
      out << absl::StrFormat("The critical scale lies between %.3g and %.3g.\n",
                             prediction.critical_scale_low(), prediction.critical_scale_high());
    }
    out << "From the surrogate" << (HasScale(prediction) ? ", with " : "");
    if (prediction.has_confidence()) {
      // Rounded down, so that it never claims certainty.
      out << absl::StrFormat("a confidence of %.3f in the order and ",
                             std::min(0.999, std::floor(1000 * prediction.confidence()) / 1000));
    }
    if (HasScale(prediction)) {
      out << "an estimated error of " << Percent(prediction.estimated_error())
          << " in the trajectory";
    }
    out << ".\n";
    if (prediction.has_reason()) out << "Beware: " << prediction.reason() << ".\n";
  }
}

}  // namespace frg
