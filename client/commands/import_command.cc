// import: our own exports of flows and models, and files in the NeuralFRG layout.
#include <iostream>

#include "absl/strings/str_join.h"
#include "client/context.h"
#include "client/files/export_reader.h"
#include "client/files/neuralfrg_reader.h"
#include "client/progress.h"
#include "client/report.h"
#include "common/status.h"

namespace frg {
namespace {

struct ImportOptions {
  std::filesystem::path file;
  std::string name;
  std::vector<std::string> input_names;
};

// Calls `read` with a function that sends a part, and says whether the daemon still listens.
template <typename Part, typename Response, typename Read>
Response Upload(Daemon& daemon,
                std::unique_ptr<grpc::ClientWriter<Part>> (Daemon::Stub::*method)(
                    grpc::ClientContext*, Response*),
                const Read& read) {
  Daemon::Call call(daemon);
  Response response;
  const auto writer = (daemon.stub().*method)(call.context(), &response);
  read([&](const Part& part) { return writer->Write(part); });
  writer->WritesDone();
  daemon.Check(writer->Finish());  // if a write has failed, this says why
  return response;
}

void ImportModel(Context& context, const ImportOptions& options) {
  const ModelFile file = ReadModelFile(options.file);
  const pb::Model model = Upload(context.daemon(), &Daemon::Stub::ImportModel, [&](auto send) {
    pb::DataPart part;
    (*part.mutable_model() = file.model).set_name(options.name);
    send(part);
    SendArrays(file.arrays, [&](const pb::ArrayChunk& chunk) {
      *part.mutable_chunk() = chunk;
      return send(part) ? absl::OkStatus() : absl::AbortedError("");
    }).IgnoreError();
  });
  context.Output(model, [&] { std::cout << "Imported model " << IdOf(model) << ".\n"; });
}

pb::Sweep ImportFlows(Daemon& daemon, Contents contents, ImportOptions& options) {
  ProgressLine progress;
  return Upload(daemon, &Daemon::Stub::Import, [&](auto send) {
    const auto take = [&](const pb::ImportPart& part, double share) {
      if (part.has_flow() || part.has_result()) progress.ShowBar(share, 1, "importing");
      if (part.has_header()) {
        options.input_names = {part.header().input_names().begin(),
                               part.header().input_names().end()};
      }
      return send(part);
    };
    if (contents == Contents::kFlows) {
      ReadExportedFlows(options.file, options.name, take);
    } else {
      ReadNeuralFrg(options.file, options.name, options.input_names, take);
    }
  });
}

void Import(Context& context, ImportOptions& options) {
  const Contents contents = ContentsOf(options.file);
  if (options.name.empty()) {
    options.name = options.file.stem().string();
    if (!Utf8()(options.name).empty()) Refuse("give --name for this file");
  }
  if (contents != Contents::kForeign && !options.input_names.empty()) {
    Refuse("inputs is for the NeuralFRG layout, and this file names its own");
  }
  if (contents == Contents::kModel) return ImportModel(context, options);
  Daemon& daemon = context.daemon();
  pb::Job job;
  pb::Sweep& sweep = *job.mutable_sweep() = ImportFlows(daemon, contents, options);
  for (pb::Flow& flow : daemon.FlowsOf(sweep.name())) *sweep.add_flows() = std::move(flow);
  Warn(job);
  context.Output(sweep, [&] {
    std::cout << "Imported " << sweep.flows_size() << (sweep.flows_size() == 1 ? " flow" : " flows")
              << " as " << sweep.name();
    if (sweep.shared()) {
      std::cout << ", with parameters and results.\n";
    } else {
      std::cout << ", with the inputs " << absl::StrJoin(options.input_names, ", ") << ".\n";
    }
  });
}

}  // namespace

void AddImportCommand(CLI::App& app, Context& context) {
  const auto [command, options] = context.Command(
      app, "import", "Store an exported flow, sweep or model, or another code's flows",
      "import data.h5 --name theirs", Import);
  command
      ->add_option("FILE", options->file, "HDF5 from `frgctl export`, or in the NeuralFRG layout")
      ->required();
  command->add_option("--name", options->name, "Of the new sweep or model (default: the file's)")
      ->check(Utf8());
  command->add_option("--inputs", options->input_names, "Names for the couplings, such as tprime,u")
      ->delimiter(',')
      ->check(Utf8());
}

}  // namespace frg
