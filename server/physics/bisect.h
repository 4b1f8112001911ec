#pragma once

namespace frg {

// Where `reached` turns true between `low` (false) and `high` (true).
template <typename Predicate>
double Bisect(double low, double high, int halvings, const Predicate& reached) {
  for (int i = 0; i < halvings; ++i) {
    const double middle = (low + high) / 2;
    (reached(middle) ? high : low) = middle;
  }
  return (low + high) / 2;
}

}  // namespace frg
