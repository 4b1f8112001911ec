#include "server/solver/unity/tables.h"

#include "common/status.h"
#include "server/solver/unity/truncation.h"

namespace frg::unity {
namespace {

// With fewer, looking for a translation takes longer than it saves.
constexpr int kManyBonds = 100;

// The very bits, so that a result cannot depend on which flow came first.
std::string SymmetryKey(const Layout& layout) {
  std::string key;
  const auto append = [&](const auto& matrix) {
    key.append(reinterpret_cast<const char*>(matrix.data()),
               matrix.size() * sizeof(*matrix.data()));
  };
  for (const BondOperation& each : layout.operations()) {
    key += each.operation.antiunitary ? 'a' : 'u';
    append(each.operation.rotation);
    append(each.operation.translation);
    append(each.operation.unitary);
  }
  if (const std::optional<Operation>& step = layout.translation()) append(step->unitary);
  return key;
}

}  // namespace

absl::StatusOr<Layout> LayoutOf(const Parameters& parameters, bool use_symmetry) {
  FRG_ASSIGN_OR_RETURN(const auto model, parameters.system->SharedModel(parameters.values));
  std::vector<Bond> bonds = BondsOf(parameters);
  if (!use_symmetry)
    return Layout(*model, {IdentityOperation(model->lattice)}, parameters.mesh, bonds);
  const bool splits = std::ssize(bonds) > kManyBonds && parameters.uses_translation;
  return Layout(*model, FindSymmetry(*model), parameters.mesh, std::move(bonds),
                splits ? FindTranslation(*model, kExactTolerance) : std::nullopt);
}

Tables::Shared::Shared(const Parameters& parameters, Layout layout)
    : layout(std::move(layout)),
      entries(BuildSharedMap(this->layout)),
      loops(parameters, this->layout) {}

const Tables::Shared& Tables::For(const Parameters& parameters, Layout layout) const {
  std::unique_lock lock(mutex_);
  Slot& slot = slots_[absl::StrCat(parameters.BandKey(), parameters.zoom, SymmetryKey(layout))];
  lock.unlock();
  tbb::collaborative_call_once(slot.once, [&] {
    slot.shared = std::make_unique<const Shared>(parameters, std::move(layout));
    slot.ready = true;
  });
  return *slot.shared;
}

size_t Tables::bytes() const {
  const std::lock_guard lock(mutex_);
  size_t bytes = 0;
  for (const auto& [key, slot] : slots_) {
    bytes += key.size();
    if (slot.ready) {
      bytes +=
          slot.shared->entries.bytes() + slot.shared->loops.bytes() + slot.shared->layout.bytes();
    }
  }
  return bytes;
}

}  // namespace frg::unity
