#pragma once

#include <memory>

#include "frg/v1/service.grpc.pb.h"
#include "server/jobs/engine.h"

namespace frg {

// Translates calls for the engine; service.proto documents them.
class Service : public pb::Frg::Service {
 public:
  // Makes calls that wait or stream end with UNAVAILABLE.
  virtual void Stop() = 0;
};

std::unique_ptr<Service> NewService(Engine& engine);

}  // namespace frg
