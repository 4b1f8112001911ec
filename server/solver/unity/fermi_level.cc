#include "server/solver/unity/fermi_level.h"

#include <Eigen/LU>
#include <set>

#include "common/memo.h"
#include "common/numbers.h"
#include "common/status.h"

namespace frg::unity {
namespace {

std::string KeyOfBands(const System& system, const ParameterValues& values) {
  return absl::StrCat(system.id(), " ", system.BandKey(values));
}

FermiBands BandsOf(const System& system, const ParameterValues& values, const Model& model,
                   double mu) {
  const auto edges = Memo::Shared().Get<BandEdges>("edges " + KeyOfBands(system, values), [&] {
    return Memo::Sized{std::make_shared<BandEdges>(model),
                       2 * sizeof(double) * model.lattice.size()};
  });
  return FermiBands::Of(model, *edges, mu);
}

std::vector<bool> MinorOrbitals(const System& system, const ParameterValues& values,
                                const Model& model, double mu, const FermiLevel& level) {
  constexpr double kMinorShare = 0.25;
  const Skeleton& skeleton = *level.skeleton;
  const int size = skeleton.lattice.size();
  const auto has_bonds = [&](int a) { return skeleton.active[a] && system.interacting()[a]; };
  std::vector<bool> minor(size);
  const std::vector<int> atoms = skeleton.lattice.Atoms();
  if (std::ssize(std::set(atoms.begin(), atoms.end())) * (system.spin_orbit() ? 2 : 1) >= size)
    return minor;
  const absl::StatusOr<std::vector<Bond>> bonds =
      skeleton.lattice.BondsWithin((skeleton.main_length + kRangeMargin) * skeleton.unit);
  const auto is_kept = [&](const Bond& bond) { return has_bonds(bond.from) && has_bonds(bond.to); };
  const double affordable = kUsualBonds / std::abs(skeleton.cell.determinant()) + 0.5;
  if (bonds.ok() && static_cast<double>(std::ranges::count_if(*bonds, is_kept)) <= affordable)
    return minor;

  const std::string key =
      absl::StrCat("weights ", KeyOfBands(system, values), Shortest(mu), " ", level.bands.width);
  const auto weights = Memo::Shared().Get<Eigen::VectorXd>(key, [&] {
    return Memo::Sized{
        std::make_shared<Eigen::VectorXd>(WeightsAtFermiLevel(model, level.bands, mu)),
        sizeof(double) * size};
  });
  double largest = 0;
  for (int a = 0; a < size; ++a) largest = std::max(largest, has_bonds(a) ? (*weights)[a] : 0);
  for (int a = 0; a < size; ++a) minor[a] = (*weights)[a] < kMinorShare * largest;
  return minor;
}

}  // namespace

FermiLevel::FermiLevel(const System& system, const ParameterValues& values, const Model& model,
                       double mu)
    : bands(BandsOf(system, values, model, mu)) {
  // Without any hopping only the file sets a scale.
  if (!(bands.width > 0)) bands.width = system.bandwidth();
  const double usual =
      values == system.defaults()
          ? bands.width
          : BandsOf(system, system.defaults(), OrThrow(system.Evaluate({})), mu).width;
  start_scale = usual >= bands.width / 2 && usual <= 2 * bands.width ? usual : bands.width;
  const std::string key =
      absl::StrCat("skeleton ", KeyOfBands(system, values), bands.first, "-", bands.last);
  skeleton = Memo::Shared().Get<Skeleton>(key, [&] {
    const auto made = std::make_shared<Skeleton>(model, ActiveOrbitals(model, bands));
    return Memo::Sized{made, sizeof(Skeleton) + sizeof(Orbital) * made->lattice.orbitals.size() +
                                 sizeof(Bond) * made->links.size()};
  });
  minor = MinorOrbitals(system, values, model, mu, *this);
}

}  // namespace frg::unity
