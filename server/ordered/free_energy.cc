#include "server/ordered/free_energy.h"

#include "server/numerics/parallel.h"

namespace frg::ordered {
namespace {

// For the levels at one k.
size_t CyclesPerPoint(const Series& series) {
  const size_t size = series.size;
  return 200 + size * size * (20 + size / 2) + series.terms.size();
}

}  // namespace

std::optional<int> WholeBands(const MeanField& field, const Conditions& conditions) {
  constexpr double kRounding = 3e-5;  // of a filling
  if (!conditions.filling || field.has_pairs()) return std::nullopt;
  const double bands = std::round(*conditions.filling / field.level_weight());
  if (std::abs(bands * field.level_weight() - *conditions.filling) > kRounding) return std::nullopt;
  return static_cast<int>(bands);
}

size_t AffordableValues(const MeanField& field) {
  constexpr size_t kMostValues = 10'000'000;  // for their memory
  return std::min(kMostValues, size_t{20'000'000'000} / CyclesPerPoint(field.series()));
}

std::optional<ZoneRule> RuleFor(const MeanField& field, const Zone& zone,
                                const Eigen::VectorXd& probe, double temperature, double scale,
                                double tolerance) {
  const Hamiltonian normal = field.At({});
  // Both signs together have no linear term.
  const std::array<Hamiltonian, 2> probed = {field.At(probe), field.At(-probe)};
  const double strength = probe.squaredNorm();
  const auto omega = [&](const Eigen::MatrixXd& levels) -> Eigen::VectorXd {
    return levels.unaryExpr([&](double x) { return OmegaOf(x, temperature); }).colwise().sum();
  };
  const auto integrand = [&](Points points) {
    const Eigen::MatrixXd levels = normal.Levels(points);
    // A uniform field acts only within a thin shell. These long tails lead the rule there.
    Eigen::VectorXd gain =
        0.1 * strength * (levels.array().square() + scale * scale).rsqrt().colwise().sum();
    const Eigen::VectorXd without = omega(levels);
    for (const Hamiltonian& each : probed) gain += without - omega(each.Levels(points));
    return gain;
  };
  return FitRule(zone, integrand, tolerance, AffordableValues(field));
}

Hamiltonian::Potential PotentialOf(const Hamiltonian& hamiltonian, const ZoneRule& rule,
                                   double temperature) {
  // A fixed number of parts keeps the sum independent of the number of threads.
  constexpr int kParts = 16;
  const size_t share = (rule.points.size() / kParts / 8 + 1) * 8;
  std::vector<Hamiltonian::Potential> parts(kParts);
  ParallelFor(kParts, 2 * share * CyclesPerPoint(hamiltonian.series), [&](int part) {
    const size_t first = std::min(part * share, rule.points.size());
    parts[part] =
        hamiltonian.PotentialOver(absl::MakeSpan(rule.points).subspan(first, share),
                                  absl::MakeSpan(rule.weights).subspan(first, share), temperature);
  });
  for (int part = 1; part < kParts; ++part) {
    parts[0].omega += parts[part].omega;
    parts[0].slopes += parts[part].slopes;
  }
  return parts[0];
}

FreeEnergy::FreeEnergy(const MeanField& field, Eigen::VectorXd stiffness, const ZoneRule& rule,
                       const Conditions& conditions, double shift)
    : field_(field),
      stiffness_(std::move(stiffness)),
      rule_(rule),
      conditions_(conditions),
      shift_(shift) {
  Eigen::VectorXd phi = Eigen::VectorXd::Zero(field.count() + 1);
  normal_ = Omega(phi);
  if (!conditions.filling) return;
  // Over a window that holds states even if mu lies in a small gap.
  phi[field.count()] = 0.01 * field.velocities().sum() + conditions.temperature;
  compressibility_ = 1e-3 / phi.norm() - Relative(phi).gradient[field.count()] / phi.norm();
  // A metal's errors cancel if the rule counts both states' electrons. An insulator's count is
  // exact.
  if (const std::optional<int> bands = WholeBands(field, conditions))
    normal_.gradient[field.count()] = field.level_weight() * (field.series().size / 2.0 - *bands);
}

ValueAndGradient FreeEnergy::Omega(const Eigen::VectorXd& phi) const {
  const Hamiltonian::Potential potential =
      PotentialOf(field_.At(phi), rule_, conditions_.temperature);
  return {field_.level_weight() * potential.omega, field_.Gradient(potential, phi.size())};
}

ValueAndGradient FreeEnergy::Relative(const Eigen::VectorXd& phi) const {
  const ValueAndGradient omega = Omega(phi);
  return {omega.value - normal_.value - phi.dot(normal_.gradient),
          omega.gradient - normal_.gradient};
}

ValueAndGradient FreeEnergy::operator()(const Eigen::VectorXd& phi) {
  constexpr int kMostShifts = 60;
  const int count = field_.count();
  Eigen::VectorXd all(count + 1);
  all << phi, shift_;
  ValueAndGradient found = Relative(all);
  // The last gradient is the electrons that are missing, and falls with the shift. Secant steps
  // find its zero, and give way to bisection if they leave the bracket.
  double low = -INFINITY;
  double high = INFINITY;
  for (int i = 0; conditions_.filling && i < kMostShifts; ++i) {
    const double missing = found.gradient[count];
    (missing > 0 ? low : high) = shift_;
    double step = missing / compressibility_;
    if (missing * step < 1e-8 * std::abs(found.value) + 1e-20) break;
    if (shift_ + step <= low || shift_ + step >= high) step = (low + high) / 2 - shift_;
    all[count] = shift_ += step;
    found = Relative(all);
    compressibility_ = std::max((missing - found.gradient[count]) / step, compressibility_ / 4);
  }
  const Eigen::VectorXd force = stiffness_.cwiseProduct(phi);
  return {found.value + force.dot(phi), found.gradient.head(count) + 2 * force};
}

}  // namespace frg::ordered
