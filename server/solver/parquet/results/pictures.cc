#include "server/solver/parquet/results/pictures.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/stop.h"
#include "server/solver/parquet/results/susceptibility.h"
#include "server/system/zone.h"

namespace frg::parquet {
namespace {

// An array (frequencies, stars, orbitals, orbitals). Each matrix comes out transposed.
class StoredMatrices {
 public:
  explicit StoredMatrices(const pb::Array& array) : array_(array) {}

  Eigen::MatrixXcd At(size_t frequency, size_t star) const {
    const size_t size = array_.shape(2);
    const size_t first = (frequency * array_.shape(1) + star) * size * size;
    return Eigen::MatrixXcd::Map(reinterpret_cast<const Complex*>(array_.values().data()) + first,
                                 array_.shape(2), array_.shape(3));
  }

 private:
  const pb::Array& array_;
};

template <typename Value>
std::vector<double> ListOf(size_t count, const Value& value) {
  std::vector<double> list(count);
  for (size_t i = 0; i < count; ++i) list[i] = value(i);
  return list;
}

class ResultPictures {
 public:
  explicit ResultPictures(const pb::Flow& flow)
      : stored_(flow.arrays()),
        index_(stored_.at("point_index")),
        stars_(stored_.at("points").shape(0)) {}

  Named<SmallArray> Make(const Lattice& lattice) && {
    AddAxes(lattice);
    for (const char* channel : {"spin", "charge", "pairing"}) AddSusceptibility(channel);
    AddSelfEnergy();
    for (auto& [name, array] : arrays_) name.insert(0, "pictures/");
    return std::move(arrays_);
  }

 private:
  void AddAxes(const Lattice& lattice) {
    const int dimension = lattice.dimension;
    Mesh mesh;
    std::ranges::copy(index_.shape(), mesh.points.begin());
    const auto add = [&](const char* name, int rows, const auto& row) {
      SmallArray& table = arrays_.emplace_back(name, SmallArray::Table(rows, dimension)).second;
      for (int i = 0; i < rows; ++i) {
        const Eigen::Vector3d x = row(i);
        table.values.insert(table.values.end(), x.data(), x.data() + dimension);
      }
    };
    add("lattice", dimension, [&](int i) { return lattice.vectors.col(i); });
    add("q", mesh.size(), [&](int i) { return mesh.Fraction(mesh.Point(i)); });
    add("q_cartesian", mesh.size(), [&](int i) -> Eigen::Vector3d {
      return ReciprocalVectors(lattice) * IntoFirstZone(lattice, mesh.Fraction(mesh.Point(i)));
    });
    for (const char* name : {"nu", "omega"})
      arrays_.emplace_back(name, SmallArray::Of(stored_.at(name)));
  }

  void AddMap(const std::string& name, const std::vector<double>& by_star) {
    SmallArray map = SmallArray::Of(index_);
    for (double& entry : map.values) entry = by_star[static_cast<size_t>(entry)];
    arrays_.emplace_back(name, std::move(map));
  }

  void AddSusceptibility(const std::string& channel) {
    PollStop();
    const StoredMatrices full(stored_.at(channel + "_susceptibility"));
    const std::vector<double> statics =
        ListOf(stars_, [&](size_t star) { return LargestEigenvalue(full.At(0, star)); });
    AddMap("chi/" + channel, statics);
    const size_t peak = std::ranges::max_element(statics) - statics.begin();
    for (const char* kind : {"", "_rpa", "_bare"}) {
      const StoredMatrices chi(stored_.at(absl::StrCat(channel, "_susceptibility", kind)));
      arrays_.emplace_back(absl::StrCat("chi_at_peak/", channel, kind),
                           SmallArray::List(ListOf(stored_.at("omega").shape(0), [&](size_t i) {
                             return LargestEigenvalue(chi.At(i, peak));
                           })));
    }
  }

  // The sum over orbitals of an array (stars, orbitals).
  std::vector<double> Totals(const char* name) const {
    const pb::Array& array = stored_.at(name);
    return ListOf(stars_, [&](size_t star) {
      return Eigen::VectorXd::Map(array.values().data() + star * array.shape(1), array.shape(1))
          .sum();
    });
  }

  // The points at the Fermi level have half of the largest spectral weight, or more.
  void AddSelfEnergy() {
    const StoredMatrices sigma(stored_.at("self_energy"));
    const auto damping = [&](size_t frequency, size_t star) {
      return -sigma.At(frequency, star).diagonal().mean().imag();
    };
    const std::vector<double> lowest =
        ListOf(stars_, [&](size_t star) { return damping(0, star); });
    const std::vector<double> spectral = Totals("fermi_surface");
    std::vector<double> weights = Totals("weight");
    for (double& weight : weights) weight /= stored_.at("weight").shape(1);
    AddMap("damping", lowest);
    AddMap("weight", weights);
    AddMap("fermi_surface", spectral);
    const double enough = std::ranges::max(spectral) / 2;
    std::vector<size_t> surface;
    for (size_t star = 0; star < stars_; ++star) {
      if (spectral[star] >= enough) surface.push_back(star);
    }
    const auto [cold, hot] =
        std::ranges::minmax(surface, {}, [&](size_t star) { return lowest[star]; });
    const pb::Array& points = stored_.at("points");
    for (const auto& spot : {std::pair{"cold", cold}, {"hot", hot}}) {
      const double* k = points.values().data() + spot.second * points.shape(1);
      arrays_.emplace_back(absl::StrCat(spot.first, "/k"),
                           SmallArray::List({k, k + points.shape(1)}));
      arrays_.emplace_back(absl::StrCat(spot.first, "/damping"),
                           SmallArray::List(ListOf(stored_.at("nu").shape(0), [&](size_t i) {
                             return damping(i, spot.second);
                           })));
    }
  }

  const google::protobuf::Map<std::string, pb::Array>& stored_;
  const pb::Array& index_;
  size_t stars_;
  Named<SmallArray> arrays_;
};

}  // namespace

Named<SmallArray> PicturesOf(const pb::Flow& flow, const Lattice& lattice) {
  if (!flow.arrays().contains("self_energy")) {
    Refuse("flow ", flow.id(), " came from a file, without its arrays; submit its parameters");
  }
  return ResultPictures(flow).Make(lattice);
}

}  // namespace frg::parquet
