// Named float arrays, and their form as a stream of ArrayChunk.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/messages.h"

namespace frg {

struct Array {
  std::vector<int64_t> shape;
  std::vector<float> values;  // row-major
};

using Arrays = std::map<std::string, Array>;

absl::Status SendArrays(const Arrays& arrays,
                        const std::function<absl::Status(const pb::ArrayChunk&)>& send);

// The reverse, for chunks that anyone may have made.
class ArrayCollector {
 public:
  explicit ArrayCollector(size_t max_bytes) : room_(max_bytes / sizeof(float)) {}

  absl::Status Add(const pb::ArrayChunk& chunk);
  absl::StatusOr<Arrays> Finish() &&;

 private:
  Arrays arrays_;
  Array* current_ = nullptr;
  size_t missing_bytes_ = 0;  // of the current array
  size_t room_;               // in floats
};

}  // namespace frg
