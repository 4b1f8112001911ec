// dmd.
#include <iostream>

#include "absl/strings/str_format.h"
#include "client/commands/output_options.h"
#include "client/context.h"
#include "client/table.h"

namespace frg {
namespace {

struct DmdOptions {
  std::vector<std::string> ids;
  pb::DecomposeRequest request;
  OutputOptions output;
};

bool IsReal(const pb::Complex& z) { return std::abs(z.imag()) <= 1e-6 * std::abs(z.real()); }

// Of `z` and its conjugate, if that is a mode too.
std::string ComplexText(const pb::Complex& z, bool pair) {
  if (IsReal(z)) return absl::StrFormat("%.4g", z.real());
  return pair ? absl::StrFormat("%.4g +- %.4gi", z.real(), std::abs(z.imag()))
              : absl::StrFormat("%.4g%+.4gi", z.real(), z.imag());
}

// `span` is the range of l in the reconstructed flow, if there is one.
void PrintModes(const pb::Dmd& dmd, std::optional<double> span) {
  std::vector<std::string> columns = {"mode", "channel", "rate per unit l", "eigenvalue", "weight"};
  if (span) columns.insert(columns.end(), {"size at the start", "at the stop"});
  Table table(columns);
  for (int j = 0; j < dmd.rank(); ++j) {
    const pb::Complex& z = dmd.eigenvalues(j);
    const bool pair =
        !IsReal(z) && j + 1 < dmd.rank() &&
        std::abs(z.imag() + dmd.eigenvalues(j + 1).imag()) < 1e-4 * std::abs(z.imag());
    Table::Row row = {pair ? absl::StrCat(j, ", ", j + 1) : absl::StrCat(j), dmd.modes(j).channel(),
                      ComplexText(dmd.rates(j), pair), ComplexText(z, pair),
                      absl::StrFormat("%.3g", dmd.modes(j).weight())};
    if (span) {
      const double size = std::hypot(dmd.amplitudes(j).real(), dmd.amplitudes(j).imag());
      for (double l : {0.0, *span}) {
        row.emplace_back(
            absl::StrFormat("%.4f", std::exp(std::log(size) + dmd.rates(j).real() * l)));
      }
    }
    table.Add(row);
    if (pair) ++j;
  }
  table.Print(std::cout << "\n");
}

void PrintDmd(Daemon& daemon, const pb::Dmd& dmd) {
  std::cout << absl::StrFormat("DMD (%s) of %d flow%s at rank %d, with a step of %.4g in l.\n",
                               dmd.method(), dmd.flows_size(), dmd.flows_size() > 1 ? "s" : "",
                               dmd.rank(), dmd.step());
  std::cout << absl::StrFormat("Relative error %.3g, by %s", dmd.relative_error(),
                               dmd.reconstruction());
  if (dmd.has_reconstructed()) {
    std::cout << absl::StrFormat(
        ", for flow %d (amplitudes %.3g, projection %.3g; last snapshot %.3g)", dmd.reconstructed(),
        dmd.amplitudes_error(), dmd.projection_error(), dmd.last_snapshot_error());
  }
  std::cout << ".\n";
  for (const std::string& note : dmd.notes()) std::cout << note << "\n";

  std::optional<double> span;
  if (dmd.has_reconstructed()) {
    span = daemon.Get(std::to_string(dmd.reconstructed())).flow().final_time() - dmd.start_time();
  }
  PrintModes(dmd, span);
  if (dmd.curve().empty()) return;
  Table curve({"rank", "relative error", "best possible"});
  for (const auto& entry : dmd.curve()) {
    curve.Add({1.0 * entry.rank(), entry.relative_error(), entry.best_possible()});
  }
  curve.Print(std::cout << "\n");
}

void Dmd(Context& context, DmdOptions& options) {
  pb::DecomposeRequest& request = options.request;
  for (const std::string& id : options.ids) request.add_ids(id);
  if (options.output.snapshots) request.set_snapshots(*options.output.snapshots);

  std::unique_ptr<ArrayFile> file;
  if (!options.output.path.empty()) {
    file = options.output.Open();
    request.set_send_modes(KindOf(options.output.path) == FileKind::kHdf5);
    const pb::Job first = context.daemon().Get(options.ids.front());
    const bool single = options.ids.size() == 1 && first.sweep().counts().total() <= 1;
    if (single || request.has_apply() || options.output.scale || !request.send_modes()) {
      *request.mutable_sampling() = options.output.Sampling();
    }
  }
  pb::Dmd dmd;
  context.daemon().Stream(&Daemon::Stub::Decompose, request, [&](const pb::DataPart& part) {
    if (part.has_dmd()) dmd = part.dmd();
    if (file) file->Add(part);
  });
  if (file) file->Commit();
  context.Output(dmd, [&] { PrintDmd(context.daemon(), dmd); });
}

}  // namespace

void AddDmdCommand(CLI::App& app, Context& context) {
  const auto [command, options] = context.Command(app, "dmd", "Decompose flows into dynamic modes",
                                                  "dmd 1 --rank 8 -o modes.h5", Dmd);
  command->add_option("ID", options->ids, "Flows' numbers or sweeps' names")
      ->required()
      ->check(Utf8());
  pb::DecomposeRequest& request = options->request;
  AddField(*command, request, "--rank", "Number of modes");
  AddField(*command, request, "--tolerance",
           "Or the error to reach (default 1e-3, or 0.02 for several flows)")
      ->excludes("--rank");
  command->add_option("--snapshots", options->output.snapshots,
                      "To fit, and to write (default 32)");
  AddField(*command, request, "--method", "optimized (default for one flow), exact or sparse");
  AddField(*command, request, "--apply", "Reconstruct this flow from the modes")->type_name("ID");
  AddField(*command, request, "--reconstruction",
           "amplitudes (default for the modes' own flow) or projection");
  AddField(*command, request, "--curve", "Also give the error at every rank");
  options->output.Declare(*command, ".npy: the reconstruction, as for export; .h5: the modes too");
}

}  // namespace frg
