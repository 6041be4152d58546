#include "executor/fixture.h"
#include "support/heap_probe.h"

namespace tensorrt::test {
namespace {

constexpr DLDataType kFloat{kDLFloat, 32, 1};

class ZeroCopy : public ExecutorTest {};
TENSORRT_TEST_ON_EVERY_EXECUTOR(ZeroCopy);

TEST_P(ZeroCopy, HonoursByteOffsets) {
  Executor executor = Prepare(AddOne());
  const NDArray target = OnDevice(Ramp({32}, 1));
  target.CreateView({16}, kFloat, 64).CopyFrom(Ramp({16}, -99));
  executor.SetInputZeroCopy("x", OnDevice(Ramp({32})).CreateView({16}, kFloat, 64));
  executor.SetOutputZeroCopy("y", target.CreateView({16}, kFloat, 64));
  executor.Run();
  EXPECT_TRUE(Matches(executor.GetOutput(0), Ramp({16}, 17)));
  EXPECT_TRUE(Matches(target, Ramp({32}, 1)));
}

TEST_P(ZeroCopy, AReadOnlyArrayIsAnInputButNoOutput) {
  Executor executor = Prepare(AddOne());
  const NDArray array = OnDevice(Ramp({16})).AsReadOnly();
  EXPECT_ERROR(executor.SetOutputZeroCopy(0, array), kInvalidArgument, "read-only");
  executor.SetInputZeroCopy(0, array);
  executor.Run();
  EXPECT_TRUE(Matches(executor.GetOutput(0), Ramp({16}, 1)));
}

TEST_P(ZeroCopy, AMisalignedArrayWorksOrIsNamed) {
  Executor executor = Prepare(AddOne());
  const NDArray whole = OnDevice(Ramp({32}));
  EXPECT_ERROR(executor.SetInputZeroCopy(0, whole.CreateView({16}, kFloat, 2)), kInvalidArgument,
               "alignment");
  try {
    executor.SetInputZeroCopy(0, whole.CreateView({16}, kFloat, 4));
  } catch (const Error& error) {
    EXPECT_FALSE(GetTarget().IsCpu());
    EXPECT_THAT(error.what(), ::testing::HasSubstr("input 'x': the array is 4 bytes off"));
    return;
  }
  executor.Run();
  EXPECT_TRUE(Matches(executor.GetOutput(0), Ramp({16}, 2)));
}

TEST_P(ZeroCopy, ReshapesFollowTheirBindings) {
  const auto start = [] {
    return WithInput()
        .Initializer("square", Integers({2}, {4, 4}))
        .Initializer("wide", Integers({2}, {2, 8}));
  };
  const std::pair<OnnxGraph, double> cases[] = {
      {start().Node("Reshape", {"x", "square"}, {"y"}), 0},
      {start().Node("Reshape", {"x", "wide"}, {"a"}).Node("Reshape", {"a", "square"}, {"y"}), 0},
      {start().Node("Reshape", {"x", "square"}, {"a"}).Node("Add", {"a", "one"}, {"y"}), 1},
      {start().Node("Add", {"x", "one"}, {"a"}).Node("Reshape", {"a", "square"}, {"y"}), 1}};
  for (auto [graph, added] : cases) {
    Executor executor = Prepare(graph.Output("y"));
    EXPECT_TRUE(Matches(RunOn(executor, Ramp({16})), Ramp({4, 4}, added)));
    for (int frame = 1; frame < 8; ++frame) {
      const NDArray output = NDArray::Empty({4, 4}, kFloat, Device());
      executor.SetInputZeroCopy(0, OnDevice(Ramp({16}, frame)));
      executor.SetOutputZeroCopy(0, output);
      executor.Run();
      EXPECT_TRUE(Matches(output, Ramp({4, 4}, frame + added)));
    }
  }
}

TEST_P(ZeroCopy, FillsOutputsThatAreInputsRepeatsOrReadAgain) {
  Executor executor =
      Prepare(AddOne().Node("Add", {"y", "one"}, {"z"}).Output("x").Output("y").Output("z"));
  executor.SetInputZeroCopy(0, OnDevice(Ramp({16})));
  std::vector<NDArray> outputs;
  for (int i = 0; i < 4; ++i)
    executor.SetOutputZeroCopy(i, outputs.emplace_back(OnDevice(Ramp({16}, -50))));
  executor.Run();
  const double firsts[] = {1, 0, 1, 2};
  for (int i = 0; i < 4; ++i) EXPECT_TRUE(Matches(outputs[i], Ramp({16}, firsts[i]))) << i;

  executor.SetOutputZeroCopy(3, outputs[0]);
  EXPECT_ERROR(executor.Run(), kInvalidArgument, "outputs 'y' and 'z' overlap");
  executor.SetOutputZeroCopy(0, outputs[3]);
  executor.Run();
  EXPECT_TRUE(Matches(outputs[0], Ramp({16}, 2)));
}

TEST_P(ZeroCopy, AnOutputMayOverlapTheInput) {
  Executor executor = Prepare(WithInput({4, 4}).Node("Transpose", {"x"}, {"y"}).Output("y"));
  const NDArray array = OnDevice(Ramp({4, 4}));
  executor.SetInputZeroCopy(0, array);
  executor.SetOutputZeroCopy(0, array);
  executor.Run();
  EXPECT_THAT(ToReals(array),
              ::testing::ElementsAre(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
}

TEST_P(ZeroCopy, SetInputEndsABindingAndLeavesItsArrayAlone) {
  Executor executor = Prepare(AddOne());
  const NDArray bound = OnDevice(Ramp({16}));
  executor.SetInputZeroCopy(0, bound);
  EXPECT_EQ(executor.GetInput("x")->data, bound->data);
  EXPECT_TRUE(Matches(RunOn(executor, Ramp({16}, 100)), Ramp({16}, 101)));
  EXPECT_TRUE(Matches(bound, Ramp({16})));
}

TEST_P(ZeroCopy, AHeldOutputIsNeverOverwritten) {
  Executor executor = Prepare(AddOne());
  const NDArray first = RunOn(executor, Ramp({16}));
  const NDArray view = RunOn(executor, Ramp({16}, 100)).CreateView({4}, kFloat, 16);
  const NDArray exported = NDArray::FromDLPack(RunOn(executor, Ramp({16}, 200)).ToDLPack());
  for (int i = 0; i < 3; ++i) RunOn(executor, Ramp({16}, 300));
  EXPECT_TRUE(Matches(first, Ramp({16}, 1)));
  EXPECT_TRUE(Matches(view, Ramp({4}, 105)));
  EXPECT_TRUE(Matches(exported, Ramp({16}, 201)));
}

TEST_P(ZeroCopy, AnOutputCanFeedTheNextRun) {
  Executor executor = Prepare(AddOne());
  RunOn(executor, Ramp({16}));
  for (int i = 0; i < 9; ++i) {
    executor.SetInputZeroCopy(0, executor.GetOutput(0));
    executor.Run();
  }
  EXPECT_TRUE(Matches(executor.GetOutput(0), Ramp({16}, 10)));
}

TEST_P(ZeroCopy, AThousandFramesThroughNativePointersEachGiveTheirOwnResult) {
  if (!HasNativePointers(Device())) GTEST_SKIP() << "the device has no native pointers";
  Executor executor = Prepare(AddOne());
  const NDArray input = NDArray::Empty({16}, kFloat, Device());
  const NDArray output = NDArray::Empty({16}, kFloat, Device());
  const std::span<float> x = Elements<float>(input);
  const std::span<float> y = Elements<float>(output);
  executor.SetInputZeroCopy(0, input);
  executor.SetOutputZeroCopy(0, output);
  for (int frame = 0; frame < 1000; ++frame) {
    std::iota(x.begin(), x.end(), frame);
    executor.Run();
    ASSERT_EQ(y.front(), frame + 1);
    ASSERT_EQ(y.back(), frame + 16);
  }
}

TEST_P(ZeroCopy, AWarmRunAllocatesNothing) {
  if (GetTarget().IsWebGpu()) GTEST_SKIP() << "WebGPU allocates each list of commands";
  Executor executor = Prepare(SmallNetwork());
  const NDArray frame = OnDevice(Random().Array({1, 3, 8, 8}));
  if (HasNativePointers(Device())) frame.GetNativePtr();
  const PackedFunc bind = executor.GetFunction("set_input_zero_copy");
  const PackedFunc run = executor.GetFunction("run");
  const auto infer = [&] {
    float scores[5];
    bind(0, frame);
    run();
    executor.GetOutput(0).CopyToBytes(scores, sizeof scores);
  };
  // The VM sizes its arena from what its first run needed.
  for (int i = 0; i < (UsesVm() ? 2 : 1); ++i) infer();

  DeviceAPI* api = DeviceAPI::Get(Device());
  const uint64_t device_allocations = api->GetMemoryStats(Device()).allocations;
  const HeapProbe heap;
  for (int i = 0; i < 5; ++i) infer();
  EXPECT_EQ(heap.Allocations(), 0);
  EXPECT_EQ(api->GetMemoryStats(Device()).allocations, device_allocations);
}

}  // namespace
}  // namespace tensorrt::test
