#include "kernels/harness.h"
#include "kernels/windows.h"

// Inputs without elements, which arrive as null pointers, for outputs that are wider than any
// vector or tile. Under the sanitizers, these also show that no kernel offsets such a pointer.

namespace tensorrt::test {
namespace {

Cases EmptyInputCases() {
  constexpr Reach kCpu = Reach::kCpu;
  Random r;
  const Input no_rows = r.Array({2, 70, 0, 9});
  const op::HeadView rows{0, 0, 0, 70};
  return {
      {"reduce", op::Reduce{op::ReduceKind::kSum, {0, 2}}, {r.Array({3, 300, 0})}, kCpu},
      {"reduce_integers",
       op::Reduce{op::ReduceKind::kMax, {1}},
       {r.Array({3, 0, 300}, DType::kInt32)},
       kCpu},
      {"pool", op::Pool{op::PoolKind::kMax, Square(3, 1, 2)}, {no_rows}, kCpu},
      {"pad", op::Pad{{0, 0, 2, 1}, {0, 0, 1, 1}}, {no_rows, r.Array({})}, kCpu},
      {"concat", op::Concat{2}, {no_rows, r.Array({2, 70, 1, 9}), no_rows}, kCpu},
      {"matmul", op::MatMul{}, {r.Array({3, 40, 0}), r.Array({3, 0, 70})}, kCpu},
      {"matmul_of_constants", op::MatMul{}, {r.Array({40, 0}), Constant(r.Array({0, 70}))}, kCpu},
      {"conv", op::Conv{Square(3, 1, 2)}, {no_rows, Constant(r.Array({70, 70, 3, 3}))}, kCpu},
      {"pointwise_conv",
       op::Conv{Square(1)},
       {r.Array({2, 0, 9, 9}), Constant(r.Array({70, 0, 1, 1}))},
       kCpu},
      {"depthwise",
       op::Conv{Square(3, 1, 2), 70},
       {no_rows, Constant(r.Array({70, 1, 3, 3}))},
       kCpu},
      {"transposed_conv",
       op::ConvTranspose{Square(3)},
       {no_rows, Constant(r.Array({70, 70, 3, 3}))},
       kCpu},
      {"attention",
       op::Attention{1, 1, 1, 40, 0, 70, 70, rows, rows, rows, 1},
       {r.Array({40, 70}), r.Array({0, 70}), r.Array({0, 70})},
       kCpu},
  };
}
TENSORRT_KERNEL_CASES(EmptyInput, EmptyInputCases());

}  // namespace
}  // namespace tensorrt::test
