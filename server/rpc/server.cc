#include "server/rpc/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <openssl/crypto.h>

#include "common/connection.h"

namespace frg {
namespace {

constexpr int kMaxRequestBytes = 64 << 20;  // holds the largest Wannier90 files
constexpr int kMaxCalls = 1000;

// Runs before a call's first message is read.
class TokenCheck final : public grpc::AuthMetadataProcessor {
 public:
  explicit TokenCheck(const std::string& token) : expected_("Bearer " + token) {}

  bool IsBlocking() const override { return false; }

  grpc::Status Process(const InputMetadata& metadata, grpc::AuthContext* /*context*/,
                       OutputMetadata* /*consumed*/, OutputMetadata* /*response*/) override {
    const auto path = metadata.find(":path");
    if (path != metadata.end() && path->second == "/grpc.health.v1.Health/Check") {
      return grpc::Status::OK;
    }
    const auto given = metadata.find("authorization");
    if (given != metadata.end() && given->second.size() == expected_.size() &&
        CRYPTO_memcmp(given->second.data(), expected_.data(), expected_.size()) == 0) {
      return grpc::Status::OK;
    }
    return {grpc::UNAUTHENTICATED, "the token is missing or wrong; it is in the connection file"};
  }

 private:
  std::string expected_;
};

}  // namespace

absl::StatusOr<Listener> Listen(const std::string& address, int port,
                                const Credentials& credentials, Service& service) {
  absl::StatusOr<std::unique_ptr<Doorway>> doorway = Doorway::Open(address, port);
  if (!doorway.ok()) {
    const std::string cause =
        absl::IsNotFound(doorway.status())
            ? absl::StrCat("--listen ", address, " is not this machine")
            : absl::StrCat("--port ", port, " is in use or not allowed (0 takes a free one)");
    return absl::FailedPreconditionError(absl::StrCat("cannot listen on ",
                                                      HostAndPort(address, port), ": ", cause, "; ",
                                                      doorway.status().message()));
  }

  grpc::SslServerCredentialsOptions tls;
  tls.pem_key_cert_pairs.push_back({credentials.private_key, credentials.certificate});
  const auto secured = grpc::SslServerCredentials(tls);
  secured->SetAuthMetadataProcessor(std::make_shared<TokenCheck>(credentials.token));
  grpc::ResourceQuota quota;
  quota.SetMaxThreads(kMaxCalls);

  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  const std::shared_ptr acceptor = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, secured);
  builder
      .AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5000)
      // Otherwise an import that waits for its memory is sent tens of megabytes ahead.
      .AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0)
      .AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 4 << 20)
      .SetMaxReceiveMessageSize(kMaxRequestBytes)
      .SetResourceQuota(quota)
      .RegisterService(&service);
  Listener listener{.server = builder.BuildAndStart(), .doorway = *std::move(doorway)};
  if (!listener.server) {
    return absl::FailedPreconditionError("gRPC cannot use the certificate and key");
  }
  listener.doorway->Admit([acceptor](int socket, int connection) {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters accepted;
    accepted.listener_fd = socket;
    accepted.fd = connection;
    acceptor->HandleNewConnection(&accepted);
  });
  return listener;
}

}  // namespace frg
