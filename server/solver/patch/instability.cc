#include "server/solver/patch/instability.h"

#include <algorithm>
#include <numbers>

#include "server/orders/vocabulary.h"

namespace frg {
namespace {

using orders::Place;
using std::numbers::pi;

// Distances are the larger of those in qx and qy.
constexpr double kNear =
    2 * pi * orders::kNearTurns;  // as far as the susceptibilities of af and fm are scanned
constexpr double kPatchRounding = 0.04 * pi;  // differences of patch momenta miss a peak by this

// A peak's width grows with the scale, and the largest entry may lie anywhere within it.
double Blur(double scale) { return (0.06 + 0.12 * scale) * pi; }

orders::PairTraits PairsOf(const std::string& representation) {
  if (representation == "E") return {.triplet = orders::Harmonic{.l = 1}, .partners = 2};
  const int l = representation == "A1" ? 0 : (representation == "A2" ? 4 : 2);
  return {.singlet = orders::Harmonic{l, /*has_nodes_along_bonds=*/representation == "B2"}};
}

std::string LowestPairing(const std::vector<ChannelMode>& modes) {
  const auto lowest = std::ranges::min_element(modes, {}, [](const ChannelMode& mode) {
    return mode.channel == "pairing" ? mode.eigenvalue : INFINITY;
  });
  return lowest->representation;
}

// Of a form factor that changes sign. It is a current if it is odd under k -> -k - q.
void SetBondTraits(const std::string& representation, orders::DensityTraits& traits) {
  const bool is_current = (traits.place == Place::kCentre && representation == "E") ||
                          (traits.place == Place::kNeel && representation == "B1");
  traits.carrier = is_current ? orders::Carrier::kCurrents : orders::Carrier::kBonds;
  if (representation != "A1") {
    traits.shape = representation[0] == 'B' ? orders::Shape::kQuadrupolar : orders::Shape::kOther;
  }
}

}  // namespace

Instability InstabilityOf(const Share& share, const std::vector<ChannelMode>& modes, double scale) {
  const Momentum folded = Fold(share.q);
  const auto [low, high] = std::minmax({std::abs(folded.x), std::abs(folded.y)});
  const auto distance = [q = Momentum{low, high}](Momentum point) {
    return std::max(std::abs(q.x - point.x), std::abs(q.y - point.y));
  };
  const std::array<Momentum, 3> symmetric = {{{0, 0}, {0, pi}, {pi, pi}}};
  const Momentum nearest = *std::ranges::min_element(symmetric, {}, distance);
  Instability found{.channel = share.channel,
                    .q = distance(nearest) <= kPatchRounding ? nearest : Momentum{low, high},
                    .incommensurate = distance(nearest) > std::min(Blur(scale), kNear)};
  Place place = Place::kElsewhere;
  if (distance({0, 0}) <= kNear) place = Place::kCentre;
  if (distance({pi, pi}) <= kNear) place = Place::kNeel;

  if (share.channel == Channel::kPairing) {
    if (found.q.y == 0) found.representation = LowestPairing(modes);
    found.order = NameOf(found.q.y == 0 ? PairsOf(found.representation)
                                        : orders::PairTraits{.at_rest = false})
                      .label;
    return found;
  }
  orders::DensityTraits traits{.is_spin = share.channel == Channel::kSpin,
                               .place = place,
                               .is_commensurate = !found.incommensurate};
  // A density on sites has one sign all around the Fermi surface.
  if (std::abs(share.shape.sum()) > share.shape.cwiseAbs().sum() / 2) {
    found.representation = "A1";
  } else {
    found.representation = MainRepresentation(share.shape);
    SetBondTraits(found.representation, traits);
  }
  found.order = NameOf(traits).label;
  if (found.incommensurate || place == Place::kElsewhere) found.representation.clear();
  return found;
}

}  // namespace frg
