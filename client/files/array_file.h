// Files that hold streams of DataPart. Errors are thrown as StatusError.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/arrays.h"
#include "common/atomic_file.h"

namespace frg {

using Shape = std::vector<uint64_t>;

// Takes one stream after another, holding one vertex at a time. The file appears with Commit.
class ArrayFile {
 public:
  explicit ArrayFile(const std::filesystem::path& path) : file_(path) {}
  virtual ~ArrayFile() = default;

  void Add(const pb::DataPart& part);
  void Commit();

 protected:
  // Starts a stream with what its arrays belong to.
  virtual void Begin(const pb::DataPart& header) = 0;
  virtual void Small(const pb::ArrayChunk& /*array*/) {}
  // A large array comes as slices along its first axis.
  virtual void BeginLarge(const std::string& /*name*/, const Shape& /*shape*/, bool /*complex*/) {}
  virtual void Slice(uint64_t /*index*/, std::string_view /*floats*/) {}
  virtual void Close() = 0;

  const AtomicFile& file() const { return file_; }

 private:
  AtomicFile file_;
  SliceJoiner joiner_;
  uint64_t next_slice_ = 0, chunks_ = 0;
};

enum class FileKind { kNpy, kCsv, kHdf5 };

// From the extension.
FileKind KindOf(const std::filesystem::path& path);

// The vertices or couplings, after the axes `leading` for several streams; without its own first
// axis if `single`. A stream that has none gets NaN.
std::unique_ptr<ArrayFile> NewNpyFile(const std::filesystem::path& path, Shape leading,
                                      bool single);

// One row per snapshot, with the flow's parameters and the small arrays.
std::unique_ptr<ArrayFile> NewCsvFile(const std::filesystem::path& path);

// Everything. With `many`, each stream gets a group.
std::unique_ptr<ArrayFile> NewHdf5File(const std::filesystem::path& path, bool many);

// The NeuralFRG layout. Each flow's snapshots must be a run of `times`.
std::unique_ptr<ArrayFile> NewNeuralFrgFile(const std::filesystem::path& path,
                                            const std::vector<pb::Flow>& flows,
                                            const std::vector<double>& times);

}  // namespace frg
