#pragma once

#include <boost/math/tools/toms748_solve.hpp>
#include <cstdint>

namespace frg {

// Where `f` passes from negative to positive, to within `width`. Without a change of sign, the end
// of the interval beyond which that happens.
template <typename Function>
double FindRoot(double low, double high, double width, const Function& f) {
  const double at_low = f(low);
  if (at_low >= 0) return low;
  const double at_high = f(high);
  if (at_high <= 0) return high;
  std::uintmax_t most_calls = 200;
  const auto narrow = [&](double a, double b) { return b - a <= width; };
  const auto bracket =
      boost::math::tools::toms748_solve(f, low, high, at_low, at_high, narrow, most_calls);
  return (bracket.first + bracket.second) / 2;
}

}  // namespace frg
