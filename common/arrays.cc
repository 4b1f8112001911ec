#include "common/arrays.h"

#include <algorithm>

#include "common/status.h"

namespace frg {

absl::Status SendArrays(const Arrays& arrays,
                        const std::function<absl::Status(const pb::ArrayChunk&)>& send) {
  for (const auto& [name, array] : arrays) {
    pb::ArrayChunk chunk;
    chunk.set_name(name);
    chunk.mutable_shape()->Add(array.shape.begin(), array.shape.end());
    const std::string_view bytes(reinterpret_cast<const char*>(array.values.data()),
                                 array.values.size() * sizeof(float));
    for (size_t offset = 0; offset < bytes.size(); offset += kChunkBytes, chunk.Clear()) {
      chunk.mutable_data()->assign(bytes.substr(offset, kChunkBytes));
      FRG_RETURN_IF_ERROR(send(chunk));
    }
  }
  return absl::OkStatus();
}

absl::Status ArrayCollector::Add(const pb::ArrayChunk& chunk) {
  if (!chunk.name().empty()) {
    double size = 1;
    for (uint32_t extent : chunk.shape()) size *= extent;
    if (missing_bytes_ > 0 || arrays_.contains(chunk.name()) || arrays_.size() > 1000 ||
        chunk.name().size() > 100 || chunk.shape_size() > 5) {
      return Invalid("the array '", chunk.name().substr(0, 100), "' is out of place");
    }
    if (size > static_cast<double>(room_)) return Invalid("the arrays exceed the memory budget");
    current_ = &arrays_[chunk.name()];
    *current_ = {{chunk.shape().begin(), chunk.shape().end()},
                 std::vector<float>(static_cast<size_t>(size))};
    room_ -= current_->values.size();
    missing_bytes_ = current_->values.size() * sizeof(float);
  }
  if (chunk.data().size() > missing_bytes_) return Invalid("an array has more data than its shape");
  if (chunk.data().empty()) return absl::OkStatus();
  char* end = reinterpret_cast<char*>(current_->values.data() + current_->values.size());
  std::copy(chunk.data().begin(), chunk.data().end(), end - missing_bytes_);
  missing_bytes_ -= chunk.data().size();
  return absl::OkStatus();
}

absl::StatusOr<Arrays> ArrayCollector::Finish() && {
  if (missing_bytes_ > 0) return Invalid("an array has less data than its shape");
  return std::move(arrays_);
}

}  // namespace frg
