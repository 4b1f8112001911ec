#include "server/rpc/service.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

#include "common/result_rows.h"
#include "server/analysis/catalogue.h"
#include "server/analysis/directory.h"
#include "server/analysis/dmd_request.h"
#include "server/analysis/fallback.h"
#include "server/analysis/insight.h"
#include "server/analysis/prediction.h"
#include "server/analysis/system_summary.h"
#include "server/jobs/export.h"
#include "server/jobs/importer.h"
#include "server/rpc/stalls.h"

namespace frg {
namespace {

absl::Status Written(bool open) {
  return open ? absl::OkStatus() : absl::UnavailableError("the stream is closed");
}

using Context = grpc::ServerContext;
using google::protobuf::Empty;

class Handlers final : public Service {
 public:
  explicit Handlers(Engine& engine)
      : engine_(engine),
        models_(engine),
        directory_(engine, models_),
        fallback_(engine),
        stalls_([&engine](std::thread::id call) { return engine.scheduler().IsHeldUpBy(call); }) {}

  void Stop() override {
    stopping_ = true;
    engine_.changes().Notify();
  }

  grpc::Status Submit(Context* context, const pb::SubmitRequest* request, pb::Flow* flow) override {
    return Answer(context, flow, [&]() -> absl::StatusOr<pb::Flow> {
      const pb::Check check = request->converge() ? pb::CONVERGING : pb::CHECK_UNSPECIFIED;
      FRG_ASSIGN_OR_RETURN(FlowRecord record,
                           engine_.queue().Prepare(request->parameters(), request->keep(), check));
      return engine_.queue().Submit(std::move(record), request->request_id());
    });
  }

  grpc::Status CreateSweep(Context* context, const pb::CreateSweepRequest* request,
                           pb::Sweep* sweep) override {
    return Answer(context, sweep,
                  [&] { return directory_.CreateSweep(*request, WhileWanted(context)); });
  }

  grpc::Status ListSolvers(Context* /*context*/, const Empty* /*empty*/,
                           pb::ListSolversResponse* response) override {
    for (const Solver& solver : Solvers()) *response->add_solvers() = solver.description;
    return grpc::Status::OK;
  }

  grpc::Status DefineSystem(Context* context, const pb::DefineSystemRequest* request,
                            pb::SystemInfo* info) override {
    return Answer(context, info, [&]() -> absl::StatusOr<pb::SystemInfo> {
      if (const std::optional<pb::SystemInfo> question = AskForFiles(*request)) return *question;
      const auto shown = engine_.scheduler().Show([] { return "a system is being read"; });
      FRG_ASSIGN_OR_RETURN(const System::Pointer system, engine_.systems().Define(*request));
      return Describe(request->name(), *system, engine_.systems().LabelsOf(system->id()));
    });
  }

  grpc::Status SummariseSystem(Context* context, const pb::Parameters* request,
                               pb::SystemSummary* summary) override {
    return Answer(context, summary, [&] {
      const auto shown = engine_.scheduler().Show([] { return "a system is being looked at"; });
      return Summarise(*request, engine_.systems().Finder());
    });
  }

  grpc::Status ListSystems(Context* context, const Empty* /*empty*/,
                           pb::ListSystemsResponse* response) override {
    return Answer(context, response, ListBuiltInSystems);
  }

  grpc::Status GetBands(Context* context, const pb::BandsRequest* request,
                        pb::Bands* bands) override {
    return Answer(context, bands,
                  [&] { return ComputeBands(*request, engine_, WhileWanted(context)); });
  }

  grpc::Status Get(Context* context, const pb::JobRequest* request, pb::Job* job) override {
    return Answer(context, job, [&] { return directory_.Get(request->id()); });
  }

  grpc::Status Watch(Context* context, const pb::JobRequest* request,
                     grpc::ServerWriter<pb::Job>* writer) override {
    return Handle(context, [&] {
      return directory_.Watch(request->id(), WhileWanted(context),
                              [&](const pb::Job& job) { return Written(writer->Write(job)); });
    });
  }

  grpc::Status Cancel(Context* context, const pb::JobRequest* request, pb::Job* job) override {
    return Answer(context, job, [&] { return directory_.Cancel(request->id()); });
  }

  grpc::Status Delete(Context* context, const pb::JobRequest* request, Empty* /*empty*/) override {
    return Handle(context, [&] { return directory_.Remove(request->id(), WhileWanted(context)); });
  }

  grpc::Status ListFlows(Context* context, const pb::ListFlowsRequest* request,
                         pb::ListFlowsResponse* response) override {
    return Answer(context, response, [&] { return engine_.ListFlows(*request); });
  }

  grpc::Status ListSweeps(Context* context, const pb::Page* page,
                          pb::ListSweepsResponse* response) override {
    return Answer(context, response, [&] { return engine_.ListSweeps(*page); });
  }

  grpc::Status GetTable(Context* context, const pb::TableRequest* request,
                        grpc::ServerWriter<pb::FlowTable>* writer) override {
    constexpr int kRowsPerPart = 1000;
    const auto send = [&](const pb::ListFlowsResponse& page) {
      return Written(writer->Write(ToColumns(page.flows())));
    };
    return Handle(context, [&] {
      if (request->sweep().empty() == request->flows().empty()) {
        return Invalid("give either a sweep or flows");
      }
      pb::ListFlowsResponse page;
      if (request->sweep().empty()) {
        for (uint32_t id : request->flows()) {
          if (page.flows_size() == kRowsPerPart) FRG_RETURN_IF_ERROR(send(std::exchange(page, {})));
          FRG_ASSIGN_OR_RETURN(const pb::Job job, engine_.Get(std::to_string(id)));
          *page.add_flows() = job.flow();
        }
        return send(page);
      }
      pb::ListFlowsRequest list;
      list.set_sweep(request->sweep());
      list.mutable_page()->set_page_size(kRowsPerPart);
      do {
        FRG_ASSIGN_OR_RETURN(page, engine_.ListFlows(list));
        FRG_RETURN_IF_ERROR(send(page));
        list.mutable_page()->set_page_token(page.next_page_token());
      } while (!page.next_page_token().empty());
      return absl::OkStatus();
    });
  }

  grpc::Status Shutdown(Context* /*context*/, const Empty* /*request*/, Empty* /*empty*/) override {
    kill(getpid(), SIGTERM);
    return grpc::Status::OK;
  }

  grpc::Status GetStatus(Context* context, const Empty* /*empty*/,
                         pb::DaemonStatus* status) override {
    return Answer(context, status, [&] { return engine_.Status(); });
  }

  grpc::Status ReadFlow(Context* context, const pb::ReadFlowRequest* request,
                        grpc::ServerWriter<pb::DataPart>* writer) override {
    return Handle(context, [&] {
      return ExportFlow(engine_, *request, WhileWanted(context), SenderTo(context, writer));
    });
  }

  grpc::Status ReadFlows(Context* context, const pb::ReadFlowsRequest* request,
                         grpc::ServerWriter<pb::DataPart>* writer) override {
    for (const pb::ReadFlowRequest& flow : request->flows()) {
      if (grpc::Status status = ReadFlow(context, &flow, writer); !status.ok()) return status;
    }
    return grpc::Status::OK;
  }

  grpc::Status Import(Context* context, grpc::ServerReader<pb::ImportPart>* reader,
                      pb::Sweep* sweep) override {
    return Answer(context, sweep, [&]() -> absl::StatusOr<pb::Sweep> {
      Importer importer(engine_, WhileWanted(context));
      for (pb::ImportPart part; !importer.done();) {
        if (!stalls_.Transfer(*context, [&] { return reader->Read(&part); })) {
          return Invalid("the import has no end part; nothing was stored");
        }
        FRG_RETURN_IF_ERROR(importer.Add(part));
      }
      return engine_.sweeps().Get(importer.name());
    });
  }

  grpc::Status Backup(Context* context, const Empty* /*empty*/,
                      grpc::ServerWriter<pb::FileChunk>* writer) override {
    return Handle(context, [&] {
      return engine_.Backup(WhileWanted(context), [&](const std::string& data) {
        pb::FileChunk chunk;
        chunk.set_data(data);
        return Written(writer->Write(chunk));
      });
    });
  }

  grpc::Status Decompose(Context* context, const pb::DecomposeRequest* request,
                         grpc::ServerWriter<pb::DataPart>* writer) override {
    return Handle(context, [&] {
      return DecomposeFlows({engine_, WhileWanted(context)}, *request, SenderTo(context, writer));
    });
  }

  grpc::Status Train(Context* context, const pb::TrainRequest* request, pb::Model* model) override {
    return Answer(context, model, [&] { return directory_.Train(*request, WhileWanted(context)); });
  }

  grpc::Status Predict(Context* context, const pb::PredictRequest* request,
                       grpc::ServerWriter<pb::DataPart>* writer) override {
    return Handle(context, [&] {
      FRG_ASSIGN_OR_RETURN(const auto surrogate, models_.Load(request->model()));
      return frg::Predict({engine_, WhileWanted(context)}, fallback_, *surrogate, *request,
                          SenderTo(context, writer));
    });
  }

  grpc::Status Analyse(Context* context, const pb::AnalyseRequest* request,
                       pb::Analysis* analysis) override {
    return Answer(context, analysis,
                  [&] { return frg::Analyse(*OrThrow(models_.Load(request->model())), *request); });
  }

  grpc::Status ListModels(Context* context, const pb::Page* page,
                          pb::ListModelsResponse* response) override {
    return Answer(context, response, [&] { return models_.List(*page); });
  }

  grpc::Status ExportModel(Context* context, const pb::JobRequest* request,
                           grpc::ServerWriter<pb::DataPart>* writer) override {
    return Handle(context, [&] {
      FRG_ASSIGN_OR_RETURN(const auto surrogate, models_.Load(request->id()));
      pb::DataPart part;
      FRG_ASSIGN_OR_RETURN(*part.mutable_model(), models_.ForExport(*surrogate));
      FRG_RETURN_IF_ERROR(Written(writer->Write(part)));
      return SendArrays(surrogate->Save(), [&](const pb::ArrayChunk& chunk) {
        *part.mutable_chunk() = chunk;
        return Written(writer->Write(part));
      });
    });
  }

  grpc::Status ImportModel(Context* context, grpc::ServerReader<pb::DataPart>* reader,
                           pb::Model* model) override {
    return Answer(context, model, [&]() -> absl::StatusOr<pb::Model> {
      pb::DataPart header;
      if (!reader->Read(&header) || !header.has_model()) {
        return Invalid("the stream must start with the model");
      }
      ArrayCollector collector(engine_.scheduler().memory_budget() / 4);
      for (pb::DataPart part; reader->Read(&part);) {
        FRG_RETURN_IF_ERROR(collector.Add(part.chunk()));
      }
      FRG_ASSIGN_OR_RETURN(Arrays arrays, std::move(collector).Finish());
      return models_.Import(header.model(), std::move(arrays));
    });
  }

 private:
  KeepGoing WhileWanted(Context* context) const {
    return [this, context] {
      if (stopping_) return absl::UnavailableError("the daemon is stopping");
      return context->IsCancelled() ? absl::CancelledError("the caller has left")
                                    : absl::OkStatus();
    };
  }

  // Runs `body` until the call is no longer wanted.
  template <typename Body>
  grpc::Status Handle(Context* context, const Body& body) const {
    const absl::Status status = Stoppable(WhileWanted(context), body);
    // gRPC replaces a status whose text is over 8 KB by another error.
    return {static_cast<grpc::StatusCode>(status.code()),
            std::string(status.message().substr(0, 2000))};
  }

  // The same for one that gives the response.
  template <typename Response, typename Body>
  grpc::Status Answer(Context* context, Response* response, const Body& body) const {
    return Handle(context, [&] {
      FRG_ASSIGN_OR_RETURN(*response, body());
      return absl::OkStatus();
    });
  }

  // Small parts are not coalesced: with set_buffer_hint, a synchronous Write stalls.
  ArraySender SenderTo(Context* context, grpc::ServerWriter<pb::DataPart>* writer) {
    return ArraySender([=, this](const pb::DataPart& part) {
      return Written(stalls_.Transfer(*context, [&] { return writer->Write(part); }));
    });
  }

  Engine& engine_;
  Models models_;
  JobDirectory directory_;
  Fallback fallback_;
  StallWatch stalls_;
  std::atomic<bool> stopping_ = false;
};

}  // namespace

std::unique_ptr<Service> NewService(Engine& engine) { return std::make_unique<Handlers>(engine); }

}  // namespace frg
