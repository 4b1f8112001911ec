#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "server/solver/regulator.h"
#include "server/system/lattice.h"

namespace frg::unity {

// Inside the solver all energies are scaled so that the system's energy unit E is this.
inline constexpr double kInternalUnit = 8;

// Every numerical setting, derived from the one accuracy that users choose. The constants are
// calibrated against converged flows; docs/accuracy.md has the measured errors.
struct Resolution {
  explicit Resolution(double accuracy)
      : tightness(std::log(0.01 / accuracy)),
        pole_spacing(0.4 * std::exp(-0.07 * tightness)),
        step_tolerance(0.015 * accuracy),
        line_tolerance(1e-3 * std::max(accuracy, 1e-3)),
        decay_lengths(7 + tightness),
        graded_step(0.7 * std::exp(-0.15 * tightness)),
        far_lines(400 * std::exp(0.3 * tightness)),
        sharp_margin(2.5 * std::exp(0.2 * tightness)) {}

  // Low poles cost most, so these windows are as narrow as the accuracy allows.
  PoleWindow Window(Regulator regulator) const {
    const double extra = 0.25 * std::max(0.0, tightness);
    if (regulator == Regulator::kTemperature) return {extra, 3.2 + extra};
    if (regulator == Regulator::kSharp) return {0.8 + extra, 1.2 + extra};
    return {1.6 + extra, 3.2 + extra};
  }

  // Of a BandGrid, along each direction. The phases of bonds that span `extent` cells must vary
  // little within one of its cells.
  double GridPoints(int dimension, int extent) const {
    const double usual =
        std::max(std::array{480, 96, 36}[dimension - 1], (dimension < 3 ? 32 : 18) * extent);
    return usual * std::exp((tightness > 0 ? 0.5 : 0.3) * tightness);
  }

  // Of each path through a cell of that grid.
  int Segments(int dimension, const Mesh& grid) const {
    const double across_zone =
        std::array{3000, 760, 108}[dimension - 1] * std::exp(0.2 * tightness);
    const int fewest = *std::min_element(grid.points.begin(), grid.points.begin() + dimension);
    return std::max(2, static_cast<int>(std::ceil(across_zone / fewest)));
  }

  double tightness;       // 0 at the default accuracy
  double pole_spacing;    // of the loop table, in ln(frequency)
  double step_tolerance;  // local error of a Runge-Kutta step
  double line_tolerance;  // relative error of the propagator on a line
  double decay_lengths;  // of the propagator, velocity / frequency, that an even rule's torus spans
  double graded_step;    // of a graded rule, as in GradedRule
  double far_lines;      // across the zone, at a graded rule's widest spacing
  double sharp_margin;   // cells of a BandGrid, within which of the Fermi surface a state is sharp
};

}  // namespace frg::unity
