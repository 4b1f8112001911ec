#include "server/solver/unity/parameters.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_join.h"
#include "common/numbers.h"
#include "server/solver/unity/truncation.h"

namespace frg::unity {

absl::StatusOr<Parameters> Parameters::Defaults(System::Pointer system,
                                                const ParameterValues& values, double mu) {
  // In one, two and three dimensions, and in units of E.
  constexpr std::array<double, 3> kUsualScaleMin = {1e-4, 1e-4, 1e-2};
  if (!std::isfinite(mu)) return Invalid("mu is ", Shortest(mu), ", but must be a finite number");
  return Guarded([&]() -> absl::StatusOr<Parameters> {
    Parameters p{.system = std::move(system), .mu = mu};
    FRG_ASSIGN_OR_RETURN(p.values, p.system->Resolve(values));
    p = p.Canonical();
    const auto model = p.model();
    p.level = std::make_shared<FermiLevel>(*p.system, p.values, *model, p.mu);
    SetDefaultRange(Mesh::Even(3, kMaxMeshPoints), p);
    SetDefaultMesh(p);
    // An orbital far from the Fermi level must not stop the flow by its bare interaction.
    std::vector<bool> far = p.level->skeleton->active;
    far.flip();
    p.vstop = std::max(4 * p.energy_unit(), RoundToDigits(2 * LargestInteraction(*model, far), 2));
    // The flow itself then says that such an interaction is outside the method.
    p.vstop = std::max(p.vstop, RoundToDigits(1.1 * LargestInteraction(*model), 2));
    p.scale_min = RoundToDigits(kUsualScaleMin[p.system->dimension() - 1] * p.energy_unit(), 12);
    return p;
  });
}

Parameters Parameters::Canonical() const {
  // A system's parameter need not be an energy, so its noise is measured by its default too.
  const auto tidy = [](double& x, double scale) {
    x = std::abs(x) < 1e-12 * scale ? 0 : RoundToDigits(x, 12) + 0.0;
  };
  Parameters p = *this;
  for (auto& [name, value] : p.values) {
    const auto usual = system->defaults().find(name);
    const bool has_scale = usual != system->defaults().end() && usual->second != 0;
    tidy(value, has_scale ? std::abs(usual->second) : std::min(1.0, system->bandwidth()));
  }
  tidy(p.mu, system->bandwidth());
  for (double* x : {&p.range, &p.vstop, &p.scale_min, &p.accuracy}) tidy(*x, 0);
  if (p.hop_range) tidy(*p.hop_range, 0);
  return p;
}

std::string Parameters::MeshText() const {
  return absl::StrJoin(mesh.points.begin(), mesh.points.begin() + system->dimension(), "x");
}

std::string Parameters::BandKey() const {
  const std::string hops = hop_range
                               ? absl::StrCat(" hop_range=", Shortest(*hop_range),
                                              " bands=", level->bands.first, "-", level->bands.last)
                               : "";
  return absl::StrCat("system=", system->id(), " ", system->BandKey(values), "mu=", Shortest(mu),
                      " mesh=", MeshText(), " range=", Shortest(range), hops,
                      " accuracy=", Shortest(accuracy), " start=", Shortest(start_scale()), " ");
}

std::string Parameters::Key() const {
  std::string key = BandKey();
  for (const auto& [name, value] : values) absl::StrAppend(&key, name, "=", Shortest(value), " ");
  return absl::StrCat(key, "regulator=", RegulatorName(regulator), " vstop=", Shortest(vstop),
                      " scale_min=", Shortest(scale_min), " zoom=", zoom,
                      " unity=", kSolverVersion);
}

}  // namespace frg::unity
