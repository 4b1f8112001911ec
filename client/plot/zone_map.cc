#include "client/plot/zone_map.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace frg::plot {
namespace {

using Point = ZonePlane::Point;
using Polygon = ZonePlane::Polygon;

double Dot(Point a, Point b) { return (std::conj(a) * b).real(); }
double Cross(Point a, Point b) { return (std::conj(a) * b).imag(); }

// The same lattice's two shortest vectors, by Gauss's reduction.
std::pair<Point, Point> Reduced(Point a, Point b) {
  do {
    std::swap(a, b);
    b -= std::round(Dot(a, b) / std::norm(a)) * a;
  } while (std::norm(b) < (1 - 1e-9) * std::norm(a));
  return {a, b};
}

// The part of a convex polygon that is nearer to 0 than to any other point of the lattice.
Polygon NearestToOrigin(Polygon corners, Point first, Point second) {
  const auto [a, b] = Reduced(first, second);
  for (const Point g : {a, b, a + b, a - b, -a, -b, -a - b, b - a}) {
    const double noise = 1e-6 * std::norm(g);
    Polygon kept;
    for (size_t i = 0; i < corners.size(); ++i) {
      const Point next = corners[(i + 1) % corners.size()];
      const double here = Dot(g, corners[i] - g / 2.0);
      const double there = Dot(g, next - g / 2.0);
      if (here <= noise) kept.push_back(corners[i]);
      if (std::min(here, there) < -noise && std::max(here, there) > noise) {
        kept.push_back((there * corners[i] - here * next) / (there - here));
      }
    }
    corners = std::move(kept);
  }
  return corners;
}

Polygon WignerSeitzCell(Point a, Point b) {
  const double far = 2 * (std::abs(a) + std::abs(b));
  return NearestToOrigin({{far, 0}, {0, far}, {-far, 0}, {0, -far}}, a, b);
}

Rows AsRows(const Polygon& corners) {
  Rows rows;
  for (const Point corner : corners) rows.push_back({corner.real(), corner.imag()});
  return rows;
}

}  // namespace

ZonePlane::ZonePlane(Rows lattice, std::array<int, 2> mesh) {
  if (lattice.size() == 2) lattice.push_back({0, 0, 1});
  for (std::vector<double>& vector : lattice) vector.resize(3);
  // The plane is normal to a_3. Its axes are x and y, tilted as z must be to point along a_3.
  const std::vector<double>& normal = lattice[2];
  const double length = std::copysign(std::hypot(normal[0], normal[1], normal[2]), normal[2]);
  const Point tilt = Point(normal[0], normal[1]) / length;
  is_horizontal_ = std::abs(tilt) < 1e-9;
  std::array<Point, 2> in_plane;
  std::array<double, 2> along_normal{};
  for (const int i : {0, 1}) {
    const std::vector<double>& a = lattice[i];
    const Point xy(a[0], a[1]);
    in_plane.at(i) = xy - tilt * (a[2] + Dot(tilt, xy) / (1 + normal[2] / length));
    along_normal.at(i) = std::inner_product(a.begin(), a.end(), normal.begin(), 0.0);
  }
  // These follow from a_i . b_j = 2 pi delta_ij.
  const Point turn(0, 2 * std::numbers::pi / Cross(in_plane[0], in_plane[1]));
  const Point b1 = -turn * in_plane[1];
  const Point b2 = turn * in_plane[0];
  reciprocal_ = {b1, b2, -(along_normal[0] * b1 + along_normal[1] * b2) / (length * length)};
  zone_ = WignerSeitzCell(b1, b2);
  cell_ = WignerSeitzCell(b1 / (1.0 * mesh[0]), b2 / (1.0 * mesh[1]));
}

Rows ZonePlane::Outline() const { return AsRows(zone_); }

std::vector<Rows> ZonePlane::CellsOf(const std::vector<double>& q) const {
  const auto [a, b] = Reduced(reciprocal_[0], reciprocal_[1]);
  Point centre = std::inner_product(q.begin(), q.end(), reciprocal_.begin(), Point());
  centre -= std::round(Cross(centre, b) / Cross(a, b)) * a +
            std::round(Cross(a, centre) / Cross(a, b)) * b;
  std::vector<Rows> cells;
  for (const double m : {-1, 0, 1}) {
    for (const double n : {-1, 0, 1}) {
      Polygon copy = cell_;
      for (Point& corner : copy) corner += centre + m * a + n * b;
      copy = NearestToOrigin(std::move(copy), a, b);
      if (copy.size() > 2) cells.push_back(AsRows(copy));
    }
  }
  return cells;
}

}  // namespace frg::plot
