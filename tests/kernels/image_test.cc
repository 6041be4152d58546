#include "kernels/harness.h"
#include "kernels/windows.h"

namespace tensorrt::test {
namespace {

using enum DType;
using enum Reach;

Cases PoolCases() {
  Random r;
  using enum op::PoolKind;
  Cases cases;
  for (const auto& [prefix, kind] : {std::pair<std::string, op::PoolKind>{"max_", kMax},
                                     {"average_", kAverage},
                                     {"padded_average_", kAverageWithPadding}}) {
    const auto add = [&, prefix = prefix, kind = kind](const char* name, op::Window window,
                                                       Input input, bool ceil_mode = false,
                                                       Reach reach = kEveryTarget) {
      cases.push_back({prefix + name, op::Pool{kind, window, ceil_mode}, {input}, reach});
    };
    // Negative values show padding that was taken for zeros.
    add("3x3", Square(3, 2, 1), r.Reals({2, 19, 9, 12}, -2, -1));
    add("2x2", Square(2, 2), r.Array({1, 3, 7, 37}));
    add("ceil", Square(3, 2, 1), r.Array({1, 5, 6, 8}), true);
    add("dilated", Square(2, 1, 1, 2), r.Array({1, 1, 5, 6}));
    add("uneven", {{1, 4}, {1, 3}, {1, 1}, {0, 2}, {0, 1}}, r.Array({1, 7, 2, 11}));
    add("whole_image", Square(7), r.Array({1, 32, 7, 7}));
    add("overlapping", Square(5, 1, 2), r.Reals({2, 19, 6, 7}, -2, -1), false, kCpu);
    add("wide_planes", Square(3, 1, 1, 2), r.Reals({1, 2, 5, 70}, -2, -1), false, kCpu);
    add("many_channels", Square(2, 2), r.Array({1, 127, 3, 4}), false, kCpu);
    add("halved_planes", Square(3, 2, 1), r.Reals({1, 2, 4, 1100}, -2, -1), true, kCpu);
    add("volume", Square(2, 2, 1, 1, 3), r.Array({1, 3, 3, 4, 5}), false, kBuffers);
    add("dynamic", Square(3, 2, 1), Dynamic(r.Array({2, 6, 7, 5}), {0, 2, 3}));
  }
  cases.push_back(
      {"max_of_only_padding", op::Pool{kMax, Square(2, 1, 2)}, {r.Array({1, 2, 2, 3})}});
  for (DType dtype : {kUInt8, kInt8}) {
    const std::string name = "max_" + std::string(NameOf(dtype));
    cases.push_back({name, op::Pool{kMax, Square(3, 2, 1)}, {r.Array({2, 70, 5, 9}, dtype)}, kCpu});
    cases.push_back(
        {name + "_planes", op::Pool{kMax, Square(3, 2, 1)}, {r.Array({1, 2, 5, 99}, dtype)}, kCpu});
    cases.push_back({name + "_of_padding",
                     op::Pool{kMax, Square(2, 1, 2)},
                     {r.Array({1, 3, 2, 3}, dtype)},
                     kCpu});
  }
  return cases;
}
TENSORRT_KERNEL_CASES(Pool, PoolCases());

Cases ResampleCases() {
  Random r;
  // The indices reach past both edges.
  const auto with_tables = [&](Input image, int64_t height, int64_t width, int64_t row_taps,
                               int64_t column_taps) {
    const Extents shape = image.data.Shape();
    const auto table = [&](NDArray data) {
      return image.symbolic_axes.empty() ? Constant(data) : Dynamic(data, {0});
    };
    return std::vector<Input>{image, table(r.Integers({height, row_taps}, -1, shape[2], kInt32)),
                              table(r.Array({height, row_taps})),
                              table(r.Integers({width, column_taps}, -1, shape[3], kInt32)),
                              table(r.Array({width, column_taps}))};
  };
  std::vector<Input> rows_only = with_tables(r.Array({2, 2, 9, 3}), 23, 3, 4, 1);
  rows_only[3] = Constant(Reals({3, 1}, {0, 1, 2}, kInt32));
  rows_only[4] = Constant(Reals({3, 1}, {1, 1, 1}));
  std::vector<Input> inside = rows_only;
  inside[1] = Constant(r.Integers({23, 4}, 0, 8, kInt32));
  return {
      {"rows_only", op::Resample{}, rows_only, kCpu},
      {"rows_inside", op::Resample{}, inside, kCpu},
      {"nearest", op::Resample{}, with_tables(r.Array({2, 5, 3, 4}), 6, 19, 1, 1)},
      {"linear", op::Resample{}, with_tables(r.Array({1, 19, 5, 7}), 9, 13, 2, 2)},
      {"cubic", op::Resample{}, with_tables(r.Array({1, 3, 9, 11}), 4, 5, 4, 4)},
      {"uneven", op::Resample{}, with_tables(r.Array({1, 1, 1, 30}), 1, 4, 1, 9)},
      {"colours", op::Resample{}, with_tables(r.Array({2, 3, 5, 7}), 4, 23, 2, 2), kCpu},
      {"bytes", op::Resample{}, with_tables(r.Integers({2, 3, 9, 31}, 0, 255, kUInt8), 4, 7, 3, 2),
       kCpu},
      {"dynamic", op::Resample{}, with_tables(Dynamic(r.Array({1, 6, 3, 5}), {2, 3}), 7, 9, 2, 2)},
  };
}
TENSORRT_KERNEL_CASES(Resample, ResampleCases());

Cases SuppressCases() {
  Random r;
  const auto inputs = [](NDArray boxes, NDArray scores, int64_t limit, double overlap,
                         double score) {
    return std::vector<Input>{boxes, scores, Integers({1}, {limit}), Reals({1}, {overlap}),
                              Reals({1}, {score})};
  };
  const NDArray boxes = r.Reals({2, 300, 4}, 0, 10);
  const NDArray scores = r.Array({2, 3, 300});
  const NDArray three = Reals({1, 3, 4}, {0, 0, 1, 1, 1, 1, 0, 0, 5, 5, 5, 5});
  return {
      {"many", op::Suppress{}, inputs(boxes, scores, INT64_MAX, 0.3, -0.5), kBuffers},
      {"limited", op::Suppress{}, inputs(boxes, scores, 4, 0.5, -2), kBuffers},
      {"negative_overlap", op::Suppress{}, inputs(three, Reals({1, 1, 3}, {1, 2, 3}), 3, -1, 0),
       kCpu},
      {"limit_zero", op::Suppress{}, inputs(boxes, scores, 0, 0.5, -2), kBuffers},
      {"none_good_enough", op::Suppress{}, inputs(boxes, scores, 9, 0.5, 2), kBuffers},
      {"ties_and_a_point", op::Suppress{}, inputs(three, Reals({1, 1, 3}, {1, 1, 1}), 3, 0.5, 0)},
  };
}
TENSORRT_KERNEL_CASES(Suppress, SuppressCases());

/// The logarithm turns the zeros in padding channels into infinities, which must go no further.
Cases PaddingLeakCases() {
  Random r;
  Expr log;
  log.Apply(ScalarOp::kLog, log.Input(0, kFloat32));
  Cases cases;
  for (int64_t channels : {1, 3, 5, 7}) {
    const auto chain = [&](const char* name, Op last, std::vector<Input> inputs) {
      KernelCase middle{"log", op::Elementwise{log}, {Input()}};
      middle.then = std::make_shared<KernelCase>(KernelCase{name, last, inputs});
      KernelCase first{name + std::to_string(channels),
                       op::Conv{Square(1)},
                       {r.Reals({1, 3, 4, 5}, 1, 2), Constant(r.Reals({channels, 3, 1, 1}, 1, 2))}};
      first.then = std::make_shared<KernelCase>(middle);
      cases.push_back(first);
    };
    chain("conv", op::Conv{Square(1)}, {Input(), Constant(r.Array({6, channels, 1, 1}))});
    chain("reduce", op::Reduce{op::ReduceKind::kMax, {1}}, {Input()});
    chain("concat", op::Concat{1}, {Input(), r.Array({1, 2, 4, 5})});
  }
  return cases;
}
TENSORRT_KERNEL_CASES(PaddingLeak, PaddingLeakCases());

}  // namespace
}  // namespace tensorrt::test
