#include "onnx/ops/activation.h"
#include "onnx/ops/families.h"
#include "onnx/ops/window.h"

namespace tensorrt::onnx {
namespace {

Tensor Convolve(const OpContext& c, Op op) {
  const Tensor bias = c.Optional(2) ? c.Input(2).Float32() : Tensor();
  return EmitWindowed(std::move(op), {c.Input(0).Float32(), c.Input(1).Float32(), bias})
      .Cast(c.Input(0).Type());
}

Tensor Conv(OpContext& c) {
  return Convolve(c, op::Conv{ReadConvWindow(c, c.Input(0), c.Input(1)), c.Positive("group", 1)});
}

Tensor FusedConv(OpContext& c) {
  const Tensor sum = c.Optional(3) ? Conv(c) + c.Input(3) : Conv(c);
  if (!c.Has("activation")) return sum;
  std::span<const float> alphas = c.Reals("activation_params");
  std::span<const float> betas = alphas.subspan(alphas.empty() ? 0 : 1);
  return NamedActivation(c.Text("activation"), alphas, betas)(sum);
}

Tensor ConvTranspose(OpContext& c) {
  const Dims image = ImageOf(c.Input(0));
  op::Window window = ReadConvWindow(c, c.Input(0), c.Input(1));
  const Extents extra = c.Ints("output_padding", image.size(), 0);
  const std::string_view mode = c.Text("auto_pad", "NOTSET");
  std::span<const int64_t> wanted = c.Ints("output_shape");
  if (wanted.size() == image.size() + 2) wanted = wanted.subspan(2);
  Check(wanted.empty() || wanted.size() == image.size(), "output_shape has the wrong length");

  for (size_t axis = 0; axis < image.size(); ++axis) {
    Dim& before = window.pad_before[axis];
    Dim& after = window.pad_after[axis];
    if (wanted.empty() && !mode.starts_with("SAME")) {
      after = after - extra[axis];
      continue;
    }
    const Dim full = (image[axis] - 1) * window.strides[axis] + Reach(window, axis);
    const Dim extent = wanted.empty() ? image[axis] * window.strides[axis] : wanted[axis];
    const Dim total = Max(full + extra[axis] - extent, 0);
    before = mode == "SAME_UPPER" ? FloorDiv(total, 2) : total - FloorDiv(total, 2);
    after = full - before - extent;
  }
  return Convolve(c, op::ConvTranspose{std::move(window), c.Positive("group", 1)});
}

Tensor CausalConvWithState(OpContext& c) {
  const Tensor x = c.Input(0, 3);
  const Tensor weights = c.Input(1, 3);
  op::Window window = ReadConvWindow(c, x, weights);
  window.dilations = {c.Positive("dilation", 1)};
  const Dim history = Reach(window, 0) - 1;
  const Tensor padded = c.Optional(3) ? Concat({c.Input(3), x}, 2) : x.Pad(2, history, 0);
  c.SetOutput(1, padded.Slice(2, x.Extent(2), history));
  if (x.Extent(2) == 0) return x;
  const Tensor bias = c.Optional(2) ? c.Input(2).Float32() : Tensor();
  const Tensor y = EmitWindowed(op::Conv{window, weights.Extent(0).Value()},
                                {padded.Float32(), weights.Float32(), bias});
  const bool gated = c.Choice("activation", {"none", "silu", "swish"}) != 0;
  return (gated ? y * Sigmoid(y) : y).Cast(x.Type());
}

Tensor Col2Im(OpContext& c) {
  const Tensor columns = c.Input(0, 3);
  const Dims image = c.Shape(1);
  const Dims block = c.Shape(2);
  Check(!image.empty() && block.size() == image.size(), "the image and the block differ in rank");

  const op::Window window = ReadWindow(c, image, Extents(image.size(), 1));
  const auto [position, inside] =
      LocateWindows(c.make, window, block, image, CountWindows(window, block, image));
  const Dims planes{columns.Extent(0), FloorDiv(columns.Extent(1), Product(block))};
  const Tensor updates = columns.Reshape({Product(planes), position.Count()}).Transpose({1, 0});
  const Dim pixels = Product(image);
  return c.make.Full({pixels + 1, Product(planes)}, 0, columns.Type())
      .Scatter(Where(inside, position, pixels), updates, op::ScatterKind::kAdd)
      .Slice(0, 0, pixels)
      .Transpose({1, 0})
      .Reshape(Join(planes, image));
}

constexpr Operator kOperators[] = {
    {"CausalConvWithState", 27, 4, CausalConvWithState, "activation dilation>28"},
    {"Col2Im", 18, 3, Col2Im, "dilations pads strides"},
    {"Conv", 1, 3, Conv, "auto_pad dilations group kernel_shape pads strides"},
    {"ConvTranspose", 1, 3, ConvTranspose,
     "auto_pad dilations group kernel_shape output_padding output_shape pads strides"},
    {"com.microsoft.FusedConv", 1, 4, FusedConv,
     "activation activation_params auto_pad dilations group kernel_shape pads strides"},
};

}  // namespace

Family ConvolutionOperators() { return kOperators; }

}  // namespace tensorrt::onnx
