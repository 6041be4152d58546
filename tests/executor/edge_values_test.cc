// Values and spellings at the edges of operators' domains.

#include <cmath>
#include <limits>

#include "executor/fixture.h"

namespace tensorrt::test {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

class EdgeValues : public ExecutorTest {
 protected:
  static NDArray Evaluate(const std::string& model, const std::vector<NDArray>& inputs) {
    ExecutorOptions options = GetTarget().options;
    options.kind = UsesVm() ? ExecutorKind::kVirtualMachine : ExecutorKind::kAuto;
    Executor executor(Model::Load(model.data(), model.size()), options);
    for (int i = 0; i < std::ssize(inputs); ++i) executor.SetInput(i, inputs[i]);
    executor.Run();
    return executor.GetOutput(0).CopyTo(DLDevice{kDLCPU, 0});
  }

  static NDArray Apply(const std::string& op, const NDArray& input,
                       const std::vector<OnnxAttribute>& attributes = {}) {
    const OnnxGraph graph =
        WithInput({input.Shape()[0]}).Node(op, {"x"}, {"y"}, attributes).Output("y");
    return Evaluate(graph.Model(), {input});
  }

  static Tolerance Sums() { return GetTarget().IsHalf() ? kHalfSum : kFloatSum; }
};
TENSORRT_TEST_ON_EVERY_EXECUTOR(EdgeValues);

TEST_P(EdgeValues, AHiddenKeyMayHoldAnything) {
  const OnnxGraph graph = OnnxGraph()
                              .Input("q", {1, 1, 2, 4})
                              .Input("k", {1, 1, 4, 3})
                              .Input("v", {1, 1, 3, 4})
                              .Input("keep", {3}, DType::kBool)
                              .Initializer("low", Reals({}, {-kInfinity}))
                              .Node("MatMul", {"q", "k"}, {"scores"})
                              .Node("Where", {"keep", "scores", "low"}, {"masked"})
                              .Node("Softmax", {"masked"}, {"p"})
                              .Node("MatMul", {"p", "v"}, {"y"})
                              .Output("y");
  for (const double hidden : {kNan, kInfinity, -kInfinity, 3e38}) {
    const NDArray keys = Reals({1, 1, 4, 3}, {1, 1, hidden, 2, 2, hidden, 0, 0, 0, 0, 0, 0});
    EXPECT_TRUE(Matches(Evaluate(graph.Model(), {Ramp({1, 1, 2, 4}, 1), keys, Ramp({1, 1, 3, 4}),
                                                 Integers({3}, {1, 1, 0}, DType::kBool)}),
                        Reals({1, 1, 2, 4}, {2, 3, 4, 5, 2, 3, 4, 5}), Sums()))
        << hidden;
  }
}

TEST_P(EdgeValues, TheHighestVersionOfAnOpsetCounts) {
  // Before version 13, Softmax flattens all the axes after the first.
  const OnnxGraph graph = WithInput({1, 2, 2}).Node("Softmax", {"x"}, {"y"}).Output("y");
  const auto opset = [](int version) { return BytesField(8, IntegerField(2, version)); };
  for (const std::string& model : {graph.Model(11) + opset(13), graph.Model(13) + opset(11)}) {
    EXPECT_TRUE(Matches(Evaluate(model, {Reals({1, 2, 2}, {1, 1, 1, 1})}),
                        Reals({1, 2, 2}, {0.5, 0.5, 0.5, 0.5}), Sums()));
  }
}

TEST_P(EdgeValues, AReverseSliceToTheLargestIntegerReachesTheStart) {
  for (const int64_t end : {INT64_MAX, int64_t{INT32_MAX}, INT64_MIN}) {
    for (const OnnxDim& length : {OnnxDim(3), OnnxDim("n")}) {
      const OnnxGraph graph = WithInput({length})
                                  .Initializer("last", Integers({1}, {-1}))
                                  .Initializer("end", Integers({1}, {end}))
                                  .Node("Slice", {"x", "last", "end", "", "last"}, {"y"})
                                  .Output("y");
      EXPECT_TRUE(Matches(Evaluate(graph.Model(), {Ramp({3})}), Reals({3}, {2, 1, 0}))) << end;
    }
  }
}

TEST_P(EdgeValues, ALoopCounterHasTheRankThatItsBodyDeclares) {
  const OnnxGraph body = OnnxGraph()
                             .Input("i", {1}, DType::kInt64)
                             .Input("go", {}, DType::kBool)
                             .Output("go")
                             .Output("i");
  const OnnxGraph graph = OnnxGraph()
                              .Input("trips", {}, DType::kInt64)
                              .Node("Loop", {"trips", ""}, {"y"}, {{"body", body}})
                              .Output("y");
  EXPECT_TRUE(Matches(Evaluate(graph.Model(), {Integers({}, {3})}), Integers({3, 1}, {0, 1, 2})));
}

TEST_P(EdgeValues, ACastReachesTheUpperHalfOfUInt64) {
  const NDArray result = Apply("Cast", Reals({3}, {5, 0x1p63, 0x1.8p63}), {{"to", 13}});
  EXPECT_THAT(Elements<const uint64_t>(result),
              ::testing::ElementsAre(5U, uint64_t{1} << 63, uint64_t{3} << 62));
}

TEST_P(EdgeValues, ABitCastKeepsEveryBitOfANan) {
  const OnnxGraph graph = OnnxGraph()
                              .Input("x", {3}, DType::kInt32)
                              .Node("BitCast", {"x"}, {"real"}, {{"to", 1}})
                              .Node("BitCast", {"real"}, {"y"}, {{"to", 6}})
                              .Output("y");
  const NDArray bits = Integers({3}, {-1, 0x7f800001, 1}, DType::kInt32);
  EXPECT_TRUE(Matches(Evaluate(graph.Model(26), {bits}), bits));
}

TEST_P(EdgeValues, SaturatingFunctionsSaturateExactly) {
  const NDArray far = Reals({4}, {-6e4, -1e9, -1e30, 1e9});
  for (const char* approximation : {"tanh", "none"}) {
    EXPECT_TRUE(
        Matches(Apply("Gelu", far, {{"approximate", approximation}}), Reals({4}, {0, 0, 0, 1e9})))
        << approximation;
  }
  EXPECT_TRUE(Matches(Apply("Tanh", far), Reals({4}, {-1, -1, -1, 1})));
}

TEST_P(EdgeValues, QuantizeLinearDividesInThePrecisionThatIsAsked) {
  // The quotient is 100.52, which half rounds to the tie 100.5.
  const auto quantize = [&](DType dtype, const std::vector<OnnxAttribute>& attributes) {
    const OnnxGraph graph = OnnxGraph()
                                .Input("x", {1}, dtype)
                                .Initializer("scale", Reals({}, {0.9296875}, dtype))
                                .Node("QuantizeLinear", {"x", "scale"}, {"y"}, attributes)
                                .Output("y");
    return ToIntegers(Evaluate(graph.Model(23), {Reals({1}, {93.4375}, dtype)}))[0];
  };
  constexpr int kFloat = 1, kHalf = 10;
  EXPECT_EQ(quantize(DType::kFloat32, {}), 101);
  EXPECT_EQ(quantize(DType::kFloat32, {{"precision", kHalf}}), 100);
  EXPECT_EQ(quantize(DType::kFloat16, {}), 100);
  EXPECT_EQ(quantize(DType::kFloat16, {{"precision", kFloat}}), 101);
}

// Each product is 300, and only what follows it passes the range of fp16.
TEST_P(EdgeValues, WhatFollowsAProductMayPassTheRangeOfHalf) {
  const auto after_product = [&](const std::string& op, const std::string& other) {
    const OnnxGraph graph =
        WithInput({4, 8})
            .Input("mask", {4, 8})
            .Initializer("w", Reals({8, 8}, std::vector(64, 0.125)))
            .Initializer("sixteen", Reals({}, {16}))
            .Node("MatMul", {"x", "w"}, {"h"})
            .Node("Div", {"h", "sixteen"}, {"small"})
            .Node(op, other.empty() ? OnnxGraph::Names{"small"} : OnnxGraph::Names{"h", other},
                  {"large"})
            .Node("ReduceMean", {"large"}, {"y"}, {{"keepdims", 0}})
            .Output("y");
    return Evaluate(graph.Model(),
                    {Reals({4, 8}, std::vector(32, 300.0)), Reals({4, 8}, std::vector(32, -1e9))});
  };
  EXPECT_TRUE(Matches(after_product("Mul", "h"), Reals({}, {9e4}), Sums()));
  EXPECT_TRUE(Matches(after_product("Exp", ""), Reals({}, {std::exp(18.75)}), Sums()));
  EXPECT_TRUE(Matches(after_product("Add", "mask"), Reals({}, {-1e9 + 300}), Sums()));
}

TEST_P(EdgeValues, AProductThatPassesTheRangeOfHalfIsRightOrNamed) {
  Executor executor =
      Prepare(WithInput({1, 4, 4, 4})
                  .Initializer("w", Reals({4, 4, 1, 1}, std::vector(16, 100.0)))
                  .Initializer("small", Reals({}, {0x1p-20}))
                  .Node("Conv", {"x", "w"}, {"sums"})
                  .Node("MaxPool", {"sums"}, {"most"}, {{"kernel_shape", Extents{4, 4}}})
                  .Node("Mul", {"most", "small"}, {"scaled"})
                  .Node("Tanh", {"scaled"}, {"y"})
                  .Output("y"));
  const auto is_right_for = [&](double pixel) {
    return Matches(RunOn(executor, Reals({1, 4, 4, 4}, std::vector(64, pixel))),
                   Reals({1, 4, 1, 1}, std::vector(4, std::tanh(400 * pixel * 0x1p-20))), Sums());
  };
  if (GetTarget().IsHalf()) {
    EXPECT_ERROR(is_right_for(1000), kLimitExceeded,
                 "node 'sums': a result passes 65504, the most that fp16 holds");
  } else {
    EXPECT_TRUE(is_right_for(1000));
  }
  EXPECT_TRUE(is_right_for(100));
}

}  // namespace
}  // namespace tensorrt::test
