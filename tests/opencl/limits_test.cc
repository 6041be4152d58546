// Models on devices with small limits and dirty memory.

#include <cstdlib>
#include <filesystem>

#include "opencl/models.h"
#include "opencl/opencl_fixture.h"
#include "support/scratch_folder.h"

namespace tensorrt::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

using Limits = OpenCLTest;

TensorPlacement OutputOf(const Executor& executor, std::string_view node) {
  for (const NodePlacement& placement : executor.Placement()) {
    if (placement.name == node) return placement.outputs.at(0);
  }
  throw std::out_of_range(std::string(node));
}

// With one row of four channels, every texture scope needs an image as long as the tensor is wide.
void ExpectTextureBelow64(const Executor& executor, int64_t width) {
  const TensorPlacement tensor = OutputOf(executor, "first");
  EXPECT_EQ(tensor.scope != "global", width < 64) << "at width " << width;
  EXPECT_EQ(tensor.note.empty(), width < 64) << "at width " << width << ": " << tensor.note;
}

TEST_F(Limits, AFixedTensorTooLargeForAnImageMovesToABuffer) {
  FakeOpenCL fake({.max_image_size = 64});
  for (const int64_t width : {63, 64, 65}) {
    const Model model = ConvNet({1, 4, 1, width});
    Executor executor(model,
                      {.device = fake.Device(), .storage = Storage::kTexture, .strict = true});
    EXPECT_TRUE(RunsCorrectly(executor, model, {1, 4, 1, width}));
    ExpectTextureBelow64(executor, width);
  }
}

TEST_F(Limits, AGrowingTensorMovesToABufferAndBack) {
  FakeOpenCL fake({.max_image_size = 64});
  const Model model = ConvNet({1, 4, 1, -1});
  Executor executor(model, {.device = fake.Device(), .storage = Storage::kTexture, .strict = true});
  for (const int64_t width : {63, 64, 65, 200, 63}) {
    EXPECT_TRUE(RunsCorrectly(executor, model, {1, 4, 1, width}));
    ExpectTextureBelow64(executor, width);
  }
}

TEST_F(Limits, ADeviceWithoutImagesUsesBuffers) {
  FakeOpenCL fake({.max_image_size = 0});
  const Model model = ConvNet({1, 4, 5, 5});
  Executor executor(model, {.device = fake.Device(), .storage = Storage::kTexture, .strict = true});
  EXPECT_TRUE(RunsCorrectly(executor, model, {1, 4, 5, 5}));
  EXPECT_NE(OutputOf(executor, "first").note, "");
}

TEST_F(Limits, AlternatingShapesCreateNoImageOnceWarm) {
  FakeOpenCL fake;
  const Model model = ConvNet({1, 4, -1, -1});
  Executor executor(model, {.device = fake.Device(), .storage = Storage::kTexture, .strict = true});
  for (int round = 0; round < 5; ++round) {
    if (round == 2) fake.ResetCounts();
    EXPECT_TRUE(RunsCorrectly(executor, model, {1, 4, 1024, 4}));
    EXPECT_TRUE(RunsCorrectly(executor, model, {1, 4, 4, 1024}));
  }
  EXPECT_EQ(fake.Calls("clCreateImage"), 0);
  EXPECT_GE(fake.LargestImageTexels(), 4 * 1024);
  EXPECT_LE(fake.LargestImageTexels(), 2 * 4 * 1024);
}

// Repeats the input's one element `count` times, and keeps eight such tensors alive at once.
Model EightLiveTensors(int64_t count) {
  Graph graph;
  const ValueId x = AddInput(graph, {1});
  GraphBuilder builder(graph);
  std::vector<ValueId> live = {builder.Add(op::Slice{{0}, {0}, {count}}, {x}, "repeated")};
  while (live.size() < 8) live.push_back(builder.Apply(ScalarOp::kAdd, {live.back(), x}));
  ValueId sum = live.back();
  for (const ValueId value : live) sum = builder.Apply(ScalarOp::kAdd, {sum, value});
  builder.Output("y", builder.Add(op::Reduce{op::ReduceKind::kMax, {0}}, {sum}));
  return ModelAccess::FromGraph(std::move(graph));
}

TEST_F(Limits, TensorsMayAddUpToMoreThanOneAllocation) {
  FakeOpenCL fake({.max_allocation_bytes = 1 << 20});
  for (const ExecutorKind kind : {ExecutorKind::kGraph, ExecutorKind::kVirtualMachine}) {
    const ExecutorOptions options{.device = fake.Device(), .kind = kind, .strict = true};
    Executor executor(EightLiveTensors(1 << 17), options);
    EXPECT_THAT(Read(RunOnce(executor, Reals({1}, {1}))), ::testing::ElementsAre(44));
    EXPECT_GE(executor.Memory().activation_bytes, 8 << 19);

    const auto run_too_large = [&] {
      Executor too_large(EightLiveTensors(1 << 19), options);
      RunOnce(too_large, Reals({1}, {1}));
    };
    EXPECT_THAT(run_too_large,
                ThrowsMessage<Error>(AllOf(HasSubstr("repeated"), HasSubstr("1048576"))));
  }
}

// A convolutional stem and the kernels of a transformer, at prime sizes.
Model ManyKernels() {
  constexpr int64_t kTokens = 13 * 17;
  Random random;
  Graph graph;
  const ValueId x = AddInput(graph, {1, 7, 13, 17});
  GraphBuilder builder(graph);
  const auto constant = [&](Extents shape) {
    return builder.Constant(random.Array(std::move(shape)));
  };
  ValueId y = builder.Add(op::Conv{Square(3, 1, 1)}, {x, constant({67, 7, 3, 3})});
  y = builder.Add(op::Conv{Square(3, 1, 1), 67}, {y, constant({67, 1, 3, 3})});
  y = builder.Add(op::Transpose{{1, 0}}, {builder.Add(op::Reshape{{67, kTokens}}, {y})});
  y = builder.Add(op::Normalize{}, {builder.Add(op::MatMul{}, {y, constant({67, 131})})});
  const op::HeadView view{0, 0, 0, 131};
  y = builder.Add(op::Attention{1, 1, 1, kTokens, kTokens, 31, 131, view, view, view, 0.1f},
                  {y, y, y});
  y = builder.Add(op::Reduce{op::ReduceKind::kMean, {1}}, {y});
  y = builder.Add(op::MatMul{}, {y, constant({131, 257})});
  builder.Output("y", builder.Add(op::Softmax{.axis = 3, .log = true}, {y}));
  return ModelAccess::FromGraph(std::move(graph));
}

TEST_F(Limits, KernelsStayWithinTheirOwnWorkGroupLimit) {
  const Model model = ManyKernels();
  const NDArray input = Random().Array({1, 7, 13, 17});
  const NDArray expected = Expected(model, input);
  for (const char* gpu : {"NVIDIA", "Adreno"}) {
    FakeOpenCL fake({.max_work_group_size = 1024, .kernel_work_group_size = 64, .gpu = gpu});
    Executor executor(model, {.device = fake.Device(), .strict = true});
    EXPECT_TRUE(Matches(RunOnce(executor, input), expected, kFloatSum)) << gpu;
  }
}

TEST_F(Limits, NanInFreshMemoryNeverLeaksThroughPaddingChannels) {
  FakeOpenCL fake({.fill_with_nan = true});
  for (const Storage storage : {Storage::kBuffer, Storage::kTexture}) {
    for (const int64_t channels : {1, 3, 5, 7}) {
      const Model model = ConvNet({1, channels, 5, 5});
      Executor executor(model, {.device = fake.Device(), .storage = storage, .strict = true});
      EXPECT_TRUE(RunsCorrectly(executor, model, {1, channels, 5, 5})) << channels << " channels";
    }
  }
}

TEST_F(Limits, AModelsNamesNeverReachAProgram) {
  const Model model = ConvNet({1, 4, 5, 5});
  const Executor with_plain_names(model, {.device = kOpenCL});
  Graph graph = ModelAccess::GraphOf(model);
  const std::string odd = "*/ \"quoted\" \\\n#error {0} ";
  for (Value& value : graph.values) value.name = odd + value.name;
  for (Node& node : graph.main.nodes) node.name = odd + node.name;
  Executor executor(ModelAccess::FromGraph(std::move(graph)), {.device = kOpenCL});
  EXPECT_TRUE(RunsCorrectly(executor, model, {1, 4, 5, 5}));
  EXPECT_EQ(executor.ProgramsCompiled(), 0);
}

TEST_F(Limits, AWarmCacheCompilesNothingAndACutOneRepairsItself) {
  const ScratchFolder folder;
  const Model model = AddOne({16});
  const auto programs_compiled_by_new_process = [&] {
    FakeOpenCL fake({.own_context = true});
    Executor executor(model, {.device = fake.Device(), .cache_dir = folder.Path()});
    EXPECT_TRUE(RunsCorrectly(executor, model, {16}));
    return executor.ProgramsCompiled();
  };
  const int cold = programs_compiled_by_new_process();
  EXPECT_GT(cold, 0);
  EXPECT_EQ(programs_compiled_by_new_process(), 0);
  for (const auto& file : std::filesystem::directory_iterator(folder.Path())) {
    std::filesystem::resize_file(file, file.file_size() / 2);
  }
  EXPECT_EQ(programs_compiled_by_new_process(), cold);
  EXPECT_EQ(programs_compiled_by_new_process(), 0);
}

}  // namespace
}  // namespace tensorrt::test
