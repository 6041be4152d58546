#include "cpu/convolution/conv_geometry.h"

namespace tensorrt::cpu {

ConvGeometry::ConvGeometry(const Call& call) {
  const auto* conv = call.op.As<op::Conv>();
  const auto* transposed = call.op.As<op::ConvTranspose>();
  const op::Window& window = conv != nullptr ? conv->window : transposed->window;
  const Dims& input = call.inputs[op::kData].type.shape;
  const Dims& output = call.outputs[0].type.shape;
  images = input[0].Value();
  input_channels = input[1].Value();
  channels = output[1].Value();
  groups = conv != nullptr ? conv->groups : transposed->groups;

  WindowAxis* const axes[] = {&z, &y, &x};
  const size_t count = window.size.size();
  for (size_t i = 0; i < count; ++i) {
    *axes[3 - count + i] = {input[2 + i].Value(), output[2 + i].Value(),
                            window.size[i],       window.strides[i],
                            window.dilations[i],  window.pad_before[i].Value()};
  }
}

}  // namespace tensorrt::cpu
