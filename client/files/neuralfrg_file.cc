#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "client/files/array_file.h"
#include "client/files/hdf5.h"
#include "client/report.h"
#include "common/parameters.h"
#include "common/status.h"

namespace frg {
namespace {

// An import's inputs; else the requested parameters that vary, or t' if none does.
std::vector<std::string> CouplingNames(const std::vector<pb::Flow>& flows) {
  std::vector<std::string> names;
  for (const auto& [name, cell] : Coordinates(flows.front())) {
    std::set<std::optional<double>> values;
    for (const pb::Flow& flow : flows) values.insert(GetParameter(flow.requested(), name));
    if (flows.front().inputs().contains(name) || values.size() > 1) names.push_back(name);
  }
  if (names.empty() && !flows.front().imported()) names = {"tprime"};
  return names;
}

double CouplingOf(const pb::Flow& flow, const std::string& name) {
  for (const auto& [known, cell] : Coordinates(flow)) {
    if (known == name) return std::get<double>(cell);
  }
  Refuse("flow ", flow.id(), " has no ", name, ", unlike the sweep's first");
}

class NeuralFrgFile final : public ArrayFile {
 public:
  NeuralFrgFile(const std::filesystem::path& path, const std::vector<pb::Flow>& flows,
                std::vector<double> times)
      : ArrayFile(path),
        root_(CreateHdf5(file())),
        times_(std::move(times)),
        masks_(flows.size() * times_.size()) {
    const std::vector<std::string> names = CouplingNames(flows);
    std::vector<double> couplings;
    for (const pb::Flow& flow : flows) {
      if (flow.parameters().nk() != flows.front().parameters().nk() ||
          flow.parameters().regulator() != flows.front().parameters().regulator()) {
        Refuse("the flows differ in nk or regulator, which this layout cannot hold");
      }
      for (const std::string& name : names) couplings.push_back(CouplingOf(flow, name));
    }
    WriteDoubles(root_, "couplings", {flows.size(), names.size()}, couplings.data());
    WriteAttribute(root_.openDataSet("couplings"), "names", absl::StrJoin(names, ","));
    WriteDoubles(root_, "times", {times_.size()}, times_.data());

    // With one chunk per snapshot, the masked ones take no room and read as zeros.
    const hsize_t n = flows.front().parameters().nk();
    const std::vector<hsize_t> chunk = {1, 1, n, n, n};
    const H5::DSetCreatPropList layout;
    layout.setChunk(5, chunk.data());
    vertices_ = CreateArray(root_, "vertices", H5::PredType::IEEE_F32LE,
                            {flows.size(), times_.size(), n, n, n}, layout);
  }

 private:
  void Begin(const pb::DataPart& /*header*/) override { ++streams_; }

  void Small(const pb::ArrayChunk& array) override {
    if (array.name() != "times") return;
    first_time_ = std::lower_bound(times_.begin(), times_.end(), array.values(0)) - times_.begin();
  }

  void Slice(uint64_t index, std::string_view floats) override {
    const std::vector<hsize_t> at = {streams_ - 1, first_time_ + index, 0, 0, 0};
    if (H5Dwrite_chunk(vertices_.getId(), H5P_DEFAULT, 0, at.data(), floats.size(), floats.data()) <
        0) {
      throw StatusError(file().WriteError());
    }
    masks_.at(at[0] * times_.size() + at[1]) = 1;
  }

  void Close() override {
    {
      const H5::EnumType boolean{H5::IntType(H5::PredType::NATIVE_INT8)};  // as h5py stores bool
      for (int8_t value = 0; value < 2; ++value) {
        boolean.insert(value != 0 ? "TRUE" : "FALSE", &value);
      }
      CreateArray(root_, "masks", boolean, {streams_, times_.size()}).write(masks_.data(), boolean);
    }
    vertices_.close();
    root_.flush(H5F_SCOPE_GLOBAL);
    root_.close();
  }

  H5::H5File root_;
  std::vector<double> times_;
  std::vector<int8_t> masks_;
  H5::DataSet vertices_;
  hsize_t streams_ = 0, first_time_ = 0;
};

}  // namespace

std::unique_ptr<ArrayFile> NewNeuralFrgFile(const std::filesystem::path& path,
                                            const std::vector<pb::Flow>& flows,
                                            const std::vector<double>& times) {
  std::unique_ptr<ArrayFile> file;
  WithHdf5("cannot write " + path.string(),
           [&] { file = std::make_unique<NeuralFrgFile>(path, flows, times); });
  return file;
}

}  // namespace frg
