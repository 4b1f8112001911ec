#include "client/files/model_reader.h"

#include "client/files/hdf5.h"
#include "common/status.h"

namespace frg {
namespace {

void CollectArrays(const H5::Group& group, const std::string& prefix, size_t& room,
                   Arrays& arrays) {
  if (prefix.size() > 100) throw StatusError(Invalid("its groups are nested too deeply"));
  for (hsize_t i = 0; i < group.getNumObjs(); ++i) {
    const std::string name = group.getObjnameByIdx(i);
    if (group.childObjType(name) == H5O_TYPE_GROUP) {
      CollectArrays(group.openGroup(name), prefix + name + "/", room, arrays);
      continue;
    }
    const H5::DataSet dataset = OpenArray(group, name);
    const size_t size = dataset.getSpace().getSimpleExtentNpoints();
    if (size > room) throw StatusError(Invalid("its arrays are larger than any model's"));
    room -= size;
    const std::vector<hsize_t> shape = ShapeOf(dataset);
    Array& array = arrays[prefix + name] = {{shape.begin(), shape.end()}, std::vector<float>(size)};
    dataset.read(array.values.data(), H5::PredType::NATIVE_FLOAT);
  }
}

}  // namespace

ModelFile ReadModelFile(const std::filesystem::path& path) {
  ModelFile result;
  ReadHdf5(path, [&](const H5::H5File& file) {
    if (!FromJson(TextAttribute(file, "json"), result.model)) {
      throw StatusError(Invalid("the model's description is damaged"));
    }
    size_t room = size_t{1} << 29;  // floats
    CollectArrays(file, "", room, result.arrays);
  });
  return result;
}

}  // namespace frg
