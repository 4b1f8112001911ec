// The point group C4v acting on patch indices.
//
// Element g = r + 4 m mirrors (i -> N - 1 - i) if m = 1 and then turns r quarter turns
// (i -> i + N/4). No element but the identity fixes a patch, so every patch is g w for exactly one
// g and one w in the wedge (w < N/8). The solver numbers patches by their slot 8 w + g: an orbit
// then fills eight SIMD lanes, and the group acts by permuting lanes.
#pragma once

#include <cstddef>
#include <vector>

namespace frg {

inline constexpr int kGroupOrder = 8;

constexpr int Product(int g, int h) { return ((g < 4 ? g + h : g - h) & 3) | ((g ^ h) & 4); }
constexpr int Inverse(int g) { return g < 4 ? -g & 3 : g; }

constexpr int MovePatch(int g, int patch, int n) {
  return ((g < 4 ? patch : n - 1 - patch) + (g & 3) * (n / 4)) % n;
}

constexpr int MoveSlot(int g, int slot) { return (slot & ~7) | Product(g, slot & 7); }

// Entries of V(k1, k2, k3) with k1 in the wedge; they determine the rest.
constexpr size_t WedgeSize(int n) { return static_cast<size_t>(n) * n * n / kGroupOrder; }

// The group's action for one number of patches, as tables.
class Symmetry {
 public:
  explicit Symmetry(int n);

  int size() const { return n_; }
  int wedge() const { return n_ / kGroupOrder; }
  int Patch(int slot) const { return patch_[slot]; }
  int Slot(int patch) const { return slot_[patch]; }

  // Moved(g)[slot] = MoveSlot(g, slot).
  const int* Moved(int g) const { return &moved_[static_cast<size_t>(g) * n_]; }

  // Where V(a, b, c) lies in a wedge that is indexed by slots.
  size_t Offset(int a, int b, int c) const {
    const int* back = Moved(Inverse(a % kGroupOrder));
    return (static_cast<size_t>(a / kGroupOrder) * n_ + back[b]) * n_ + back[c];
  }

  // Reorder a wedge between the solver's slots and the patch numbers that users see.
  void ToPatchOrder(const float* by_slot, float* by_patch) const;
  void ToSlotOrder(const float* by_patch, float* by_slot) const;

  // Writes V(k1, :, :) from a wedge, both in patch order.
  void ExpandPlane(const float* wedge, int k1, float* plane) const;

 private:
  void Reorder(const std::vector<int>& source, const float* from, float* to) const;

  int n_;
  std::vector<int> patch_, slot_, moved_;
};

}  // namespace frg
