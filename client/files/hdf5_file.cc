#include "absl/strings/str_format.h"
#include "client/files/array_file.h"
#include "client/files/hdf5.h"
#include "client/report.h"

namespace frg {
namespace {

constexpr const char* kPatchConventions =
    "Energies in units of t. vertices[snapshot, k1, k2, k3]: k1 and k2 incoming, k1 and k3 with "
    "the same spin. times: l = ln(8 / scale). patches: (kx, ky).";

// As h5py reads complex numbers.
H5::DataType NumberType(const H5::PredType& real, bool complex) {
  if (!complex) return real;
  H5::CompType pair(2 * real.getSize());
  pair.insertMember("r", 0, real);
  pair.insertMember("i", real.getSize(), real);
  return pair;
}

void DescribeFlow(const pb::Flow& flow, const H5::Group& group) {
  const H5::Group parameters = group.createGroup("parameters");
  for (const auto& [name, cell] : Coordinates(flow)) {
    if (name == "nk") {
      WriteInteger(parameters, name, flow.parameters().nk());
    } else {
      std::visit([&, &key = name](const auto& value) { WriteAttribute(parameters, key, value); },
                 cell);
    }
  }
  WriteInteger(group, "id", flow.id());
  if (HasScale(flow)) WriteAttribute(group, "final_scale", flow.final_scale());
  if (flow.imported()) return;
  if (HasScale(flow)) WriteInteger(group, "diverged", flow.diverged() ? 1 : 0);
  if (flow.has_critical_scale()) WriteAttribute(group, "critical_scale", flow.critical_scale());
  WriteAttribute(group, "leading", flow.leading());
  WriteInteger(group, "solver_version", flow.solver_version());
  for (const auto& [name, text] : flow.legend()) WriteAttribute(group, name, text);
  if (flow.patches().empty()) return;
  std::vector<double> momenta;
  for (const pb::Momentum& k : flow.patches()) momenta.insert(momenta.end(), {k.x(), k.y()});
  WriteDoubles(group, "patches", {momenta.size() / 2, 2}, momenta.data());
  for (const pb::ChannelMode& mode : flow.modes()) {
    const std::vector<double> values(mode.eigenvector().begin(), mode.eigenvector().end());
    WriteDoubles(group, "eigenvector/" + mode.channel() + "_" + mode.representation(),
                 {values.size()}, values.data());
  }
}

class Hdf5File final : public ArrayFile {
 public:
  Hdf5File(const std::filesystem::path& path, bool many)
      : ArrayFile(path), root_(CreateHdf5(file())), many_(many) {
    WriteAttribute(root_, "format", "frgd");
    WriteInteger(root_, "format_version", kExportFormat);
  }

 private:
  void Begin(const pb::DataPart& header) override {
    group_ = many_ ? root_.createGroup(absl::StrFormat("%06d", streams_++)) : root_.openGroup("/");
    const auto* reflection = pb::DataPart::GetReflection();
    const auto* field =
        reflection->GetOneofFieldDescriptor(header, pb::DataPart::descriptor()->oneof_decl(0));
    WriteAttribute(group_, "json", ToJson(reflection->GetMessage(header, field)));
    WriteAttribute(group_, "kind", std::string(field->name()));
    if (header.has_flow()) DescribeFlow(header.flow(), group_);
    if (root_.attrExists("conventions")) return;
    const auto own = header.flow().legend().find("conventions");
    WriteAttribute(root_, "conventions",
                   own == header.flow().legend().end() ? kPatchConventions : own->second);
  }

  void Small(const pb::ArrayChunk& array) override {
    const H5::DataType type = NumberType(H5::PredType::IEEE_F64LE, array.complex());
    const H5::DataSet small =
        CreateArray(group_, array.name(), type, {array.shape().begin(), array.shape().end()});
    if (!array.values().empty()) small.write(array.values().data(), type);
  }

  void BeginLarge(const std::string& name, const Shape& shape, bool complex) override {
    large_ = CreateArray(group_, name, NumberType(H5::PredType::IEEE_F32LE, complex),
                         {shape.begin(), shape.end()});
  }

  void Slice(uint64_t index, std::string_view floats) override {
    const Hdf5Slice slice(large_, {index});
    large_.write(floats.data(), large_.getDataType(), slice.in_memory, slice.in_file);
  }

  void Close() override {
    large_.close();
    group_.close();
    root_.flush(H5F_SCOPE_GLOBAL);
    root_.close();
  }

  H5::H5File root_;
  bool many_;
  int streams_ = 0;
  H5::Group group_;
  H5::DataSet large_;
};

}  // namespace

std::unique_ptr<ArrayFile> NewHdf5File(const std::filesystem::path& path, bool many) {
  std::unique_ptr<ArrayFile> file;
  WithHdf5("cannot write " + path.string(), [&] { file = std::make_unique<Hdf5File>(path, many); });
  return file;
}

}  // namespace frg
