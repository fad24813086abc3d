// oneDNN's kernels. In a build without it, each throws Error::Kind::unavailable.
#pragma once

#include "kernels/common/shapes.h"
#include "kernels/kernel.h"

namespace perfsheriff::kernels::onednn {

Kernel gemm(GemmShape shape);

// Uses the layouts that oneDNN prefers. The conversions to and from them are not timed.
Kernel conv_backward_data(ConvShape shape);

}  // namespace perfsheriff::kernels::onednn
