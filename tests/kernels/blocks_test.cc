// Products with block-quantised weights: in integers on the CPU, and fused on a GPU.

#include "base/arithmetic.h"
#include "device/host_array.h"
#include "kernels/harness.h"
#include "kernels/product_parts.h"
#include "support/arrays.h"
#ifdef TENSORRT_USE_OPENCL
#include <cmath>
#include "gpu/matmul/fused_blocks.h"
#endif

namespace tensorrt::test {
namespace {

struct Shape {
  int64_t rows, depth, columns;
  int bits = 4;
  int64_t block = 32;
  bool has_zeros = false;
};

// The weights, the zero points and the scales.
std::array<Input, 3> Matrix(Random& random, const Shape& shape) {
  const int64_t blocks = CeilDiv(shape.depth, shape.block);
  const double scale = 1.6 / (1 << shape.bits);
  return {
      Constant(random.Array({shape.columns, blocks, shape.block * shape.bits / 8}, DType::kUInt8)),
      shape.has_zeros ? Constant(random.Reals({shape.columns, blocks}, 0, (1 << shape.bits) - 1))
                      : Input{},
      Constant(random.Reals({shape.columns, blocks}, -scale, scale))};
}

std::vector<Input> InputsOf(Random& random, const Shape& shape, bool has_epilogue) {
  const auto [weights, zeros, scales] = Matrix(random, shape);
  return {random.Array({shape.rows, shape.depth}),
          weights,
          has_epilogue ? Constant(random.Array({shape.columns})) : Input{},
          has_epilogue ? random.Array({shape.rows, shape.columns}) : Input{},
          {},
          zeros,
          scales};
}

// Rounding loses nothing of whole numbers whose greatest in each block is 127, times a power of
// two.
NDArray Roundable(Random& random, const Shape& shape) {
  std::vector<double> values(shape.rows * shape.depth);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const int64_t k = i % shape.depth;
    const int64_t level = k % shape.block == 0 ? -127 : random.Integer(-127, 127);
    values[i] = std::ldexp(static_cast<double>(level),
                           -7 - static_cast<int>((i / shape.depth + k / shape.block) % 3));
  }
  return Reals({shape.rows, shape.depth}, values);
}

Cases RoundedCases() {
  Random random;
  Cases cases;
  const auto add = [&](const char* name, const Shape& shape,
                       const Expr& activation = {}) -> std::vector<Input>& {
    std::vector<Input> inputs = InputsOf(random, shape, shape.has_zeros);
    inputs[op::kData] = Roundable(random, shape);
    cases.push_back(
        {name, op::BlockMatMul{shape.bits, shape.block, activation, true}, inputs, Reach::kCpu});
    return cases.back().inputs;
  };
  add("one_row", {1, 576, 200});
  add("many_rows", {301, 96, 333}, Silu());
  add("cut_block", {13, 41, 21, 4, 16, true}, Relu6());
  add("long_blocks", {7, 2090, 70, 4, 128, true});
  add("bytes", {13, 100, 37, 8});
  add("bytes_with_zeros", {7, 200, 37, 8, 64, true});
  add("two_bits", {3, 64, 9, 2});
  for (uint32_t& bits : Elements<uint32_t>(add("narrow_scales", {9, 128, 75})[op::kScale].data))
    bits &= 0xffff0000;
  std::ranges::fill(Elements<float>(add("zeros", {2, 64, 9})[op::kData].data), 0.0f);
  Elements<float>(add("not_a_number", {7, 64, 9})[op::kData].data)[70] = NAN;
  return cases;
}
TENSORRT_KERNEL_CASES(Rounded, RoundedCases());

#ifdef TENSORRT_USE_OPENCL
Cases FusedCases() {
  Random random;
  Cases cases;
  const auto add = [&](const char* name, const Shape& shape, bool normalizes, bool gates,
                       const char* gpu) {
    gpu::FusedBlocks fused;
    fused.product = {shape.bits, shape.block};
    std::vector<Input> inputs = InputsOf(random, shape, !gates);
    inputs.push_back(normalizes ? Constant(random.Array({shape.depth})) : Input{});
    if (normalizes) fused.epsilon = 1e-3f;
    if (gates) {
      const int32_t first = fused.gate.Input(0, DType::kFloat32);
      const int32_t opened = fused.gate.Inline(Silu(), {&first, 1});
      fused.gate.Apply(ScalarOp::kMul, opened, fused.gate.Input(1, DType::kFloat32));
      for (const Input& part : Matrix(random, shape)) inputs.push_back(part);
    }
    cases.push_back({.name = name,
                     .op = fused,
                     .inputs = inputs,
                     .reach = Reach::kOpenCL,
                     .every_variant = true,
                     .fake_gpu = gpu});
  };
  add("step", {1, 2112, 70}, true, false, "");
  add("gated_step", {1, 576, 141}, true, true, "");
  add("deep_step_of_bytes", {1, 4500, 37, 8, 64, true}, false, false, "");
  add("wide_step", {1, 100, 4301, 4, 32, true}, true, true, "");
  add("few_rows", {19, 300, 132}, true, true, "");
  add("prompt", {150, 300, 203, 4, 64, true}, true, false, "");
  add("gated_prompt_of_bytes", {70, 256, 100, 8, 32, true}, false, true, "");
  add("step_on_a_phone", {1, 77, 21, 2, 16, true}, true, true, "Mali");
  add("prompt_on_a_phone", {35, 77, 69, 4, 16}, true, false, "Adreno");
  return cases;
}
TENSORRT_KERNEL_CASES(FusedBlocks, FusedCases());
#endif

}  // namespace
}  // namespace tensorrt::test
