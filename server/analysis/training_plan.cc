#include "server/analysis/training_plan.h"

#include <set>

#include "common/numbers.h"
#include "server/analysis/model_description.h"
#include "server/analysis/model_domain.h"
#include "server/jobs/names.h"
#include "server/surrogate/training.h"

namespace frg {
namespace {

absl::Status InRange(const char* name, bool given, double value, double low, double high) {
  if (!given || (value >= low && value <= high)) return absl::OkStatus();
  return Invalid(name, " is ", Shortest(value), ", but must be from ", Shortest(low), " to ",
                 Shortest(high));
}

std::string Signature(const pb::Model& model) {
  std::string text = absl::StrCat(model.architecture(), ", latent size ", model.latent_size(), ", ",
                                  ResolutionOf(model.example()),
                                  model.imported_flows() ? ", imported" : "", ", inputs");
  for (const pb::Model::Input& input : model.inputs()) absl::StrAppend(&text, " ", input.name());
  return text;
}

// A sample's points stop just short of the box that they were drawn from.
absl::Status WidenToSampledBox(const Sweeps& sweeps, pb::Model& model) {
  auto sides = model.request().box().sides();
  if (!model.request().has_box()) {
    FRG_ASSIGN_OR_RETURN(const Sweeps::Origin origin, sweeps.OriginOf(model.request().sweep()));
    sides = origin.request.grid().sample().box();
  }
  for (const pb::Sample::Side& side : sides) {
    for (pb::Model::Input& input : *model.mutable_inputs()) {
      if (input.name() != side.parameter()) continue;
      input.set_low(std::min(side.first(), side.last()));
      input.set_high(std::max(side.first(), side.last()));
    }
  }
  return absl::OkStatus();
}

// Without an interaction the vertex is zero, and has no relative error.
bool LacksInteraction(const pb::Flow& flow) {
  const auto is_zero = [](const auto& channel) { return channel.second == 0; };
  return !flow.lowest().empty() && std::ranges::all_of(flow.lowest(), is_zero);
}

// A parameter may break a symmetry, except at some values. The flow with the least symmetry has the
// largest frames, and is like most others.
absl::Status ChooseExample(const FlowSource& source, const std::vector<pb::Flow>& flows,
                           pb::Model& model) {
  size_t largest = 0;
  for (const pb::Flow& flow : flows) {
    const bool alike = ResolutionOf(flow.parameters()) == ResolutionOf(flows.front().parameters());
    FRG_ASSIGN_OR_RETURN(const StateSpacePtr space,
                         source.CommonSpace({alike ? flow : flows.front(), flow}));
    if (space->Size() <= largest) continue;
    largest = space->Size();
    *model.mutable_example() = flow.parameters();
  }
  return absl::OkStatus();
}

absl::Status ChooseNetwork(size_t flows, const Surrogate* start, const StateSpace& space,
                           pb::Model& model) {
  const pb::TrainRequest& request = model.request();
  pb::Model defaults;
  defaults.set_architecture("modal");
  defaults.set_latent_size(32);
  defaults.set_width(DefaultWidth(flows));
  if (start != nullptr) defaults = start->model();
  model.set_architecture(request.architecture().empty() ? defaults.architecture()
                                                        : request.architecture());
  model.set_latent_size(request.has_latent_size() ? request.latent_size() : defaults.latent_size());
  model.set_width(defaults.width());
  if (model.architecture() == "paper" && (model.nk() == 0 || model.nk() > kMaxPaperPatches)) {
    return Invalid("architecture is paper, which takes vertices on up to ", kMaxPaperPatches,
                   " patches");
  }
  if (start == nullptr) return absl::OkStatus();
  if (Signature(model) != Signature(defaults)) {
    return Invalid("start_from is a model with (", Signature(defaults), "), but this one has (",
                   Signature(model), ")");
  }
  if (start->space().Name() != space.Name() || defaults.common_time()) {
    return Invalid("start_from is a model of vertices in another form (", start->space().Name(),
                   ") than this one's (", space.Name(), "); train without it");
  }
  // The rows of its last layer follow the orders.
  if (std::ranges::is_permutation(model.orders(), defaults.orders())) {
    *model.mutable_orders() = defaults.orders();
  }
  return absl::OkStatus();
}

// Observables are interpolated between the flows, which takes no network.
absl::Status PlanWithoutNetwork(const FlowSource& source, const std::vector<pb::Flow>& flows,
                                pb::Model& model) {
  pb::TrainRequest of_networks = model.request();
  for (const char* name : {"sweep", "box", "name", "seed", "budget"}) {
    of_networks.GetReflection()->ClearField(&of_networks,
                                            of_networks.GetDescriptor()->FindFieldByName(name));
  }
  std::vector<const google::protobuf::FieldDescriptor*> given;
  of_networks.GetReflection()->ListFields(of_networks, &given);
  if (!given.empty()) return Invalid(given[0]->name(), " is for a solver that has a vertex");
  *model.mutable_example() = flows.front().parameters();
  for (const pb::Flow& flow : flows) {
    if (ResolutionOf(flow.parameters()) == ResolutionOf(model.example())) continue;
    return Invalid("flows ", flows.front().id(), " and ", flow.id(), " differ in their resolution");
  }
  FRG_RETURN_IF_ERROR(DescribeFlows(flows, source.finder(), model));
  FRG_RETURN_IF_ERROR(WidenToSampledBox(source.engine.sweeps(), model));
  return InRange("the number of flows", true, static_cast<double>(flows.size()),
                 model.inputs_size() + 3, kMaxTrainingFlows);
}

absl::Status CheckBoxRequest(const pb::TrainRequest& r) {
  if (!r.sweep().empty()) return Invalid("give either a sweep or the ranges of a box, not both");
  if (r.has_target_error()) {
    return Invalid("target_error is for a sweep; with a box the whole budget is used");
  }
  FRG_RETURN_IF_ERROR(InRange("budget", r.has_budget(), r.budget(), 20, kMaxTrainingFlows));
  return InRange("checks", r.has_checks(), r.checks(), 4, std::floor(BudgetOfBox(r) / 2.0));
}

}  // namespace

bool NeedsRenewal(const std::vector<pb::Flow>& flows) {
  return std::ranges::any_of(flows, [](const pb::Flow& flow) {
    return IsOutdated(flow) || HasRisen(flow) || flow.shared();
  });
}

int BudgetOfBox(const pb::TrainRequest& request) {
  return request.has_budget() ? request.budget() : 300;
}

int CountOfChecks(const pb::TrainRequest& request, size_t flows) {
  if (request.has_checks()) return request.checks();
  if (request.has_box()) return std::max(4, BudgetOfBox(request) / 10);
  return std::clamp(static_cast<int>(flows) / 4, 80, 200);
}

absl::Status CheckTrainRequest(const pb::TrainRequest& r) {
  FRG_RETURN_IF_ERROR(CheckName(r.name()));
  if (!r.architecture().empty() && r.architecture() != "modal" && r.architecture() != "paper") {
    return Invalid("architecture is '", r.architecture().substr(0, 40),
                   "', but must be modal or paper");
  }
  FRG_RETURN_IF_ERROR(InRange("latent_size", r.has_latent_size(), r.latent_size(), 2, 256));
  FRG_RETURN_IF_ERROR(InRange("steps", r.has_steps(), r.steps(), 1, 1e7));
  FRG_RETURN_IF_ERROR(
      InRange("learning_rate", r.has_learning_rate(), r.learning_rate(), 1e-9, 1e9));
  FRG_RETURN_IF_ERROR(InRange("checks", r.has_checks(), r.checks(), 4, 2000));
  FRG_RETURN_IF_ERROR(InRange("target_error", r.has_target_error(), r.target_error(), 1e-6, 1));
  if (r.has_box()) return CheckBoxRequest(r);
  if (r.sweep().empty()) {
    return Invalid("give a sweep, or a range first:last for at least one parameter");
  }
  return InRange("budget", r.has_budget(), r.budget(), 0, kMaxTrainingFlows);
}

absl::Status PlanTraining(const FlowSource& source, std::vector<pb::Flow> flows,
                          const Surrogate* start, pb::Model& model) {
  const pb::TrainRequest& request = model.request();
  std::erase_if(flows, LacksInteraction);
  if (flows.empty()) return Invalid("no flow has an interaction that is within the method");
  if (!HasVertex(flows.front().parameters())) return PlanWithoutNetwork(source, flows, model);
  FRG_RETURN_IF_ERROR(ChooseExample(source, flows, model));
  FRG_RETURN_IF_ERROR(DescribeFlows(flows, source.finder(), model));
  FRG_RETURN_IF_ERROR(WidenToSampledBox(source.engine.sweeps(), model));
  const size_t count = WithTrajectories(source, model, std::move(flows)).size();
  const size_t least = model.imported_flows() ? 12 : 4;
  if (count < least || count > kMaxTrainingFlows) {
    return Invalid("there are ", count,
                   " distinct flows with one symmetry, but a model needs from ", least, " to ",
                   kMaxTrainingFlows);
  }
  if (model.imported_flows() && (request.has_target_error() || !request.fine().empty())) {
    return Invalid(request.has_target_error() ? "target_error" : "fine",
                   " is not for imported flows, since the solver cannot add to them");
  }
  FRG_ASSIGN_OR_RETURN(const StateSpacePtr space, SpaceOf(model, source.finder()));
  return ChooseNetwork(request.has_box() ? BudgetOfBox(request) : count, start, *space, model);
}

std::vector<pb::Flow> WithTrajectories(const FlowSource& source, const pb::Model& model,
                                       std::vector<pb::Flow> flows) {
  if (!HasNetwork(model)) return {};
  const ModelDomain domain(model, source.finder());
  const std::string space = OrThrow(SpaceOf(model.example(), model.imported_flows(),
                                            source.finder(), {model.solver_version()}))
                                ->Name();
  std::set<std::vector<double>> seen;
  std::erase_if(flows, [&](const pb::Flow& flow) {
    OrThrow(source.keep_going());
    if (flow.state() != pb::SUCCEEDED || LacksInteraction(flow)) return true;
    const Eigen::VectorXd inputs = OrThrow(domain.Locate(flow)).point.inputs;
    return OrThrow(source.engine.SpaceOf(flow))->Name() != space ||
           !seen.emplace(inputs.begin(), inputs.end()).second;
  });
  return flows;
}

absl::StatusOr<std::vector<pb::Flow>> AwaitFineFlows(const FlowSource& source,
                                                     const pb::Model& model) {
  constexpr size_t kFewestFineFlows = 6;
  const std::string& name = model.request().fine();
  FRG_ASSIGN_OR_RETURN(std::vector<pb::Flow> flows, source.Await({name}));
  const auto refuse = [&](const auto&... cause) {
    return Invalid("fine is ", name, ", ", cause...);
  };
  const ModelDomain domain(model, source.finder());
  const std::string resolution = ResolutionOf(flows.front().parameters());
  std::set<std::vector<double>> points;
  for (const pb::Flow& flow : flows) {
    if (flow.imported() || NeedsRenewal({flow})) {
      return refuse("but its flows must be this solver's own, each at the resolution it was given");
    }
    if (ResolutionOf(flow.parameters()) != resolution)
      return refuse("whose flows differ in their resolution");
    FRG_ASSIGN_OR_RETURN(const Location location, domain.Locate(flow));
    if (!location.outside.empty()) return refuse("but in flow ", flow.id(), " ", location.outside);
    points.emplace(location.point.inputs.begin(), location.point.inputs.end());
  }
  if (resolution == ResolutionOf(model.example())) {
    return refuse("but that has ", resolution, " like the other flows");
  }
  if (points.size() < kFewestFineFlows || flows.size() > kMaxTrainingFlows) {
    return refuse("which has ", points.size(), " distinct flows, but needs from ", kFewestFineFlows,
                  " to ", kMaxTrainingFlows);
  }
  return flows;
}

}  // namespace frg
