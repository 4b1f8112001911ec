#include "client/files/neuralfrg_reader.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/files/hdf5.h"
#include "common/status.h"

namespace frg {
namespace {

std::string ShapeText(const H5::DataSet& array) {
  return "(" + absl::StrJoin(ShapeOf(array), ", ") + ")";
}

H5::DataSet OpenNumbers(const H5::H5File& file, const std::string& name) {
  if (!file.nameExists(name) || file.childObjType(name) != H5O_TYPE_DATASET) {
    throw StatusError(Invalid("there is no dataset '", name,
                              "'; the NeuralFRG layout has vertices, times, masks and couplings"));
  }
  H5::DataSet array = OpenArray(file, name);
  const H5T_class_t type = array.getTypeClass();
  if (type != H5T_FLOAT && type != H5T_INTEGER && type != H5T_ENUM) {
    throw StatusError(Invalid(name, " must hold real numbers"));
  }
  return array;
}

// The file's datasets, with shapes that fit together.
struct NeuralFrgArrays {
  explicit NeuralFrgArrays(const H5::H5File& file)
      : vertices(OpenNumbers(file, "vertices")),
        times(OpenNumbers(file, "times")),
        masks(OpenNumbers(file, file.nameExists("mask") ? "mask" : "masks")),
        couplings(OpenNumbers(file, "couplings")),
        shape(ShapeOf(vertices)) {
    if (shape.size() != 5 || shape[2] != shape[3] || shape[2] != shape[4] || shape[0] == 0) {
      throw StatusError(Invalid("vertices has the shape ", ShapeText(vertices),
                                ", but must be (flows, times, N, N, N)"));
    }
    if (shape[0] > kMaxSweepFlows || shape[1] > kMaxSnapshots || shape[2] > 256) {
      throw StatusError(Invalid("vertices has the shape ", ShapeText(vertices),
                                ", but the limits are ", kMaxSweepFlows, " flows, ", kMaxSnapshots,
                                " times and N = 256"));
    }
    const std::vector<hsize_t> inputs = ShapeOf(couplings);
    if (ShapeOf(times) != std::vector{shape[1]} ||
        ShapeOf(masks) != std::vector{shape[0], shape[1]} || inputs.empty() || inputs.size() > 2 ||
        inputs[0] != shape[0] || (inputs.size() == 2 && inputs[1] > 16)) {
      throw StatusError(Invalid("times ", ShapeText(times), ", masks ", ShapeText(masks),
                                " and couplings ", ShapeText(couplings), " must be (", shape[1],
                                "), (", shape[0], ", ", shape[1], ") and (", shape[0],
                                ", up to 16)"));
    }
    input_count = inputs.size() == 2 ? inputs[1] : 1;
  }

  // The paper's files have t' as their one coupling.
  std::vector<std::string> InputNames(const H5::H5File& file) const {
    for (const std::string& text :
         {TextAttribute(couplings, "names"), TextAttribute(file, "names")}) {
      if (!text.empty()) return absl::StrSplit(text, absl::ByAnyChar(", "), absl::SkipEmpty());
    }
    if (input_count == 1) return {"tprime"};
    std::vector<std::string> names;
    for (hsize_t i = 1; i <= input_count; ++i) names.push_back(absl::StrCat("c", i));
    return names;
  }

  H5::DataSet vertices, times, masks, couplings;
  std::vector<hsize_t> shape;
  hsize_t input_count;
};

bool SendFlows(const NeuralFrgArrays& arrays, const SendPart& send) {
  const std::vector<double> times = ReadDoubles(arrays.times);
  const std::vector<double> couplings = ReadDoubles(arrays.couplings);
  std::vector<double> mask(times.size());
  pb::ImportPart data;
  for (hsize_t flow = 0; flow < arrays.shape[0]; ++flow) {
    const double share = static_cast<double>(flow) / static_cast<double>(arrays.shape[0]);
    const Hdf5Slice row(arrays.masks, {flow});
    arrays.masks.read(mask.data(), H5::PredType::NATIVE_DOUBLE, row.in_memory, row.in_file);
    pb::ImportPart start;
    for (hsize_t i = 0; i < arrays.input_count; ++i) {
      start.mutable_flow()->add_inputs(couplings[flow * arrays.input_count + i]);
    }
    for (size_t t = 0; t < times.size(); ++t) {
      if (mask[t] != 0 && mask[t] != 1) {
        throw StatusError(
            Invalid("masks[", flow, ", ", t, "] is ", mask[t], ", but must be 0 or 1"));
      }
      if (mask[t] != 0) start.mutable_flow()->add_times(times[t]);
    }
    start.mutable_flow();
    if (!send(start, share)) return false;
    const auto send_data = [&](std::string_view bytes) {
      data.mutable_data()->assign(bytes);
      return send(data, share);
    };
    for (hsize_t t = 0; t < times.size(); ++t) {
      if (mask[t] != 0 && !ReadInChunks(arrays.vertices, {flow, t}, send_data)) return false;
    }
  }
  return true;
}

void SendFile(const H5::H5File& file, const std::string& sweep,
              std::vector<std::string> input_names, const SendPart& send) {
  const NeuralFrgArrays arrays(file);
  if (input_names.empty()) input_names = arrays.InputNames(file);
  if (input_names.size() != arrays.input_count) {
    throw StatusError(Invalid("couplings has ", arrays.input_count, " columns, but there are ",
                              input_names.size(), " names; give them with --inputs"));
  }
  pb::ImportPart part;
  part.mutable_header()->set_name(sweep);
  part.mutable_header()->set_nk(static_cast<int>(arrays.shape[2]));
  for (const std::string& name : input_names) part.mutable_header()->add_input_names(name);
  if (!send(part, 0) || !SendFlows(arrays, send)) return;
  part.mutable_end();
  send(part, 1);
}

}  // namespace

void ReadNeuralFrg(const std::filesystem::path& path, const std::string& sweep,
                   std::vector<std::string> input_names, const SendPart& send) {
  ReadHdf5(path, [&](const H5::H5File& file) { SendFile(file, sweep, input_names, send); });
}

}  // namespace frg
