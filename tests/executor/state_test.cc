#include <gmock/gmock.h>

#include "device/host_array.h"
#include "executor/fixture.h"
#include "support/compare.h"
#include "support/errors.h"
#include "support/heap_probe.h"
#ifdef TENSORRT_USE_OPENCL
#include "support/fake_opencl.h"
#endif

namespace tensorrt::test {
namespace {

using ::testing::ElementsAre;

// total' = total + table[i], which fails for an index out of range.
OnnxGraph Accumulator() {
  return OnnxGraph()
      .Input("total", {2})
      .Input("i", {2}, DType::kInt64)
      .Initializer("table", Reals({3}, {1, 10, 100}))
      .Node("Gather", {"table", "i"}, {"x"})
      .Node("Add", {"total", "x"}, {"next"})
      .Node("Neg", {"next"}, {"y"})
      .Output("next")
      .Output("y");
}

// With zero queries and keys, y is the mean of the values so far. Each token is its own value.
OnnxGraph Decoder() {
  return OnnxGraph()
      .Input("x", {1, 1, "tokens", 4})
      .Input("keys", {1, 1, "past", 4})
      .Input("values", {1, 1, "past", 4})
      .Initializer("zero", Reals({}, {0}))
      .Node("Mul", {"x", "zero"}, {"q"})
      .Node("Attention", {"q", "q", "x", "", "keys", "values"}, {"y", "new_keys", "new_values"},
            {{"is_causal", 1}})
      .Output("y")
      .Output("new_keys")
      .Output("new_values");
}

Executor PrepareDecoder(ExecutorOptions options, int64_t capacity, const LoadOptions& load = {}) {
  options.state = {{"new_keys", "keys", capacity}, {"new_values", "values", capacity}};
  const std::string bytes = Decoder().Model(23);
  return Executor(Model::Load(bytes.data(), bytes.size(), load), options);
}

NDArray Token(double value) { return Reals({1, 1, 1, 4}, std::vector(4, value)); }

class StateTest : public ExecutorTest {
 protected:
  static ExecutorOptions Options() {
    ExecutorOptions options = GetTarget().options;
    options.kind = UsesVm() ? ExecutorKind::kVirtualMachine : ExecutorKind::kGraph;
    options.strict = true;
    return options;
  }

  static Executor PrepareAccumulator() {
    ExecutorOptions options = Options();
    options.state = {{"next", "total"}};
    return Executor(Load(Accumulator()), options);
  }

  // Its only open dimension is the past, so the graph executor can run it.
  static Executor PrepareStep(int64_t capacity) {
    return PrepareDecoder(Options(), capacity, {.shapes = {{"x", {1, 1, 1, 4}}}});
  }

  static std::vector<double> Add(Executor& executor, int64_t a, int64_t b) {
    return ToReals(RunOn(executor, Integers({2}, {a, b})));
  }
  static double Mean(Executor& executor, double token) {
    return ToReals(RunOn(executor, Token(token)))[0];
  }
};
TENSORRT_TEST_ON_EVERY_EXECUTOR(StateTest);

TEST_P(StateTest, AFixedStateStartsAtZeroAndCarriesOver) {
  Executor executor = PrepareAccumulator();
  ASSERT_EQ(executor.Inputs().size(), 1u);
  ASSERT_EQ(executor.Outputs().size(), 1u);
  EXPECT_ERROR(executor.SetInput("total", Ramp({2})), kInvalidArgument, "no input 'total'");
  EXPECT_TRUE(executor.SaveState().empty());
  for (int i = 1; i <= 9; ++i) EXPECT_THAT(Add(executor, 0, 1), ElementsAre(-i, -10 * i));
  EXPECT_THAT(ToReals(executor.SaveState().at("total")), ElementsAre(9, 90));
  EXPECT_ERROR(executor.TruncateState(1), kInvalidArgument, "does not grow");
  executor.ResetState();
  EXPECT_THAT(Add(executor, 2, 0), ElementsAre(-100, -1));
  executor.RestoreState({{"total", OnDevice(Reals({2}, {5, 6}))}});
  EXPECT_THAT(Add(executor, 0, 0), ElementsAre(-6, -7));
}

TEST_P(StateTest, AFailedRunChangesNothing) {
  Executor executor = PrepareAccumulator();
  Add(executor, 0, 1);
  EXPECT_ERROR(Add(executor, 2, 3), kInvalidArgument, "out of range");
  EXPECT_ERROR(executor.RunAsync().Wait(), kInvalidArgument, "out of range");
  EXPECT_THAT(Add(executor, 0, 1), ElementsAre(-2, -20));
}

TEST_P(StateTest, ACancelledRunChangesNothing) {
  Executor executor = PrepareStep(8);
  Mean(executor, 2);
  executor.SetInput(0, Token(100));
  EXPECT_ERROR(executor.RunObserved([&](auto&, auto&, auto&) { executor.Cancel(); }), kCancelled,
               "cancelled");
  EXPECT_EQ(executor.StateLength(), 1);
  EXPECT_NEAR(Mean(executor, 4), 3, 1e-6);
}

TEST_P(StateTest, ACacheGrowsUpToItsCapacity) {
  Executor executor = PrepareStep(4);
  for (int i = 1; i <= 4; ++i) EXPECT_NEAR(Mean(executor, 2 * i), i + 1, 1e-5);
  EXPECT_ERROR(Mean(executor, 0), kLimitExceeded, "5 positions, but its capacity is 4");
  EXPECT_EQ(executor.StateLength(), 4);
  const auto saved = executor.SaveState();
  EXPECT_THAT(saved.at("values").Shape(), ElementsAre(1, 1, 4, 4));

  executor.TruncateState(1);
  EXPECT_NEAR(Mean(executor, 10), 6, 1e-5);
  EXPECT_ERROR(executor.TruncateState(3), kInvalidArgument, "its length is 2");
  EXPECT_ERROR(executor.TruncateState(-1), kInvalidArgument, "cannot be cut");
  executor.RestoreState(saved);
  executor.TruncateState(3);
  EXPECT_NEAR(Mean(executor, 0), 3, 1e-5);
}

TEST_P(StateTest, AWrongSavedStateIsRefusedWhole) {
  Executor executor = PrepareStep(4);
  Mean(executor, 2);
  const NDArray good = Ramp({1, 1, 2, 4});
  EXPECT_ERROR(executor.RestoreState({{"keys", good}}), kInvalidArgument, "lacks 'values'");
  EXPECT_ERROR(executor.RestoreState({{"keys", good}, {"values", Ramp({1, 1, 2, 3})}}),
               kInvalidArgument, "[1, 1, 2, 3]");
  EXPECT_ERROR(executor.RestoreState({{"keys", good}, {"values", Ramp({1, 1, 5, 4})}}),
               kLimitExceeded, "capacity");
  EXPECT_ERROR(executor.RestoreState({{"keys", good}, {"values", good}, {"x", good}}),
               kInvalidArgument, "2 tensors");
  EXPECT_NEAR(Mean(executor, 4), 3, 1e-6);
}

TEST_P(StateTest, ClonesHaveTheirOwn) {
  Executor executor = PrepareStep(4);
  Mean(executor, 2);
  Executor clone = executor.Clone();
  EXPECT_EQ(clone.StateLength(), 0);
  EXPECT_NEAR(Mean(clone, 10), 10, 1e-5);
  EXPECT_NEAR(Mean(executor, 4), 3, 1e-6);
}

TEST_P(StateTest, AStepAllocatesNothing) {
  if (!GetTarget().IsCpu()) GTEST_SKIP() << "the driver has a heap of its own";
  Executor executor = PrepareStep(64);
  for (int i = 0; i < 3; ++i) Mean(executor, 1);
  const HeapProbe probe;
  for (int i = 0; i < 50; ++i) executor.Run();
  EXPECT_EQ(probe.Allocations(), 0);
  EXPECT_EQ(executor.StateLength(), 53);
}

TEST(State, PairsThatDoNotFitAreRefused) {
  const auto prepare = [](const OnnxGraph& graph, std::vector<StatePair> state) {
    const std::string bytes = graph.Model(23);
    return Executor(Model::Load(bytes.data(), bytes.size()), {.state = std::move(state)});
  };
  EXPECT_ERROR(prepare(Accumulator(), {{"next", "sum"}}), kInvalidArgument,
               "'sum', which the model does not have");
  EXPECT_ERROR(prepare(Accumulator(), {{"next", "total"}, {"y", "total"}}), kInvalidArgument,
               "'total' twice");
  EXPECT_ERROR(prepare(Accumulator(), {{"next", "i"}}), kInvalidArgument, "their types differ");
  EXPECT_ERROR(prepare(Accumulator(), {{"next", "total", 8}}), kInvalidArgument, "does not grow");
  EXPECT_ERROR(prepare(Accumulator(), {{"next", "total", -1}}), kInvalidArgument, "out of range");

  Executor forgetful = prepare(Decoder(), {{"new_keys", "keys"}, {"new_values", "values"}});
  forgetful.SetInput(0, Token(1));
  EXPECT_ERROR(forgetful.Run(), kInvalidArgument, "needs a capacity");
}

#ifdef TENSORRT_USE_OPENCL
TEST(State, TheVmReplaysAStep) {
  if (ListDevices().size() < 2) GTEST_SKIP() << "there is no OpenCL device";
  FakeOpenCL fake;
  Executor executor = PrepareDecoder({.device = fake.Device()}, 64);
  ASSERT_EQ(executor.Kind(), ExecutorKind::kVirtualMachine);
  for (int round = 0; round < 2; ++round) {
    executor.ResetState();
    executor.SetInput(0, Reals({1, 1, 2, 4}, std::vector(8, 1.0)));
    executor.Run();
    for (int i = 1; i <= 30; ++i) {
      if (i == 6) fake.ResetCounts();
      executor.SetInput(0, Token(i + 2));
      executor.Run();
      EXPECT_NEAR(ToReals(executor.GetOutput(0))[0], (2 + i * (i + 5) / 2.0) / (i + 2), 1e-5);
    }
    for (const char* function : {"clSetKernelArg", "clCreateKernel", "clCreateBuffer"}) {
      EXPECT_EQ(fake.Calls(function), 0) << function;
    }
  }
}
#endif

}  // namespace
}  // namespace tensorrt::test
