#include "client/daemon.h"

#include <grpcpp/grpcpp.h>
#include <grpcpp/security/tls_certificate_provider.h>
#include <grpcpp/security/tls_certificate_verifier.h>

#include <thread>

#include "absl/strings/match.h"
#include "common/descriptions.h"
#include "common/status.h"

namespace frg {
namespace {

namespace tls = grpc::experimental;

// Long enough for a reboot.
constexpr auto kPatience = std::chrono::minutes(10);

class PinnedCertificate final : public tls::ExternalCertificateVerifier {
 public:
  explicit PinnedCertificate(std::string chain) : chain_(std::move(chain)) {}

  bool Verify(tls::TlsCustomVerificationCheckRequest* request,
              std::function<void(grpc::Status)> /*callback*/, grpc::Status* status) override {
    const grpc::string_ref peer = request->peer_cert();
    if (peer.empty() || !chain_.starts_with({peer.data(), peer.size()})) {
      *status = {grpc::UNAUTHENTICATED, "unknown certificate"};
    }
    return true;  // decided at once
  }
  void Cancel(tls::TlsCustomVerificationCheckRequest* /*request*/) override {}

 private:
  std::string chain_;
};

}  // namespace

std::shared_ptr<grpc::Channel> OpenChannel(const pb::Connection& connection) {
  tls::TlsChannelCredentialsOptions options;
  // The pin replaces the checks of chain and name. Naming a root spares loading the system's.
  options.set_certificate_provider(
      std::make_shared<tls::StaticDataCertificateProvider>(connection.certificate()));
  options.watch_root_certs();
  options.set_verify_server_certs(false);
  options.set_check_call_host(false);
  options.set_certificate_verifier(
      tls::ExternalCertificateVerifier::Create<PinnedCertificate>(connection.certificate()));

  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5000);  // also the time allowed to connect
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 20'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetMaxReceiveMessageSize(64 << 20);
  return grpc::CreateCustomChannel(HostAndPort(connection.host(), connection.port()),
                                   tls::TlsCredentials(options), arguments);
}

Daemon::Call::Call(const Daemon& daemon) : cancel_(daemon.stop_, [this] { context_.TryCancel(); }) {
  context_.AddMetadata("authorization", "Bearer " + daemon.connection_.token());
}

Daemon::Daemon(std::filesystem::path connection_file, std::stop_token stop)
    : file_(std::move(connection_file)), stop_(std::move(stop)) {
  Connect();
}

void Daemon::Connect() {
  absl::StatusOr<pb::Connection> connection = ReadConnection(file_);
  if (!connection.ok() && !absl::IsInvalidArgument(connection.status())) {
    connection = absl::UnavailableError(
        absl::StrCat("no daemon: ", connection.status().message(),
                     "; run `frgctl start`, or give a copy of its connection file with --connect"));
  }
  connection_ = OrThrow(std::move(connection));
  stub_ = pb::Frg::NewStub(OpenChannel(connection_));
}

void Daemon::Check(const grpc::Status& status) const {
  if (status.ok()) return;
  if (stop_.stop_requested()) throw StatusError(absl::CancelledError("interrupted"));
  if (status.error_code() == grpc::CANCELLED) {
    throw StatusError(absl::UnavailableError(
        "the daemon ended the call: it is stopping, or this command stood still while other jobs "
        "needed its memory; run it again"));
  }
  if (status.error_code() == grpc::UNIMPLEMENTED) {
    throw StatusError(
        absl::FailedPreconditionError("the daemon is too old for this; upgrade frgd"));
  }
  if (status.error_code() != grpc::UNAVAILABLE) {
    throw StatusError({static_cast<absl::StatusCode>(status.error_code()), status.error_message()});
  }
  const std::string address = HostAndPort(connection_.host(), connection_.port());
  throw StatusError(absl::UnavailableError(
      absl::StrContains(status.error_message(), "unknown certificate")
          ? absl::StrCat("the server at ", address, " does not have the certificate in ",
                         file_.string(), "; run `frgctl start`, or copy its connection file again")
          : absl::StrCat("no daemon answers at ", address, " (from ", file_.string(),
                         ", written on ", connection_.machine(), "); run `frgctl start` there")));
}

const pb::ListSolversResponse& Daemon::Solvers() {
  if (!solvers_) solvers_ = Ask(&Stub::ListSolvers, {});
  return *solvers_;
}

const pb::Solver& Daemon::SolverOf(const pb::Parameters& parameters) {
  const pb::Solver* solver = BestSolver(Solvers().solvers(), parameters);
  return solver == nullptr ? pb::Solver::default_instance() : *solver;
}

pb::Job Daemon::Get(const std::string& id) { return Ask(&Stub::Get, JobNamed(id)); }

pb::Job Daemon::Watch(const std::string& id, const std::function<void(const pb::Job*)>& show) {
  pb::Job last;
  auto give_up = std::chrono::steady_clock::now() + kPatience;
  for (bool again = false; true; again = true) {
    const absl::Status status = Guarded([&] {
      if (again) Connect();  // the port may have changed
      Stream(&Stub::Watch, JobNamed(id), [&](const pb::Job& job) {
        give_up = std::chrono::steady_clock::now() + kPatience;
        show(&(last = job));
      });
      return absl::OkStatus();
    });
    if (status.ok()) return last;
    if (!absl::IsUnavailable(status) || std::chrono::steady_clock::now() > give_up) {
      throw StatusError(status);
    }
    show(nullptr);
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
}

std::vector<pb::Flow> Daemon::FlowsOf(const std::string& sweep) {
  std::vector<pb::Flow> flows;
  pb::ListFlowsRequest request;
  request.set_sweep(sweep);
  request.mutable_page()->set_page_size(1000);
  do {
    pb::ListFlowsResponse page = Ask(&Stub::ListFlows, request);
    for (pb::Flow& flow : *page.mutable_flows()) flows.push_back(std::move(flow));
    request.mutable_page()->set_page_token(page.next_page_token());
  } while (!request.page().page_token().empty());
  return flows;
}

}  // namespace frg
