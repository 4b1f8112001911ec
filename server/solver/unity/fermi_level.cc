#include "server/solver/unity/fermi_level.h"

#include <map>
#include <mutex>

#include "common/status.h"

namespace frg::unity {
namespace {

// Each takes a few kilobytes.
template <typename Value, typename Make>
std::shared_ptr<const Value> Recalled(const std::string& key, const Make& make) {
  constexpr size_t kRemembered = 64;
  static auto* const mutex = new std::mutex;
  static auto* const known = new std::map<std::string, std::shared_ptr<const Value>>;
  std::unique_lock lock(*mutex);
  if (const auto found = known->find(key); found != known->end()) return found->second;
  lock.unlock();
  const auto value = std::make_shared<const Value>(make());
  lock.lock();
  if (known->size() >= kRemembered) known->clear();
  return (*known)[key] = value;
}

std::string KeyOfBands(const System& system, const ParameterValues& values) {
  return absl::StrCat(system.id(), " ", system.BandKey(values));
}

FermiBands BandsOf(const System& system, const ParameterValues& values, double mu) {
  const Model model = OrThrow(system.Evaluate(values));
  const auto edges =
      Recalled<BandEdges>(KeyOfBands(system, values), [&] { return BandEdges(model); });
  return {*edges, mu, LargestInteraction(model)};
}

}  // namespace

FermiLevel::FermiLevel(const System& system, const ParameterValues& values, double mu)
    : bands(BandsOf(system, values, mu)) {
  if (!(bands.width > 0)) {
    throw StatusError(Invalid(system.origins().Of("hopping"), ": the bands have no width"));
  }
  const double usual = BandsOf(system, system.defaults(), mu).width;
  start_scale = usual >= bands.width / 2 && usual <= 2 * bands.width ? usual : bands.width;
  const std::string key = absl::StrCat(KeyOfBands(system, values), bands.first, "-", bands.last);
  skeleton = Recalled<Skeleton>(key, [&] {
    const Model model = OrThrow(system.Evaluate(values));
    return Skeleton(model, ActiveOrbitals(model, bands));
  });
}

}  // namespace frg::unity
