// A lattice with orbitals, hoppings and interactions, whose numbers may depend on parameters.
// docs/systems.md describes the file. A System is checked, canonical, immutable and thread-safe.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/system/filling.h"
#include "server/system/terms.h"
#include "server/system/wannier/import.h"

namespace frg {

class System {
 public:
  using Pointer = std::shared_ptr<const System>;

  // An error is one line: "file:line: cause". `files` holds those of WantedFiles() that exist.
  static absl::StatusOr<Pointer> Parse(const std::string& file, std::string_view text,
                                       const Attachments& files = {});
  // An error names the part at fault: "hopping 2: cause".
  static absl::StatusOr<Pointer> Create(const v1::System& system, const Attachments& files = {});

  // What to store: Create() of it gives the same system. Its orbitals are sorted by name.
  const v1::System& canonical() const { return source_.system; }
  // The SHA-256 of ToToml(canonical()), in hex.
  const std::string& id() const { return id_; }
  const Origins& origins() const { return source_.origins; }

  // Lines for the user, on what was dropped from a Wannier90 file or changed in it.
  const std::vector<std::string>& notes() const { return source_.notes; }
  std::optional<double> fermi_energy() const { return source_.fermi_energy; }

  int dimension() const { return source_.system.lattice_size(); }
  bool spin_orbit() const { return spin_orbit_; }
  // By orbital of a Model, whether some interaction names it, whatever its value. Without any
  // interaction, all count.
  const std::vector<bool>& interacting() const { return interacting_; }
  const std::set<std::string>& geometry_parameters() const { return geometry_parameters_; }
  const ParameterValues& defaults() const { return defaults_; }
  // Of all bands together at the defaults, to two digits.
  double bandwidth() const { return bandwidth_; }

  // All parameters: those `given`, and the defaults of the others. The methods below do this too.
  absl::StatusOr<ParameterValues> Resolve(const ParameterValues& given) const;

  absl::StatusOr<Model> Evaluate(const ParameterValues& given,
                                 Hoppings hoppings = Hoppings::kSymmetrised) const;
  // The same for those who need it again and again: the Memo keeps the last one of each thread.
  absl::StatusOr<std::shared_ptr<const Model>> SharedModel(const ParameterValues& given) const;
  // That model's lattice alone, which is quicker.
  absl::StatusOr<Lattice> Geometry(const ParameterValues& given) const;

  // The values of those parameters that the bands depend on, as text. `values` must be resolved.
  std::string BandKey(const ParameterValues& values) const;

  // Filling and density of states. The Memo keeps them, so that a sweep rarely counts twice.
  absl::StatusOr<std::shared_ptr<const StateCount>> States(const ParameterValues& given) const;

  // Roughly what it holds.
  size_t bytes() const;

 private:
  explicit System(SystemSource source);
  static absl::StatusOr<Pointer> FromSource(SystemSource source, const Attachments& files);

  SystemSource source_;
  std::string id_;
  bool spin_orbit_;
  std::vector<bool> interacting_;
  ParameterValues defaults_;
  std::set<std::string> geometry_parameters_, band_parameters_;
  std::optional<PlacedTerms> fixed_terms_;  // unless the geometry depends on parameters
  ByCell
      default_hoppings_;  // a file may have 100,000 terms, which most flows need not add up again
  double bandwidth_ = 0;
};

// The most memory that making a StateCount takes.
size_t CountingBytes(const Model& model);

// The text of the built-in systems' files, by name.
const std::map<std::string, std::string_view>& BuiltInSystems();

// The error for an unknown name lists the known ones.
absl::StatusOr<System::Pointer> BuiltInSystem(const std::string& name);

}  // namespace frg
