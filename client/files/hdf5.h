// Shorthand for the HDF5 library.
#pragma once

#include <H5Cpp.h>

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "common/atomic_file.h"

namespace frg {

// Of the files that frgctl writes.
inline constexpr int kExportFormat = 1;

// Turns the library's exceptions into StatusError, with `context` before the cause.
void WithHdf5(const std::string& context, absl::FunctionRef<void()> body);

// Whatever goes wrong in `read` is thrown as bad input that names the file. That may be a
// stranger's, so no link leads out of it, and it cannot have a plugin loaded.
void ReadHdf5(const std::filesystem::path& path, absl::FunctionRef<void(const H5::H5File&)> read);
// Empty unless there is such an attribute. A list of texts is joined with commas.
std::string TextAttribute(const H5::H5Object& object, const std::string& name);
// The only way to open a dataset for reading. It throws if the values lie in other files, or need a
// filter that is missing.
H5::DataSet OpenArray(const H5::Group& parent, const std::string& name);

H5::H5File CreateHdf5(const AtomicFile& file);

// Groups on the way to `name` are made too.
H5::DataSet CreateArray(const H5::Group& parent, const std::string& name, const H5::DataType& type,
                        const std::vector<hsize_t>& shape,
                        const H5::DSetCreatPropList& layout = H5::DSetCreatPropList::DEFAULT);
void WriteDoubles(const H5::Group& parent, const std::string& name,
                  const std::vector<hsize_t>& shape, const double* values);
void WriteAttribute(const H5::H5Object& object, const std::string& name, const std::string& text);
void WriteAttribute(const H5::H5Object& object, const std::string& name, double value);
void WriteInteger(const H5::H5Object& object, const std::string& name, int64_t value);

std::vector<hsize_t> ShapeOf(const H5::DataSet& array);
std::vector<double> ReadDoubles(const H5::DataSet& array);
// Passes the part whose leading indices are `index` to `take`, as float32 in pieces that fit a
// message. It stops and returns false if `take` does.
bool ReadInChunks(const H5::DataSet& array, const std::vector<hsize_t>& index,
                  absl::FunctionRef<bool(std::string_view)> take);

// The part of `array` whose leading indices are `index`: in the file, and as a block of memory.
struct Hdf5Slice {
  Hdf5Slice(const H5::DataSet& array, const std::vector<hsize_t>& index);

  H5::DataSpace in_file, in_memory;
};

}  // namespace frg
