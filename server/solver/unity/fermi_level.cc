#include "server/solver/unity/fermi_level.h"

#include "common/memo.h"
#include "common/status.h"

namespace frg::unity {
namespace {

std::string KeyOfBands(const System& system, const ParameterValues& values) {
  return absl::StrCat(system.id(), " ", system.BandKey(values));
}

FermiBands BandsOf(const System& system, const ParameterValues& values, double mu) {
  const Model model = OrThrow(system.Evaluate(values));
  const auto edges = Memo::Shared().Get<BandEdges>("edges " + KeyOfBands(system, values), [&] {
    return Memo::Sized{std::make_shared<BandEdges>(model),
                       2 * sizeof(double) * model.lattice.size()};
  });
  return FermiBands::Of(model, *edges, mu);
}

}  // namespace

FermiLevel::FermiLevel(const System& system, const ParameterValues& values, double mu)
    : bands(BandsOf(system, values, mu)) {
  // Without any hopping only the file sets a scale.
  if (!(bands.width > 0)) bands.width = system.bandwidth();
  const double usual = BandsOf(system, system.defaults(), mu).width;
  start_scale = usual >= bands.width / 2 && usual <= 2 * bands.width ? usual : bands.width;
  const std::string key =
      absl::StrCat("skeleton ", KeyOfBands(system, values), bands.first, "-", bands.last);
  skeleton = Memo::Shared().Get<Skeleton>(key, [&] {
    const Model model = OrThrow(system.Evaluate(values));
    const auto made = std::make_shared<Skeleton>(model, ActiveOrbitals(model, bands));
    return Memo::Sized{made, sizeof(Skeleton) + sizeof(Orbital) * made->lattice.orbitals.size() +
                                 sizeof(Bond) * made->links.size()};
  });
}

}  // namespace frg::unity
