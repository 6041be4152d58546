#include <numbers>

#include "onnx/ops/families.h"
#include "onnx/ops/fourier.h"

namespace tensorrt::onnx {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

Dim ExtentInput(const OpContext& c, size_t input) {
  return c.make.Settle({c.Input(input).Value()})[0];
}

// The real signal of length `n` whose spectrum starts with `x`: the bins that mirror others count
// twice.
Tensor InverseOfHalf(Tensor x, const Dim& n) {
  x = x.Slice(-2, 0, Min(x.Extent(-2), FloorDiv(n, 2) + 1));
  const Tensor bin = x.Positions(-2);
  return FourierTransform(Where(Equal(bin, 0) | Equal(bin * 2, n), x, x * 2), n, n, true)
      .Slice(-1, 0, 1);
}

Tensor Dft(OpContext& c) {
  const Tensor input = c.Input(0);
  const Dims signal = input.Shape(0, input.Rank() - 1);
  const Dim axis = c.Optional(2) ? c.Axes(2, input.Rank()).value().at(0)
                                 : input.Axis(c.Int("axis", c.opset < 20 ? 1 : -2));
  c.make.Require(IsLess(axis, std::ssize(signal)), "the axis cannot be the last one");
  const Tensor x = input.Real()
                       .Reshape(Join(c.make.Settle(AroundAxis(signal, axis)), {input.Extent(-1)}))
                       .MoveAxis(1, 2);

  const bool inverse = c.Flag("inverse");
  const bool half = c.Flag("onesided");
  const Dim n = c.Optional(1)     ? ExtentInput(c, 1)
                : inverse && half ? (x.Extent(2) - 1) * 2
                                  : x.Extent(2);
  const Tensor y = inverse && half ? InverseOfHalf(x, n)
                                   : FourierTransform(x, n, half ? FloorDiv(n, 2) + 1 : n, inverse);
  Dims shape = signal;
  Put(shape, axis, y.Extent(2));
  return y.MoveAxis(2, 1).Reshape(Join(c.make.Settle(shape), {y.Extent(3)})).Cast(input.Type());
}

Tensor Stft(OpContext& c) {
  const Tensor signal = (c.Input(0).Rank() == 2 ? c.Input(0).Unsqueeze(2) : c.Input(0, 3)).Real();
  const Dim step = ExtentInput(c, 1);
  c.make.Require(IsLess(0, step), "frame_step must be positive");
  const Dim length = c.Optional(2) ? c.Input(2, 1).Extent(0) : ExtentInput(c, 3);
  const Dim count = FloorDiv(signal.Extent(1) - length, step) + 1;
  Tensor frames = signal.Gather(1, c.make.Iota(count).Unsqueeze(1) * step + c.make.Iota(length));
  if (c.Optional(2)) frames = frames * c.Input(2).Real().Unsqueeze(1);
  return FourierTransform(frames, length,
                          c.Flag("onesided", true) ? FloorDiv(length, 2) + 1 : length, false)
      .Cast(c.Input(0).Type());
}

Tensor CosineWindow(const OpContext& c, double a0, double a1, double a2) {
  const Dim size = ExtentInput(c, 0);
  const DType dtype = c.Type("output_datatype", DType::kFloat32).dtype;
  const Tensor angles = c.make.Iota(size, dtype == DType::kFloat64 ? dtype : DType::kFloat32) *
                        kTurn / (c.Flag("periodic", true) ? size : size - 1);
  return (a0 - a1 * Cos(angles) + a2 * Cos(angles * 2)).Cast(dtype);
}

Tensor BlackmanWindow(OpContext& c) { return CosineWindow(c, 0.42, 0.5, 0.08); }

Tensor HannWindow(OpContext& c) { return CosineWindow(c, 0.5, 0.5, 0); }

Tensor HammingWindow(OpContext& c) {
  if (c.opset < 29) return CosineWindow(c, 25.0 / 46, 21.0 / 46, 0);
  return CosineWindow(c, c.Real("alpha", 0.54f), c.Real("beta", 0.46f), 0);
}

Tensor MelWeightMatrix(OpContext& c) {
  const auto real = [&](size_t input) { return c.Input(input).Scalar().Cast(DType::kFloat32); };
  const Dim bands = ExtentInput(c, 0);
  const Dim n = ExtentInput(c, 1);
  // Equal steps in mels are equal steps in this logarithm.
  const Tensor low = Log(real(3) / 700 + 1);
  const Tensor step = (Log(real(4) / 700 + 1) - low) / (bands + 2);
  const Tensor hertz = (Exp(c.make.Iota(bands + 2, DType::kFloat32) * step + low) - 1) * 700;
  const Tensor edges = Floor(hertz * (n + 1) / real(2));
  const Tensor left = edges.Slice(0, 0, bands);
  const Tensor peak = edges.Slice(0, 1, bands);
  const Tensor right = edges.Slice(0, 2, bands);
  const Tensor bin = c.make.Iota(FloorDiv(n, 2) + 1, DType::kFloat32).Unsqueeze(1);
  const Tensor slope =
      Where(bin < peak, (bin - left) / (peak - left), (right - bin) / (right - peak));
  return Where(Equal(bin, peak), 1, Maximum(slope, 0))
      .Cast(c.Type("output_datatype", DType::kFloat32).dtype);
}

constexpr Operator kOperators[] = {
    {"BlackmanWindow", 17, 1, BlackmanWindow, "output_datatype periodic"},
    {"DFT", 17, 3, Dft, "axis<20 inverse onesided"},
    {"HammingWindow", 17, 1, HammingWindow, "alpha>28 beta>28 output_datatype periodic"},
    {"HannWindow", 17, 1, HannWindow, "output_datatype periodic"},
    {"MelWeightMatrix", 17, 5, MelWeightMatrix, "output_datatype"},
    {"STFT", 17, 4, Stft, "onesided"},
};

}  // namespace

Family SignalOperators() { return kOperators; }

}  // namespace tensorrt::onnx
