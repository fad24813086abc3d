#include "kernels/onednn/operators.h"

#include <unordered_map>

#include <oneapi/dnnl/dnnl.hpp>

#include "kernels/cpu/runtime.h"

namespace perfsheriff::kernels::onednn {
namespace {

using cpu::Array;
using Dims = dnnl::memory::dims;
using Layout = dnnl::memory::format_tag;

dnnl::memory::desc floats(const Dims& dims, Layout layout) {
  return {dims, dnnl::memory::data_type::f32, layout};
}

// oneDNN lists dimensions in this order, whatever their order in memory.
Dims dims_of(const Images& images) {
  return {images.count, images.channels, images.height, images.width};
}

Dims weight_dims(const ConvShape& shape) {
  return {shape.out_channels, shape.in.channels, shape.kernel, shape.kernel};
}

// Version 3 dropped the `desc` classes, and passes their arguments on directly.
template <class Primitive, class... Hint>
auto describe(const dnnl::engine& engine, const auto& arguments, const Hint&... hint) {
  return std::apply(
      [&](const auto&... each) {
#if DNNL_VERSION_MAJOR >= 3
        return typename Primitive::primitive_desc(engine, each..., hint...);
#else
        return
            typename Primitive::primitive_desc(typename Primitive::desc(each...), engine, hint...);
#endif
      },
      arguments);
}

auto plan_backward_data(const dnnl::engine& engine, const ConvShape& shape) {
  const Dims padding{shape.padding, shape.padding};
  const std::tuple problem(
      dnnl::algorithm::convolution_direct, floats(dims_of(shape.in), Layout::any),
      floats(weight_dims(shape), Layout::any), floats(dims_of(shape.out()), Layout::any),
      Dims{shape.stride, shape.stride}, padding, padding);
  const auto forward = describe<dnnl::convolution_forward>(
      engine, std::tuple_cat(std::tuple(dnnl::prop_kind::forward_training), problem));
  return describe<dnnl::convolution_backward_data>(engine, problem, forward);
}

void execute(const dnnl::primitive& primitive, dnnl::stream stream,
             const std::unordered_map<int, dnnl::memory>& arguments) {
  primitive.execute(stream, arguments);
  stream.wait();
}

// An array in one of oneDNN's layouts. We allocate it, so it gets the same huge pages as our own
// kernels' arrays.
class Tensor {
 public:
  Tensor(const dnnl::stream& stream, const dnnl::memory::desc& layout)
      : stream_(stream),
        array_(static_cast<int>(layout.get_size() / sizeof(float))),
        memory_(layout, stream.get_engine(), array_.data()) {}

  Tensor(const dnnl::stream& stream, const dnnl::memory::desc& layout,
         const std::vector<float>& values)
      : Tensor(stream, layout) {
    std::copy(values.begin(), values.end(), array_.data());
  }

  Tensor in_layout(const dnnl::memory::desc& layout) const {
    Tensor result(stream_, layout);
    execute(dnnl::reorder(memory_, result.memory_), stream_,
            {{DNNL_ARG_FROM, memory_}, {DNNL_ARG_TO, result.memory_}});
    return result;
  }

  const dnnl::memory& memory() const { return memory_; }
  const Array<float>& array() const { return array_; }

 private:
  dnnl::stream stream_;
  Array<float> array_;
  dnnl::memory memory_;
};

}  // namespace

Kernel gemm(GemmShape shape) {
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  const dnnl::stream stream(engine);
  const Tensor a(stream, floats({shape.m, shape.k}, Layout::ab), first_operand(shape.m * shape.k));
  const Tensor b(stream, floats({shape.k, shape.n}, Layout::ab), second_operand(shape.k * shape.n));
  const Tensor c(stream, floats({shape.m, shape.n}, Layout::ab));
  const dnnl::matmul matmul(describe<dnnl::matmul>(
      engine, std::tuple(a.memory().get_desc(), b.memory().get_desc(), c.memory().get_desc())));
  return cpu::timed(c.array(), [=, keep = engine] {
    execute(
        matmul, stream,
        {{DNNL_ARG_SRC, a.memory()}, {DNNL_ARG_WEIGHTS, b.memory()}, {DNNL_ARG_DST, c.memory()}});
  });
}

Kernel conv_backward_data(ConvShape shape) {
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  const dnnl::stream stream(engine);
  const auto plan = plan_backward_data(engine, shape);
  const Tensor out_gradient =
      Tensor(stream, floats(dims_of(shape.out()), Layout::nhwc), first_operand(shape.out().size()))
          .in_layout(plan.diff_dst_desc());
  const Tensor weights =
      Tensor(stream, floats(weight_dims(shape), Layout::ohwi), second_operand(shape.weights()))
          .in_layout(plan.weights_desc());
  const Tensor in_gradient(stream, plan.diff_src_desc());
  const auto work = [=, keep = engine, primitive = dnnl::convolution_backward_data(plan)] {
    execute(primitive, stream,
            {{DNNL_ARG_DIFF_DST, out_gradient.memory()},
             {DNNL_ARG_WEIGHTS, weights.memory()},
             {DNNL_ARG_DIFF_SRC, in_gradient.memory()}});
  };
  const auto ours = floats(dims_of(shape.in), Layout::nhwc);
  return {.run = [=] { return cpu::time_of(work); },
          .output = [=] { return in_gradient.in_layout(ours).array().widened(); }};
}

}  // namespace perfsheriff::kernels::onednn
