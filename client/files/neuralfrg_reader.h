#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "client/files/export_reader.h"

namespace frg {

// Turns a file in the NeuralFRG layout into the parts of an import, one snapshot at a time. Empty
// `input_names` are taken from the file.
void ReadNeuralFrg(const std::filesystem::path& path, const std::string& sweep,
                   std::vector<std::string> input_names, const SendPart& send);

}  // namespace frg
