// export and backup.
#include <google/protobuf/struct.pb.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <iostream>

#include "client/commands/output_options.h"
#include "client/context.h"
#include "client/progress.h"
#include "client/report.h"
#include "common/numbers.h"
#include "common/status.h"

namespace frg {
namespace {

struct DataOptions {
  std::string id;
  OutputOptions output;
  std::string layout = "frgd";
  bool partial = false;
  bool no_vertices = false;
};

void ReportWritten(const Context& context, const std::filesystem::path& path,
                   google::protobuf::Struct result) {
  const auto bytes = std::filesystem::file_size(path);
  (*result.mutable_fields())["file"].set_string_value(path.string());
  (*result.mutable_fields())["bytes"].set_number_value(static_cast<double>(bytes));
  context.Output(result,
                 [&] { std::cout << "Wrote " << path.string() << " (" << bytes << " bytes).\n"; });
}

std::vector<pb::Flow> FlowsToExport(Context& context, const pb::Job& job, bool partial) {
  if (!partial || job.has_flow()) RequireSuccess(context.Wait(job));
  if (job.has_flow()) return {context.daemon().Get(IdOf(job)).flow()};
  std::vector<pb::Flow> flows = context.daemon().FlowsOf(IdOf(job));
  const size_t left_out = std::erase_if(
      flows, [&](const pb::Flow& flow) { return partial && flow.state() != pb::SUCCEEDED; });
  if (flows.empty()) throw StatusError(absl::AbortedError("the sweep has no finished flow"));
  if (left_out > 0) {
    std::cerr << "This leaves out " << left_out << " of " << left_out + flows.size()
              << " flows. With --json, export lists the numbers of those in the file.\n";
  }
  return flows;
}

// Evenly spaced over all the flows.
std::vector<double> CommonTimes(const std::vector<pb::Flow>& flows, const pb::Sampling& sampling) {
  if (sampling.snapshots() < 2 || sampling.snapshots() > kMaxSnapshots) {
    Refuse("layout is neuralfrg, which takes 2 to ", kMaxSnapshots,
           " --snapshots, no --scale, and a .h5 file");
  }
  double start = flows.front().start_time();
  double stop = start;
  for (const pb::Flow& flow : flows) {
    start = std::min(start, flow.start_time());
    stop = std::max(stop, flow.final_time());
  }
  return EvenTimes(start, stop, sampling.snapshots());
}

void ExportModel(Context& context, const DataOptions& options) {
  if (KindOf(options.output.path) != FileKind::kHdf5) {
    Refuse("output is for a model, so must end in .h5");
  }
  const auto file = options.output.Open();
  context.daemon().Stream(&Daemon::Stub::ExportModel, JobNamed(options.id),
                          [&](const pb::DataPart& part) { file->Add(part); });
  file->Commit();
  ReportWritten(context, options.output.path, {});
}

void Export(Context& context, DataOptions& options) {
  const FileKind kind = KindOf(options.output.path);
  const pb::Job job = context.daemon().Get(options.id);
  Warn(job);
  if (job.has_model()) return ExportModel(context, options);
  const std::vector<pb::Flow> flows = FlowsToExport(context, job, options.partial);
  const bool common = options.layout == "neuralfrg";
  const bool on_patches = flows.front().parameters().has_nk();
  if (common && !on_patches) Refuse("layout is neuralfrg, which holds vertices on patches alone");
  if (options.no_vertices && (common || kind == FileKind::kNpy)) {
    Refuse("--no-vertices would leave nothing in this kind of file");
  }
  // Couplings between bonds take megabytes for each snapshot.
  OutputOptions& output = options.output;
  if (!on_patches && kind == FileKind::kHdf5 && !output.scale) {
    output.snapshots = output.snapshots.value_or(1);
  }
  pb::ReadFlowRequest request;
  request.set_order(kind == FileKind::kHdf5);
  if (request.order() && NamesASystem(flows.front().parameters()) && HasScale(flows.front()))
    request.add_derived("contenders");
  *request.mutable_sampling() = options.output.Sampling();
  request.set_omit_vertices(kind == FileKind::kCsv || options.no_vertices);
  request.set_observables(kind != FileKind::kNpy && !common);
  std::vector<double> times;
  if (common) {
    times = CommonTimes(flows, kind == FileKind::kHdf5 ? request.sampling() : pb::Sampling());
  }
  const auto file =
      common ? NewNeuralFrgFile(options.output.path, flows, times)
             : options.output.Open(job.has_sweep() ? std::optional(flows.size()) : std::nullopt);

  google::protobuf::Struct result;
  auto& ids = *(*result.mutable_fields())["flows"].mutable_list_value();
  ProgressLine progress;
  const auto receive = [&](const pb::DataPart& part) {
    if (part.has_flow()) {
      progress.ShowBar(ids.values_size(), static_cast<double>(flows.size()), "exporting");
      if (const uint32_t asked = flows.at(ids.values_size()).id(); asked != part.flow().id()) {
        std::cerr << "Flow " << asked << " is from an older solver and its vertex is gone; "
                  << "this is the new result, flow " << part.flow().id() << ".\n";
      }
      ids.add_values()->set_number_value(part.flow().id());
    }
    file->Add(part);
  };
  constexpr int kFlowsPerCall = 100;  // with the most times each, they still fit one request
  pb::ReadFlowsRequest batch;
  for (const pb::Flow& flow : flows) {
    request.set_id(flow.id());
    if (common) {
      *request.mutable_sampling()->mutable_times()->mutable_values() = {
          std::lower_bound(times.begin(), times.end(), flow.start_time()),
          std::upper_bound(times.begin(), times.end(), flow.final_time() + 1e-9)};
    }
    *batch.add_flows() = request;
    if (batch.flows_size() == kFlowsPerCall || &flow == &flows.back()) {
      context.daemon().Stream(&Daemon::Stub::ReadFlows, std::exchange(batch, {}), receive);
    }
  }
  file->Commit();
  progress.Clear();
  ReportWritten(context, options.output.path, result);
}

void Backup(Context& context, DataOptions& options) {
  umask(0077);
  const AtomicFile file(options.output.path);
  if (std::filesystem::exists(file.target().parent_path() / "frg.db-wal")) {
    Refuse("output is in a running daemon's FRG_HOME, but a backup belongs elsewhere");
  }
  std::ofstream out(file.partial(), std::ios::binary);
  const auto check = [&] { OrThrow(out ? absl::OkStatus() : file.WriteError()); };
  context.daemon().Stream(&Daemon::Stub::Backup, {}, [&](const pb::FileChunk& chunk) {
    out << chunk.data();
    check();
  });
  out.close();
  check();
  OrThrow(file.Commit());
  ReportWritten(context, options.output.path, {});
}

}  // namespace

void AddDataCommands(CLI::App& app, Context& context) {
  const auto [write, to] =
      context.Command(app, "export", "Write a flow, a sweep or a model to a file",
                      "export 1 -o vertex.npy --scale 0.1", Export);
  write->add_option("ID", to->id, "A flow's number, a sweep's name, or MODEL[@VERSION]")
      ->required()
      ->check(Utf8());
  to->output.Declare(*write, ".npy: the vertex; .csv: susceptibilities and eigenvalues; .h5: both");
  write->get_option("-o")->required();
  to->output.DeclareSnapshots(*write);
  write->add_option("--layout", to->layout, "Of a .h5 file")
      ->check(CLI::IsMember({"frgd", "neuralfrg"}));
  write->add_flag("--no-vertices,--no-couplings", to->no_vertices,
                  "Leave them out of a .h5 file, which keeps susceptibilities and modes");
  write->add_flag("--partial", to->partial,
                  "Take a sweep's finished flows, and leave out the rest");

  const auto [backup, copy] = context.Command(
      app, "backup", "Copy the database while the daemon runs", "backup -o frg-backup.db", Backup);
  backup->add_option("-o,--output", copy->output.path, "The copy")->type_name("FILE")->required();
}

}  // namespace frg
