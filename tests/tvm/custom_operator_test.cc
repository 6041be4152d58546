#include <stdexcept>

#include "device/dltensor.h"
#include "executor/fixture.h"
#include "support/scratch_folder.h"

#ifdef TENSORRT_USE_OPENCL
#include "gpu/opencl/driver/cl_api.h"
#endif

namespace tensorrt::test {
namespace {

using Infos = std::vector<TensorInfo>;

std::span<float> Floats(const PackedValue& value) {
  const DLTensor& tensor = value.AsTensor();
  return {static_cast<float*>(tensor.data), static_cast<size_t>(ElementCount(ShapeOf(tensor)))};
}

Infos LikeFirstInput(const Infos& inputs, PackedArgs) { return {inputs.at(0)}; }

// Repeats a vector `times` times; the second output is its sum.
CustomKernel Repeat() {
  return {.cpu = PackedFunc([](PackedArgs args) {
            const std::span<float> x = Floats(args[0]);
            for (size_t i = 0; i < Floats(args[1]).size(); ++i)
              Floats(args[1])[i] = x[i % x.size()];
            Floats(args[2])[0] = std::accumulate(x.begin(), x.end(), 0.0f);
            return nullptr;
          }),
          .outputs =
              [](const Infos& inputs, PackedArgs attributes) {
                Infos outputs{inputs.at(0), {.dtype = inputs[0].dtype}};
                outputs[0].shape[0] *= attributes[0].As<int64_t>();
                return outputs;
              },
          .attributes = {"times"}};
}

// y = Repeat(x + 1) + 1.
OnnxGraph AroundRepeat(const OnnxDim& length, int times = 2) {
  return WithInput({length})
      .Node("Add", {"x", "one"}, {"a"})
      .Node("app.Repeat", {"a"}, {"b", "sum"}, {{"times", times}})
      .Node("Add", {"b", "one"}, {"y"})
      .Output("y")
      .Output("sum");
}

class CustomOperator : public ExecutorTest {
 protected:
  static Executor Lenient(const OnnxGraph& graph, const std::string& name,
                          const CustomKernel& kernel) {
    ExecutorOptions options = GetTarget().options;
    options.kind = UsesVm() ? ExecutorKind::kVirtualMachine : ExecutorKind::kAuto;
    return Executor(Load(graph, {.kernels = {{name, kernel}}}), options);
  }
};

TENSORRT_TEST_ON_EVERY_EXECUTOR(CustomOperator);

TEST_P(CustomOperator, RunsAmongOthersOnTheCpu) {
  Executor executor = Lenient(AroundRepeat(3), "app.Repeat", Repeat());
  EXPECT_TRUE(Matches(RunOn(executor, Ramp({3})), Reals({6}, {2, 3, 4, 2, 3, 4})));
  EXPECT_TRUE(Matches(executor.GetOutput("sum"), Reals({}, {6})));
  if (GetTarget().IsCpu()) return;
  EXPECT_ERROR(Prepare(AroundRepeat(3), {.kernels = {{"app.Repeat", Repeat()}}}), kUnsupported,
               "its kernel is for the CPU");
}

TEST_P(CustomOperator, FollowsDynamicShapes) {
  Executor doubled = Lenient(AroundRepeat("n"), "app.Repeat", Repeat());
  EXPECT_TRUE(Matches(RunOn(doubled, Ramp({1})), Reals({2}, {2, 2})));
  EXPECT_TRUE(Matches(RunOn(doubled, Ramp({2})), Reals({4}, {2, 3, 2, 3})));
  Executor same = Lenient(AroundRepeat("n", 1), "app.Repeat", Repeat());
  EXPECT_EQ(same.Outputs()[0].dim_names[0], "n");
  EXPECT_TRUE(Matches(RunOn(same, Ramp({5})), Ramp({5}, 2)));

  CustomKernel careless = Repeat();
  careless.outputs = [](const Infos& inputs, PackedArgs) {
    return Infos{{.dtype = inputs[0].dtype, .shape = {inputs[0].shape[0] + 2}},
                 {.dtype = inputs[0].dtype}};
  };
  Executor wrong = Lenient(AroundRepeat("n"), "app.Repeat", careless);
  EXPECT_ERROR(RunOn(wrong, Ramp({5})), kInvalidArgument, "is not what its function stated");
}

#ifdef TENSORRT_USE_OPENCL
TEST_P(CustomOperator, MayBringAnOpenCLKernel) {
  const PackedFunc copy([](PackedArgs args) {
    const DLTensor& from = args[0].AsTensor();
    const DLTensor& to = args[1].AsTensor();
    TENSORRT_CL(clEnqueueCopyBuffer, static_cast<cl_command_queue>(args[2].As<void*>()),
                static_cast<cl_mem>(from.data), static_cast<cl_mem>(to.data), from.byte_offset,
                to.byte_offset, ByteSizeOf(to), 0, nullptr, nullptr);
    return nullptr;
  });
  const LoadOptions options{.kernels = {{"app.Copy", {.opencl = copy, .outputs = LikeFirstInput}}}};
  const OnnxGraph graph = WithInput({3})
                              .Node("Add", {"x", "one"}, {"a"})
                              .Node("app.Copy", {"a"}, {"b"})
                              .Node("Add", {"b", "one"}, {"y"})
                              .Output("y");
  if (GetTarget().IsCpu() || GetTarget().IsWebGpu()) {
    EXPECT_ERROR(Prepare(graph, options), kUnsupported, "choose an OpenCL device");
    return;
  }
  Executor executor = Prepare(graph, options);
  for (int frame = 0; frame < 3; ++frame) {
    EXPECT_TRUE(Matches(RunOn(executor, Ramp({3}, frame)), Ramp({3}, frame + 2)));
  }
}
#endif

TEST(CustomOperators, ReceiveConstantsAbsentInputsAndAttributes) {
  int calls = 0;
  const PackedFunc check([&](PackedArgs args) {
    EXPECT_EQ(Floats(args[0])[0], 1);
    EXPECT_TRUE(args[1].Is<std::monostate>());
    EXPECT_EQ(args[4].As<double>(), 0.5);
    EXPECT_EQ(args[5].As<std::string>(), "text");
    EXPECT_TRUE(Matches(args[6], Integers({2}, {7, 8})));
    EXPECT_TRUE(Matches(args[7], Ramp({2, 2})));
    EXPECT_TRUE(args[8].Is<std::monostate>());
    if (++calls == 1) throw std::runtime_error("not yet");
    Floats(args[3])[0] = 42;
    return nullptr;
  });
  const OnnxGraph graph =
      WithInput()
          .Node(
              "Relu", {"one", "", "one"}, {"y"},
              {{"tensor", Ramp({2, 2})}, {"list", Extents{7, 8}}, {"word", "text"}, {"real", 0.5}})
          .Output("y");
  Executor executor(Load(
      graph,
      {.kernels = {
           {"Relu", {check, {}, LikeFirstInput, {"real", "word", "list", "tensor", "absent"}}}}}));
  executor.SetInput(0, Ramp({16}));
  EXPECT_ERROR(executor.Run(), kInvalidArgument,
               "node 'y' (external): the app's function failed: not yet");
  executor.Run();
  EXPECT_TRUE(Matches(executor.GetOutput(0), Reals({}, {42})));
}

TEST(CustomOperators, SayWhatIsMissing) {
  const auto load = [](const CustomKernel& kernel) {
    return Load(AroundRepeat(3), {.kernels = {{"app.Repeat", kernel}}});
  };
  const CustomKernel whole = Repeat();
  EXPECT_ERROR(Load(AroundRepeat(3)), kUnsupported, "app.Repeat");
  EXPECT_ERROR(load({.cpu = whole.cpu}), kInvalidArgument, "CustomKernel::outputs");
  EXPECT_ERROR(load({{}, {}, whole.outputs, whole.attributes}), kInvalidArgument,
               "has no function");
  EXPECT_ERROR(load({whole.cpu, {}, whole.outputs}), kUnsupported, "the attribute 'times'");
  EXPECT_ERROR(load({whole.cpu, {}, LikeFirstInput, whole.attributes}), kUnsupported, "output 1");
  EXPECT_ERROR(load(whole).SavePlan(ScratchFolder().PathOf("plan")), kUnsupported, "'app.Repeat'");
}

}  // namespace
}  // namespace tensorrt::test
