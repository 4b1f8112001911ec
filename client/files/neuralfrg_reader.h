#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "common/messages.h"

namespace frg {

// Turns a file in the NeuralFRG layout into the parts of an import, one snapshot at a time. Empty
// `input_names` are taken from the file. It stops early if `send` returns false.
void ReadNeuralFrg(const std::filesystem::path& path, const std::string& sweep,
                   std::vector<std::string> input_names,
                   const std::function<bool(const pb::ImportPart&, double share_done)>& send);

}  // namespace frg
