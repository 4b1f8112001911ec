#pragma once

#include <atomic>

#include "frg/v1/service.grpc.pb.h"
#include "server/analysis/directory.h"
#include "server/analysis/fallback.h"
#include "server/jobs/export.h"
#include "server/rpc/default_names.h"
#include "server/rpc/stalls.h"

namespace frg {

// Translates calls for the engine; service.proto documents them.
class Service final : public pb::Frg::Service {
 public:
  using Context = grpc::ServerContext;
  using Empty = google::protobuf::Empty;

  explicit Service(Engine& engine);

  // Makes calls that wait or stream end with UNAVAILABLE.
  void Stop();

  grpc::Status Submit(Context* context, const pb::SubmitRequest* request, pb::Flow* flow) override;
  grpc::Status CreateSweep(Context* context, const pb::CreateSweepRequest* request,
                           pb::Sweep* sweep) override;
  grpc::Status DefineSystem(Context* context, const pb::DefineSystemRequest* request,
                            pb::SystemInfo* info) override;
  grpc::Status SummariseSystem(Context* context, const pb::Parameters* request,
                               pb::SystemSummary* summary) override;
  grpc::Status ListSolvers(Context* context, const Empty* empty,
                           pb::ListSolversResponse* response) override;
  grpc::Status ListSystems(Context* context, const Empty* empty,
                           pb::ListSystemsResponse* response) override;
  grpc::Status GetBands(Context* context, const pb::BandsRequest* request,
                        pb::Bands* bands) override;
  grpc::Status Get(Context* context, const pb::JobRequest* request, pb::Job* job) override;
  grpc::Status Watch(Context* context, const pb::JobRequest* request,
                     grpc::ServerWriter<pb::Job>* writer) override;
  grpc::Status Cancel(Context* context, const pb::JobRequest* request, pb::Job* job) override;
  grpc::Status Delete(Context* context, const pb::JobRequest* request, Empty* empty) override;
  grpc::Status ListFlows(Context* context, const pb::ListFlowsRequest* request,
                         pb::ListFlowsResponse* response) override;
  grpc::Status ListSweeps(Context* context, const pb::Page* page,
                          pb::ListSweepsResponse* response) override;
  grpc::Status GetTable(Context* context, const pb::TableRequest* request,
                        grpc::ServerWriter<pb::FlowTable>* writer) override;
  grpc::Status Shutdown(Context* context, const Empty* request, Empty* empty) override;
  grpc::Status GetStatus(Context* context, const Empty* empty, pb::DaemonStatus* status) override;
  grpc::Status ReadFlow(Context* context, const pb::ReadFlowRequest* request,
                        grpc::ServerWriter<pb::DataPart>* writer) override;
  grpc::Status ReadFlows(Context* context, const pb::ReadFlowsRequest* request,
                         grpc::ServerWriter<pb::DataPart>* writer) override;
  grpc::Status Import(Context* context, grpc::ServerReader<pb::ImportPart>* reader,
                      pb::Sweep* sweep) override;
  grpc::Status Backup(Context* context, const Empty* empty,
                      grpc::ServerWriter<pb::FileChunk>* writer) override;
  grpc::Status Decompose(Context* context, const pb::DecomposeRequest* request,
                         grpc::ServerWriter<pb::DataPart>* writer) override;
  grpc::Status Train(Context* context, const pb::TrainRequest* request, pb::Model* model) override;
  grpc::Status Predict(Context* context, const pb::PredictRequest* request,
                       grpc::ServerWriter<pb::DataPart>* writer) override;
  grpc::Status Analyse(Context* context, const pb::AnalyseRequest* request,
                       pb::Analysis* analysis) override;
  grpc::Status ListModels(Context* context, const pb::Page* page,
                          pb::ListModelsResponse* response) override;
  grpc::Status ExportModel(Context* context, const pb::JobRequest* request,
                           grpc::ServerWriter<pb::DataPart>* writer) override;
  grpc::Status ImportModel(Context* context, grpc::ServerReader<pb::DataPart>* reader,
                           pb::Model* model) override;

 private:
  KeepGoing WhileWanted(Context* context) const;
  // These run `body` until the call is no longer wanted. The second one's gives the response.
  template <typename Body>
  grpc::Status Handle(Context* context, const Body& body) const;
  template <typename Response, typename Body>
  grpc::Status Answer(Context* context, Response* response, const Body& body) const;
  ArraySender SenderTo(Context* context, grpc::ServerWriter<pb::DataPart>* writer);

  Engine& engine_;
  Models models_;
  JobDirectory directory_;
  DefaultNames names_;
  Fallback fallback_;
  StallWatch stalls_;
  std::atomic<bool> stopping_ = false;
};

}  // namespace frg
