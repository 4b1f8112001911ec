#include "server/ordered/breaking.h"

#include <Eigen/LU>
#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/system/point_group.h"

namespace frg::ordered {
namespace {

using orders::Wave;

Eigen::Matrix4cd PartOverlaps(const Wave& left, const Wave& right) {
  Eigen::Matrix4cd overlaps = Eigen::Matrix4cd::Zero();
  for (int i = 0; i < std::ssize(left.parts); ++i) {
    for (int j = 0; j < std::ssize(right.parts); ++j)
      overlaps(i, j) = orders::Overlap(left.parts[i], right.parts[j]);
  }
  return overlaps;
}

// Between the parts of a state and those of its image.
class Overlaps {
 public:
  Overlaps(const std::vector<Wave>& waves, const Operation& operation) {
    for (const Wave& wave : waves) {
      const Wave image = wave.Moved(operation);
      for (const Wave& own : waves) {
        if (own.is_pair == image.is_pair && IsWhole(own.q - image.q))
          by_wave_.emplace_back(&own, PartOverlaps(own, image));
      }
    }
  }

  // Of the pairs or of the densities, once the image has moved on by `shift`.
  Eigen::Matrix4cd Sum(bool of_pairs, Cell shift = {}) const {
    Eigen::Matrix4cd sum = Eigen::Matrix4cd::Zero();
    for (const auto& [wave, overlaps] : by_wave_) {
      if (wave->is_pair == of_pairs) sum += PhaseFactor(wave->q.dot(shift.vector())) * overlaps;
    }
    return sum;
  }

 private:
  std::vector<std::pair<const Wave*, Eigen::Matrix4cd>> by_wave_;
};

// The weight that is kept up to a unitary mixing of the parts: that leaves the norm of their
// overlaps as it is.
template <typename Matrix>
double KeptUpToMixing(const Matrix& overlaps, const Matrix& own) {
  return own.trace().real() * overlaps.norm() / (own.norm() + 1e-300);
}

// The lattice hardly pins a long wave, so the search leaves it anywhere between two sites.
double LeastKept(const std::vector<Wave>& waves) {
  const auto is_pinned = [](const Wave& wave) {
    return IsWhole(3 * wave.q) || IsWhole(4 * wave.q);
  };
  return (std::ranges::all_of(waves, is_pinned) ? 0.997 : 0.95) * orders::WeightOf(waves);
}

bool BreaksTranslation(const std::vector<Wave>& waves) {
  const auto pairs = std::ranges::count_if(waves, &Wave::is_pair);
  return pairs > 1 || std::ranges::any_of(waves, [](const Wave& wave) {
           return !wave.is_pair && !IsWhole(wave.q);
         });
}

bool IsGroup(const PointGroup& elements) {
  return std::ranges::all_of(elements, [&](const Eigen::Matrix3d& a) {
    return std::ranges::all_of(elements, [&](const Eigen::Matrix3d& b) {
      return std::ranges::any_of(elements, [&](const auto& c) { return (a * b - c).isZero(0.01); });
    });
  });
}

// Adds the kinds of operations that are lost, and says in words what is left.
std::string LosePointGroup(const SymmetricState& state, std::vector<std::string>& broken) {
  PointGroup all;
  PointGroup kept;
  std::set<std::string, std::greater<>> lost;
  for (const Operation& operation : state.group) {
    if (operation.antiunitary) continue;
    const Eigen::Matrix3d& element =
        all.emplace_back(CartesianRotation(state.lattice, operation.rotation));
    if (state.Keeps(operation)) {
      kept.push_back(element);
    } else if (element.determinant() > 0) {
      lost.insert("rotation");
    } else if (RotationOrder(element) <= 2) {
      lost.insert(RotationOrder(element) == 1 ? "inversion" : "mirror");
    }
  }
  broken.insert(broken.end(), lost.begin(), lost.end());
  if (kept.size() == all.size()) return "keeps the point group " + GroupName(all);
  return absl::StrCat("lowers the point group ", GroupName(all),
                      IsGroup(kept) ? " to " + GroupName(kept) : "");
}

}  // namespace

std::optional<bool> SymmetricState::KeepsTimeReversal() const {
  const auto reversal = std::ranges::find_if(group, [](const Operation& each) {
    return each.antiunitary && each.rotation.isIdentity() && IsWhole(each.translation);
  });
  if (reversal == group.end()) return std::nullopt;
  const Overlaps overlaps(waves, *reversal);
  const auto kept = [&](bool of_pairs) {
    const Eigen::Matrix4cd sum = overlaps.Sum(of_pairs);
    return 2.0 * sum(0, 0) - sum.trace();  // spins and d vectors are odd
  };
  return kept(false).real() + std::abs(kept(true)) > LeastKept(waves);
}

bool SymmetricState::Keeps(const Operation& operation) const {
  const Overlaps own(waves, group[0]);
  const Eigen::Matrix4cd pairs = own.Sum(true);
  const Eigen::Matrix3cd spins = own.Sum(false).bottomRightCorner<3, 3>();
  // Only a mirror in spin would take spins that span all directions to their mirror image.
  const bool is_handed = spins.determinant().real() > 1e-3 * std::pow(spins.trace().real(), 3);
  const Overlaps moved(waves, operation);
  const double least = LeastKept(waves);
  return std::ranges::any_of(CellsAround(lattice.dimension, 24 / lattice.dimension),
                             [&](Cell shift) {
                               const Eigen::Matrix4cd densities = moved.Sum(false, shift);
                               const Eigen::Matrix3cd turned = densities.bottomRightCorner<3, 3>();
                               if (is_handed && turned.determinant().real() < 0) return false;
                               return densities(0, 0).real() + KeptUpToMixing(turned, spins) +
                                          KeptUpToMixing(moved.Sum(true, shift), pairs) >
                                      least;
                             });
}

Breaking BrokenBy(const SymmetricState& primitive, const SymmetricState& turning) {
  Breaking breaking;
  std::vector<std::string> words;
  const auto add = [&](bool is_broken, const char* name, const char* in_words) {
    if (!is_broken) return;
    breaking.broken.emplace_back(name);
    words.emplace_back(in_words);
  };
  add(std::ranges::any_of(turning.waves, &Wave::is_pair), "charge", "the conservation of charge");
  add(SpinOverlaps(turning.waves).trace().real() > 1e-6 * orders::WeightOf(turning.waves),
      "spin_rotation", "rotations of spin");
  add(BreaksTranslation(primitive.waves), "translation", "translations");
  const std::string point_group = LosePointGroup(turning, breaking.broken);
  add(!turning.KeepsTimeReversal().value_or(true), "time_reversal", "time reversal");
  if (words.size() > 1) {
    words[words.size() - 2] += " and " + words.back();
    words.pop_back();
  }
  breaking.in_words =
      absl::StrCat("It ", words.empty() ? "" : "breaks " + absl::StrJoin(words, ", ") + ", and ",
                   point_group, ".");
  return breaking;
}

Eigen::Matrix3cd SpinOverlaps(const std::vector<Wave>& waves) {
  Eigen::Matrix3cd sum = Eigen::Matrix3cd::Zero();
  for (const Wave& wave : waves) sum += PartOverlaps(wave, wave).bottomRightCorner<3, 3>();
  return sum;
}

}  // namespace frg::ordered
