// One form for all ways of writing a system. Orbitals are sorted by name and terms by their text,
// a pair has one direction, and numbers have one spelling.
#pragma once

#include <string>

#include "server/system/toml_reader.h"

namespace frg {

using SystemLabels = google::protobuf::Map<std::string, v1::System::Label>;

// `source` must have passed CheckSystem. Origins follow their parts. Throws StatusError, also
// if ReadToml would refuse the result's text.
SystemSource CanonicalSystem(SystemSource source);

// A system file that reads back as `system`. Content ids are hashes of this text, so a change to it
// makes stored systems and their results unreachable.
std::string ToToml(const v1::System& system);

// The table of labels, to follow such a file. ToToml leaves it out, and so does the id.
std::string LabelsToToml(const SystemLabels& labels);

// In hex.
std::string Sha256(const std::string& text);

}  // namespace frg
