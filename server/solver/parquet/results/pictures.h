// The group of arrays "pictures" of docs/parquet.md: a stored result's matrices in orbitals as
// plain numbers, over the whole mesh and against frequency.
#pragma once

#include "common/small_array.h"
#include "server/system/lattice.h"

namespace frg::parquet {

// `flow` has its arrays. Throws StatusError if it lacks them.
Named<SmallArray> PicturesOf(const pb::Flow& flow, const Lattice& lattice);

}  // namespace frg::parquet
