#include <cmath>

#include "device/host_array.h"
#include "kernels/harness.h"

namespace tensorrt::test {
namespace {

using enum DType;
using enum Reach;

constexpr double kNan = NAN;
constexpr double kInf = INFINITY;
constexpr DType kArithmetic[] = {kFloat32, kFloat64, kInt32, kInt64, kUInt64};

Cases ReduceCases() {
  Random r;
  using enum op::ReduceKind;
  // Positive values, since the tolerance is a share of the result.
  const auto positive = [&](Extents shape) { return r.Reals(shape, 0, 1); };
  Cases cases = {
      {"everything", op::Reduce{kSum, {0, 1}}, {positive({301, 333})}},
      {"long_rows", op::Reduce{kMean, {1}}, {positive({3, 5003})}},
      {"short_rows", op::Reduce{kSum, {1}}, {r.Array({517, 3})}},
      {"columns", op::Reduce{kSum, {0}}, {r.Array({129, 37})}},
      {"apart", op::Reduce{kSum, {0, 2, 4}}, {r.Array({2, 3, 4, 5, 3})}, kBuffers},
      {"no_axes", op::Reduce{kSum, {}}, {r.Array({3, 5})}, kBuffers},
      {"unit_axis", op::Reduce{kMean, {1}}, {r.Array({3, 1, 5})}, kBuffers},
      {"global_average", op::Reduce{kMean, {2, 3}}, {r.Array({2, 21, 7, 7})}},
      {"global_max", op::Reduce{kMax, {2, 3}}, {r.Reals({1, 3, 33, 17}, -2, -1)}},
      {"channels", op::Reduce{kMax, {1}}, {r.Reals({2, 5, 3, 4}, -2, -1)}},
      {"image_rows", op::Reduce{kMean, {2}}, {r.Array({2, 5, 3, 4})}},
      {"dynamic", op::Reduce{kMean, {2, 3}}, {Dynamic(r.Array({2, 6, 3, 5}), {0, 2, 3})}},
      {"past_half_range", op::Reduce{kMean, {2, 3}}, {r.Reals({1, 4, 20, 20}, 500, 900)}},
  };
  for (const auto& [name, kind] : {std::pair<std::string, op::ReduceKind>{"sum", kSum},
                                   {"mean", kMean},
                                   {"product", kProduct},
                                   {"min", kMin},
                                   {"max", kMax}}) {
    const op::Reduce rows{kind, {1}};
    cases.push_back(
        {name + "_nan", rows, {Reals({3, 3}, {1, kNan, 2, kNan, 1, 2, -kInf, 1, 2})}, kBuffers});
    for (DType dtype : kArithmetic) {
      const std::string stem = name + "_" + std::string(NameOf(dtype));
      const auto array = [&, kind = kind](Extents shape) {
        if (IsFloat(dtype)) return r.Reals(shape, 0.5, 1.5, dtype);
        if (kind == kMin || kind == kMax) return r.Array(shape, dtype);
        return r.Integers(shape, dtype == kUInt64 ? 1 : -99, 99, dtype);
      };
      const bool on_opencl = dtype == kFloat32 || (dtype == kInt32 && kind == kMean) ||
                             (dtype == kInt64 && kind == kProduct) ||
                             (dtype == kUInt64 && kind == kMin) ||
                             (dtype == kFloat64 && kind == kSum);
      const Reach reach = on_opencl ? kBuffers : kCpu;
      cases.push_back({stem + "_rows", rows, {array({5, 37})}, reach});
      cases.push_back({stem + "_long_rows", rows, {array({2, 83})}, kCpu});
      cases.push_back({stem + "_short_rows", rows, {array({149, 2})}, kCpu});
      cases.push_back({stem + "_middle", rows, {array({2, 5, 19})}, reach});
      cases.push_back({stem + "_few_columns", rows, {array({207, 29, 3})}, kCpu});
      cases.push_back({stem + "_empty", rows, {array({3, 0})}, reach});
    }
  }
  return cases;
}
TENSORRT_KERNEL_CASES(Reduce, ReduceCases());

Cases ScanCases() {
  Random r;
  Cases cases = {
      {"long", op::Scan{0}, {r.Array({3001})}},
      {"one", op::Scan{1}, {r.Array({3, 1})}, kBuffers},
      {"dynamic", op::Scan{1}, {Dynamic(r.Integers({2, 9}, 0, 1), {0, 1})}},
  };
  for (DType dtype : kArithmetic) {
    const std::string name(NameOf(dtype));
    const Reach reach = dtype == kFloat32 ? kBuffers : kCpu;
    cases.push_back({"sum_" + name, op::Scan{1}, {r.Array({3, 7, 19}, dtype)}, reach});
    cases.push_back({"product_" + name, op::Scan{1, true}, {r.Array({3, 11}, dtype)}, reach});
    cases.push_back({"few_columns_" + name, op::Scan{0, true}, {r.Array({9, 3}, dtype)}, kCpu});
  }
  return cases;
}
TENSORRT_KERNEL_CASES(Scan, ScanCases());

Cases SortCases() {
  Random r;
  const NDArray special =
      Reals({2, 7}, {1, kNan, -kInf, 0.0, -0.0, kNan, kInf, -0.0, 0.0, -1, -1, -0.0, -2, -2});
  const NDArray ties = r.Integers({3, 300}, 0, 9, kFloat32);
  Cases cases = {
      {"top_of_long", op::Sort{1, 5, true}, {r.Array({2, 5003})}},
      {"all_of_long", op::Sort{0, 1500}, {r.Array({1500})}, kBuffers},
      {"argmax_channels", op::Sort{1, 1, true}, {r.Array({2, 7, 3, 5})}},
      {"dynamic", op::Sort{1, Symbolic(3), true}, {Dynamic(r.Array({2, 9}), {1})}, kBuffers},
  };
  for (bool descending : {false, true}) {
    const std::string order = descending ? "descending_" : "ascending_";
    cases.push_back({order + "special", op::Sort{1, 7, descending}, {special}, kBuffers});
    cases.push_back({order + "special_first", op::Sort{1, 1, descending}, {special}, kBuffers});
    cases.push_back({order + "ties", op::Sort{1, 70, descending}, {ties}, kBuffers});
    cases.push_back({order + "ties_first", op::Sort{1, 1, descending}, {ties}, kBuffers});
    cases.push_back({order + "ties_few", op::Sort{1, 6, descending}, {ties}, kCpu});
    cases.push_back({order + "short_rows",
                     op::Sort{1, 1, descending},
                     {r.Integers({600, 5}, 0, 3, kFloat32)},
                     kCpu});
    cases.push_back({order + "ties_down", op::Sort{0, 1, descending}, {ties}, kCpu});
    cases.push_back({order + "special_down", op::Sort{0, 1, descending}, {special}, kCpu});
    for (DType dtype : kArithmetic) {
      const Reach reach = dtype == kFloat32 || (dtype == kUInt64 && descending) ? kBuffers : kCpu;
      const std::string name = order + std::string(NameOf(dtype));
      cases.push_back(
          {name + "_many", op::Sort{0, 60, descending}, {r.Array({700, 2}, dtype)}, kCpu});
      cases.push_back({name, op::Sort{1, 4, descending}, {r.Array({2, 13, 3}, dtype)}, reach});
      cases.push_back(
          {name + "_first", op::Sort{0, 1, descending}, {r.Array({13, 3}, dtype)}, reach});
    }
  }
  return cases;
}
TENSORRT_KERNEL_CASES(Sort, SortCases());

Cases SoftmaxCases() {
  Random r;
  Cases cases;
  for (bool log : {false, true}) {
    const std::string prefix = log ? "log_" : "";
    const auto add = [&](const char* name, int axis, Input input) {
      cases.push_back(
          {prefix + name, op::Softmax{axis, log}, {input}, log ? kBuffers : kEveryTarget});
    };
    add("rows", 1, r.Reals({5, 37}, -5, 5));
    add("long_row", 0, r.Reals({5003}, -5, 5));
    add("one", 1, r.Array({3, 1}));
    add("short_rows", 1, r.Reals({277, 7}, -5, 5));
    add("large", 1, r.Reals({3, 19}, 900, 1000));
    add("very_negative", 1, r.Reals({3, 19}, -1000, -900));
    add("channels", 1, r.Reals({2, 5, 3, 7}, -5, 5));
    add("masked", 1, Reals({3, 3}, {1, -kInf, 2, -kInf, -kInf, -kInf, 1, kNan, 2}));
    add("dynamic", 2, Dynamic(r.Array({2, 3, 9}), {1, 2}));
    for (int64_t columns : {2, 3, 4, 7}) {
      cases.push_back({prefix + "few_columns_" + std::to_string(columns),
                       op::Softmax{1, log},
                       {r.Reals({3, 37, columns}, -1000, -990)},
                       kCpu});
    }
    std::vector<double> special(17 * 3, -kInf);
    special[4] = special[48] = special[50] = 1;
    special[22] = kNan;
    cases.push_back(
        {prefix + "few_columns_masked", op::Softmax{0, log}, {Reals({17, 3}, special)}, kCpu});
  }
  return cases;
}
TENSORRT_KERNEL_CASES(Softmax, SoftmaxCases());

// So that the parts of a row differ in their means.
NDArray Ramped(NDArray array) {
  float offset = 0;
  for (float& value : Elements<float>(array)) value += offset += 1e-5f;
  return array;
}

Cases NormalizeCases() {
  Random r;
  const op::Normalize layer;
  const op::Normalize rms{.epsilon = 1e-6f, .subtract_mean = false};
  return {
      {"layer",
       layer,
       {Dynamic(r.Array({2, 7, 384}), {0, 1}), Constant(r.Array({384})), Constant(r.Array({384}))}},
      {"bare", layer, {r.Array({5, 37})}},
      {"long_row", layer, {r.Array({5003})}},
      {"rows_in_parts", layer, {Ramped(r.Array({3, 70001})), r.Array({70001}), r.Array({70001})}},
      {"rms_in_parts", rms, {Ramped(r.Array({150000}))}, kBuffers},
      {"only_bias", layer, {r.Array({3, 19}), {}, r.Array({19})}, kBuffers},
      {"one", layer, {r.Array({3, 1})}, kBuffers},
      {"dynamic_row", layer, {Dynamic(r.Array({4, 21}), {1})}, kBuffers},
      // The mean is known to 1e-4, some units in its last place. One pass over squares would fail.
      {"far_from_zero", layer, {r.Reals({3, 67}, 299, 301)}, kBuffers, Tolerance{.absolute = 3e-4}},
      {"past_half_range", layer, {r.Reals({2, 64}, -900, 900)}},
      {"rms", rms, {r.Reals({5, 37}, 0, 2), Constant(r.Array({37}))}},
  };
}
TENSORRT_KERNEL_CASES(Normalize, NormalizeCases());

}  // namespace
}  // namespace tensorrt::test
