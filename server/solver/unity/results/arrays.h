// The small arrays of an export, as StateSpace describes them. docs/formats.md lists them.
#pragma once

#include <mutex>

#include "server/solver/state_space.h"
#include "server/solver/unity/equation/responses.h"
#include "server/solver/unity/parameters.h"
#include "server/solver/unity/results/orders.h"
#include "server/system/zone.h"

namespace frg::unity {

// Thread-safe. What it is given must outlive it.
class FrameArrays {
 public:
  FrameArrays(const Parameters& parameters, const Layout& layout, const Responses& responses,
              bool path_may_leave_zone)
      : parameters_(parameters),
        layout_(layout),
        responses_(responses),
        path_may_leave_zone_(path_may_leave_zone) {}

  Named<SmallArray> Axes() const;
  Named<SmallArray> Of(absl::Span<const float> frame, const ModeChoice& choice) const;
  // The corners of the path along which Of() gives the susceptibilities. `frame` may be empty.
  std::vector<PathPoint> PathFor(absl::Span<const float> frame) const;
  // The mesh's shape, and then this one.
  std::vector<uint32_t> OverMesh(std::vector<uint32_t> shape) const;

 private:
  void Append(const Eigen::Vector3d& x, SmallArray& array) const;
  void AddSusceptibility(absl::Span<const float> frame, const Observable& observable,
                         Named<SmallArray>& arrays) const;
  std::vector<PathPoint> PathToPeak(absl::Span<const float> frame) const;
  void AddPath(absl::Span<const float> frame, Named<SmallArray>& arrays) const;
  Multiplet Chosen(const Floats& state, const ModeChoice& choice) const;
  SmallArray Gap(const Eigen::VectorXcd& pairs) const;

  const Parameters& parameters_;
  const Layout& layout_;
  const Responses& responses_;
  bool path_may_leave_zone_;
  uint32_t dimension_ = layout_.lattice().dimension;
  // An export asks for one frame's path twice: for its labels, and for its arrays.
  mutable std::mutex mutex_;
  mutable std::vector<float> last_chi_;
  mutable std::vector<PathPoint> last_path_;
};

}  // namespace frg::unity
