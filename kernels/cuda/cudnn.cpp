#include <string>

#include <cudnn.h>

#include "kernels/cuda/operators.h"
#include "kernels/cuda/runtime.h"
#include "kernels/inputs.h"

namespace perfsheriff::kernels::cuda {
namespace {

// The general-purpose deterministic algorithm. It is fixed, and not autotuned, so that every run
// measures the same code.
constexpr cudnnConvolutionBwdDataAlgo_t kAlgorithm = CUDNN_CONVOLUTION_BWD_DATA_ALGO_1;

void check(cudnnStatus_t status, const char* call) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  throw Error(Error::Kind::failed, std::string(call) + ": " + cudnnGetErrorString(status));
}

template <class T>
std::shared_ptr<T> create(cudnnStatus_t (*make)(T**), cudnnStatus_t (*destroy)(T*)) {
  T* object = nullptr;
  check(make(&object), "creating a cuDNN handle or descriptor");
  return {object, destroy};
}

// cuDNN takes dimensions in the order N, C, H, W, whatever their order in memory.
auto describe(const Images& images) {
  auto tensor = create(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
  check(cudnnSetTensor4dDescriptor(tensor.get(), CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, images.count,
                                   images.channels, images.height, images.width),
        "cudnnSetTensor4dDescriptor");
  return tensor;
}

auto describe_weights(const ConvShape& shape) {
  auto filter = create(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor);
  check(
      cudnnSetFilter4dDescriptor(filter.get(), CUDNN_DATA_FLOAT, CUDNN_TENSOR_NHWC,
                                 shape.out_channels, shape.in.channels, shape.kernel, shape.kernel),
      "cudnnSetFilter4dDescriptor");
  return filter;
}

auto describe_convolution(const ConvShape& shape) {
  constexpr int kDilation = 1;
  auto convolution = create(cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor);
  check(cudnnSetConvolution2dDescriptor(convolution.get(), shape.padding, shape.padding,
                                        shape.stride, shape.stride, kDilation, kDilation,
                                        CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT),
        "cudnnSetConvolution2dDescriptor");
  // The default would allow TF32.
  check(cudnnSetConvolutionMathType(convolution.get(), CUDNN_FMA_MATH),
        "cudnnSetConvolutionMathType");
  return convolution;
}

}  // namespace

Kernel conv_backward_data_by_cudnn(ConvShape shape) {
  require_gpu();
  const Array<float> out_gradient(first_operand(shape.out().size()));
  const Array<float> weights(second_operand(shape.weights()));
  const Array<float> in_gradient(shape.in.size());

  const auto handle = create(cudnnCreate, cudnnDestroy);
  const auto in = describe(shape.in);
  const auto out = describe(shape.out());
  const auto filter = describe_weights(shape);
  const auto convolution = describe_convolution(shape);
  std::size_t bytes = 0;
  check(cudnnGetConvolutionBackwardDataWorkspaceSize(
            handle.get(), filter.get(), out.get(), convolution.get(), in.get(), kAlgorithm, &bytes),
        "cudnnGetConvolutionBackwardDataWorkspaceSize");
  const std::shared_ptr<void> workspace = allocate(bytes);

  return timed(in_gradient, [=] {
    const float one = 1;
    const float zero = 0;
    check(cudnnConvolutionBackwardData(handle.get(), &one, filter.get(), weights.data(), out.get(),
                                       out_gradient.data(), convolution.get(), kAlgorithm,
                                       workspace.get(), bytes, &zero, in.get(), in_gradient.data()),
          "cudnnConvolutionBackwardData");
  });
}

}  // namespace perfsheriff::kernels::cuda
