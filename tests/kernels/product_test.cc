#include <cmath>

#include "base/arithmetic.h"
#include "kernels/harness.h"
#include "kernels/product_parts.h"
#include "kernels/windows.h"

namespace tensorrt::test {
namespace {

using enum DType;
using enum Reach;
using enum op::ProductInput;

Cases MatMulCases() {
  Random r;
  const auto dense = [&](int64_t m, int64_t k, int64_t n) {
    return std::vector<Input>{r.Array({m, k}), Constant(r.Array({k, n})), Constant(r.Array({n}))};
  };
  const op::MatMul plain;
  Cases cases = {
      {"one_element", plain, dense(1, 1, 1)},
      {"one_row", plain, dense(1, 301, 131)},
      {"one_column", plain, dense(37, 19, 1)},
      {"few_rows", plain, dense(3, 64, 48)},
      {"odd", plain, dense(37, 53, 71)},
      {"whole_tiles", plain, dense(64, 128, 64)},
      {"deep", plain, dense(13, 2051, 35)},
      {"no_depth", plain, dense(3, 0, 5)},
      {"residual_silu", op::MatMul{.activation = Silu()},
       With(dense(19, 33, 21), {{kResidual, r.Array({19, 21})}})},
      {"relu6", op::MatMul{.activation = Relu6()}, dense(9, 170, 21), kBuffers},
      {"variable_bias", plain, With(dense(9, 17, 21), {{kBias, r.Array({21})}}), kBuffers},
      {"tokens", plain, {Dynamic(r.Array({2, 7, 40}), {0, 1}), Constant(r.Array({40, 24}))}},
      {"one_token", plain, {Dynamic(r.Array({1, 1, 40}), {0, 1}), Constant(r.Array({40, 24}))}},
      {"batches", plain, {r.Array({2, 3, 7, 9}), r.Array({2, 3, 9, 5})}},
      {"broadcast_batches", plain, {r.Array({2, 1, 7, 9}), r.Array({3, 9, 5})}, kBuffers},
      {"constant_batches", plain, {r.Array({7, 9}), Constant(r.Array({3, 9, 5}))}, kBuffers},
      {"constant_data", plain, {Constant(r.Array({7, 9})), r.Array({2, 9, 5})}, kBuffers},
      {"all_dynamic",
       plain,
       {Dynamic(r.Array({2, 7, 9}), {0, 1, 2}), Dynamic(r.Array({2, 9, 5}), {0, 1, 2})},
       kBuffers},
      {"transposed_constant",
       op::MatMul{false, true},
       {r.Array({5, 37}), Constant(r.Array({19, 37}))}},
      {"transposed_weights",
       op::MatMul{false, true},
       {r.Array({2, 5, 37}), r.Array({2, 19, 37})},
       kBuffers},
      {"transposed_data",
       op::MatMul{true, false},
       {r.Array({37, 21}), Constant(r.Array({37, 19}))},
       kBuffers},
      {"transposed_both", op::MatMul{true, true}, {r.Array({37, 21}), r.Array({19, 37})}, kBuffers},
  };
  for (DType dtype : {kFloat64, kInt32, kInt64, kUInt64}) {
    cases.push_back({std::string(NameOf(dtype)),
                     plain,
                     {r.Array({2, 5, 7}, dtype), r.Array({7, 3}, dtype)},
                     dtype == kFloat64 || dtype == kInt64 ? kBuffers : kCpu});
  }
  return cases;
}
TENSORRT_KERNEL_CASES(MatMul, MatMulCases());

Cases QuantisedCases() {
  Random r;
  Cases cases;
  for (DType data : {kUInt8, kInt8}) {
    for (DType weights : {kInt8, kUInt8}) {
      const std::string suffix =
          "_" + std::string(NameOf(data)) + "_" + std::string(NameOf(weights));
      const auto add = [&](const char* name, Op op, std::vector<Input> inputs) {
        cases.push_back(
            {name + suffix, op, inputs, data == kUInt8 && weights == kInt8 ? kBuffers : kCpu});
      };
      const auto constants = [&](Extents data_shape, Extents weight_shape, int64_t zeros) {
        return With({r.Array(data_shape, data), Constant(r.Array(weight_shape, weights))},
                    {{kDataZero, Constant(r.Array({}, data))},
                     {kWeightZero, Constant(r.Array({zeros}, weights))}});
      };
      const auto scaled = [&](std::vector<Input> inputs, int64_t channels) {
        return With(inputs, {{kBias, Constant(r.Array({channels}))},
                             {kScale, Constant(r.Reals({channels}, 2e-4, 1e-3))}});
      };
      add("matmul", op::MatMul{}, constants({13, 67}, {67, 37}, 37));
      add("matmul_row", op::MatMul{}, constants({1, 301}, {301, 19}, 1));
      add("matmul_variable", op::MatMul{},
          {r.Array({2, 5, 19}, data), r.Array({2, 19, 7}, weights)});
      add("matmul_dynamic_range", op::MatMul{},
          With({Dynamic(r.Array({2, 5, 33}, data), {0, 1}), Constant(r.Array({33, 21}, weights))},
               {{kBias, Constant(r.Array({21}))},
                {kDataZero, r.Array({}, data)},
                {kScale, r.Reals({1}, 1e-4, 1e-3)}}));
      add("matmul_requantised", op::MatMul{.activation = ToUInt8()},
          scaled(constants({7, 40}, {40, 19}, 1), 19));
      add("conv", op::Conv{Square(3, 1, 1)}, constants({2, 5, 6, 7}, {19, 5, 3, 3}, 19));
      add("conv_requantised", op::Conv{Square(1, 2), 1, ToUInt8()},
          scaled(constants({1, 19, 5, 7}, {21, 19, 1, 1}, 1), 21));
      add("depthwise", op::Conv{Square(3, 2, 1), 19},
          scaled(constants({1, 19, 6, 7}, {19, 1, 3, 3}, 19), 19));
      add("grouped", op::Conv{Square(2), 2}, constants({1, 6, 4, 5}, {10, 3, 2, 2}, 1));
    }
  }
  // Pairs of such products overflow the 16-bit sums that some instructions keep.
  cases.push_back(
      {"extremes",
       op::MatMul{},
       {r.Integers({3, 64}, 254, 255, kUInt8), Constant(r.Integers({64, 17}, -128, -127, kInt8))}});
  return cases;
}
TENSORRT_KERNEL_CASES(Quantised, QuantisedCases());

Cases BlockMatMulCases() {
  Random r;
  Cases cases;
  const auto add = [&](const std::string& name, op::BlockMatMul op, Input data, int64_t n,
                       bool has_zero, Reach reach) {
    const int64_t blocks = CeilDiv(data.data.Shape().back(), op.block_size);
    std::vector<Input> inputs =
        With({data, Constant(r.Array({n, blocks, op.block_size * op.bits / 8}, kUInt8))},
             {{kScale, Constant(r.Reals({n, blocks}, -0.1, 0.1))}});
    if (has_zero) {
      inputs[kBias] = Constant(r.Array({n}));
      inputs[kWeightZero] = Constant(r.Integers({n, blocks}, 0, (1 << op.bits) - 1, kFloat32));
    }
    cases.push_back({name, op, inputs, reach});
  };
  for (int bits : {2, 4, 8}) {
    const std::string suffix = "_" + std::to_string(bits) + "_bits";
    const Reach reach = bits == 4 ? kEveryTarget : kBuffers;
    add("one_row" + suffix, {bits, 32}, r.Array({1, 128}), 37, false, reach);
    add("cut_block" + suffix, {bits, 16}, r.Array({19, 41}), 21, true, reach);
  }
  add("tokens", {4, 128, Silu()}, Dynamic(r.Array({2, 3, 200}), {0, 1}), 16, true, kBuffers);
  add("block_of_48", {4, 48}, r.Array({2, 96}), 5, false, kBuffers);
  return cases;
}
TENSORRT_KERNEL_CASES(BlockMatMul, BlockMatMulCases());

Cases ConvCases() {
  Random r;
  Cases cases;
  const auto add = [&](const std::string& name, op::Conv conv, Input data, int64_t channels,
                       Reach reach = kEveryTarget) -> KernelCase& {
    Extents filter = {channels, data.data.Shape()[1] / conv.groups};
    filter.insert(filter.end(), conv.window.size.begin(), conv.window.size.end());
    return cases.emplace_back(KernelCase{
        name, conv, {data, Constant(r.Array(filter)), Constant(r.Array({channels}))}, reach});
  };
  for (int64_t channels : {1, 3, 5, 7}) {
    add("channels" + std::to_string(channels), {Square(3, 1, 1)}, r.Array({2, channels, 5, 7}),
        8 - channels);
  }
  add("pointwise", {Square(1)}, r.Array({2, 19, 5, 7}), 67);
  add("pointwise_strided", {Square(1, 2)}, r.Array({1, 32, 7, 9}), 48);
  add("pointwise_padded", {Square(1, 1, 1)}, r.Array({1, 8, 3, 4}), 8, kBuffers);
  add("one_pixel", {Square(1)}, r.Array({1, 300, 1, 1}), 20);
  add("wide_3x3", {Square(3, 1, 1), 1, Relu6()}, r.Array({1, 64, 14, 14}), 64);
  add("odd_3x3", {Square(3)}, r.Array({2, 35, 13, 11}), 37);
  add("strided_3x3", {Square(3, 2, 1)}, r.Array({1, 16, 9, 12}), 24);
  add("stem", {Square(7, 2, 3), 1, Relu6()}, r.Array({1, 3, 23, 20}), 32);
  add("patches", {Square(4, 4)}, r.Array({1, 3, 12, 16}), 20, kBuffers);
  add("dilated", {Square(3, 1, 2, 2)}, r.Array({1, 9, 7, 8}), 10);
  add("uneven", {{{2, 5}, {3, 1}, {1, 2}, {0, 3}, {2, 1}}}, r.Array({1, 6, 8, 11}), 5, kBuffers);
  add("line", {{{1, 3}, {1, 2}, {1, 1}, {0, 1}, {0, 1}}}, r.Array({2, 10, 1, 67}), 12, kBuffers);
  add("mostly_padding", {Square(3, 1, 4)}, r.Array({1, 4, 1, 2}), 4, kBuffers);
  add("grouped", {Square(3, 1, 1), 2}, r.Array({1, 16, 5, 6}), 24);
  add("odd_groups", {Square(3, 1, 1), 3}, r.Array({2, 9, 5, 6}), 15);
  add("depthwise", {Square(3, 1, 1), 35, Relu6()}, r.Array({2, 35, 9, 11}), 35);
  add("depthwise_of_padding_alone", {Square(3, 1, 2), 4}, r.Array({1, 4, 0, 3}), 4, kBuffers);
  add("depthwise_strided", {Square(3, 2, 1), 16}, r.Array({1, 16, 10, 13}), 16);
  add("depthwise_dilated", {Square(5, 1, 4, 2), 7}, r.Array({1, 7, 6, 9}), 7, kBuffers);
  add("depth_multiplier", {Square(3), 5}, r.Array({1, 5, 6, 7}), 10, kBuffers);
  add("volume", {Square(3, 2, 1, 1, 3)}, r.Array({1, 5, 4, 5, 6}), 7, kBuffers);
  add("depthwise_volume", {Square(2, 1, 0, 1, 3), 5}, r.Array({1, 5, 3, 4, 5}), 5, kBuffers);
  add("dynamic", {Square(3, 1, 1)}, Dynamic(r.Array({2, 6, 7, 5}), {0, 2, 3}), 9);
  add("dynamic_depthwise", {Square(3, 1, 1), 6}, Dynamic(r.Array({2, 6, 7, 5}), {0, 2, 3}), 6);
  add("dynamic_padding", {{{3, 3}, {2, 2}, {1, 1}, {Symbolic(0), 1}, {Symbolic(1), 1}}},
      Dynamic(r.Array({1, 4, 8, 5}), {2}), 4, kBuffers);
  add("no_bias", {Square(3, 1, 1)}, r.Array({1, 4, 5, 7}), 4, kBuffers).inputs.pop_back();
  add("residual_silu", {Square(1), 1, Silu()}, r.Array({2, 10, 5, 7}), 13)
      .inputs.push_back(r.Array({2, 13, 5, 7}));
  add("residual_3x3", {Square(3, 1, 1), 1, Relu6()}, r.Array({1, 32, 9, 10}), 32)
      .inputs.push_back(r.Array({1, 32, 9, 10}));
  add("residual_depthwise", {Square(3, 1, 1), 6}, r.Array({1, 6, 4, 5}), 6, kBuffers)
      .inputs.push_back(r.Array({1, 6, 4, 5}));
  cases.push_back({"variable_weights",
                   op::Conv{Square(3, 1, 1)},
                   {r.Array({1, 5, 6, 7}), r.Array({7, 5, 3, 3}), r.Array({7})}});
  cases.push_back({"variable_depthwise",
                   op::Conv{Square(3), 5},
                   {r.Array({1, 5, 6, 7}), r.Array({5, 1, 3, 3})},
                   kBuffers});
  return cases;
}
TENSORRT_KERNEL_CASES(Conv, ConvCases());

Cases ConvTransposeCases() {
  Random r;
  const auto inputs = [&](Input data, Extents filter, int64_t groups = 1) {
    return std::vector<Input>{data, Constant(r.Array(filter)),
                              Constant(r.Array({filter[1] * groups}))};
  };
  using op::ConvTranspose;
  return {
      {"2x2", ConvTranspose{Square(2, 2)}, inputs(r.Array({2, 19, 3, 5}), {19, 7, 2, 2})},
      {"4x4_residual", ConvTranspose{Square(4, 2, 1), 1, Relu6()},
       With(inputs(r.Array({1, 8, 5, 4}), {8, 16, 4, 4}), {{kResidual, r.Array({1, 16, 10, 8})}})},
      {"extended", ConvTranspose{{{3, 3}, {2, 2}, {1, 1}, {1, -1}, {0, -2}}},
       inputs(r.Array({1, 3, 4, 5}), {3, 5, 3, 3}), kBuffers},
      {"gaps", ConvTranspose{Square(2, 4, 0, 2)}, inputs(r.Array({1, 3, 3, 2}), {3, 2, 2, 2}),
       kBuffers},
      {"grouped", ConvTranspose{Square(3, 2), 2}, inputs(r.Array({1, 6, 3, 4}), {6, 5, 3, 3}, 2),
       kBuffers},
      {"depthwise", ConvTranspose{Square(4, 2, 1), 5},
       inputs(r.Array({1, 5, 3, 4}), {5, 1, 4, 4}, 5), kBuffers},
      {"volume", ConvTranspose{Square(3, 2, 1, 1, 3)},
       inputs(r.Array({1, 3, 2, 3, 4}), {3, 2, 3, 3, 3}), kBuffers},
      {"dynamic", ConvTranspose{Square(2, 2)},
       inputs(Dynamic(r.Array({2, 4, 3, 5}), {0, 2, 3}), {4, 6, 2, 2})},
      {"variable_weights",
       ConvTranspose{Square(3)},
       {r.Array({1, 2, 3, 4}), r.Array({2, 3, 3, 3})},
       kBuffers},
  };
}
TENSORRT_KERNEL_CASES(ConvTranspose, ConvTransposeCases());

Cases ConvPairCases() {
  Random r;
  Cases cases;
  const auto add = [&](const char* name, const Extents& data, int64_t channels,
                       const op::Window& window, const Expr& first = Relu6(), bool biased = true) {
    const auto bias = [&] { return biased ? Constant(r.Array({channels})) : Input(); };
    cases.push_back({name,
                     op::ConvPair{{Square(1), 1, first}, {window, channels, Relu6()}},
                     {r.Array(data), Constant(r.Array({channels, data[1], 1, 1})), bias(),
                      Constant(r.Array({channels, 1, window.size[0], window.size[1]})), bias()},
                     Reach::kOpenCL});
  };
  add("several_tiles", {2, 7, 19, 33}, 19, Square(3, 1, 1));
  add("strided", {1, 20, 18, 17}, 8, Square(5, 2, 2), Relu6(), /*biased=*/false);
  add("fullest_patch", {1, 1, 16, 16}, 2, Square(7, 1, 3));
  add("most_channels", {1, 192, 1, 3}, 33, Square(3, 1, 1));
  add("lopsided", {1, 3, 21, 23}, 5, {{2, 3}, {3, 1}, {1, 3}, {0, 7}, {7, 1}});
  add("two_activations", {1, 8, 5, 6}, 16, Square(3, 1, 1), Silu());
  return cases;
}
TENSORRT_KERNEL_CASES(ConvPair, ConvPairCases());

Cases AttentionCases() {
  Random r;
  Cases cases;
  // Queries are [batch, queries, heads, depth]; keys and values are [batch, heads, keys, depth].
  const auto add = [&](const char* name, op::Attention op, Input mask = {},
                       Reach reach = kEveryTarget) -> KernelCase& {
    const auto array = [&](const Dims& shape) {
      Input input;
      Extents extents;
      for (const Dim& dim : shape) {
        if (!dim.IsStatic()) input.symbolic_axes.push_back(extents.size());
        extents.push_back(dim.IsStatic() ? dim.Value() : dim.AsSymbol()->id);
      }
      input.data = r.Reals(extents, -2, 2);
      return input;
    };
    op.q = {0, op.queries * op.heads * op.depth, op.depth, op.heads * op.depth};
    op.k = {0, op.key_heads * op.keys * op.depth, op.keys * op.depth, op.depth};
    op.v = {0, op.key_heads * op.keys * op.value_depth, op.keys * op.value_depth, op.value_depth};
    op.scale = 0.25f;
    return cases.emplace_back(
        KernelCase{name,
                   op,
                   {array({op.batch, op.queries, op.heads, op.depth}),
                    array({op.batch, op.key_heads, op.keys, op.depth}),
                    array({op.batch, op.key_heads, op.keys, op.value_depth}), mask},
                   reach});
  };
  const auto causal = [](int64_t size, double hidden, int64_t first_visible = 0) {
    std::vector<double> mask(size * size);
    for (int64_t i = 0; i < size * size; ++i)
      mask[i] = i % size > i / size - first_visible ? hidden : 0;
    return Reals({1, 1, size, size}, mask);
  };
  add("plain", {2, 3, 3, 37, 37, 32, 32});
  add("odd_depths", {1, 2, 2, 5, 9, 7, 19}, {}, kBuffers);
  add("many_keys", {1, 1, 1, 70, 1100, 32, 32});
  add("shared_keys", {2, 6, 2, 5, 11, 32, 32});
  add("three_runs_deep", {1, 2, 1, 19, 43, 96, 64});
  add("four_runs_deep", {2, 1, 1, 33, 170, 128, 128}, r.Array({2, 1, 33, 170}));
  add("deep", {1, 1, 1, 3, 5, 320, 320}, {}, kBuffers);
  add("decoding", {Symbolic(2), 3, 3, Symbolic(1), Symbolic(45), 64, 64},
      Dynamic(r.Array({2, 1, 1, 45}), {0, 3}));
  add("full_mask", {2, 3, 3, 5, 9, 32, 32}, r.Array({2, 3, 5, 9}));
  add("mask_per_query", {1, 2, 2, 5, 9, 32, 32}, r.Array({1, 2, 5, 1}), kBuffers);
  add("causal", {1, 2, 2, 131, 131, 32, 32}, Constant(causal(131, -INFINITY)));
  add("lowest_float_mask", {1, 1, 1, 9, 9, 32, 32}, causal(9, -3.4028234e38, 2), kBuffers);
  add("hidden_rows", {1, 1, 1, 9, 9, 32, 32}, causal(9, -INFINITY, 2), kBuffers);
  add("zeroed_rows", {1, 1, 1, 9, 9, 32, 32}, causal(9, -INFINITY, 2), kBuffers)
      .op.As<op::Attention>()
      ->zero_masked_rows = true;

  // On a GPU, a few queries have a kernel of their own.
  const auto add_row = [&](const char* name, const op::Attention& op, const Input& mask,
                           const char* gpu) -> op::Attention& {
    KernelCase& row = add(name, op, mask, Reach::kOpenCL);
    row.fake_gpu = gpu;
    row.algorithm = "attention row";
    return *row.op.As<op::Attention>();
  };
  add_row("row", {2, 4, 2, 1, 300, 40, 24}, r.Array({2, 1, 1, 300}), "AMD");
  add_row("row_odd_and_deep", {1, 2, 2, 3, 70, 7, 261}, {}, "Mali");
  add_row("row_hidden", {1, 1, 1, 4, 4, 8, 4}, causal(4, -INFINITY, 2), "Mali");
  add_row("row_zeroed", {1, 1, 1, 4, 4, 8, 4}, causal(4, -INFINITY, 2), "Mali").zero_masked_rows =
      true;
  std::vector<double> late(200, -INFINITY);
  std::fill(late.begin() + 150, late.end(), 0);
  add_row("row_with_late_keys", {1, 1, 1, 1, 200, 8, 4}, Reals({1, 1, 1, 200}, late), "Adreno");

  // One projection of [batch, tokens, 3, heads, depth] holds all three operands.
  const NDArray fused = r.Array({2, 7, 192});
  const auto part = [](int64_t index) { return op::HeadView{index * 64, 7 * 192, 32, 192}; };
  cases.push_back({"one_projection",
                   op::Attention{2, 2, 2, 7, 7, 32, 32, part(0), part(1), part(2)},
                   {fused, fused, fused}});
  return cases;
}
TENSORRT_KERNEL_CASES(Attention, AttentionCases());

}  // namespace
}  // namespace tensorrt::test
