// The search for a symmetry's unitary U (see symmetry.h) among permutations of the orbitals.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <functional>
#include <vector>

#include "server/system/mixing/linear_equation.h"

namespace frg {

// Looks for a U that takes each orbital to one other, with a phase. It places one orbital after the
// other, and goes back where an entry between placed ones is off by more than `tolerance`.
class PermutationSearch {
 public:
  using Accepts = std::function<bool(const Eigen::MatrixXcd&)>;

  // U turns `covariants` as usual, and permutes the entries of `strengths` without phases.
  PermutationSearch(const Eigen::MatrixXcd& allowed, const std::vector<Covariant>& covariants,
                    const Covariant& strengths, double tolerance, Accepts accepts)
      : allowed_(allowed),
        covariants_(covariants),
        strengths_(strengths),
        tolerance_(tolerance),
        accepts_(std::move(accepts)),
        size_(static_cast<int>(allowed.rows())),
        unitary_(Eigen::MatrixXcd::Zero(size_, size_)),
        images_(size_, kUnplaced) {}

  // Whether one was accepted.
  bool Run() {
    const Link link = StrongestLink();
    const int a = link.orbital;
    if (a == kUnplaced) {
      tries_left_ -= kTriesPerCandidate;
      return accepts_(unitary_);
    }
    for (int b = 0; b < size_ && tries_left_ > 0; ++b) {
      if (allowed_(b, a) == 0.0 || std::ranges::count(images_, b) > 0) continue;
      --tries_left_;
      images_[a] = b;
      unitary_(b, a) = PhaseAlong(link);
      if (Fits(a) && Run()) return true;
      unitary_(b, a) = 0;
      images_[a] = kUnplaced;
    }
    return false;
  }

 private:
  static constexpr int kUnplaced = -1;
  static constexpr int kTriesPerCandidate = 200;

  // An entry between an orbital that is to be placed and one that is. Without a covariant there is
  // none, and the orbital's phase is free.
  struct Link {
    int orbital = kUnplaced;
    int placed = kUnplaced;
    const Covariant* covariant = nullptr;
  };

  Link StrongestLink() const {
    Link link;
    double strongest = tolerance_ * tolerance_;
    for (int a = 0; a < size_; ++a) {
      if (images_[a] != kUnplaced) continue;
      if (link.orbital == kUnplaced) link.orbital = a;
      for (int c = 0; c < size_; ++c) {
        if (images_[c] == kUnplaced) continue;
        for (const Covariant& covariant : covariants_) {
          if (std::norm(covariant.before(a, c)) <= strongest) continue;
          strongest = std::norm(covariant.before(a, c));
          link = {a, c, &covariant};
        }
      }
    }
    return link;
  }

  Complex Phase(int a) const { return unitary_(images_[a], a); }

  Complex PhaseAlong(const Link& link) const {
    if (link.covariant == nullptr) return 1;
    const auto& [before, after] = *link.covariant;
    const auto [a, c] = std::pair(link.orbital, link.placed);
    return std::polar(1.0, std::arg(after(images_[a], images_[c]) * Phase(c) / before(a, c)));
  }

  bool Fits(int a) const {
    for (int c = 0; c < size_; ++c) {
      if (images_[c] == kUnplaced) continue;
      const auto keeps = [&](const Covariant& covariant, Complex phase) {
        const Complex image = covariant.after(images_[a], images_[c]);
        return std::norm(image - phase * covariant.before(a, c)) <= tolerance_ * tolerance_;
      };
      if (!keeps(strengths_, 1)) return false;
      for (const Covariant& covariant : covariants_) {
        if (!keeps(covariant, Phase(a) * std::conj(Phase(c)))) return false;
      }
    }
    return true;
  }

  const Eigen::MatrixXcd& allowed_;
  const std::vector<Covariant>& covariants_;
  const Covariant& strengths_;
  double tolerance_;
  Accepts accepts_;
  int size_;
  Eigen::MatrixXcd unitary_;
  std::vector<int> images_;
  int tries_left_ = 20 * kTriesPerCandidate;  // the number of permutations has no useful bound
};

}  // namespace frg
