// The CPU's products at the edges of their tiles, panels and blocks, on each algorithm.

#include <fmt/core.h>

#include <cmath>

#include "base/arithmetic.h"
#include "device/host_array.h"
#include "kernels/harness.h"
#include "kernels/product_parts.h"
#include "kernels/windows.h"

namespace tensorrt::test {
namespace {

using enum DType;
using enum op::ProductInput;

class CaseList {
 public:
  KernelCase& Add(const std::string& name, const char* algorithm, Op op,
                  std::vector<Input> inputs) {
    cases.push_back({name, std::move(op), std::move(inputs), Reach::kCpu});
    cases.back().algorithm = algorithm;
    return cases.back();
  }

  /// With constant weights, a bias and a residual.
  std::vector<Input> Dense(int64_t m, int64_t k, int64_t n) {
    return {r.Array({m, k}), Constant(r.Array({k, n})), Constant(r.Array({n})), r.Array({m, n})};
  }

  /// With constant weights and a bias.
  KernelCase& AddConv(const std::string& name, const char* algorithm, const op::Conv& conv,
                      const Extents& shape, int64_t channels, DType dtype = kFloat32) {
    Extents filter = {channels, shape[1] / conv.groups};
    filter.insert(filter.end(), conv.window.size.begin(), conv.window.size.end());
    std::vector<Input> inputs = {r.Array(shape, dtype), Constant(r.Array(filter, dtype)),
                                 Constant(r.Array({channels}))};
    if (dtype != kFloat32) {
      inputs = With(inputs, {{kDataZero, r.Array({}, dtype)},
                             {kWeightZero, Constant(r.Array({channels}, dtype))},
                             {kScale, Constant(r.Reals({channels}, 2e-4, 1e-3))}});
    }
    return Add(name, algorithm, conv, inputs);
  }

  Random r;
  Cases cases;
};

Cases TileCases() {
  CaseList list;
  Random& r = list.r;
  for (int64_t rows : {1, 2, 3, 4, 5, 6, 7, 13}) {
    for (int64_t columns : {3, 16, 29, 40, 64, 65}) {
      const std::string size = fmt::format("{}x{}", rows, columns);
      const char* algorithm = rows == 1 ? "gemv" : "gemm";
      list.Add("float_" + size, algorithm, op::MatMul{.activation = Relu6()},
               list.Dense(rows, 9, columns));
      list.Add("integer_" + size, algorithm, op::MatMul{},
               {r.Array({rows, 11}, kUInt8), Constant(r.Array({11, columns}, kInt8))});
    }
  }
  return list.cases;
}
TENSORRT_KERNEL_CASES(CpuTile, TileCases());

Cases BlockingCases() {
  CaseList list;
  Random& r = list.r;
  const op::MatMul clamped{.activation = Relu6()};
  list.Add("row_blocks", "gemm", clamped, list.Dense(409, 7, 19));
  list.Add("column_blocks", "gemm", op::MatMul{.activation = Silu()}, list.Dense(8, 5, 601));
  list.Add("depth_slices", "gemm", clamped, list.Dense(8, 1100, 70));
  list.Add("narrow_result", "gemm", op::MatMul{.activation = ToUInt8()}, list.Dense(140, 9, 270));
  list.Add("packed_in_each_run", "gemm", clamped, {r.Array({520, 9}), r.Array({9, 70})});
  for (int64_t rows : {1, 2, 9, 30}) {
    for (bool transposed : {false, true}) {
      list.Add(fmt::format("variable_{}_{}", rows, transposed), "gem",
               op::MatMul{false, transposed, Relu6()},
               With(list.Dense(rows, 790, 83),
                    {{kWeights, r.Array(transposed ? Extents{83, 790} : Extents{790, 83})}}));
    }
  }
  list.Add("times_a_vector", "gemm", op::MatMul{}, {r.Array({50, 37}), r.Array({37, 1})});
  list.Add("dots", "gemm", clamped, list.Dense(11, 800, 2));
  list.Add("transposed_without_dots", "gemm", op::MatMul{true},
           {r.Array({40, 9}), Constant(r.Array({40, 2}))});
  list.Add("transposed_batches", "gemm", op::MatMul{true},
           {r.Array({3, 800, 9}), Constant(r.Array({800, 5}))});
  list.Add("transposed_column", "gemm", op::MatMul{true},
           {r.Array({3, 7, 1}), Constant(r.Array({7, 5}))});
  list.Add("integer_slices", "gemm.i8", op::MatMul{},
           With({r.Array({7, 3101}, kInt8), Constant(r.Array({3101, 19}, kUInt8))},
                {{kDataZero, r.Array({}, kInt8)}, {kWeightZero, r.Array({19}, kUInt8)}}));
  list.Add("integer_blocks", "gemm.i8", op::MatMul{true, true, Relu6()},
           With({r.Array({6, 140}, kUInt8), Constant(r.Array({270, 6}, kUInt8))},
                {{kResidual, r.Array({140, 270})}, {kScale, r.Reals({270}, 1e-5, 1e-4)}}));
  list.Add("integer_no_depth", "gemm.i8", op::MatMul{},
           {r.Array({2, 0}, kUInt8), Constant(r.Array({0, 3}, kUInt8))});
  for (DType dtype : {kFloat64, kInt32, kInt64}) {
    list.Add(std::string(NameOf(dtype)), "gemm", op::MatMul{true, true},
             {r.Array({2, 5, 19}, dtype), r.Array({2, 35, 5}, dtype)});
  }

  std::vector<Input> not_a_number = list.Dense(2, 3, 20);
  Elements<float>(not_a_number[kData].data)[0] = NAN;
  list.Add("clamp_keeps_nan", "gemm", clamped, not_a_number);

  for (int bits : {2, 4, 8}) {
    for (int64_t rows : {2, 7}) {
      const int64_t blocks = CeilDiv(2090, 48);
      std::vector<Input> inputs =
          With(list.Dense(rows, 2090, 70),
               {{kWeights, Constant(r.Array({70, blocks, 6 * bits}, kUInt8))},
                {kWeightZero, r.Reals({70, blocks}, 0, 1 << bits)},
                {kScale, Constant(r.Reals({70, blocks}, -0.1, 0.1))}});
      inputs[kWeightZero].is_constant = bits != 4;
      list.Add(fmt::format("blocks_{}_{}", bits, rows), rows == 2 ? "gemv.q" : "gemm.q",
               op::BlockMatMul{bits, 48}, inputs);
    }
  }
  return list.cases;
}
TENSORRT_KERNEL_CASES(CpuBlocking, BlockingCases());

Cases DirectCases() {
  CaseList list;
  Random& r = list.r;
  for (DType dtype : {kFloat32, kUInt8, kInt8}) {
    const auto add = [&](const char* name, const char* algorithm, const op::Conv& conv,
                         const Extents& shape, int64_t channels) {
      list.AddConv(fmt::format("{}_{}", name, NameOf(dtype)), algorithm, conv, shape, channels,
                   dtype);
    };
    add("pointwise", "pointwise", {Square(1)}, {2, 12, 9, 9}, 70);
    add("pointwise_groups", "pointwise", {Square(1), 3}, {1, 57, 3, 5}, 54);
    add("first_layer", "direct", {Square(7, 2, 3)}, {2, 3, 21, 30}, 9);
    add("unpadded", "direct", {Square(3, 2)}, {1, 20, 9, 8}, 9);
    add("padded", "direct", {Square(3, 2, 1)}, {2, 68, 5, 6}, 9);
    add("segment_slices", "direct", {Square(3, 2, 1)}, {1, 300, 5, 6}, 9);
    add("long_segments", "direct", {Square(2, 2, 1)}, {1, 3100, 4, 4}, 3);
    add("wide_groups", "direct", {Square(3, 1, 1), 2}, {1, 38, 5, 6}, 140);
    add("padding_only", "direct", {Square(1, 9, 2)}, {1, 4, 3, 3}, 5);
  }
  for (int64_t channels : {1, 2, 3, 4}) {
    list.AddConv(fmt::format("dots{}", channels), "direct", {Square(3, 1, 1), 1, Relu6()},
                 {1, 130, 5, 7}, channels)
        .inputs.push_back(r.Array({1, channels, 5, 7}));
  }
  list.AddConv("grouped_dots", "direct", {Square(3, 2, 1), 3}, {1, 57, 5, 7}, 6);
  list.Add("transposed_dots", "transposed.f32", op::ConvTranspose{Square(4, 2, 1), 2},
           {r.Array({1, 70, 3, 5}), Constant(r.Array({70, 2, 4, 4}))});
  list.AddConv("long_filter", "direct", {{{1, 3000}, {1, 1}, {1, 2}, {0, 9}, {0, 9}}},
               {1, 2, 1, 6000}, 3);
  list.AddConv("no_channels", "direct", {Square(3, 1, 1)}, {1, 0, 4, 4}, 3);
  list.Add("transposed_blocks", "transposed", op::ConvTranspose{Square(3, 2, 1), 1, Silu()},
           {r.Array({1, 3, 2, 150}), Constant(r.Array({3, 70, 3, 3}))});
  list.Add("transposed_slices", "transposed", op::ConvTranspose{Square(4, 2, 1), 1, Relu6()},
           {r.Array({1, 200, 2, 9}), Constant(r.Array({200, 17, 4, 4}))});
  list.Add("transposed_cropped", "transposed", op::ConvTranspose{Square(5, 4, 1)},
           {r.Array({1, 3, 1, 1}), Constant(r.Array({3, 17, 5, 5}))});
  return list.cases;
}
TENSORRT_KERNEL_CASES(CpuDirect, DirectCases());

Cases SpreadCases() {
  CaseList list;
  Random& r = list.r;
  const auto add = [&](const char* name, const op::ConvTranspose& conv, const Extents& shape,
                       int64_t channels) -> std::vector<Input>& {
    const Extents filter = {shape[1], channels, conv.window.size[0], conv.window.size[1]};
    return list
        .Add(name, "transposed.spread", conv,
             {r.Array(shape), Constant(r.Array(filter)), Constant(r.Array({channels}))})
        .inputs;
  };
  add("tiles", {Square(4, 2, 1), 1, Relu6()}, {2, 5, 18, 131}, 3)
      .push_back(r.Array({2, 3, 36, 262}));
  add("panels", {Square(9, 3, 4), 1, Silu()}, {1, 35, 4, 5}, 2).pop_back();
  add("signal", {{{1, 20}, {1, 5}, {1, 1}, {0, 10}, {0, 10}}}, {1, 22, 1, 300}, 1);
  add("far_taps", {{{2, 3}, {1, 1}, {20, 90}, {0, 0}, {0, 0}}}, {1, 2, 22, 300}, 1);
  add("gaps_and_margins", {Square(2, 3, -2)}, {1, 17, 2, 5}, 3);
  add("no_channels", {Square(3, 2)}, {1, 0, 2, 5}, 3);
  add("variable_weights", {Square(3, 2)}, {1, 6, 2, 5}, 3)[kWeights] = r.Array({6, 3, 3, 3});
  return list.cases;
}
TENSORRT_KERNEL_CASES(CpuSpread, SpreadCases());

Cases WinogradCases() {
  CaseList list;
  const auto add = [&](const char* name, const char* algorithm, const op::Conv& conv,
                       const Extents& shape, int64_t channels) -> KernelCase& {
    KernelCase& added = list.AddConv(name, algorithm, conv, shape, channels);
    added.inputs.push_back(list.r.Array({shape[0], channels, shape[2], shape[3]}));
    return added;
  };
  add("tile2", "winograd2", {Square(3, 1, 1), 1, Relu6()}, {1, 131, 6, 5}, 134);
  add("tile4", "winograd4", {Square(3, 1, 1), 1, Silu()}, {2, 35, 15, 14}, 67);
  add("tile6", "winograd6", {Square(3, 1, 1), 1, Silu()}, {1, 33, 41, 47}, 21);
  add("shared_block", "winograd", {Square(3, 1, 1)}, {1, 48, 12, 12}, 200);
  add("dilated", "winograd", {Square(3, 1, 3, 3), 1, Silu()}, {1, 32, 23, 22}, 40);
  add("dilated_past_the_end", "winograd", {{{3, 3}, {1, 1}, {9, 1}, {9, 1}, {9, 1}}},
      {1, 32, 8, 24}, 32)
      .inputs[kData]
      .symbolic_axes = {2};
  add("one_pixel", "winograd", {Square(3, 1, 1)}, {1, 64, 1, 1}, 64).inputs[kData].symbolic_axes = {
      2, 3};
  list.AddConv("uneven_padding", "winograd", {{{3, 3}, {1, 1}, {1, 1}, {0, 4}, {3, 0}}},
               {1, 32, 17, 18}, 32);

  // Only targets without dot-product instructions transform integers.
  for (DType dtype : {kUInt8, kInt8}) {
    const std::string name(NameOf(dtype));
    list.AddConv(name, "", {Square(3, 1, 1), 1, ToUInt8()}, {2, 34, 9, 11}, 67, dtype);
    list.AddConv(name + "_dilated", "", {Square(3, 1, 2, 2)}, {1, 48, 12, 11}, 40, dtype)
        .inputs[kResidual] = list.r.Array({1, 40, 12, 11});
  }
  list.Add("largest_integer_sums", "", op::Conv{Square(3, 1, 1)},
           With({list.r.Integers({1, 916, 6, 6}, 254, 255, kUInt8),
                 Constant(list.r.Integers({16, 916, 3, 3}, -128, -127, kInt8))},
                {{kWeightZero, Constant(Integers({1}, {127}, kInt8))}}));
  return list.cases;
}
TENSORRT_KERNEL_CASES(CpuWinograd, WinogradCases());

Cases DepthwiseCases() {
  CaseList list;
  for (int64_t size : {2, 3, 5, 7}) {
    for (int64_t stride : {1, 2}) {
      for (int64_t channels : {3, 37}) {
        list.AddConv(fmt::format("window{}_stride{}_channels{}", size, stride, channels),
                     "depthwise", {Square(size, stride, size / 2), channels, Relu6()},
                     {2, channels, 4, 37}, channels);
      }
    }
  }
  for (int64_t channels : {1, 2, 3, 8}) {
    for (DType dtype : {kFloat32, kUInt8}) {
      list.AddConv(fmt::format("few_channels{}_{}", channels, NameOf(dtype)), "depthwise",
                   {Square(3, 1, 3, 1 + channels % 2), channels}, {1, channels, 3, 171}, channels,
                   dtype);
    }
  }
  list.AddConv("pieces_of_a_line", "depthwise", {Square(5, 2, 2), 300, Silu()}, {1, 300, 2, 601},
               300);
  list.AddConv("pieces_of_a_signal", "depthwise", {Square(3, 1, 1), 1}, {1, 1, 1, 70001}, 1);
  const auto add_transposed = [&](const char* name, const op::Window& window,
                                  const Extents& shape) {
    Extents filter = {shape[1], 1};
    filter.insert(filter.end(), window.size.begin(), window.size.end());
    list.Add(
        name, "depthwise", op::ConvTranspose{window, shape[1], Relu6()},
        {list.r.Array(shape), Constant(list.r.Array(filter)), Constant(list.r.Array({shape[1]}))});
  };
  add_transposed("transposed", Square(4, 2, 1), {2, 19, 3, 11});
  add_transposed("transposed_uneven_phases", Square(5, 3, 2), {1, 3, 4, 9});
  add_transposed("transposed_with_gaps", Square(2, 3, -2), {1, 17, 2, 5});
  add_transposed("transposed_pieces", {{1, 12}, {1, 5}, {1, 1}, {0, 3}, {0, 3}}, {1, 300, 1, 77});
  list.AddConv("activation", "depthwise", {Square(3, 1, 1), 20, Silu()}, {1, 20, 40, 9}, 20);
  list.AddConv("wide", "depthwise.i8", {Square(3, 1, 1), 270, ToUInt8()}, {1, 270, 3, 9}, 270,
               kUInt8);
  list.AddConv("too_many_taps", "direct.i8", {Square(17, 1, 4), 2}, {1, 2, 9, 9}, 2, kInt8);
  list.Add("integer_sums", "depthwise.i8", op::Conv{Square(3), 20},
           With({list.r.Array({1, 20, 4, 5}, kInt8), Constant(list.r.Array({20, 1, 3, 3}, kUInt8))},
                {{kWeightZero, list.r.Array({1}, kUInt8)}}));
  list.AddConv("pairs", "grouped", {Square(3, 1, 1), 11}, {1, 22, 5, 19}, 22);
  list.AddConv("integer_pairs", "grouped.i8", {Square(3, 2, 1), 9}, {1, 18, 5, 19}, 18, kInt8);
  list.AddConv("multiplier", "grouped", {Square(3, 1, 1), 17}, {1, 17, 5, 9}, 51);
  // Whether these fit in a vector depends on the target.
  list.AddConv("fours", "", {Square(3, 1, 1), 9}, {1, 36, 5, 19}, 36);
  list.AddConv("eights", "", {Square(3, 2, 1), 5}, {1, 40, 5, 19}, 40);
  list.AddConv("threes_to_eights", "", {Square(3, 1, 1), 7}, {1, 21, 5, 19}, 56);
  list.AddConv("shrinking_groups", "", {Square(3), 16}, {1, 32, 5, 9}, 16);
  return list.cases;
}
TENSORRT_KERNEL_CASES(CpuDepthwise, DepthwiseCases());

/// Clamps, quantises with this zero point, and perhaps goes on to a function of the byte.
Expr Requantizing(DType dtype, int zero, bool goes_on = false) {
  Expr expr = Relu6();
  const auto with = [&](ScalarOp op, double number) {
    const auto last = static_cast<int32_t>(expr.terms.size() - 1);
    return expr.Apply(op, last, expr.Real(number));
  };
  const double lowest = dtype == kInt8 ? -128 : 0;
  expr.Apply(ScalarOp::kRound, with(ScalarOp::kDiv, 1.0 / 32));
  with(ScalarOp::kAdd, zero);
  with(ScalarOp::kMax, lowest);
  const int32_t byte = expr.Cast(with(ScalarOp::kMin, lowest + 255), dtype);
  if (goes_on) {
    expr.Cast(byte, kFloat32);
    expr.Cast(with(ScalarOp::kMul, 0.75), dtype);
  }
  return expr;
}

/// Scales and biases are short binary fractions, so that many results are ties, and all are exact.
Cases RequantizedCases() {
  CaseList list;
  Random& r = list.r;
  const auto add = [&](const std::string& name, const char* algorithm, op::Conv conv,
                       const Extents& shape, int64_t channels, DType dtype,
                       const Expr& activation) {
    conv.activation = activation;
    KernelCase& added = list.AddConv(name, algorithm, conv, shape, channels, dtype);
    std::vector<Input>& inputs = added.inputs;
    const int lowest = dtype == kInt8 ? -128 : 0;
    inputs[kDataZero] = Integers({}, {lowest + 131}, dtype);
    inputs[kWeights] = Constant(r.Integers(inputs[kWeights].data.Shape(), -2, 2, kInt8));
    inputs[kWeightZero] = {};
    inputs[kBias] = Constant(r.Integers({channels}, 0, 5, kFloat32));
    inputs[kScale] = Constant(Reals({1}, {1.0 / 64}));
    added.tolerance = Tolerance{};
  };
  for (DType dtype : {kUInt8, kInt8}) {
    for (int zero : {-1, 0, 101}) {
      if (zero < 0 && dtype == kUInt8) continue;
      const std::string suffix = fmt::format("_{}_{}", NameOf(dtype), zero + 1);
      const Expr plain = Requantizing(dtype, zero);
      add("pointwise" + suffix, "pointwise.i8", {Square(1)}, {1, 9, 12, 13}, 149, dtype, plain);
      add("first_layer" + suffix, "direct.i8", {Square(3, 2, 1)}, {1, 3, 5, 83}, 16, dtype, plain);
      add("table" + suffix, "pointwise.i8", {Square(1)}, {1, 8, 3, 5}, 77, dtype,
          Requantizing(dtype, zero, true));
    }
    const auto depthwise = [&](const char* name, const op::Window& window, const Extents& shape) {
      add(fmt::format("{}_{}", name, NameOf(dtype)), "depthwise.i8", {window, shape[1]}, shape,
          shape[1], dtype, Requantizing(dtype, 3));
    };
    depthwise("three", Square(3, 1, 1), {2, 37, 4, 21});
    depthwise("three_strided", Square(3, 2, 1), {1, 16, 6, 19});
    depthwise("five", Square(5, 1, 2), {1, 24, 6, 11});
    depthwise("five_strided", Square(5, 2, 2), {1, 70, 7, 9});
    depthwise("in_pieces", Square(3, 1, 1), {1, 272, 2, 35});
    depthwise("dilated", Square(3, 1, 3, 2), {1, 17, 5, 6});
    depthwise("mostly_padding", Square(2, 3, 30), {1, 300, 1, 2});
    depthwise("volume", Square(3, 1, 1, 1, 3), {1, 18, 3, 3, 4});
  }
  return list.cases;
}
TENSORRT_KERNEL_CASES(CpuRequantized, RequantizedCases());

Cases RandomConvCases() {
  CaseList list;
  Random& r = list.r;
  for (int i = 0; i < 40; ++i) {
    const bool is_common = r.Integer(0, 1) == 0;  // 3 x 3, with a stride of 1.
    const int64_t groups = r.Integer(0, 1) == 0 ? 1 : r.Integer(2, 20);
    const int64_t widest = groups == 1 ? 70 : 1 << r.Integer(0, 3);
    Extents shape = {r.Integer(1, 2), groups * r.Integer(1, widest)};
    op::Window window;
    for (int axis = 0; axis < 2; ++axis) {
      window.size.push_back(is_common ? 3 : r.Integer(1, 5));
      window.strides.push_back(is_common ? 1 : r.Integer(1, 3));
      window.dilations.push_back(r.Integer(0, 3) == 0 ? 2 : 1);
      window.pad_before.push_back(r.Integer(0, 3));
      window.pad_after.push_back(r.Integer(0, 3));
      shape.push_back(window.size.back() * window.dilations.back() + r.Integer(0, 9));
    }
    constexpr DType kDTypes[] = {kFloat32, kFloat32, kUInt8, kInt8};
    const DType dtype = kDTypes[r.Integer(0, 3)];
    const int64_t channels = groups * r.Integer(1, widest);
    list.AddConv(std::to_string(i), "", {window, groups}, shape, channels, dtype);
  }
  return list.cases;
}
TENSORRT_KERNEL_CASES(CpuRandomConv, RandomConvCases());

Cases ExpandedDepthwiseCases() {
  CaseList list;
  Random& r = list.r;
  const auto add = [&](const char* name, const op::Window& window, const Extents& shape,
                       const Expr& activation, int64_t channels = 37,
                       int64_t group = 1) -> KernelCase& {
    const op::ConvPair pair{{Square(1), 1, activation}, {window, channels / group, activation}};
    return list.Add(name, group > 1 ? "pointwise+grouped" : "pointwise+depthwise", pair,
                    {r.Array(shape), Constant(r.Array({channels, shape[1], 1, 1})),
                     Constant(r.Array({channels})),
                     Constant(r.Array({channels, group, window.size[0], window.size[1]})),
                     Constant(r.Array({channels}))});
  };
  add("same", Square(3, 1, 1), {1, 9, 11, 13}, Relu6());
  add("strided_batch", Square(5, 2, 2), {3, 16, 9, 10}, Silu());
  add("dilated", Square(3, 1, 4, 3), {2, 3, 12, 9}, Relu6());
  add("skips_lines", Square(2, 3), {1, 5, 14, 8}, {});
  add("window_in_the_padding", Square(3, 1, 4), {1, 5, 2, 8}, {});
  add("blocks", Square(3, 1, 1), {2, 7, 9, 14}, Silu(), 147);
  add("few_channels_past_a_block", Square(3, 2, 1), {1, 4, 23, 30}, Relu6(), 131);
  add("long_lines", Square(5, 1, 2), {1, 3, 12, 61}, Relu6(), 64);
  add("groups", Square(3, 1, 1), {1, 6, 5, 9}, Relu6(), 80, 4);
  add("strided_groups", Square(3, 2, 1), {1, 6, 7, 9}, {}, 144, 2);
  add("one_line", Square(3), {1, 5, 3, 8}, Relu6()).inputs.pop_back();
  return list.cases;
}
TENSORRT_KERNEL_CASES(CpuExpandedDepthwise, ExpandedDepthwiseCases());

Cases AttentionCases() {
  CaseList list;
  const auto add = [&](const char* name, int64_t heads, int64_t queries, int64_t keys,
                       int64_t depth, const NDArray& mask) {
    const op::HeadView shared{0, 0, keys * depth, depth};
    const op::Attention attention{1,      heads,  2,     queries,
                                  keys,   depth,  depth, {0, 0, queries * depth, depth},
                                  shared, shared, 0.5f};
    Random& r = list.r;
    list.Add(name, "attention", attention,
             {r.Array({heads, queries, depth}), r.Array({2, keys, depth}),
              r.Array({2, keys, depth}), mask});
  };
  std::vector<double> late(600, 0);
  std::fill_n(late.begin(), 300, -INFINITY);
  add("first_block_hidden", 2, 3, 600, 70, Reals({1, 1, 1, 600}, late));
  add("query_blocks", 2, 140, 19, 5, list.r.Array({1, 1, 140, 19}));
  add("decoding_with_shared_keys", 8, 1, 270, 24, list.r.Array({1, 8, 1, 270}));
  add("no_keys", 2, 3, 0, 4, {});
  return list.cases;
}
TENSORRT_KERNEL_CASES(CpuAttention, AttentionCases());

}  // namespace
}  // namespace tensorrt::test
