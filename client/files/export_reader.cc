#include "client/files/export_reader.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "client/files/hdf5.h"
#include "common/status.h"

namespace frg {
namespace {

void CheckFormatVersion(const H5::H5File& file) {
  int format = 0;
  const H5::Attribute version = file.openAttribute("format_version");
  if (version.getSpace().getSimpleExtentNpoints() == 1) {
    version.read(H5::PredType::NATIVE_INT, &format);
  }
  if (format > kExportFormat) {
    Refuse("it has format version ", format, ", from a newer release; upgrade frgctl");
  }
}

// The root, or a sweep's numbered groups in their order. Users may have added others.
std::vector<std::string> GroupsOf(const H5::H5File& file) {
  if (file.attrExists("kind")) return {"/"};
  std::vector<std::string> names;
  const auto add = [](hid_t, const char* name, const H5L_info_t*, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  if (H5Literate(file.getId(), H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &names) < 0) {
    throw H5::GroupIException("H5Literate", "its groups cannot be listed");
  }
  std::erase_if(names, [](const std::string& name) {
    return !std::ranges::all_of(name, absl::ascii_isdigit);
  });
  if (names.empty()) Refuse("it holds no flow");
  return names;
}

pb::Flow FlowIn(const H5::Group& group) {
  pb::Flow flow;
  if (!FromJson(TextAttribute(group, "json"), flow)) {
    Refuse("the attribute json of ", group.getObjName(), " is damaged");
  }
  return flow;
}

bool SendSnapshots(const H5::Group& group, const pb::ImportPart::Header& header, double share,
                   const SendPart& send) {
  const H5::DataSet times = OpenArray(group, "times");
  const H5::DataSet vertices = OpenArray(group, "vertices");
  const hsize_t count = times.getSpace().getSimpleExtentNpoints();
  const hsize_t n = header.nk();
  if (count > kMaxSnapshots || n > 256 || ShapeOf(vertices) != std::vector{count, n, n, n}) {
    Refuse(vertices.getObjName(), " does not fit its times and nk");
  }
  const pb::Flow flow = FlowIn(group);
  pb::ImportPart part;
  for (const std::string& name : header.input_names()) {
    part.mutable_flow()->add_inputs(flow.inputs().contains(name) ? flow.inputs().at(name) : NAN);
  }
  for (double time : ReadDoubles(times)) part.mutable_flow()->add_times(time);
  if (!send(part, share)) return false;
  for (hsize_t t = 0; t < count; ++t) {
    if (!ReadInChunks(vertices, {t}, [&](std::string_view bytes) {
          part.mutable_data()->assign(bytes);
          return send(part, share);
        })) {
      return false;
    }
  }
  return true;
}

void CollectArrays(const H5::Group& group, const std::string& prefix, size_t& room,
                   Arrays& arrays) {
  if (prefix.size() > 100) Refuse("its groups are nested too deeply");
  for (hsize_t i = 0; i < group.getNumObjs(); ++i) {
    const std::string name = group.getObjnameByIdx(i);
    if (group.childObjType(name) == H5O_TYPE_GROUP) {
      CollectArrays(group.openGroup(name), prefix + name + "/", room, arrays);
      continue;
    }
    const H5::DataSet dataset = OpenArray(group, name);
    const size_t size = dataset.getSpace().getSimpleExtentNpoints();
    if (size > room) Refuse("its arrays are larger than any model's");
    room -= size;
    const std::vector<hsize_t> shape = ShapeOf(dataset);
    Array& array = arrays[prefix + name] = {{shape.begin(), shape.end()}, std::vector<float>(size)};
    dataset.read(array.values.data(), H5::PredType::NATIVE_FLOAT);
  }
}

}  // namespace

Contents ContentsOf(const std::filesystem::path& path) {
  Contents contents = Contents::kForeign;
  ReadHdf5(path, [&](const H5::H5File& file) {
    if (TextAttribute(file, "format") != "frgd") return;
    CheckFormatVersion(file);
    const H5::Group first = file.openGroup(GroupsOf(file).front());
    const std::string kind = TextAttribute(first, "kind");
    if (kind == "model") {
      contents = Contents::kModel;
    } else if (kind == "flow") {
      contents = Contents::kFlows;
    } else {
      Refuse("it is not from `frgctl export`, but holds '", kind.substr(0, 20),
             "'; only flows, sweeps and models can be imported");
    }
  });
  return contents;
}

void ReadExportedFlows(const std::filesystem::path& path, const std::string& sweep,
                       const SendPart& send) {
  ReadHdf5(path, [&](const H5::H5File& file) {
    const std::vector<std::string> names = GroupsOf(file);
    const pb::Flow first = FlowIn(file.openGroup(names.front()));
    pb::ImportPart start;
    pb::ImportPart::Header& header = *start.mutable_header();
    header.set_name(sweep);
    if (first.imported()) header.set_nk(first.parameters().nk());
    for (const auto& [name, value] : Sorted(first.inputs())) header.add_input_names(name);
    if (!send(start, 0)) return;
    pb::ImportPart part;
    for (size_t i = 0; i < names.size(); ++i) {
      const H5::Group group = file.openGroup(names[i]);
      const double share = static_cast<double>(i) / static_cast<double>(names.size());
      if (!first.imported()) *part.mutable_result() = FlowIn(group);
      if (!(first.imported() ? SendSnapshots(group, header, share, send) : send(part, share)))
        return;
    }
    part.mutable_end();
    send(part, 1);
  });
}

ModelFile ReadModelFile(const std::filesystem::path& path) {
  ModelFile result;
  ReadHdf5(path, [&](const H5::H5File& file) {
    if (!FromJson(TextAttribute(file, "json"), result.model)) {
      Refuse("the model's description is damaged");
    }
    size_t room = size_t{1} << 29;  // floats
    CollectArrays(file, "", room, result.arrays);
  });
  return result;
}

}  // namespace frg
