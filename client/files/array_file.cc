#include "client/files/array_file.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/ascii.h"
#include "client/files/hdf5.h"
#include "common/status.h"

namespace frg {

void ArrayFile::Add(const pb::DataPart& part) {
  if (!part.chunk().data().empty() && ++chunks_ % 8 == 0) file_.StartSync();
  WithHdf5("cannot write " + file_.path().string(), [&] {
    if (!part.has_chunk()) return Begin(part);
    const pb::ArrayChunk& chunk = part.chunk();
    const bool is_empty = std::ranges::count(chunk.shape(), 0) > 0;
    if (!chunk.values().empty() || is_empty) return Small(chunk);
    if (!chunk.name().empty()) {
      const Shape shape(chunk.shape().begin(), chunk.shape().end());
      const size_t floats_per_entry = chunk.complex() ? 2 : 1;
      joiner_.Expect(shape.front(), std::accumulate(shape.begin() + 1, shape.end(),
                                                    floats_per_entry, std::multiplies()));
      next_slice_ = 0;
      BeginLarge(chunk.name(), shape, chunk.complex());
    }
    OrThrow(joiner_.Add(chunk.data(), [&](const std::vector<float>& slice) {
      Slice(next_slice_++,
            {reinterpret_cast<const char*>(slice.data()), slice.size() * sizeof(float)});
      return absl::OkStatus();
    }));
  });
}

void ArrayFile::Commit() {
  WithHdf5("cannot write " + file_.path().string(), [&] { Close(); });
  OrThrow(file_.Commit());
}

FileKind KindOf(const std::filesystem::path& path) {
  const std::string extension = absl::AsciiStrToLower(path.extension().string());
  if (extension == ".npy") return FileKind::kNpy;
  if (extension == ".csv") return FileKind::kCsv;
  if (extension == ".h5" || extension == ".hdf5") return FileKind::kHdf5;
  Refuse("output is ", path.string(), ", but must end in .npy, .csv or .h5");
}

}  // namespace frg
