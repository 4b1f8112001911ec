// Seeded systems full of coincidences, which random numbers never give: values are round, zero or
// equal, so hoppings are singular, and bands are flat, degenerate or decoupled.
#pragma once

#include <initializer_list>
#include <optional>
#include <random>

#include "tests/system/systems.h"

namespace frg {

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  int Below(int count) { return static_cast<int>(engine_() % count); }
  template <typename T>
  T Among(std::initializer_list<T> values) {
    return values.begin()[Below(static_cast<int>(values.size()))];
  }

 private:
  std::mt19937 engine_;
};

inline Sketch RoundSketch(Dice& dice, int dimension, int orbitals, bool spin_orbit) {
  Sketch sketch{dimension};
  for (int a = 0; a < orbitals; ++a) {
    sketch.positions.emplace_back(Eigen::Vector3d::Zero());
    sketch.hoppings.push_back({"", {a, a, {}}, dice.Among({0.0, 0.0, 0.0, 1.0, -1.0})});
    sketch.interactions.push_back({"hubbard", {a, a, {}}, dice.Among({0.0, 1.0, 2.0, -1.0})});
  }
  std::vector<Cell> cells = {{}, {{1, 0, 0}}, {{2, 0, 0}}};
  if (dimension > 1) cells.insert(cells.end(), {{{0, 1, 0}}, {{1, 1, 0}}, {{1, -1, 0}}});
  if (dimension > 2) cells.push_back({{0, 0, 1}});
  std::vector<Bond> bonds;
  for (const Cell& cell : cells) {
    for (int pair = 0; pair < orbitals * orbitals; ++pair) {
      const Bond bond{pair / orbitals, pair % orbitals, cell};
      if (cell != Cell{} || bond.from < bond.to) bonds.push_back(bond);
    }
  }
  // One hopping always leaves the cell, so that some band has a width.
  const Bond certain{0, 0, cells[1 + dice.Below(static_cast<int>(cells.size()) - 1)]};
  const int rarity = dice.Among({2, 4, 10});
  const auto odd = dice.Among<Complex>({0.5, 0.25, {0, 1}});
  for (const Bond& bond : bonds) {
    if (bond != certain && dice.Below(rarity) != 0) continue;
    sketch.hoppings.push_back({"", bond, dice.Among<Complex>({-1, -1, 1, odd})});
    if (spin_orbit && (bond == certain || dice.Below(2) == 0)) {
      sketch.hoppings.push_back({dice.Among({"x", "y", "z"}), bond, {0, dice.Among({0.5, 1.0})}});
    }
  }
  return sketch;
}

// With `count` times the orbitals: in a cell that is so much longer along `direction`, or without
// a direction as decoupled copies.
inline Sketch Repeated(const Sketch& sketch, int count, std::optional<int> direction) {
  const int orbitals = static_cast<int>(sketch.positions.size());
  Sketch repeated{sketch.dimension, sketch.vectors};
  if (direction) repeated.vectors.col(*direction) *= count;
  for (int copy = 0; copy < count; ++copy) {
    for (Eigen::Vector3d position : sketch.positions) {
      if (direction) position[*direction] = (position[*direction] + copy) / count;
      repeated.positions.push_back(position);
    }
    const auto moved = [&](Sketch::Term term) {
      int target = copy;
      if (direction) {
        int& cell = term.bond.cell[*direction];
        target = ((copy + cell) % count + count) % count;
        cell = (copy + cell - target) / count;
      }
      term.bond.from += copy * orbitals;
      term.bond.to += target * orbitals;
      return term;
    };
    for (const auto& term : sketch.hoppings) repeated.hoppings.push_back(moved(term));
    for (const auto& term : sketch.interactions) repeated.interactions.push_back(moved(term));
  }
  return repeated;
}

// A small cell, and the same physics in a larger one of up to six orbitals, spins included.
struct RoundSystem {
  explicit RoundSystem(unsigned seed) {
    Dice dice(seed);
    const int dimension = dice.Among({1, 1, 2, 2, 2, 3});
    const int spins = dice.Among({1, 1, 1, 2});
    const int orbitals = spins == 2 ? 1 : dice.Among({1, 2, 2, 3});
    small = RoundSketch(dice, dimension, orbitals, spins == 2);
    count = 2 + dice.Below(6 / (orbitals * spins) - 1);
    if (dice.Below(4) != 0) direction = dice.Below(dimension);
    large = Repeated(small, count, direction);
    mu = dice.Among({0.0, 0.0, 0.0, 1.0, -1.0, 2.0, -2.0, 0.5});
  }

  Sketch small, large;
  int count;
  std::optional<int> direction;
  double mu;
};

}  // namespace frg
