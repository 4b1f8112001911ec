#include "server/solver/parquet/descent.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "common/status.h"

namespace frg::parquet {
namespace {

constexpr double kRungAccuracy = 0.03;
constexpr double kRoughTolerance = 0.02;
constexpr double kFineTolerance = 0.002;
// Strengths of the vertex. Other solutions come close from about kStrongVertex on.
constexpr double kWeakVertex = 0.14;
constexpr double kFirstVertex = 0.3;
constexpr double kStrongVertex = 0.42;
// Values of FixedPoint::softness.
constexpr double kSoft = 1.5;
constexpr double kVerySoft = 3;

// That of the RPA.
double FreeMargin(const Setting& setting, double temperature) {
  const Torus& torus = setting.torus;
  const Grids grids(temperature, setting.reach, kRungAccuracy);
  const Propagator free(torus, grids, NoSelfEnergy(torus, grids), setting.filling);
  const Loops loops(grids, 0);
  const std::array sums = {loops.Summed(torus, free, kParticleParticle),
                           loops.Summed(torus, free, kParticleHole)};
  double margin = 1;
  for (int channel = 0; channel < kChannels; ++channel) {
    const Matrix& sum = sums[torus.layout().channels()[channel].pair];
    for (int star = 0; star < torus.stars(); ++star) {
      margin = std::min(margin, MarginOf(torus.bare(channel, star),
                                         sum.middleCols(star * torus.bonds(), torus.bonds())));
    }
  }
  return margin;
}

// Of the next temperature to this one. Solutions that nearly cross make a direction soft.
double RatioAfter(const FixedPoint& point) {
  if (point.strength < kWeakVertex) return 0.55;
  if (point.softness < kSoft) return 0.7;
  return point.softness < kVerySoft ? 0.85 : 0.94;
}

}  // namespace

Descent::Rung::Rung(Solved solved, RungPointer previous)
    : previous(solved.point.softness < kVerySoft ? std::move(previous) : nullptr),
      grids(solved.equations->grids()),
      margin(solved.point.margin()),
      next{RatioAfter(solved.point) * grids.temperature, kRungAccuracy,
           solved.point.strength < kWeakVertex ? kRoughTolerance : kFineTolerance},
      state(std::move(solved.point.pass.next)) {}

absl::StatusOr<Solved> Descent::Attempt(const Rung* from, const Goal& goal) const {
  constexpr double kHighestFloor = 0.2;
  auto equations = std::make_unique<const Equations>(setting_, goal.temperature, goal.accuracy);
  State start = from != nullptr ? equations->Adopt(from->grids, from->state) : equations->Start();
  if (from != nullptr && from->previous) {
    // Along the secant in ln T, and not far beyond its length.
    const Rung& before = *from->previous;
    const State earlier = equations->Adopt(before.grids, before.state);
    const auto share = static_cast<float>(
        std::clamp(std::log(goal.temperature / from->grids.temperature) /
                       std::log(from->grids.temperature / before.grids.temperature),
                   0.0, 1.5));
    start.self_energy += share * (start.self_energy - earlier.self_energy);
    for (int i = 0; i < kPatterns; ++i) start.phi[i] += share * (start.phi[i] - earlier.phi[i]);
  }
  const double floor = std::min(kHighestFloor, from != nullptr ? 0.4 * from->margin : 1);
  FRG_ASSIGN_OR_RETURN(FixedPoint point,
                       Converge(*equations, std::move(start), floor, goal.tolerance));
  return Solved{std::move(equations), std::move(point)};
}

std::optional<Solved> Descent::FromFreeBands(const Goal& goal) const {
  constexpr double kSafeMargin = 0.3;
  if (FreeMargin(setting_, goal.temperature) < kSafeMargin) return std::nullopt;
  absl::StatusOr<Solved> solved = Attempt(nullptr, goal);
  if (!solved.ok() || solved->point.strength >= kStrongVertex) return std::nullopt;
  return *std::move(solved);
}

absl::StatusOr<Solved> Descent::First() const {
  constexpr double kStep = 0.7;
  constexpr double kAmpleMargin = 0.4;
  const double hottest = 100 * setting_.reach;
  // A weak interaction leaves ample margin at any temperature, and then a few steps will do.
  double temperature = setting_.reach / 2;
  for (int i = 0; i < 12 && FreeMargin(setting_, kStep * temperature) > kAmpleMargin; ++i) {
    temperature *= kStep;
  }
  for (; temperature < hottest; temperature *= 2) {
    std::optional<Solved> solved = FromFreeBands({temperature, kRungAccuracy, kFineTolerance});
    if (solved && solved->point.strength < kFirstVertex) return *std::move(solved);
  }
  return absl::OutOfRangeError("no temperature was reached: the system is outside the method");
}

absl::StatusOr<Solved> Descent::Step(RungPointer from, const Goal& goal) const {
  constexpr int kMostFailures = 4;
  double next = goal.temperature;
  for (int failures = 0;;) {
    const bool is_last = next == goal.temperature;
    absl::StatusOr<Solved> solved =
        Attempt(from.get(), is_last ? goal : Goal{next, kRungAccuracy, kFineTolerance});
    if (solved.ok() && is_last) return solved;
    if (solved.ok()) {
      from = std::make_shared<Rung>(*std::move(solved), from);
      next = goal.temperature;
    } else if (++failures < kMostFailures) {
      next = std::sqrt(next * from->grids.temperature);
    } else {
      return absl::OutOfRangeError(absl::StrFormat(
          "the lowest temperature reached is %.3g, and beyond it the system is outside the method: "
          "at %.3g %s",
          from->grids.temperature, next, solved.status().message()));
    }
  }
}

absl::StatusOr<Descent::RungPointer> Descent::RungAt(size_t index,
                                                     const RungPointer& previous) const {
  std::unique_lock lock(mutex_);
  if (index < rungs_.size()) return rungs_[index];
  lock.unlock();
  FRG_ASSIGN_OR_RETURN(Solved solved, previous ? Step(previous, previous->next) : First());
  lock.lock();
  if (index == rungs_.size()) rungs_.push_back(std::make_shared<Rung>(std::move(solved), previous));
  return rungs_[index];
}

absl::StatusOr<Solved> Descent::Solve(double temperature, double accuracy,
                                      const Progress& progress) const {
  const Goal goal{temperature, accuracy, accuracy / 10};
  if (std::optional<Solved> solved = FromFreeBands(goal)) return *std::move(solved);
  RungPointer rung;
  // A rung just above the goal would save nothing.
  for (size_t index = 0; !rung || rung->next.temperature > 1.03 * temperature; ++index) {
    FRG_ASSIGN_OR_RETURN(rung, RungAt(index, rung));
    if (progress) progress(rung->grids.temperature, rung->margin);
  }
  return Step(rung, goal);
}

size_t Descent::bytes() const {
  const std::lock_guard lock(mutex_);
  size_t numbers = 0;
  for (const RungPointer& rung : rungs_) {
    numbers += rung->state.self_energy.size() + kPatterns * rung->state.phi[0].size();
  }
  return numbers * sizeof(Number);
}

}  // namespace frg::parquet
