#include "server/solver/unity/unity_space.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/parameters.h"
#include "common/status.h"
#include "server/solver/unity/frame_format.h"
#include "server/solver/unity/request.h"
#include "server/solver/unity/results/arrays.h"
#include "server/solver/unity/results/contenders.h"
#include "server/solver/unity/results/spectrum.h"
#include "server/system/canonical.h"

namespace frg {
namespace {

class UnitySpace final : public StateSpace {
 public:
  explicit UnitySpace(unity::FrameFormat format)
      : parameters_(std::move(format.parameters)),
        layout_(std::move(format.layout)),
        responses_(layout_, format.start_scale, format.has_spin_axes),
        arrays_(parameters_, layout_, responses_, format.path_may_leave_zone) {}

  std::string Name() const override {
    return absl::StrFormat("mesh %s, %d bonds of system %.8s, %s, layout %.8s",
                           MeshText(unity::ToMessage(parameters_)), layout_.bonds().size(),
                           parameters_.system->id(), PointGroupName(layout_),
                           Sha256(layout_.Key()));
  }

  size_t Size() const override { return responses_.frame_size(); }
  double StorageNoise() const override { return 5e-6; }

  VertexForm Form() const override {
    const uint32_t bonds = layout_.bonds().size();
    std::vector<uint32_t> shape = arrays_.OverMesh({bonds, bonds});
    shape.insert(shape.begin(), layout_.channels().size());
    return {"couplings", shape, /*complex=*/true};
  }

  void Expand(absl::Span<const float> frame, Pieces take) const override {
    const Floats state = layout_.StateOf(frame);
    for (int channel = 0; channel < std::ssize(layout_.channels()); ++channel) {
      for (int i = 0; i < layout_.mesh().size(); ++i) {
        const Eigen::MatrixXcf by_rows = layout_.Coupling(state, channel, layout_.mesh().Point(i))
                                             .transpose()
                                             .cast<std::complex<float>>();
        take({reinterpret_cast<const float*>(by_rows.data()),
              2 * static_cast<size_t>(by_rows.size())});
      }
    }
  }

  Named<double> Observables(absl::Span<const float> frame) const override {
    const Floats state = layout_.StateOf(frame);
    Named<double> values = {{"max_coupling", -INFINITY}};
    for (int channel = 0; channel < std::ssize(layout_.channels()); ++channel) {
      const double lowest = FindLowest(layout_, state, channel).eigenvalue;
      values.emplace_back(absl::StrCat("eigenvalue/", layout_.channels()[channel].name), lowest);
      values[0].second = std::max(values[0].second, -lowest);
    }
    return values;
  }

  Named<SmallArray> Axes() const override { return arrays_.Axes(); }

  Named<std::string> Legend(absl::Span<const float> frame) const override {
    const auto name = [](std::string* out, const auto& named) { *out += named.name; };
    const auto label = [](std::string* out, const PathPoint& corner) { *out += corner.label; };
    return {{"system", ToToml(parameters_.system->canonical())},
            {"channels", absl::StrJoin(layout_.channels(), ",", name)},
            {"orbitals", absl::StrJoin(layout_.lattice().orbitals, ",", name)},
            {"path_labels", absl::StrJoin(arrays_.PathFor(frame), ",", label)},
            {"conventions",
             "couplings[channel, q, b, c] is W(q) = sum over R of exp(2 pi i q.R) W(R), with the "
             "first site of bond b in cell 0 and that of bond c in cell R; a negative eigenvalue "
             "is attractive. A bond (from, to, cell) joins orbital `from` to orbital `to` that "
             "many cells on, and an eigenvector stands for the amplitude psi_b exp(2 pi i q.R) of "
             "c+_from c+_to (pairing) or c+_from c_to on the bond b that starts in cell R."}};
  }

  Named<SmallArray> OrderArrays(absl::Span<const float> frame,
                                const ModeChoice& choice) const override {
    return arrays_.Of(frame, choice);
  }

  Named<SmallArray> Derive(const std::string& /*group*/,
                           const Snapshots& snapshots) const override {
    return unity::ContendersAlong(parameters_, layout_, Size(), snapshots);
  }

 private:
  unity::Parameters parameters_;
  unity::Layout layout_;
  unity::Responses responses_;
  unity::FrameArrays arrays_;
};

}  // namespace

absl::StatusOr<StateSpacePtr> UnitySpaceOf(const pb::Parameters& complete,
                                           const System::Pointer& system,
                                           const Provenance& provenance) {
  FRG_ASSIGN_OR_RETURN(unity::Parameters parameters, unity::CompleteParameters(complete, system));
  return Guarded([&]() -> absl::StatusOr<StateSpacePtr> {
    return std::make_shared<UnitySpace>(FormatOf(std::move(parameters), provenance));
  });
}

}  // namespace frg
