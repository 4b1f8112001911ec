#include "server/solver/unity/results/arrays.h"

#include <Eigen/LU>
#include <algorithm>

#include "server/solver/unity/results/contenders.h"
#include "server/solver/unity/results/shapes.h"
#include "server/solver/unity/results/spectrum.h"

namespace frg::unity {

Named<SmallArray> FrameArrays::Axes() const {
  const Lattice& lattice = layout_.lattice();
  SmallArray vectors = SmallArray::Table(dimension_, dimension_);
  for (uint32_t i = 0; i < dimension_; ++i) Append(lattice.vectors.col(i), vectors);
  SmallArray positions = SmallArray::Table(lattice.size(), dimension_);
  for (const Orbital& orbital : lattice.orbitals) Append(orbital.position, positions);
  SmallArray atoms = SmallArray::Table(responses_.positions().size(), dimension_);
  for (const Eigen::Vector3d& position : responses_.positions()) Append(position, atoms);
  SmallArray bonds = SmallArray::Table(layout_.bonds().size(), 2 + dimension_);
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
  SmallArray zone = SmallArray::Table(corners.size(), dimension_);
  for (const Eigen::Vector3d& corner : corners) Append(corner, zone);
  return {{"lattice", vectors},
          {"positions", positions},
          {"atoms", atoms},
          {"bonds", bonds},
          {"q", q},
          {"q_cartesian", cartesian},
          {"zone", zone}};
}

Named<SmallArray> FrameArrays::Of(absl::Span<const float> frame, const ModeChoice& choice) const {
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
  for (const Observable& observable : responses_.Observables()) {
    AddSusceptibility(frame, observable, arrays);
  }
  AddPath(frame, arrays);
  const Multiplet mode = Chosen(state, choice);
  const bool shows_gap = !choice.contender.empty() && mode.channel == 0 && mode.star == 0;
  arrays.insert(
      arrays.end(),
      {{"eigenvectors", EigenvectorsOf(mode)},
       {"eigenvector_channel", SmallArray::List({1.0 * mode.channel})},
       {"eigenvector_q", SmallArray::List({mode.q.data(), mode.q.data() + dimension_})},
       {"gap", shows_gap ? Gap(mode.eigenvectors.col(choice.partner))
                         : Gap(LowestMultiplet(layout_, state, 0, 0).eigenvectors.col(0))}});
  const Channel& channel = layout_.channels()[mode.channel];
  const orders::Wave wave =
      WaveOf(layout_, channel.pair, mode.q, mode.eigenvectors.col(choice.partner));
  const auto model = parameters_.model();
  std::ranges::move(
      orders::PatternArrays(
          "pattern", *model,
          PatternOnLattice(*model, layout_, wave, channel.name == std::string_view("spin"),
                           orders::CellsToDraw(static_cast<int>(dimension_), {wave}))),
      std::back_inserter(arrays));
  return arrays;
}

Multiplet FrameArrays::Chosen(const Floats& state, const ModeChoice& choice) const {
  Multiplet mode = choice.contender.empty()
                       ? LeadingMultiplet(layout_, state)
                       : ContenderNamed(choice.contender, parameters_, layout_, state);
  if (choice.partner < 0 || choice.partner >= mode.degeneracy()) {
    Refuse("partner is ", choice.partner, ", but must be from 0 to ", mode.degeneracy() - 1,
           " for this mode");
  }
  return mode;
}

void FrameArrays::Append(const Eigen::Vector3d& x, SmallArray& array) const {
  array.values.insert(array.values.end(), x.data(), x.data() + dimension_);
}

std::vector<uint32_t> FrameArrays::OverMesh(std::vector<uint32_t> shape) const {
  shape.insert(shape.begin(), layout_.mesh().points.begin(),
               layout_.mesh().points.begin() + dimension_);
  return shape;
}

void FrameArrays::AddSusceptibility(absl::Span<const float> frame, const Observable& observable,
                                    Named<SmallArray>& arrays) const {
  const uint32_t atoms = responses_.positions().size();
  SmallArray total{OverMesh({})};
  SmallArray by_atom{.shape = OverMesh({atoms, atoms}), .complex = true};
  for (int i = 0; i < layout_.mesh().size(); ++i) {
    const Cell point = layout_.mesh().Point(i);
    total.values.push_back(responses_.Total(frame, observable, point));
    const Eigen::MatrixXcd by_rows = responses_.ByAtom(frame, observable, point).transpose();
    for (Complex x : by_rows.reshaped()) by_atom.Append(x);
  }
  arrays.emplace_back(absl::StrCat("chi/", observable.name), std::move(total));
  arrays.emplace_back(absl::StrCat("chi_by_atom/", observable.name), std::move(by_atom));
}

std::vector<PathPoint> FrameArrays::PathFor(absl::Span<const float> frame) const {
  if (!path_may_leave_zone_ || frame.empty() || responses_.positions().size() == 1)
    return PathCorners(layout_.lattice());
  const absl::Span<const float> chi = frame.subspan(layout_.frame_size());
  const std::lock_guard lock(mutex_);
  if (chi != absl::MakeConstSpan(last_chi_)) {
    last_path_ = PathToPeak(frame);
    last_chi_.assign(chi.begin(), chi.end());
  }
  return last_path_;
}

// With several atoms, what scattering sees is not periodic in the zone, and an order within the
// cell may have no peak in the first one. The path then goes on to the zone that has it.
std::vector<PathPoint> FrameArrays::PathToPeak(absl::Span<const float> frame) const {
  constexpr double kMuchHigher = 3;
  const Lattice& lattice = layout_.lattice();
  std::vector<PathPoint> usual = PathCorners(lattice);
  const std::vector<PathPoint> points = MeshPointsOnPath(usual, layout_.mesh());
  // A charge has twice the size of a spin.
  const auto height = [&](const Eigen::Vector3d& q) {
    return std::max(4 * responses_.Scattering(frame, {"spin", 0}, q),
                    responses_.Scattering(frame, {"charge", 1}, q));
  };
  double to_beat = 0;
  for (const PathPoint& point : points) to_beat = std::max(to_beat, kMuchHigher * height(point.k));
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
void FrameArrays::AddPath(absl::Span<const float> frame, Named<SmallArray>& arrays) const {
  const std::vector<PathPoint> corners = PathFor(frame);
  const std::vector<PathPoint> path = MeshPointsOnPath(corners, layout_.mesh());
  const auto over = [](const std::vector<PathPoint>& points, const auto& value) {
    SmallArray array{{static_cast<uint32_t>(points.size())}};
    for (const PathPoint& point : points) array.values.push_back(value(point));
    return array;
  };
  const auto distance = [](const PathPoint& point) { return point.distance; };
  SmallArray q = SmallArray::Table(path.size(), dimension_);
  for (const PathPoint& point : path) Append(point.k, q);
  arrays.insert(arrays.end(), {{"path/q", q},
                               {"path/distance", over(path, distance)},
                               {"path/corners", over(corners, distance)}});
  for (const Observable& observable : responses_.Observables()) {
    const auto chi = [&](const PathPoint& point) {
      return responses_.Scattering(frame, observable, point.k);
    };
    arrays.emplace_back(absl::StrCat("chi_on_path/", observable.name), over(path, chi));
  }
}

SmallArray FrameArrays::Gap(const Eigen::VectorXcd& pairs) const {
  const auto model = parameters_.model();
  const std::vector<FermiPoint> points = FermiSurface(*model, parameters_.mu);
  const std::vector<Complex> gaps = GapOnFermiSurface(*model, layout_, pairs, points);
  SmallArray array = SmallArray::Table(points.size(), dimension_ + 3);
  for (size_t i = 0; i < points.size(); ++i) {
    Append(ReciprocalVectors(model->lattice) * points[i].k, array);
    array.values.push_back(points[i].band);
    array.Append(gaps[i]);
  }
  return array;
}

}  // namespace frg::unity
