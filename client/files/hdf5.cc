#include "client/files/hdf5.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <optional>

#include "absl/strings/str_join.h"
#include "common/messages.h"
#include "common/status.h"

namespace frg {
namespace {

// The name of a link at which the library has been stopped.
thread_local std::optional<std::string> refused_link;

// Replaces how the library follows external and user-defined links. Soft links stay, since they
// can leave the file only through one of those.
void RefuseLinksToOtherFiles() {
  refused_link.reset();
  H5L_class_t kind{};
  kind.version = H5L_LINK_CLASS_T_VERS;
  kind.trav_func = [](const char* name, hid_t, const void*, size_t, hid_t, hid_t) -> hid_t {
    refused_link = name;
    return H5I_INVALID_HID;
  };
  for (int id = H5L_TYPE_EXTERNAL; id <= H5L_TYPE_MAX; ++id) {
    kind.id = static_cast<H5L_type_t>(id);
    if (H5Lregister(&kind) < 0) throw H5::LibraryIException("H5Lregister", "it has failed");
  }
}

}  // namespace

void WithHdf5(const std::string& context, absl::FunctionRef<void()> body) {
  try {
    errno = 0;
    body();
  } catch (const H5::Exception& error) {
    throw StatusError(absl::DataLossError(
        absl::StrCat(context, ": ", errno != 0 ? std::strerror(errno) : error.getDetailMsg())));
  }
}

void ReadHdf5(const std::filesystem::path& path, absl::FunctionRef<void(const H5::H5File&)> read) {
  H5::Exception::dontPrint();
  const absl::Status status = Guarded([&] {
    if (!std::ifstream(path)) return absl::ErrnoToStatus(errno, "cannot open it");
    if (H5Fis_hdf5(path.c_str()) <= 0) return Invalid("it is not an HDF5 file");
    const std::string causes =
        absl::StrCat("it is damaged, cut short, not closed, or written for an ", "HDF5 newer than ",
                     H5_VERS_MAJOR, ".", H5_VERS_MINOR);
    WithHdf5(causes, [&] {
      RefuseLinksToOtherFiles();
      H5PLset_loading_state(0);
      // Room for compressed chunks that span many snapshots, so that each is unpacked once.
      const H5::FileAccPropList access;
      access.setCache(0, 100'003, size_t{512} << 20, 1.0);
      H5Pset_file_locking(access.getId(), /*use_file_locking=*/true, /*ignore_when_disabled=*/true);
      read({path.string(), H5F_ACC_RDONLY, H5::FileCreatPropList::DEFAULT, access});
    });
    return absl::OkStatus();
  });
  if (status.ok()) return;
  if (refused_link) {
    Refuse(path.string(), ": '", *refused_link, "' is an external or ",
           "user-defined link, which is not followed; copy its target into the file");
  }
  // HDF5 holds an exclusive lock on a file that it has open for writing.
  if (IsLocked(path)) {
    Refuse(path.string(), ": another program has it open for writing; close it there");
  }
  Refuse(path.string(), ": ", status.message());
}

std::string TextAttribute(const H5::H5Object& object, const std::string& name) {
  if (!object.attrExists(name)) return "";
  const H5::Attribute attribute = object.openAttribute(name);
  if (attribute.getTypeClass() != H5T_STRING) return "";
  const H5::StrType type = attribute.getStrType();
  std::vector<std::string> texts(attribute.getSpace().getSimpleExtentNpoints());
  if (texts.empty()) return "";
  if (type.isVariableStr()) {
    std::vector<char*> pointers(texts.size());
    attribute.read(type, pointers.data());
    for (size_t i = 0; i < texts.size(); ++i) {
      if (pointers[i] != nullptr) texts[i] = pointers[i];
      H5free_memory(pointers[i]);
    }
  } else {
    const size_t width = type.getSize();
    std::vector<char> bytes(texts.size() * width);
    attribute.read(type, bytes.data());
    for (size_t i = 0; i < texts.size(); ++i) {
      texts[i].assign(&bytes[i * width], strnlen(&bytes[i * width], width));
    }
  }
  return absl::StrJoin(texts, ",");
}

H5::DataSet OpenArray(const H5::Group& parent, const std::string& name) {
  // Nothing else may come first: even asking a virtual dataset for its shape can open its sources.
  H5::DataSet array = parent.openDataSet(name);
  const H5::DSetCreatPropList layout = array.getCreatePlist();
  if (layout.getLayout() == H5D_VIRTUAL) {
    Refuse(array.getObjName(), " is a virtual dataset, whose sources are not ",
           "read; copy it into a plain one");
  }
  if (layout.getExternalCount() > 0) {
    Refuse(array.getObjName(), " has external storage, in other files that are ",
           "not read; copy it into a plain dataset");
  }
  for (int i = 0; i < layout.getNfilters(); ++i) {
    std::array<char, 40> name{};
    const H5Z_filter_t filter = H5Pget_filter2(layout.getId(), i, nullptr, nullptr, nullptr,
                                               name.size(), name.data(), nullptr);
    if (H5Zfilter_avail(filter) <= 0) {
      Refuse(array.getObjName(), " needs the filter '", name.data(),
             "', which frgctl lacks; save it with gzip or no compression");
    }
  }
  return array;
}

H5::H5File CreateHdf5(const AtomicFile& file) {
  H5dont_atexit();  // it would try once more to close a file that could not be written
  H5::Exception::dontPrint();
  // Nobody else has the file yet, and cluster file systems often refuse locks.
  const H5::FileAccPropList access;
  H5Pset_file_locking(access.getId(), /*use_file_locking=*/false, /*ignore_when_disabled=*/true);
  return {file.partial().string(), H5F_ACC_TRUNC, H5::FileCreatPropList::DEFAULT, access};
}

H5::DataSet CreateArray(const H5::Group& parent, const std::string& name, const H5::DataType& type,
                        const std::vector<hsize_t>& shape, const H5::DSetCreatPropList& layout) {
  // Making a list of properties takes as long as making a small array, of which a sweep has many.
  static const auto* const link = [] {
    auto* list = new H5::LinkCreatPropList;
    list->setCreateIntermediateGroup(true);
    return list;
  }();
  return parent.createDataSet(name, type, {static_cast<int>(shape.size()), shape.data()}, layout,
                              H5::DSetAccPropList::DEFAULT, *link);
}

void WriteDoubles(const H5::Group& parent, const std::string& name,
                  const std::vector<hsize_t>& shape, const double* values) {
  CreateArray(parent, name, H5::PredType::IEEE_F64LE, shape)
      .write(values, H5::PredType::NATIVE_DOUBLE);
}

void WriteAttribute(const H5::H5Object& object, const std::string& name, const std::string& text) {
  const H5::StrType type(H5::PredType::C_S1, H5T_VARIABLE);
  type.setCset(H5T_CSET_UTF8);
  object.createAttribute(name, type, H5::DataSpace()).write(type, text);
}

void WriteAttribute(const H5::H5Object& object, const std::string& name, double value) {
  object.createAttribute(name, H5::PredType::IEEE_F64LE, H5::DataSpace())
      .write(H5::PredType::NATIVE_DOUBLE, &value);
}

void WriteInteger(const H5::H5Object& object, const std::string& name, int64_t value) {
  object.createAttribute(name, H5::PredType::STD_I64LE, H5::DataSpace())
      .write(H5::PredType::NATIVE_INT64, &value);
}

std::vector<hsize_t> ShapeOf(const H5::DataSet& array) {
  std::vector<hsize_t> shape(array.getSpace().getSimpleExtentNdims());
  array.getSpace().getSimpleExtentDims(shape.data());
  return shape;
}

std::vector<double> ReadDoubles(const H5::DataSet& array) {
  std::vector<double> values(array.getSpace().getSimpleExtentNpoints());
  array.read(values.data(), H5::PredType::NATIVE_DOUBLE);
  return values;
}

bool ReadInChunks(const H5::DataSet& array, const std::vector<hsize_t>& index,
                  absl::FunctionRef<bool(std::string_view)> take) {
  const Hdf5Slice slice(array, index);
  std::string bytes(slice.in_memory.getSimpleExtentNpoints() * sizeof(float), '\0');
  array.read(bytes.data(), H5::PredType::IEEE_F32LE, slice.in_memory, slice.in_file);
  for (size_t offset = 0; offset < bytes.size(); offset += kChunkBytes) {
    if (!take(std::string_view(bytes).substr(offset, kChunkBytes))) return false;
  }
  return true;
}

Hdf5Slice::Hdf5Slice(const H5::DataSet& array, const std::vector<hsize_t>& index)
    : in_file(array.getSpace()), in_memory(H5S_SIMPLE) {
  std::vector<hsize_t> count = ShapeOf(array);
  std::fill_n(count.begin(), index.size(), 1);
  std::vector<hsize_t> start = index;
  start.resize(count.size());
  in_file.selectHyperslab(H5S_SELECT_SET, count.data(), start.data());
  in_memory.setExtentSimple(static_cast<int>(count.size()), count.data());
}

}  // namespace frg
