// Shapes that take the OpenCL kernels down paths of their own, on devices of several builds.

#ifdef TENSORRT_USE_OPENCL

#include "gpu/opencl/backend.h"
#include "kernels/harness.h"
#include "kernels/windows.h"
#include "support/fake_opencl.h"

namespace tensorrt::test {
namespace {

using enum DType;
using enum Reach;

/// Kernels whose work-items share local memory, so that the size of a work-group matters.
Cases TeamCases() {
  Random r;
  using enum op::ReduceKind;
  const auto positive = [&](Extents shape) { return r.Reals(shape, 0, 1); };
  Cases cases = {
      {"reduce_in_parts", op::Reduce{kMean, {0}}, {positive({70001})}},
      {"reduce_columns_in_parts", op::Reduce{kSum, {0}}, {positive({9001, 3})}},
      {"reduce_many_rows", op::Reduce{kMax, {1}}, {r.Array({2311, 13})}},
      {"reduce_few_large_images", op::Reduce{kMean, {2, 3}}, {positive({1, 5, 47, 53})}},
      {"reduce_pixels", op::Reduce{kMean, {2, 3}}, {positive({3, 13, 19, 17})}},
      {"scan_in_parts", op::Scan{0}, {positive({70001})}},
      {"scan_columns", op::Scan{0}, {positive({307, 11})}},
      {"softmax_rows", op::Softmax{1}, {r.Array({7, 1031})}},
      {"softmax_columns", op::Softmax{0}, {r.Array({67, 37})}},
      {"normalize", op::Normalize{}, {r.Array({13, 389})}},
      {"argmax", op::Sort{1, 1, true}, {r.Array({5, 1009})}},
      {"sort_many_short", op::Sort{1, 3}, {r.Array({211, 3})}},
      {"sort_three_merges", op::Sort{0, 4201}, {r.Integers({4201}, 0, 999, kFloat32)}},
      {"sort_drops_while_merging", op::Sort{0, 1100, true}, {r.Array({3001, 2})}},
      {"transpose", op::Transpose{{2, 1, 0}}, {r.Array({37, 3, 67})}},
      {"suppress",
       op::Suppress{},
       {r.Reals({1, 307, 4}, 0, 10), r.Array({1, 2, 307}), Integers({1}, {50}), Reals({1}, {0.3}),
        Reals({1}, {-0.5})}},
  };
  for (KernelCase& each : cases) each.reach = kBuffers;
  return cases;
}
TENSORRT_KERNEL_CASES(Teams, TeamCases());

Expr ThroughBFloat16() {
  Expr expr;
  expr.Cast(expr.Cast(expr.Input(0, DType::kFloat32), DType::kBFloat16), DType::kFloat32);
  return expr;
}

Cases PathCases() {
  Random r;
  const auto scatter = [&](int64_t updates) -> std::vector<Input> {
    return {r.Array({41, 5}), r.Integers({updates}, -41, 30), r.Array({updates, 5})};
  };
  const auto images = [&](const std::vector<Extents>& shapes) {
    std::vector<Input> inputs;
    for (const Extents& shape : shapes) inputs.push_back(r.Array(shape));
    return inputs;
  };
  std::vector<Extents> odd_last_batch(8, {1, 2, 2, 3});
  odd_last_batch.insert(odd_last_batch.end(), {{1, 3, 2, 3}, {1, 6, 2, 3}});
  const Dims ones(4, 1);
  return {
      {"sorted_scatter", op::Scatter{}, scatter(97), kBuffers},
      {"sorted_scatter_add", op::Scatter{op::ScatterKind::kAdd}, scatter(2100), kBuffers},
      {.name = "sorted_scatter_out_of_range",
       .op = op::Scatter{},
       .inputs = {r.Array({3, 2}), r.Integers({50}, 0, 3), r.Array({50, 2})},
       .reach = kBuffers,
       .fails = true},
      // The three texture scopes are for tall, wide and tiny images.
      {"scope_texture", op::Pool{{}, Square(2)}, {r.Array({2, 7, 5, 17})}, kOpenCL},
      {"scope_nhwc", op::Pool{{}, Square(2)}, {r.Array({2, 27, 4, 4})}, kOpenCL},
      {"scope_weight", op::Pool{{}, Square(2)}, {r.Array({9, 7, 2, 3})}, kOpenCL},
      {"to_nhwc", op::Transpose{{0, 2, 3, 1}}, {r.Array({2, 12, 3, 5})}, kOpenCL},
      {"from_nhwc", op::Transpose{{0, 3, 1, 2}}, {r.Array({2, 3, 5, 12})}, kOpenCL},
      {"concat_columns", op::Concat{3}, images({{2, 5, 3, 4}, {2, 5, 3, 1}}), kOpenCL},
      {"concat_odd_last_batch", op::Concat{1}, images(odd_last_batch), kOpenCL},
      {"concat_odd_batches", op::Concat{1}, images({9, Extents{1, 1, 2, 3}}), kBuffers},
      {"concat_rows_in_batches", op::Concat{2}, images({9, Extents{1, 5, 1, 3}}), kBuffers},
      {"concat_volumes", op::Concat{1}, images({{1, 3, 2, 2, 3}, {1, 2, 2, 2, 3}}), kBuffers},
      {"reverse_channels",
       op::Slice{{0, 6, 0, 0}, {1, -1, 1, 1}, {1, 7, 2, 3}},
       {r.Array({1, 7, 2, 3})},
       kOpenCL},
      {"huge_unused_step",
       op::Slice{{0, 0, 1, 0}, {1, 1, int64_t{1} << 40, 1}, {1, 7, 1, 3}},
       {r.Array({1, 7, 2, 3})},
       kBuffers},
      {"reflect_channels",
       op::Pad{{1, 3, 0, 0}, {0, 2, 0, 0}, op::PadMode::kReflect},
       {r.Array({2, 5, 2, 3})},
       kOpenCL},
      {"rounded_past_half_range", op::Elementwise{ThroughBFloat16()}, {Reals({2}, {65504, 1})}},
      {"fill_past_half_range",
       op::Pad{Dims(4), {0, 0, 1, 1}},
       {r.Array({1, 5, 2, 3}), Constant(Reals({1}, {-1e9}))},
       kBuffers},
      {"reduce_columns", op::Reduce{op::ReduceKind::kMin, {3}}, {r.Array({2, 5, 3, 9})}, kOpenCL},
      {"rank11",
       op::Transpose{{10, 8, 6, 4, 2, 0, 9, 7, 5, 3, 1}},
       {r.Array(Extents(11, 2))},
       kBuffers},
  };
}
TENSORRT_KERNEL_CASES(Paths, PathCases());

void CheckTeamCases(const FakeDevice& device) {
  if (const std::string why = WhyOpenCLIsMissing(); !why.empty()) GTEST_SKIP() << why;
  const FakeOpenCL fake(device);
  const Target target{"fake", {.device = fake.Device(), .storage = Storage::kBuffer}};
  const std::shared_ptr<Backend> backend = opencl::CreateBackend(target.options);
  for (const KernelCase& each : TeamCases()) {
    SCOPED_TRACE(each.name);
    CheckCase(each, *backend, target);
  }
}

TEST(WorkGroups, MayBeLarge) { CheckTeamCases({.gpu = "AMD"}); }

TEST(WorkGroups, StayWithinTheKernelsOwnLimit) {
  CheckTeamCases({.max_work_group_size = 1024, .kernel_work_group_size = 23, .gpu = "Adreno"});
}

}  // namespace
}  // namespace tensorrt::test

#endif
