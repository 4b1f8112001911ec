// What a state looks like: the groups of arrays that docs/formats.md lists.
#pragma once

#include "server/ordered/condensate.h"

namespace frg::ordered {

// `group` is one that the solver's description lists. Throws StatusError.
Named<SmallArray> PictureOf(const std::string& group, const Model& model,
                            const Condensate& condensate, const pb::Flow& flow);

}  // namespace frg::ordered
