// What the flows with one Parameters::BandKey() share.
#pragma once

#include <tbb/collaborative_call_once.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "server/solver/problem.h"
#include "server/solver/unity/equation/layout.h"
#include "server/solver/unity/equation/shared_map.h"
#include "server/solver/unity/loops/loop_table.h"
#include "server/solver/unity/parameters.h"

namespace frg::unity {

// The layout of a flow's frames. It finds the symmetry, and computes no loops. The parameters must
// have passed Check().
absl::StatusOr<Layout> LayoutOf(const Parameters& parameters, bool use_symmetry = true);

// Thread-safe. It starts empty, and grows as flows need it.
class Tables final : public frg::Tables {
 public:
  // An interaction may break a symmetry of the bands, so there is one of these for each symmetry.
  struct Shared {
    Shared(const Parameters& parameters, Layout layout);

    Layout layout;
    SharedMap entries;
    LoopTable loops;
  };

  // Throws StatusError.
  const Shared& For(const Parameters& parameters, Layout layout) const;

  size_t bytes() const override;

 private:
  struct Slot {
    tbb::collaborative_once_flag once;
    std::unique_ptr<const Shared> shared;
    std::atomic<bool> ready = false;
  };

  mutable std::mutex mutex_;
  mutable std::map<std::string, Slot> slots_;
};

}  // namespace frg::unity
