#include "server/solver/unity/equation/shared_map.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "common/stop.h"

namespace frg::unity {
namespace {

// A sum of terms, of which those with one key are merged and those that cancel are dropped.
class TermSum {
 public:
  void Add(int64_t key, double weight) {
    if (std::abs(weight) > kZero) terms_.emplace_back(key, weight);
  }

  // Calls take(key, weight) in ascending order, and starts afresh.
  template <typename Take>
  void Drain(const Take& take) {
    std::sort(terms_.begin(), terms_.end());
    double sum = 0;
    for (size_t i = 0; i < terms_.size(); ++i) {
      sum += terms_[i].second;
      if (i + 1 < terms_.size() && terms_[i + 1].first == terms_[i].first) continue;
      if (std::abs(sum) > kZero) take(terms_[i].first, static_cast<float>(sum));
      sum = 0;
    }
    terms_.clear();
  }

 private:
  static constexpr double kZero = 1e-8;
  std::vector<std::pair<int64_t, double>> terms_;
};

int64_t Joined(int high, int low) { return (int64_t{high} << 32) + low; }
int High(int64_t key) { return static_cast<int>(key >> 32); }
int Low(int64_t key) { return static_cast<int>(key & 0xffffffff); }

int64_t KeyOf(const Entry& entry) {
  int64_t key = entry.row * 4096 + entry.column;
  for (int x : entry.cell) key = key * 4096 + (x + 2048);
  return key;
}

class MapBuilder {
 public:
  MapBuilder(const Layout& layout) : layout_(layout), bonds_(layout_.bonds()) {
    const int orbitals = layout_.lattice().size();
    between_.resize(static_cast<size_t>(orbitals) * orbitals);
    for (const Bond& bond : bonds_.all()) {
      between_[bond.from * orbitals + bond.to].push_back(bond.cell);
    }
    for (Pair pair : kPairs) {
      places_[pair].resize(bonds_.size());
      for (const Block& block : layout_.blocks(pair)) {
        for (int row = 0; row < block.size(); ++row) {
          for (const auto& [b, weight] : block.basis[row]) {
            places_[pair][b].push_back({&block, row, weight});
          }
        }
      }
    }
  }

  SharedMap Build() && {
    for (int channel = 0; channel < std::ssize(layout_.channels()); ++channel) {
      SharedMap::Synthesis& synthesis = map_.syntheses.emplace_back();
      for (const Block& block : layout_.blocks(layout_.channels()[channel].pair)) {
        block.ForEachEntry([&](int /*entry*/, int row, int column, Complex unit) {
          PollStop();
          // As in Layout::Store, one bond of the row's basis vector stands for all.
          const auto& [b, left] = block.basis[row][0];
          for (const auto& [c, right] : block.basis[column]) {
            AddSources(channel, b, c, right / (left * unit));
          }
          EndEntry(synthesis);
        });
      }
    }
    for (Pair pair : kPairs) NumberMoments(pair);
    map_.waves = map_.Waves(layout_);
    map_.weighted_waves = map_.Waves(layout_, /*weighted=*/true);
    return std::move(map_);
  }

 private:
  // Where a bond appears in a basis.
  struct Place {
    const Block* block;
    int row;
    Complex weight;
  };

  // exp(2 pi i q.distance) is wave `cosine` plus i `sign` times the next one.
  struct Wave {
    int cosine;
    double sign;
  };

  Wave WaveOf(const Entry& entry) {
    Eigen::Vector3d distance =
        entry.cell.vector() + layout_.midpoint(entry.column) - layout_.midpoint(entry.row);
    const Eigen::Array3d scaled = 1e7 * distance;
    std::array<int64_t, 3> key = {std::llrint(scaled[0]), std::llrint(scaled[1]),
                                  std::llrint(scaled[2])};
    const std::array<int64_t, 3> opposite = {-key[0], -key[1], -key[2]};
    const double sign = key == opposite ? 0 : (key > opposite ? 1 : -1);
    const auto [found, is_new] =
        wave_indices_.try_emplace(std::max(key, opposite), 2 * map_.distances.size());
    if (is_new) map_.distances.emplace_back(sign * distance);
    return {found->second, sign};
  }

  static Cell MovedCell(const BondOperation& operation, const Entry& entry) {
    return operation.operation.rotation * entry.cell + operation.shifts[entry.column] -
           operation.shifts[entry.row];
  }

  // A symmetric tensor's entry is the sum of weight times image, conjugated if the operation is
  // antiunitary. Calls visit(image, weight) for each term.
  template <typename Visit>
  void ForEachImage(const BondOperation& operation, Pair pair, const Entry& entry,
                    const Visit& visit) const {
    const Cell cell = MovedCell(operation, entry);
    for (const auto& [row, left] : operation.images[pair][entry.row]) {
      for (const auto& [column, right] : operation.images[pair][entry.column]) {
        visit(Entry{row, column, cell}, std::conj(left) * right);
      }
    }
  }

  // Adds to the current entry the real part of `factor` times all that other patterns give to the
  // channel between two bonds.
  void AddSources(int channel, int row, int column, Complex factor) {
    const int orbitals = layout_.lattice().size();
    const Bond& to = bonds_[column];
    for (int own = 0; own < kPatterns; ++own) {
      const double weight = layout_.channels()[channel].of_patterns[own];
      for (int other = 0; weight != 0 && other < kPatterns; ++other) {
        if (other == own) continue;
        // The other pattern bonds the row's first site to one of the column's two.
        const auto& legs = kPatternLegs[other];
        const auto place = std::find(legs.begin(), legs.end(), kPatternLegs[own][0]) - legs.begin();
        const bool to_first = legs[place ^ 1] == kPatternLegs[own][2];
        for (Cell cell : between_[bonds_[row].from * orbitals + (to_first ? to.from : to.to)]) {
          const Entry entry{row, column, to_first ? cell : cell - to.cell};
          if (const auto source = bonds_.Fit(other, bonds_.Sites(own, entry))) {
            AddSource(other, *source, WaveOf(entry), weight * factor);
          }
        }
      }
    }
  }

  void AddSource(int pattern, const Entry& source, Wave wave, Complex factor) {
    const Pair pair = pattern == 0 ? kParticleParticle : kParticleHole;
    const BondOperation& operation = ToLowestImage(pair, source);
    const bool conjugates = operation.operation.antiunitary;
    const int channels = static_cast<int>(layout_.channels().size());
    ForEachImage(operation, pair, source, [&](const Entry& image, Complex weight) {
      const int orbit = OrbitOf(pair, image);
      const SparseRows& orbits = map_.analyses[pair].orbits;
      for (int part = 0; part < 2; ++part) {
        if (orbits.Columns(orbit + part).empty()) continue;
        const Complex term = part == 0 ? weight : weight * Complex(0, 1);
        const Complex value = factor * (conjugates ? std::conj(term) : term);
        for (int channel = 0; channel < channels; ++channel) {
          const double share = layout_.channels()[channel].to_patterns[pattern];
          const int column = (orbit + part) * channels + channel;
          entry_terms_.Add(Joined(wave.cosine, column), share * value.real());
          entry_terms_.Add(Joined(wave.cosine + 1, column), -share * wave.sign * value.imag());
        }
      }
    });
  }

  // Any operation would be right. This choice makes the entries of an orbit share their images.
  const BondOperation& ToLowestImage(Pair pair, const Entry& entry) const {
    const BondOperation* best = nullptr;
    Entry lowest{bonds_.size()};
    for (int mover : layout_.movers()) {
      const BondOperation& operation = layout_.operations()[mover];
      const int row = operation.images[pair][entry.row][0].index;
      if (row > lowest.row) continue;
      const Entry image{row, operation.images[pair][entry.column][0].index,
                        MovedCell(operation, entry)};
      if (KeyOf(image) >= KeyOf(lowest)) continue;
      lowest = image;
      best = &operation;
    }
    return *best;
  }

  // The row of the entry's real part among the orbits. Its imaginary part follows.
  int OrbitOf(Pair pair, const Entry& entry) {
    SparseRows& orbits = map_.analyses[pair].orbits;
    const auto [found, is_new] = orbit_rows_[pair].try_emplace(KeyOf(entry), orbits.size());
    if (!is_new) return found->second;
    const double share = 1.0 / static_cast<double>(layout_.movers().size());
    for (int mover : layout_.movers()) {
      const BondOperation& operation = layout_.operations()[mover];
      ForEachImage(operation, pair, entry, [&](const Entry& image, Complex weight) {
        AddMoments(pair, image, share * weight, operation.operation.antiunitary);
      });
    }
    for (TermSum& part : orbit_terms_) {
      part.Drain([&](int64_t moment, float weight) {
        orbits.columns.push_back(
            moment_indices_[pair].try_emplace(moment, moment_indices_[pair].size()).first->second);
        orbits.weights.push_back(weight);
      });
      orbits.EndRow();
    }
    return found->second;
  }

  // Adds to the current orbit `factor` times the Fourier sum for `entry` over the irreducible q.
  void AddMoments(Pair pair, const Entry& entry, Complex factor, bool conjugates) {
    const Wave wave = WaveOf(entry);
    const auto add = [&](int stored, Complex weight) {
      for (int sine = 0; sine < 2; ++sine) {
        const Complex term = sine == 0 ? weight : weight * Complex(0, -wave.sign);
        orbit_terms_[0].Add(Joined(stored, wave.cosine + sine), term.real());
        orbit_terms_[1].Add(Joined(stored, wave.cosine + sine),
                            conjugates ? -term.imag() : term.imag());
      }
    };
    for (const Place& left : places_[pair][entry.row]) {
      for (const Place& right : places_[pair][entry.column]) {
        if (left.block != right.block) continue;
        const Block& block = *left.block;
        const Complex weight = factor * left.weight * std::conj(right.weight);
        const auto [column, row] = std::minmax(left.row, right.row);
        add(block.first_entry + Block::RealPart(row, column), weight);
        if (block.is_real || row == column) continue;
        add(block.first_entry + block.ImaginaryPart(row, column),
            weight * Complex(0, row == left.row ? 1 : -1));
      }
    }
  }

  void EndEntry(SharedMap::Synthesis& synthesis) {
    int last_wave = -1;
    entry_terms_.Drain([&](int64_t key, float weight) {
      if (High(key) != last_wave) {
        if (last_wave >= 0) synthesis.amplitudes.EndRow();
        synthesis.waves.columns.push_back(last_wave = High(key));
      }
      synthesis.amplitudes.columns.push_back(Low(key));
      synthesis.amplitudes.weights.push_back(weight);
    });
    if (last_wave >= 0) synthesis.amplitudes.EndRow();
    synthesis.waves.EndRow();
  }

  // Moments were numbered as they came. This orders them by entry and wave.
  void NumberMoments(Pair pair) {
    SharedMap::Analysis& analysis = map_.analyses[pair];
    std::vector<std::pair<int64_t, int>> moments(moment_indices_[pair].begin(),
                                                 moment_indices_[pair].end());
    std::sort(moments.begin(), moments.end());
    std::vector<int> renumbered(moments.size());
    for (const auto& [key, index] : moments) {
      while (analysis.waves.size() < High(key)) analysis.waves.EndRow();
      renumbered[index] = static_cast<int>(analysis.waves.columns.size());
      analysis.waves.columns.push_back(Low(key));
    }
    while (analysis.waves.size() < layout_.entries(pair)) analysis.waves.EndRow();
    for (int& column : analysis.orbits.columns) column = renumbered[column];
  }

  SharedMap map_;
  const Layout& layout_;
  const BondSet& bonds_;
  std::vector<std::vector<Cell>> between_;                 // the bonds' cells, by their orbitals
  std::array<std::vector<std::vector<Place>>, 2> places_;  // by Pair and bond
  absl::flat_hash_map<std::array<int64_t, 3>, int> wave_indices_;

  std::array<absl::flat_hash_map<int64_t, int>, 2> orbit_rows_, moment_indices_;
  TermSum entry_terms_;                 // by wave and orbit
  std::array<TermSum, 2> orbit_terms_;  // of the real and imaginary part, by entry and wave
};

}  // namespace

SharedMap BuildSharedMap(const Layout& layout) { return MapBuilder(layout).Build(); }

Floats SharedMap::Waves(const Layout& layout, bool weighted) const {
  const size_t stride = layout.padded_stars();
  Floats table(2 * distances.size() * stride);
  for (size_t i = 0; i < distances.size(); ++i) {
    for (int q = 0; q < layout.star_count(); ++q) {
      const Star& star = layout.stars()[q];
      const Complex wave = PhaseFactor(star.q.dot(distances[i])) *
                           (weighted ? 1.0 * star.size / layout.mesh().size() : 1);
      table[2 * i * stride + q] = static_cast<float>(wave.real());
      table[(2 * i + 1) * stride + q] = static_cast<float>(wave.imag());
    }
  }
  return table;
}

size_t SharedMap::bytes() const {
  size_t words = 2 * waves.size();
  const auto add = [&](const SparseRows& rows) {
    words += rows.starts.capacity() + rows.columns.capacity() + rows.weights.capacity();
  };
  for (const auto& [projections, orbits] : analyses) {
    add(projections);
    add(orbits);
  }
  for (const auto& [amplitudes, additions] : syntheses) {
    add(amplitudes);
    add(additions);
  }
  return 4 * words;
}

}  // namespace frg::unity
