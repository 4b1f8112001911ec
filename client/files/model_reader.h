#pragma once

#include <filesystem>
#include <optional>

#include "common/arrays.h"

namespace frg {

struct ModelFile {
  pb::Model model;
  Arrays arrays;
};

// Reads what `frgctl export MODEL` wrote. Empty if the HDF5 file holds something else.
std::optional<ModelFile> ReadModelFile(const std::filesystem::path& path);

}  // namespace frg
