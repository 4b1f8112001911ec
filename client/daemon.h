// The client's end of the connection. Errors are thrown as StatusError.
#pragma once

#include <grpcpp/client_context.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "common/connection.h"
#include "frg/v1/service.grpc.pb.h"

namespace frg {

// Trusts only the connection's own certificate, whoever signed it.
std::shared_ptr<grpc::Channel> OpenChannel(const pb::Connection& connection);

class Daemon {
 public:
  using Stub = pb::Frg::Stub;

  // One call: it carries the token, and is cancelled when `stop` is requested.
  class Call {
   public:
    explicit Call(const Daemon& daemon);
    grpc::ClientContext* context() { return &context_; }

   private:
    grpc::ClientContext context_;
    std::stop_callback<std::function<void()>> cancel_;
  };

  explicit Daemon(std::filesystem::path connection_file, std::stop_token stop = {});

  template <typename Request, typename Response>
  Response Ask(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
               const std::type_identity_t<Request>& request) {
    Response response;
    Check((stub_.get()->*method)(Call(*this).context(), request, &response));
    return response;
  }

  template <typename Request, typename Response, typename Receive>
  void Stream(std::unique_ptr<grpc::ClientReader<Response>> (Stub::*method)(grpc::ClientContext*,
                                                                            const Request&),
              const std::type_identity_t<Request>& request, const Receive& receive) {
    Call call(*this);
    const auto reader = (stub_.get()->*method)(call.context(), request);
    for (Response response; reader->Read(&response);) receive(response);
    Check(reader->Finish());
  }

  pb::Job Get(const std::string& id);
  // Follows a job to its end, and waits for a daemon that is away; `show` then gets null.
  pb::Job Watch(const std::string& id, const std::function<void(const pb::Job*)>& show);
  // All pages.
  std::vector<pb::Flow> FlowsOf(const std::string& sweep);

  // Asked for once.
  const pb::ListSolversResponse& Solvers();
  // Of the solver that these parameters go to; blank if the daemon lacks it.
  const pb::Solver& SolverOf(const pb::Parameters& parameters);

  Stub& stub() { return *stub_; }
  void Check(const grpc::Status& status) const;

 private:
  void Connect();

  std::filesystem::path file_;
  std::stop_token stop_;
  pb::Connection connection_;
  std::unique_ptr<Stub> stub_;
  std::optional<pb::ListSolversResponse> solvers_;
};

inline pb::JobRequest JobNamed(const std::string& id) {
  pb::JobRequest request;
  request.set_id(id);
  return request;
}

}  // namespace frg
