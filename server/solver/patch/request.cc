#include "server/solver/patch/request.h"

#include "common/numbers.h"
#include "common/status.h"
#include "server/solver/patch/square_lattice/band.h"

namespace frg {
namespace {

absl::StatusOr<double> ChemicalPotential(const pb::Parameters& requested) {
  const Band band{requested.tprime(), 0};
  if (requested.has_mu()) return requested.mu();
  if (requested.has_filling()) {
    if (!(requested.filling() > 0 && requested.filling() < 2)) {
      return Invalid("filling is ", Shortest(requested.filling()),
                     ", but must lie strictly between 0 and 2 electrons per site");
    }
    return Band::AtFilling(band.tprime, requested.filling()).mu;
  }
  const double mu = band.VanHove() + requested.dmu();
  if (!(mu > band.Bottom() && mu < band.Top())) {
    return Invalid("dmu is ", Shortest(requested.dmu()),
                   ", but must keep mu inside the band: strictly between ",
                   band.Bottom() - band.VanHove(), " and ", band.Top() - band.VanHove(),
                   " at tprime = ", band.tprime);
  }
  return mu;
}

}  // namespace

absl::StatusOr<FlowParameters> ResolveParameters(const pb::Parameters& requested) {
  if (!requested.has_tprime()) return Invalid("tprime is missing; it has no default");
  FRG_RETURN_IF_ERROR(CheckTprime(requested.tprime()));
  FlowParameters p;
  p.tprime = requested.tprime();
  FRG_ASSIGN_OR_RETURN(p.mu, ChemicalPotential(requested));
  if (requested.has_u()) p.u = requested.u();
  if (requested.has_nk()) p.nk = requested.nk();
  if (requested.has_v1()) p.v1 = requested.v1();
  if (requested.has_j()) p.j = requested.j();
  if (requested.has_vstop()) p.vstop = requested.vstop();
  if (requested.has_scale_min()) p.scale_min = requested.scale_min();
  if (requested.has_accuracy()) p.accuracy = requested.accuracy();
  if (requested.has_regulator()) {
    FRG_ASSIGN_OR_RETURN(p.regulator, RegulatorNamed(requested.regulator()));
  }
  p = p.Canonical();
  FRG_RETURN_IF_ERROR(p.Check());
  return p;
}

pb::Parameters ToMessage(const FlowParameters& parameters) {
  pb::Parameters message;
  message.set_tprime(parameters.tprime);
  message.set_u(parameters.u);
  message.set_mu(parameters.mu);
  message.set_nk(parameters.nk);
  message.set_v1(parameters.v1);
  message.set_j(parameters.j);
  message.set_regulator(RegulatorName(parameters.regulator));
  message.set_vstop(parameters.vstop);
  message.set_scale_min(parameters.scale_min);
  message.set_accuracy(parameters.accuracy);
  return message;
}

}  // namespace frg
