// What the daemon tells about systems without running a flow.
#pragma once

#include "server/jobs/engine.h"

namespace frg {

// The reply to a request that lacks its Wannier90 files.
std::optional<pb::SystemInfo> AskForFiles(const pb::DefineSystemRequest& request);

pb::SystemInfo Describe(const std::string& name, const System& system,
                        const SystemLabels& labels = {});
absl::StatusOr<pb::ListSystemsResponse> ListBuiltInSystems();

absl::StatusOr<pb::Bands> ComputeBands(const pb::BandsRequest& request, Engine& engine,
                                       const KeepGoing& keep_going);

}  // namespace frg
