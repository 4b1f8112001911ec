// Small arrays of doubles, as results hold them and as exports send them whole.
#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "common/messages.h"

namespace frg {

template <typename Value>
using Named = std::vector<std::pair<std::string, Value>>;

// In row-major order.
struct SmallArray {
  // Without its values.
  static SmallArray Table(size_t rows, size_t columns) {
    return {{static_cast<uint32_t>(rows), static_cast<uint32_t>(columns)}};
  }
  static SmallArray List(std::vector<double> values) {
    return {{static_cast<uint32_t>(values.size())}, std::move(values)};
  }
  static SmallArray Of(const pb::Array& message) {
    return {{message.shape().begin(), message.shape().end()},
            {message.values().begin(), message.values().end()},
            message.complex()};
  }

  pb::Array ToMessage() const {
    pb::Array message;
    message.mutable_shape()->Add(shape.begin(), shape.end());
    message.mutable_values()->Add(values.begin(), values.end());
    message.set_complex(complex);
    return message;
  }

  void Append(std::complex<double> x) { values.insert(values.end(), {x.real(), x.imag()}); }

  std::vector<uint32_t> shape;
  std::vector<double> values;  // if complex, the real and the imaginary part of each entry
  bool complex = false;
};

}  // namespace frg
