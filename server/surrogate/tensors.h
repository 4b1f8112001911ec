// Between LibTorch's tensors, Eigen's matrices and plain arrays.
#pragma once

#include <torch/types.h>
#include <torch/utils.h>

#include <Eigen/Core>
#include <map>
#include <string>

#include "common/arrays.h"
#include "common/status.h"

namespace frg {

using torch::Tensor;
using Tensors = std::map<std::string, Tensor>;

// A column of the matrix is a row of the tensor, which holds float32.
template <typename Matrix>
Tensor ToTensor(const Matrix& matrix) {
  Tensor tensor = torch::empty({matrix.cols(), matrix.rows()});
  Eigen::MatrixXf::Map(tensor.data_ptr<float>(), matrix.rows(), matrix.cols()) =
      matrix.template cast<float>();
  return tensor;
}

// Takes a contiguous float32 matrix on the CPU.
inline auto AsMatrix(const Tensor& tensor) {
  return Eigen::Map<const Eigen::MatrixXf>(tensor.data_ptr<float>(), tensor.size(1),
                                           tensor.size(0));
}

inline Eigen::MatrixXf ToMatrix(const Tensor& tensor) {
  return AsMatrix(tensor.detach().to(torch::kCPU, torch::kFloat).contiguous());
}

inline Array ToArray(const Tensor& tensor) {
  const Tensor plain = tensor.detach().to(torch::kCPU, torch::kFloat).contiguous();
  return {plain.sizes().vec(), {plain.data_ptr<float>(), plain.data_ptr<float>() + plain.numel()}};
}

// Throws unless the array is there, is finite and has the shape, where -1 stands for any extent.
inline Tensor TakeArray(Arrays& arrays, const std::string& name, at::IntArrayRef shape) {
  auto entry = arrays.extract(name);
  const auto fits = [](int64_t wanted, int64_t extent) {
    return extent > 0 && (wanted < 0 || wanted == extent);
  };
  if (!entry || !std::equal(shape.begin(), shape.end(), entry.mapped().shape.begin(),
                            entry.mapped().shape.end(), fits)) {
    Refuse("the array ", name, " is missing or has the wrong shape");
  }
  std::vector<float>& values = entry.mapped().values;
  if (!Eigen::VectorXf::Map(values.data(), std::ssize(values)).allFinite()) {
    Refuse("the array ", name, " is not finite");
  }
  return torch::from_blob(values.data(), entry.mapped().shape).clone();
}

}  // namespace frg
