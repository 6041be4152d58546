// What drivers that are not at hand do differently.

#include "opencl/models.h"
#include "opencl/opencl_fixture.h"

namespace tensorrt::test {
namespace {

using OtherDrivers = OpenCLTest;

Model ModelOf(const Extents& shape, FunctionRef<ValueId(GraphBuilder&, ValueId)> body) {
  Graph graph;
  const ValueId x = AddInput(graph, shape);
  GraphBuilder builder(graph);
  builder.Output("y", body(builder, x));
  return ModelAccess::FromGraph(std::move(graph));
}

TEST_F(OtherDrivers, AWholeQuotientIsWholeWhereDivisionIsRough) {
  FakeOpenCL fake({.rough_division = true, .own_context = true});
  const Model model = ModelOf({256}, [](GraphBuilder& builder, ValueId x) {
    const ValueId triple = builder.Apply(ScalarOp::kMul, {x, builder.Constant(Reals({}, {3}))});
    return builder.Apply(ScalarOp::kFloor, {builder.Apply(ScalarOp::kDiv, {triple, x})});
  });
  Executor executor(model, {.device = fake.Device(), .strict = true});
  const NDArray divisors = Write(NDArray::Empty({256}, kFloat), Ramp(256, 1));
  EXPECT_THAT(Read(RunOnce(executor, divisors)), ::testing::Each(3));
}

TEST_F(OtherDrivers, ANameAloneDoesNotBringNvidiasFusedNorm) {
  FakeOpenCL fake({.gpu = "zink Vulkan 1.3(NVIDIA GeForce RTX 4090)"});
  const Model model = ModelOf({32, 64}, [](GraphBuilder& builder, ValueId x) {
    const ValueId weights = builder.Constant(Random().Array({64, 128}));
    return builder.Add(op::Normalize{}, {builder.Add(op::MatMul{}, {x, weights})});
  });
  Executor executor(model, {.device = fake.Device(), .strict = true});
  EXPECT_TRUE(RunsCorrectly(executor, model, {32, 64}));
  EXPECT_EQ(executor.Placement().back().op, op::Normalize::kName);
}

TEST_F(OtherDrivers, KernelsFitTheLeastLocalMemoryThatOpenCLAllows) {
  const Model model = ModelOf({130, 1100}, [](GraphBuilder& builder, ValueId x) {
    const ValueId turned = builder.Add(op::Transpose{{1, 0}}, {x});
    const op::HeadView view{0, 0, 0, 130};
    const op::Attention one_query{1, 1, 1, 1, 1100, 128, 128, view, view, view, 0.1f};
    const ValueId row = builder.Add(one_query, {turned, turned, turned});
    const ValueId sorted = builder.Add(op::Sort{.axis = 0, .count = 1100}, {turned});
    const ValueId first = builder.Add(op::Slice{{0, 0}, {1, 1}, {1, 128}}, {sorted});
    return builder.Apply(ScalarOp::kAdd, {builder.Add(op::Reshape{{1, 128}}, {row}), first});
  });
  FakeOpenCL fake({.local_memory_bytes = 1024, .gpu = "Mali"});
  Executor executor(model, {.device = fake.Device(), .strict = true});
  EXPECT_TRUE(RunsCorrectly(executor, model, {130, 1100}));
}

TEST_F(OtherDrivers, AVariantThatDoesNotBuildGivesWayToTheNext) {
  const Model model = ModelOf({128, 64}, [](GraphBuilder& builder, ValueId x) {
    return builder.Add(op::MatMul{}, {x, builder.Constant(Random().Array({64, 128}))});
  });
  const auto kernel_on = [&](const FakeDevice& device) {
    FakeOpenCL fake(device);
    Executor executor(model, {.device = fake.Device(), .strict = true});
    EXPECT_TRUE(RunsCorrectly(executor, model, {128, 64}));
    return executor.Placement().back().kernel;
  };
  EXPECT_NE(kernel_on({.gpu = "Adreno", .refuses_first_program = true, .own_context = true}),
            kernel_on({.gpu = "Adreno"}));
}

TEST_F(OtherDrivers, APointerThatIsNoMemoryObjectNeverReachesTheDriver) {
  const NDArray buffer = NDArray::Empty({4}, kFloat, kOpenCL);
  void* record_like_tvms[4] = {buffer->data};
  DLTensor tensor = buffer.Tensor();
  tensor.data = static_cast<void*>(record_like_tvms);
  const NDArray foreign = NDArray::Wrap(tensor);
  EXPECT_ERROR(Read(foreign), kInvalidArgument, "no cl_mem");
  Executor executor(AddOne({4}), {.device = kOpenCL});
  executor.SetInputZeroCopy(0, foreign);
  EXPECT_ERROR(executor.Run(), kInvalidArgument, "no cl_mem");
}

}  // namespace
}  // namespace tensorrt::test
