#include "server/solver/unity/unity_space.h"

#include <Eigen/LU>
#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/parameters.h"
#include "common/status.h"
#include "server/solver/unity/equation/responses.h"
#include "server/solver/unity/request.h"
#include "server/solver/unity/results/shapes.h"
#include "server/solver/unity/results/spectrum.h"
#include "server/solver/unity/truncation.h"
#include "server/system/canonical.h"
#include "server/system/zone.h"

namespace frg {
namespace {

class UnitySpace final : public StateSpace {
 public:
  UnitySpace(unity::Parameters parameters, unity::Layout layout, int solver_version)
      : parameters_(std::move(parameters)),
        layout_(std::move(layout)),
        is_version_1_(solver_version == 1),
        // Version 1 started at the whole bandwidth.
        responses_(is_version_1_ ? unity::Responses(layout_, parameters_.system->bandwidth(), false)
                                 : unity::Responses(layout_, parameters_.start_scale())),
        dimension_(layout_.lattice().dimension) {}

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
    std::vector<uint32_t> shape = OverMesh({bonds, bonds});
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

  Named<SmallArray> Axes() const override {
    const Lattice& lattice = layout_.lattice();
    SmallArray vectors = Rows(dimension_, dimension_);
    for (uint32_t i = 0; i < dimension_; ++i) Append(lattice.vectors.col(i), vectors);
    SmallArray positions = Rows(lattice.size(), dimension_);
    for (const Orbital& orbital : lattice.orbitals) Append(orbital.position, positions);
    SmallArray atoms = Rows(responses_.positions().size(), dimension_);
    for (const Eigen::Vector3d& position : responses_.positions()) Append(position, atoms);
    SmallArray bonds = Rows(layout_.bonds().size(), 2 + dimension_);
    for (const auto& [from, to, cell] : layout_.bonds().all()) {
      bonds.values.insert(bonds.values.end(), {1.0 * from, 1.0 * to});
      Append(cell.vector(), bonds);
    }
    SmallArray q{OverMesh({dimension_})};
    SmallArray cartesian = q;
    for (int i = 0; i < layout_.mesh().size(); ++i) {
      const Eigen::Vector3d point = layout_.mesh().Fraction(layout_.mesh().Point(i));
      Append(point, q);
      Append(ReciprocalVectors(lattice) * IntoFirstZone(lattice, point), cartesian);
    }
    const std::vector<Eigen::Vector3d> corners = ZoneOutline(lattice);
    SmallArray zone = Rows(corners.size(), dimension_);
    for (const Eigen::Vector3d& corner : corners) Append(corner, zone);
    return {{"lattice", vectors},
            {"positions", positions},
            {"atoms", atoms},
            {"bonds", bonds},
            {"q", q},
            {"q_cartesian", cartesian},
            {"zone", zone}};
  }

  Named<std::string> Legend(absl::Span<const float> frame) const override {
    const auto name = [](std::string* out, const auto& named) { *out += named.name; };
    const auto label = [](std::string* out, const PathPoint& corner) { *out += corner.label; };
    return {{"system", ToToml(parameters_.system->canonical())},
            {"channels", absl::StrJoin(layout_.channels(), ",", name)},
            {"orbitals", absl::StrJoin(layout_.lattice().orbitals, ",", name)},
            {"path_labels", absl::StrJoin(PathFor(frame), ",", label)},
            {"conventions",
             "couplings[channel, q, b, c] is W(q) = sum over R of exp(2 pi i q.R) W(R), with the "
             "first site of bond b "
             "in cell 0 and that of bond c in cell R; a negative eigenvalue is attractive. A bond "
             "(from, to, cell) joins "
             "orbital `from` to orbital `to` that many cells on, and an eigenvector stands for the "
             "amplitude psi_b "
             "exp(2 pi i q.R) of c+_from c+_to (pairing) or c+_from c_to on the bond b that starts "
             "in cell R."}};
  }

  Named<SmallArray> OrderArrays(absl::Span<const float> frame) const override {
    const Floats state = layout_.StateOf(frame);
    Named<SmallArray> arrays;
    for (int channel = 0; channel < std::ssize(layout_.channels()); ++channel) {
      const std::vector<double> by_star = LowestByStar(layout_, state, channel);
      SmallArray lowest{OverMesh({})};
      for (int i = 0; i < layout_.mesh().size(); ++i) {
        lowest.values.push_back(by_star[layout_.StarOf(layout_.mesh().Point(i))]);
      }
      arrays.emplace_back(absl::StrCat("lowest/", layout_.channels()[channel].name),
                          std::move(lowest));
    }
    for (const unity::Observable& observable : responses_.Observables()) {
      AddSusceptibility(frame, observable, arrays);
    }
    AddPath(frame, arrays);
    const unity::Multiplet order = LeadingMultiplet(layout_, state);
    SmallArray vectors = Rows(order.degeneracy(), layout_.bonds().size());
    vectors.complex = true;
    for (Complex x : order.eigenvectors.reshaped()) Append(x, vectors);
    SmallArray q{{dimension_}};
    Append(order.q, q);
    arrays.insert(arrays.end(),
                  {{"eigenvectors", vectors},
                   {"eigenvector_q", q},
                   {"gap", Gap(state)},
                   {"pattern", Pattern(layout_.channels()[order.channel].pair, order)}});
    return arrays;
  }

 private:
  static SmallArray Rows(size_t rows, size_t columns) {
    return {{static_cast<uint32_t>(rows), static_cast<uint32_t>(columns)}};
  }
  static void Append(Complex x, SmallArray& array) {
    array.values.insert(array.values.end(), {x.real(), x.imag()});
  }
  void Append(const Eigen::Vector3d& x, SmallArray& array) const {
    array.values.insert(array.values.end(), x.data(), x.data() + dimension_);
  }

  std::vector<uint32_t> OverMesh(std::vector<uint32_t> shape) const {
    shape.insert(shape.begin(), layout_.mesh().points.begin(),
                 layout_.mesh().points.begin() + dimension_);
    return shape;
  }

  void AddSusceptibility(absl::Span<const float> frame, const unity::Observable& observable,
                         Named<SmallArray>& arrays) const {
    const uint32_t atoms = responses_.positions().size();
    SmallArray total{OverMesh({})};
    SmallArray by_atom{.shape = OverMesh({atoms, atoms}), .complex = true};
    for (int i = 0; i < layout_.mesh().size(); ++i) {
      const Cell point = layout_.mesh().Point(i);
      total.values.push_back(responses_.Total(frame, observable, point));
      const Eigen::MatrixXcd by_rows = responses_.ByAtom(frame, observable, point).transpose();
      for (Complex x : by_rows.reshaped()) Append(x, by_atom);
    }
    arrays.emplace_back(absl::StrCat("chi/", observable.name), std::move(total));
    arrays.emplace_back(absl::StrCat("chi_by_atom/", observable.name), std::move(by_atom));
  }

  // With several atoms, what scattering sees is not periodic in the zone, and an order within the
  // cell may have no peak in the first one. The path then goes on to the zone that has it.
  std::vector<PathPoint> PathFor(absl::Span<const float> frame) const {
    constexpr double kMuchHigher = 3;
    const Lattice& lattice = layout_.lattice();
    std::vector<PathPoint> usual = PathCorners(lattice);
    if (is_version_1_ || frame.empty() || responses_.positions().size() == 1) return usual;
    const std::vector<PathPoint> points = MeshPointsOnPath(usual, layout_.mesh());
    // A charge has twice the size of a spin.
    const auto height = [&](const Eigen::Vector3d& q) {
      return std::max(4 * responses_.Scattering(frame, {"spin", 0}, q),
                      responses_.Scattering(frame, {"charge", 1}, q));
    };
    double to_beat = 0;
    for (const PathPoint& point : points)
      to_beat = std::max(to_beat, kMuchHigher * height(point.k));
    // In a cell that is larger than the lattice's own, any wave is an order within the cell.
    const bool is_primitive = std::abs(parameters_.level->skeleton->cell.determinant()) > 0.9;
    std::optional<Eigen::Vector3d> best;
    const Mesh around = Mesh::Even(lattice.dimension, 3);
    for (int i = around.size() - 1; i >= 0; --i) {
      const Eigen::Vector3d centre = (around.Point(i) - around.Point(around.size() / 2)).vector();
      for (const PathPoint& point : points) {
        const double own = height(centre + point.k);
        if (own <= to_beat) continue;
        to_beat = 1.01 * own;
        best = is_primitive && !point.k.isZero() ? std::nullopt : std::optional(centre);
      }
    }
    return best ? PathCornersOnTo(lattice, *best) : usual;
  }

  // Only the mesh's own points: between them a susceptibility may have peaks of any height.
  void AddPath(absl::Span<const float> frame, Named<SmallArray>& arrays) const {
    const std::vector<PathPoint> corners = PathFor(frame);
    const std::vector<PathPoint> path = MeshPointsOnPath(corners, layout_.mesh());
    const auto over = [](const std::vector<PathPoint>& points, const auto& value) {
      SmallArray array{{static_cast<uint32_t>(points.size())}};
      for (const PathPoint& point : points) array.values.push_back(value(point));
      return array;
    };
    const auto distance = [](const PathPoint& point) { return point.distance; };
    SmallArray q = Rows(path.size(), dimension_);
    for (const PathPoint& point : path) Append(point.k, q);
    arrays.insert(arrays.end(), {{"path/q", q},
                                 {"path/distance", over(path, distance)},
                                 {"path/corners", over(corners, distance)}});
    for (const unity::Observable& observable : responses_.Observables()) {
      const auto chi = [&](const PathPoint& point) {
        return responses_.Scattering(frame, observable, point.k);
      };
      arrays.emplace_back(absl::StrCat("chi_on_path/", observable.name), over(path, chi));
    }
  }

  SmallArray Gap(const Floats& state) const {
    const Model model = OrThrow(parameters_.system->Evaluate(parameters_.values));
    const unity::Multiplet order = LowestMultiplet(layout_, state, /*channel=*/0, /*star=*/0);
    const std::vector<FermiPoint> points = FermiSurface(model, parameters_.mu);
    const std::vector<Complex> gaps =
        GapOnFermiSurface(model, layout_, order.eigenvectors.col(0), points);
    SmallArray array = Rows(points.size(), dimension_ + 3);
    for (size_t i = 0; i < points.size(); ++i) {
      Append(ReciprocalVectors(model.lattice) * points[i].k, array);
      array.values.push_back(points[i].band);
      Append(gaps[i], array);
    }
    return array;
  }

  SmallArray Pattern(unity::Pair pair, const unity::Multiplet& order) const {
    // One period along each direction, within reason.
    Mesh cells;
    for (uint32_t i = 0; i < dimension_; ++i) {
      const double beat = std::abs(order.q[i] - std::round(2 * order.q[i]) / 2);
      const double most = std::array{24, 12, 4}[dimension_ - 1];
      cells.points[i] =
          beat < 1e-9 ? 4 : static_cast<int>(std::clamp(std::round(1 / beat), 4.0, most));
    }
    const std::vector<unity::PatternPiece> pieces =
        PatternOnLattice(layout_, WaveOf(layout_, pair, order.q, order.eigenvectors.col(0)), cells);
    SmallArray array = Rows(pieces.size(), 2 * dimension_ + 2);
    for (const unity::PatternPiece& piece : pieces) {
      Append(piece.start * layout_.lattice().Unit(), array);
      Append(piece.end * layout_.lattice().Unit(), array);
      Append(piece.amplitude, array);
    }
    return array;
  }

  unity::Parameters parameters_;
  unity::Layout layout_;
  bool is_version_1_;  // its flows read as they did then
  unity::Responses responses_;
  uint32_t dimension_;
};

// Version 1 looked for no symmetry if more than 400 ordered pairs of orbitals shared an atom, and
// could miss all of it among many equal orbitals.
unity::Layout LayoutOfVersion1(const unity::Parameters& parameters, const std::string& group) {
  const Model model = OrThrow(parameters.system->Evaluate(parameters.values));
  std::vector<Operation> symmetry = FindSymmetry(model);
  const unity::Layout today(model, symmetry, parameters.mesh, BondsOf(parameters));
  const bool was_missed = group == "C1" && PointGroupName(today) != group;
  if (was_missed || OrThrow(model.lattice.BondsWithin(kLengthTolerance)).size() > 400) {
    symmetry.resize(1);
  }
  return {model, symmetry, parameters.mesh, BondsOf(parameters)};
}

}  // namespace

absl::StatusOr<StateSpacePtr> UnitySpaceOf(const pb::Parameters& complete, System::Pointer system,
                                           const Provenance& provenance) {
  FRG_ASSIGN_OR_RETURN(unity::Parameters parameters,
                       unity::CompleteParameters(complete, std::move(system)));
  parameters.is_before_version_3 = provenance.solver_version < 3;
  FRG_RETURN_IF_ERROR(parameters.CheckResolution());
  return Guarded([&]() -> absl::StatusOr<StateSpacePtr> {
    const int version = provenance.solver_version;
    return std::make_shared<UnitySpace>(parameters,
                                        version == 1
                                            ? LayoutOfVersion1(parameters, provenance.symmetry)
                                            : OrThrow(LayoutOf(parameters)),
                                        version);
  });
}

}  // namespace frg
