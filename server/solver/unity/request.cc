#include "server/solver/unity/request.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "common/parameters.h"
#include "common/status.h"
#include "server/solver/unity/truncation.h"
#include "server/system/parameter_values.h"

namespace frg::unity {
namespace {

constexpr const char* kZoom = "zoom";

// What the request leaves open gives way to what it says.
absl::Status TakeResolution(const pb::Parameters& requested, Parameters& p) {
  if (requested.has_range()) {
    p.range = requested.range();
    p.hop_range = GetParameter(requested, "hop_range");
  } else if (requested.has_hop_range()) {
    SetHopRange(requested.hop_range(), p);
  }
  const bool has_bonds = requested.has_range() || requested.has_hop_range();
  if (requested.mesh().empty()) {
    if (has_bonds) SetDefaultMesh(p);
    return absl::OkStatus();
  }
  FRG_ASSIGN_OR_RETURN(p.mesh, GivenMesh(requested, p.system->dimension()));
  if (!has_bonds) SetDefaultRange(p.mesh, p);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Mesh> GivenMesh(const pb::Parameters& requested, int dimension) {
  const auto& points = requested.mesh();
  if (points.size() == 1) return Mesh::Even(dimension, points[0]);
  if (points.size() != dimension) {
    return Invalid("mesh is a list of ", points.size(),
                   ", but must be one number, or one for each of the ", dimension, " directions");
  }
  Mesh mesh;
  std::copy(points.begin(), points.end(), mesh.points.begin());
  return mesh;
}

absl::StatusOr<Parameters> CompleteParameters(pb::Parameters requested, System::Pointer system) {
  const double zoom = GetParameter(requested, kZoom).value_or(1);
  requested.mutable_values()->erase(kZoom);
  FRG_ASSIGN_OR_RETURN(const ParameterValues values, GivenValues(requested));
  FRG_ASSIGN_OR_RETURN(const double mu, ChemicalPotential(requested, *system));
  FRG_ASSIGN_OR_RETURN(Parameters p, Parameters::Defaults(std::move(system), values, mu));
  FRG_RETURN_IF_ERROR(Guarded([&] { return TakeResolution(requested, p); }));
  if (requested.has_vstop()) p.vstop = requested.vstop();
  if (requested.has_scale_min()) p.scale_min = requested.scale_min();
  if (requested.has_accuracy()) p.accuracy = requested.accuracy();
  if (requested.has_regulator()) {
    FRG_ASSIGN_OR_RETURN(p.regulator, RegulatorNamed(requested.regulator()));
  }
  p.zoom = static_cast<int>(zoom);
  return p.Canonical();
}

pb::Parameters ToMessage(const Parameters& parameters) {
  pb::Parameters message;
  message.set_system_id(parameters.system->id());
  for (const auto& [name, value] : parameters.values) OrThrow(SetParameter(message, name, value));
  if (parameters.zoom > 1) OrThrow(SetParameter(message, kZoom, parameters.zoom));
  message.set_mu(parameters.mu);
  for (int i = 0; i < parameters.system->dimension(); ++i) {
    message.add_mesh(parameters.mesh.points[i]);
  }
  message.set_range(parameters.range);
  if (parameters.hop_range) message.set_hop_range(*parameters.hop_range);
  message.set_regulator(RegulatorName(parameters.regulator));
  message.set_vstop(parameters.vstop);
  message.set_scale_min(parameters.scale_min);
  message.set_accuracy(parameters.accuracy);
  return message;
}

void SetInstability(const Order& order, const System& system, pb::Instability& message) {
  const Channel& channel = Channels(system.spin_orbit())[order.channel];
  message.set_channel(channel.name);
  message.mutable_q()->Add(order.q.data(), order.q.data() + system.dimension());
  message.set_degeneracy(order.degeneracy());
  message.set_representation(order.representation);
  message.set_group(order.group);
  message.set_incommensurate(order.incommensurate);
  message.set_title(order.name.title);
  message.mutable_remarks()->Add(order.remarks.begin(), order.remarks.end());
  const auto add = [&](const std::string& name, double weight) {
    (*message.mutable_weights())[name] = std::round(weight * 1e4) / 1e4 + 0.0;
  };
  add("on_site", order.site_weight);
  if (channel.pair == kParticleParticle) {
    message.set_parity(order.spin_weights[0] > 0.5 ? "singlet" : "triplet");
    add("singlet", order.spin_weights[0]);
  } else if (system.spin_orbit()) {
    constexpr std::array<const char*, 4> kNames = {"charge", "spin_x", "spin_y", "spin_z"};
    for (int axis = 0; axis < 4; ++axis) add(kNames.at(axis), order.spin_weights[axis]);
  }
  for (const auto& [bonds, weight] : order.bond_weights) add(bonds, weight);
}

pb::Flow SummaryOf(const FlowResult& flow, const System& system) {
  pb::Flow summary;
  summary.set_diverged(flow.diverged);
  summary.set_final_scale(flow.final_scale);
  summary.set_leading(flow.leading());
  summary.set_symmetry(flow.group);
  for (size_t channel = 0; channel < flow.lowest.size(); ++channel) {
    (*summary.mutable_lowest())[Channels(system.spin_orbit())[channel].name] = flow.lowest[channel];
  }
  for (const Contender& contender : flow.contenders)
    (*summary.mutable_lowest())[contender.key] = contender.eigenvalue;
  if (!flow.orders.empty()) SetInstability(flow.orders[0], system, *summary.mutable_instability());
  for (size_t i = 1; i < flow.orders.size(); ++i) summary.add_competing(flow.orders[i].name.label);
  return summary;
}

pb::Flow DetailsOf(const FlowResult& flow, const System& system) {
  pb::Flow details;
  for (const Contender& contender : flow.contenders) {
    pb::Contender& message = *details.add_contenders();
    message.set_name(contender.key);
    message.set_order(contender.name.label);
    SetInstability(contender, system, *message.mutable_mode());
    message.set_eigenvalue(contender.eigenvalue);
    message.set_susceptibility(contender.susceptibility);
    if (contender.length) message.set_correlation_length(*contender.length);
    message.set_length_is_lower_bound(contender.length_is_lower_bound);
    (*details.mutable_arrays())[contender.loops.first] = contender.loops.second.ToMessage();
  }
  return details;
}

}  // namespace frg::unity
