// Reads our own .h5 files. Errors are thrown as bad input that names the file.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "common/arrays.h"
#include "common/messages.h"

namespace frg {

struct ModelFile {
  pb::Model model;
  Arrays arrays;
};

// Reads what `frgctl export MODEL` wrote.
ModelFile ReadModelFile(const std::filesystem::path& path);

// What an HDF5 file holds. The flows of an export may be another code's, imported before.
enum class Contents { kModel, kFlows, kForeign };

Contents ContentsOf(const std::filesystem::path& path);

// Takes a part of an import, and says whether to go on.
using SendPart = std::function<bool(const pb::ImportPart&, double share_done)>;

void ReadExportedFlows(const std::filesystem::path& path, const std::string& sweep,
                       const SendPart& send);

}  // namespace frg
