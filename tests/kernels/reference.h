// Each operator from its definition, in double precision. None of this shares index arithmetic
// with the kernels.
#pragma once

#include <vector>

#include "kernels/common/shapes.h"

namespace perfsheriff::kernels::reference {

std::vector<double> upsample_forward(const UpsampleShape& shape);
std::vector<double> upsample_backward(const UpsampleShape& shape);
std::vector<double> scatter_add(const ScatterShape& shape);
std::vector<double> conv_backward_data(const ConvShape& shape);
std::vector<double> gemm(const GemmShape& shape);

// The largest difference in any element, over the largest expected value. Infinite if the sizes
// differ or an element is NaN.
double error(const std::vector<float>& actual, const std::vector<double>& expected);

}  // namespace perfsheriff::kernels::reference
