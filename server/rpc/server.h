#pragma once

#include <grpcpp/server.h>

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/rpc/credentials.h"
#include "server/rpc/doorway.h"
#include "server/rpc/service.h"

namespace frg {

struct Listener {
  std::unique_ptr<grpc::Server> server;
  std::unique_ptr<Doorway> doorway;  // closes before the server that it feeds
};

// Serves the API, health checks and reflection over TLS. All but health checks need the token.
absl::StatusOr<Listener> Listen(const std::string& address, int port,
                                const Credentials& credentials, Service& service);

}  // namespace frg
