// The Matsubara frequencies on one side of a pole, or between two, by a few of them.
//
// Frequencies are in units of pi T, so fermionic ones are odd and bosonic ones even. At a distance
// d from the pole, a function is smooth in
//
//   x = -ln(1 + scale / d)   on the way to infinity,       x = ln(d / (length - d))   between
//   poles.
//
// The nodes are whole frequencies, evenly spaced in x where they can be. So the first few are all
// kept, and their number grows like ln(1 / T). A function is a local polynomial in x, and a sum
// is that of such a polynomial times dx/dd, which also holds a tail of 1 / d^2.
#pragma once

#include <array>
#include <cmath>
#include <vector>

namespace frg::parquet {

// A value as a combination of those at some nodes.
struct Stencil {
  static constexpr int kMostNodes = 6;
  struct Term {
    int node;
    float weight;
  };

  void Add(int node, double weight) { terms[count++] = {node, static_cast<float>(weight)}; }
  const Term* begin() const { return terms.data(); }
  const Term* end() const { return terms.data() + count; }

  int count = 0;
  std::array<Term, kMostNodes> terms;
};

struct Fineness {
  double spacing;  // of the nodes in x
  int order;       // the nodes in a stencil
};

class Segment {
 public:
  // d = first, first + 2, ...
  static Segment Outer(double scale, Fineness fineness, int first = 1);
  // d = 1, 3, ..., length - 1. The nodes are symmetric about the middle.
  static Segment Inner(double length, Fineness fineness);

  int size() const { return static_cast<int>(nodes_.size()); }
  double node(int index) const { return nodes_[index]; }
  double weight(int index) const { return weights_[index]; }

  double X(double d) const;
  // With `to_infinity`, the value at x = 0 is known too, as that of node size().
  Stencil At(double x, bool to_infinity = false) const;

 private:
  Segment(double scale, double length, int order) : scale_(scale), length_(length), order_(order) {}

  bool is_outer() const { return std::isinf(length_); }
  double Slope(double d) const;
  // From `first` until half a step before x = 0.
  void PlaceNodes(double first, double spacing);
  void FindWeights();

  double scale_, length_;
  int order_;
  std::vector<double> nodes_, weights_;
  std::vector<double> xs_;  // of the nodes, and for an outer segment then 0
};

}  // namespace frg::parquet
