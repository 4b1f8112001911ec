#pragma once

#include <Eigen/Core>

namespace frg {

using Columns = Eigen::Ref<const Eigen::MatrixXf>;

// a^T b for tall matrices, summed in double: a Gram matrix squares the range of singular values.
// The result does not depend on the thread count.
Eigen::MatrixXd Overlaps(const Columns& a, const Columns& b);

// a^T a, in half the time.
Eigen::MatrixXd Gram(const Columns& a);

// out = a weights.
void Mix(const Columns& a, const Eigen::MatrixXd& weights, Eigen::Ref<Eigen::MatrixXf> out);

}  // namespace frg
