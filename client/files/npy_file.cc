#include <cmath>
#include <fstream>
#include <numeric>

#include "absl/strings/str_join.h"
#include "client/files/array_file.h"
#include "common/status.h"

namespace frg {
namespace {

// NumPy's format, version 1.0.
class NpyFile final : public ArrayFile {
 public:
  NpyFile(const std::filesystem::path& path, Shape leading, bool single)
      : ArrayFile(path),
        out_(file().partial(), std::ios::binary),
        leading_(std::move(leading)),
        single_(single) {}

 private:
  void Begin(const pb::DataPart& /*header*/) override { ++streams_; }

  void BeginLarge(const std::string& name, const Shape& shape, bool complex) override {
    wanted_ = name == "vertices" || name == "couplings";
    if (!wanted_) return;
    if (shape_.empty()) WriteHeader(shape, complex);
    if (shape != shape_) {
      Refuse("the flows differ in nk, mesh or range, so they do not fit one array; use .h5");
    }
    FillUpTo(streams_ - 1);
    ++written_;
  }

  void WriteHeader(const Shape& shape, bool complex) {
    shape_ = shape;
    floats_per_stream_ =
        std::accumulate(shape.begin(), shape.end(), uint64_t{complex ? 2U : 1U}, std::multiplies());
    Shape whole = leading_;
    whole.insert(whole.end(), shape.begin() + (single_ ? 1 : 0), shape.end());
    std::string header =
        absl::StrCat("{'descr': '", complex ? "<c8" : "<f4",
                     "', 'fortran_order': False, 'shape': (", absl::StrJoin(whole, ", "), "), }");
    header.resize(117, ' ');  // the data then start at byte 128
    out_ << std::string_view("\x93NUMPY\x01\x00\x76\x00", 10) << header << "\n";
  }

  // Streams without an array keep their places, with NaN.
  void FillUpTo(uint64_t streams) {
    const float nan = NAN;
    for (; written_ < streams; ++written_) {
      for (uint64_t i = 0; i < floats_per_stream_; ++i) {
        out_.write(reinterpret_cast<const char*>(&nan), sizeof nan);
      }
    }
  }

  void Slice(uint64_t /*index*/, std::string_view floats) override {
    if (wanted_) out_ << floats;
    CheckWritten();
  }

  void Close() override {
    FillUpTo(streams_);
    out_.close();
    CheckWritten();
  }

  void CheckWritten() const {
    if (!out_) throw StatusError(file().WriteError());
  }

  std::ofstream out_;
  Shape leading_, shape_;
  uint64_t floats_per_stream_ = 0;
  uint64_t streams_ = 0, written_ = 0;
  bool single_;
  bool wanted_ = false;
};

}  // namespace

std::unique_ptr<ArrayFile> NewNpyFile(const std::filesystem::path& path, Shape leading,
                                      bool single) {
  return std::make_unique<NpyFile>(path, std::move(leading), single);
}

}  // namespace frg
