#include "server/system/system.h"

#include <thread>

#include "absl/strings/str_join.h"
#include "common/memo.h"
#include "common/numbers.h"
#include "common/status.h"
#include "server/system/bands.h"
#include "server/system/builtin_systems.h"
#include "server/system/canonical.h"
#include "server/system/check.h"
#include "server/system/limits.h"

namespace frg {
namespace {

std::set<std::string> GeometryParameters(const v1::System& system) {
  std::set<std::string> names;
  for (const auto& vector : system.lattice()) {
    for (const std::string& x : vector.components()) names.merge(NamesIn(x));
  }
  for (const auto& orbital : system.orbitals()) {
    for (const std::string& x : orbital.position()) names.merge(NamesIn(x));
  }
  for (const auto& term : system.interaction()) names.merge(NamesIn(term.reach()));
  return names;
}

}  // namespace

System::System(SystemSource source)
    : source_(CanonicalSystem(std::move(source))),
      id_(Sha256(ToToml(source_.system))),
      spin_orbit_(HasSpinOrbit(source_.system)),
      interacting_(InteractingOrbitals(source_.system)),
      defaults_(OrThrow(Resolve({}))),
      geometry_parameters_(GeometryParameters(source_.system)),
      band_parameters_(geometry_parameters_) {
  if (geometry_parameters_.empty()) fixed_terms_ = PlaceTerms(source_, defaults_);
  for (const auto& term : source_.system.hopping()) {
    band_parameters_.merge(NamesIn(term.value()));
    band_parameters_.merge(NamesIn(term.imaginary()));
  }
  const Model model = OrThrow(Evaluate({}));
  default_hoppings_ = model.hoppings;
  const Eigen::MatrixXd energies = EnergiesOnMesh(model, AffordableMesh(model, {240, 48, 12}));
  const double width = energies.maxCoeff() - energies.minCoeff();
  if (!(width > 1e-9 * energies.cwiseAbs().maxCoeff() && width > 1 / kMaxMagnitude)) {
    throw StatusError(Invalid(origins().Of("hopping"), ": the bands have no width"));
  }
  // The nudge rounds a tie upwards in any units.
  bandwidth_ = RoundToDigits(width * (1 + 1e-9), 2);
}

absl::StatusOr<System::Pointer> System::FromSource(SystemSource source, const Attachments& files) {
  if (!WantedFiles(source.system).empty()) {
    FRG_ASSIGN_OR_RETURN(source, ImportFiles(std::move(source), files));
  }
  FRG_RETURN_IF_ERROR(CheckSystem(source));
  return Guarded(
      [&]() -> absl::StatusOr<Pointer> { return Pointer(new System(std::move(source))); });
}

absl::StatusOr<System::Pointer> System::Parse(const std::string& file, std::string_view text,
                                              const Attachments& files) {
  FRG_ASSIGN_OR_RETURN(SystemSource source, ReadToml(file, text));
  return FromSource(std::move(source), files);
}

absl::StatusOr<System::Pointer> System::Create(const v1::System& system, const Attachments& files) {
  return FromSource({system}, files);
}

absl::StatusOr<ParameterValues> System::Resolve(const ParameterValues& given) const {
  return ResolveParameters(source_, given);
}

absl::StatusOr<Model> System::Evaluate(const ParameterValues& given, Hoppings hoppings) const {
  FRG_ASSIGN_OR_RETURN(const ParameterValues values, Resolve(given));
  return Guarded([&]() -> absl::StatusOr<Model> {
    if (!fixed_terms_) return BuildModel(source_, PlaceTerms(source_, values), values, hoppings);
    const auto is_default = [&](const std::string& name) {
      return values.at(name) == defaults_.at(name);
    };
    if (default_hoppings_.empty() || hoppings == Hoppings::kAsGiven ||
        !std::ranges::all_of(band_parameters_, is_default)) {
      return BuildModel(source_, *fixed_terms_, values, hoppings);
    }
    Model model{fixed_terms_->lattice, spin_orbit_, default_hoppings_};
    AddInteractions(source_, *fixed_terms_, values, model);
    return model;
  });
}

absl::StatusOr<std::shared_ptr<const Model>> System::SharedModel(
    const ParameterValues& given) const {
  struct Evaluated {
    std::string id;
    ParameterValues given;
    Model model;
  };
  // With a key for each point, a sweep would push all else out of the Memo.
  const std::string key =
      absl::StrCat("model ", std::hash<std::thread::id>()(std::this_thread::get_id()));
  auto last = Memo::Shared().Find<Evaluated>(key);
  if (last == nullptr || last->id != id_ || last->given != given) {
    FRG_ASSIGN_OR_RETURN(Model model, Evaluate(given));
    last = std::make_shared<Evaluated>(Evaluated{id_, given, std::move(model)});
    Memo::Shared().Keep(key, {last, last->model.bytes()});
  }
  return std::shared_ptr<const Model>(last, &last->model);
}

absl::StatusOr<Lattice> System::Geometry(const ParameterValues& given) const {
  if (fixed_terms_) return fixed_terms_->lattice;
  FRG_ASSIGN_OR_RETURN(const auto model, SharedModel(given));
  return model->lattice;
}

std::string System::BandKey(const ParameterValues& values) const {
  std::string key;
  for (const std::string& name : band_parameters_) {
    absl::StrAppend(&key, name, "=", Shortest(values.at(name)), " ");
  }
  return key;
}

absl::StatusOr<std::shared_ptr<const StateCount>> System::States(
    const ParameterValues& given) const {
  FRG_ASSIGN_OR_RETURN(const ParameterValues values, Resolve(given));
  Memo& memo = Memo::Shared();
  const auto count = [&] {
    const Model model = OrThrow(Evaluate(values));
    const auto memory = memo.Borrow("states are being counted", CountingBytes(model));
    const auto states = std::make_shared<const StateCount>(model);
    return Memo::Sized{states, states->bytes()};
  };
  return Guarded([&]() -> absl::StatusOr<std::shared_ptr<const StateCount>> {
    return memo.Get<StateCount>(absl::StrCat("states ", id_, " ", BandKey(values)), count);
  });
}

size_t System::bytes() const {
  // The origins take less than the terms that they belong to.
  size_t bytes = sizeof(System) + 2 * source_.system.SpaceUsedLong();
  for (const auto& [cell, hopping] : default_hoppings_) bytes += hopping.size() * sizeof(Complex);
  if (!fixed_terms_) return bytes;
  for (const auto* terms : {&fixed_terms_->hopping, &fixed_terms_->interaction}) {
    for (const std::vector<Bond>& bonds : *terms) bytes += bonds.capacity() * sizeof(Bond);
  }
  return bytes;
}

size_t CountingBytes(const Model& model) {
  const size_t bands = model.lattice.size();
  const int dimension = model.lattice.dimension;
  const Mesh mesh = AffordableMesh(model, {6000, static_cast<int>(192 / std::cbrt(bands)), 36});
  // Each energy has d! simplices of 16 bytes, in a list that grows and in its sorted copy.
  const size_t per_energy = 3 * 16 * std::array{1, 2, 6}[dimension - 1] + 3 * sizeof(double);
  const size_t row = (bands * bands + 2 * kMaxCell) * mesh.points[dimension - 1] * sizeof(Complex);
  return per_energy * bands * mesh.size() + row;
}

const std::map<std::string, std::string_view>& BuiltInSystems() {
  static const auto* const kSystems = new std::map<std::string, std::string_view>(
      std::begin(kBuiltInSystems), std::end(kBuiltInSystems));
  return *kSystems;
}

absl::StatusOr<System::Pointer> BuiltInSystem(const std::string& name) {
  const auto found = BuiltInSystems().find(name);
  if (found != BuiltInSystems().end()) return System::Parse(name + ".toml", found->second);
  const auto key = [](std::string* out, const auto& entry) { *out += entry.first; };
  return absl::NotFoundError(absl::StrCat("there is no built-in system ", Excerpt(name),
                                          "; there are ",
                                          absl::StrJoin(BuiltInSystems(), ", ", key)));
}

}  // namespace frg
