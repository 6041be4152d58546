#include <cmath>

#include "passes/sketch.h"

namespace tensorrt::test {
namespace {

using enum ScalarOp;
using Epilogue = PassTest;
using Branches = PassTest;
using Padding = PassTest;
using Chains = PassTest;
using Norms = PassTest;
using Quantized = PassTest;

TEST_F(Epilogue, TakesBatchNormResidualAndActivation) {
  const ValueId x = Input({Dynamic(2), 4, 5, Dynamic(6)});
  const ValueId normed = Sum(Times(Conv(x, 4), Weights({4, 1, 1})), Weights({4, 1, 1}));
  const ValueId result = Relu(Sum(x, normed));
  EXPECT_EQ(Optimized(result), "conv");
  EXPECT_EQ(optimized[optimized.main.results[0]].name, graph[result].name);
  EXPECT_EQ(optimized.main.nodes[0].name, FirstNode<op::Conv>(graph).name);
}

TEST_F(Epilogue, ScalesGroupedTransposedWeights) {
  const ValueId up = Add(op::ConvTranspose{SameWindow(3, 2), 2},
                         {Input({1, 4, 3, 3}), Weights({4, 3, 3, 3}), Weights({6})});
  EXPECT_EQ(Optimized(Apply(kDiv, {Apply(kSub, {up, Weights({6, 1, 1})}), Weights({6, 1, 1})})),
            "conv_transpose");
}

TEST_F(Epilogue, SeesThroughReshapes) {
  const Dim batch = Dynamic(2);
  const Dim rows = Dynamic(3);
  const ValueId x = Input({batch, rows, 8});
  const ValueId flat = MatMul(Reshape(x, {batch * rows, 8}), Weights({8, 8}));
  const ValueId scaled = Times(Reshape(flat, {batch, rows, 8}), Weights({8}));
  EXPECT_EQ(Optimized(Gelu(Sum(Sum(scaled, Weights({8})), x))), "matmul");
}

TEST_F(Epilogue, SeesThroughTheTransposesOfAConvNextBlock) {
  ValueId x = Conv(Input({Dynamic(2), 3, 4, 5}), 6);
  for (int block = 0; block < 2; ++block) {
    const ValueId mixed = Transpose(Linear(Transpose(Conv(x, 6), {0, 2, 3, 1}), 6), {0, 3, 1, 2});
    x = Sum(Times(Weights({6, 1, 1}), mixed), x);
  }
  EXPECT_EQ(Optimized(x).find("elementwise"), std::string::npos);
}

TEST_F(Epilogue, LeavesWhatIsNotPerChannel) {
  const ValueId x = Input({1, 4, 4, 4});
  EXPECT_EQ(Optimized(Times(Conv(x, 4), Weights({4}))), "conv elementwise");
  EXPECT_EQ(Optimized(Sum(Conv(x, 4), Weights({2, 4, 1, 1}))), "conv elementwise");
  EXPECT_EQ(Optimized(Apply(kSub, {Weights({4, 1, 1}), Conv(x, 4)})), "conv elementwise");
  EXPECT_EQ(Optimized(Times(Reshape(Conv(x, 4), {4, 4, 4}), Weights({4, 1}))), "conv elementwise");
}

TEST_F(Epilogue, KeepsTheOrderOfItsSteps) {
  const ValueId x = Input({1, 4, 4, 4});
  EXPECT_EQ(Optimized(Sum(Relu(Conv(x, 4)), x)), "conv elementwise");
  EXPECT_EQ(Optimized(Times(Sum(Conv(x, 4), x), Weights({4, 1, 1}))), "conv elementwise");
}

TEST_F(Epilogue, KeepsAnInfiniteFactorOutOfTheSum) {
  const ValueId x = Input({3, 4});
  Optimized(Times(Linear(x, 2), Constant(Reals({2}, {INFINITY, 1}))));
  Optimized(Apply(kDiv, {Linear(x, 2), Constant(Reals({2}, {0, 1}))}));
}

TEST_F(Epilogue, LeavesAResultThatOthersRead) {
  const ValueId y = Conv(Input({1, 2, 4, 4}), 4);
  EXPECT_EQ(Optimized(Add(op::Concat{1}, {y, Relu(y)})), "conv elementwise concat");
}

TEST_F(Epilogue, ReachesProductsBehindAConcat) {
  const ValueId x = Input({1, 2, 4, 4});
  EXPECT_EQ(Optimized(Relu(Add(op::Concat{1}, {Conv(x, 3), Conv(x, 2)}))), "conv conv concat");
}

TEST_F(Epilogue, ReachesAConvolutionBehindItsTokens) {
  const ValueId flat = Reshape(Conv(Input({2, 2, 4, 4}), 3), {2, 3, 16});
  EXPECT_EQ(Optimized(Gelu(Transpose(flat, {0, 2, 1}))), "conv transpose");
}

TEST_F(Epilogue, DoesNotMoveAProductIntoALoop) {
  const ValueId x = Input({4, 4});
  const ValueId y = MatMul(x, Weights({4, 4}));
  const Values state =
      Repeat(Integer(2), {x}, [&](Values s) -> Values { return {Relu(Linear(Sum(s[0], y), 4))}; });
  EXPECT_EQ(Optimized(state[0]), "matmul while{elementwise elementwise elementwise matmul}");
}

TEST_F(Branches, OfOneTensorBecomeOneConvolution) {
  const ValueId x = Input({Dynamic(2), 4, 5, Dynamic(6)});
  const auto norm = [&](ValueId id) {
    return Sum(Times(id, Weights({4, 1, 1})), Weights({4, 1, 1}));
  };
  EXPECT_EQ(Optimized(Relu(Sum(Sum(norm(Conv(x, 4)), norm(Conv(x, 4, 1))), norm(x)))), "conv");
  EXPECT_EQ(Optimized(Sum(Sum(Sum(norm(x), Conv(x, 4, 1)), Conv(x, 4, 5)), Conv(x, 4))), "conv");
  EXPECT_EQ(Optimized(Sum(Sum(x, Conv(x, 4, 1)), Conv(x, 4))), "conv");
  const ValueId pairs = Add(op::Conv{SameWindow(3), 2}, {x, Weights({4, 2, 3, 3})});
  EXPECT_EQ(Optimized(Sum(pairs, norm(x))), "conv");
}

TEST_F(Branches, MergeOnlyWhereTheirTapsCoincide) {
  const ValueId x = Input({1, 2, 1, 9});
  const auto conv = [&](int64_t size, int64_t dilation, int64_t before, int64_t stride = 1) {
    const int64_t after = (size - 1) * dilation - before;
    return Add(op::Conv{{{1, size}, {1, stride}, {1, dilation}, {0, before}, {0, after}}},
               {x, Weights({3, 2, 1, size})});
  };
  EXPECT_EQ(Optimized(Sum(conv(3, 1, 1, 2), conv(1, 1, 0, 2))), "conv");
  EXPECT_EQ(Optimized(Sum(conv(3, 2, 4), conv(1, 1, 0))), "conv");
  EXPECT_EQ(Optimized(Sum(conv(2, 2, 0), conv(4, 2, 2))), "conv");
  EXPECT_EQ(Optimized(Sum(conv(3, 2, 3), conv(1, 1, 0))), "conv conv");
  EXPECT_EQ(Optimized(Sum(conv(3, 1, 1), conv(3, 2, 2))), "conv conv");
  EXPECT_EQ(Optimized(Sum(conv(3, 1, 0), conv(3, 1, 1))), "conv conv");
  EXPECT_EQ(Optimized(Sum(conv(1, 1, 0, 5), conv(1, 1, 0, 6))), "conv conv");
}

TEST_F(Branches, StayApartUnlessBothAreLinearInOneTensor) {
  const ValueId x = Input({1, 4, 5, 5});
  const ValueId depthwise = Add(op::Conv{SameWindow(3), 4}, {x, Weights({4, 1, 3, 3})});
  EXPECT_EQ(Optimized(Sum(Conv(x, 4), depthwise)), "conv conv");
  EXPECT_EQ(Optimized(Sum(Conv(x, 4), Relu(Conv(x, 4)))), "conv conv");
  EXPECT_EQ(Optimized(Sum(Conv(x, 4), Conv(Input({1, 4, 5, 5}), 4))), "conv conv");
  const ValueId varying = Add(op::Conv{SameWindow(1)}, {x, Input({4, 4, 1, 1})});
  EXPECT_EQ(Optimized(Sum(Conv(x, 4), varying)), "conv conv");
  const ValueId by_column = Sum(Times(x, Weights({5})), Weights({4, 1, 1}));
  EXPECT_EQ(Optimized(Sum(Conv(x, 4), by_column)), "elementwise conv");
}

TEST_F(Padding, JoinsAWindowThatPadsWithTheSameValue) {
  const ValueId x = Input({1, 2, 5, 5});
  const auto padded = [&](double fill) {
    return Add(op::Pad{{0, 0, 1, 0}, {0, 0, 2, 1}}, {x, Number(fill)});
  };
  const auto pool = [&](op::PoolKind kind, int64_t size, double fill) {
    op::Window window = SameWindow(size);
    if (size == 2) window.pad_before = window.pad_after = {0, 0};
    return Optimized(Add(op::Pool{kind, window}, {padded(fill)}));
  };
  EXPECT_EQ(Optimized(Conv(padded(0), 3)), "conv");
  EXPECT_EQ(Optimized(Conv(padded(1), 3)), "pad conv");
  EXPECT_EQ(pool(op::PoolKind::kAverage, 2, 0), "pool");
  EXPECT_EQ(pool(op::PoolKind::kAverage, 3, 0), "pad pool");
  EXPECT_EQ(pool(op::PoolKind::kMax, 3, -INFINITY), "pool");
  EXPECT_EQ(pool(op::PoolKind::kMax, 3, 0), "pad pool");
}

TEST_F(Chains, BecomeOneKernel) {
  const Dims shape = {Dynamic(3), 5};
  const ValueId shared = Sum(Input(shape), Input(shape));
  EXPECT_EQ(Optimized(Times(Gelu(shared), Apply(kSub, {shared, Weights({5})}))), "elementwise");
}

TEST_F(Chains, StayBounded) {
  ValueId x = Input({4});
  for (int i = 0; i < 100; ++i) x = Apply(kSin, {Sum(x, Input({4}))});
  Optimized(x);
  // Each takes five new inputs and the result before: WebGPU binds eight buffers at most.
  EXPECT_EQ(optimized.main.nodes.size(), 20);
  for (const Node& node : optimized.main.nodes) EXPECT_LE(node.inputs.size(), 6);
}

TEST_F(Chains, DoNotRecomputeABroadcastOperand) {
  const ValueId gate = Apply(kSigmoid, {Input({1, 8, 1, 1})});
  EXPECT_EQ(Optimized(Times(Input({1, 8, 32, 32}), gate)), "elementwise elementwise");
}

TEST_F(Norms, AreRecognisedWithScaleAndBias) {
  const ValueId x = Input({Dynamic(2), 3, 8});
  EXPECT_EQ(Optimized(Sum(Times(LayerNorm(x), Weights({8})), Weights({8}))), "normalize");
  EXPECT_EQ(Optimized(Times(Weights({8}), LayerNorm(x, /*subtract_mean=*/false))), "normalize");
  EXPECT_EQ(Optimized(Times(LayerNorm(x), Weights({3, 1}))), "normalize elementwise");
}

TEST_F(Quantized, ConvolutionReadsAndWritesBytes) {
  tolerance = {.integer = 1};
  const ValueId x = Dequantize(Input({1, 3, 5, 5}, DType::kUInt8), Number(0.02), Number(120));
  const ValueId weights = Dequantize(Constant(random.Array({2, 3, 3, 3}, DType::kInt8)),
                                     Constant(Reals({2, 1, 1, 1}, {0.001, 0.002})),
                                     Constant(Reals({2, 1, 1, 1}, {-3, 4})));
  const ValueId y = Add(op::Conv{SameWindow(3)}, {x, weights, Weights({2})});
  EXPECT_EQ(Optimized(Quantize(y, 0.03, 100)), "conv");
  EXPECT_EQ(optimized[optimized.main.nodes[0].inputs[op::kWeights]].type.dtype, DType::kInt8);
}

TEST_F(Quantized, DataMovesWithoutRequantising) {
  const ValueId x = Dequantize(Input({4, 6}, DType::kUInt8), Number(0.1), Number(7));
  EXPECT_EQ(Optimized(Quantize(Transpose(x, {1, 0}), 0.1, 7)), "transpose");
  EXPECT_EQ(Optimized(Quantize(Slice(x, 1, 1, 3), 0.1, 7)), "slice");
  EXPECT_EQ(Optimized(Quantize(x, 0.1, 8)), "elementwise");
}

TEST_F(Quantized, MaximaStayBytesWhereTheScaleKeepsTheirOrder) {
  const ValueId bytes = Input({1, 2, 5, 5}, DType::kInt8);
  const auto pooled = [&](op::PoolKind kind, double scale) {
    const ValueId x = Dequantize(bytes, Number(scale), Number(7));
    return Optimized(Add(op::Pool{kind, SameWindow(3, 2)}, {x}));
  };
  EXPECT_EQ(pooled(op::PoolKind::kMax, 0.1), "pool elementwise");
  EXPECT_EQ(pooled(op::PoolKind::kMax, -0.1), "elementwise pool");
  EXPECT_EQ(pooled(op::PoolKind::kAverage, 0.1), "elementwise pool");
}

TEST_F(Quantized, IntegerProductTakesItsScaleAndBias) {
  const ValueId sums =
      MatMul(Input({Dynamic(3), 8}, DType::kUInt8), Constant(random.Array({8, 4}, DType::kInt8)));
  const ValueId scaled = Times(Cast(sums, DType::kFloat32), Input({}));
  EXPECT_EQ(Optimized(Relu(Sum(scaled, Weights({4})))), "matmul");
}

TEST_F(Quantized, WeightsStayQuantised) {
  const ValueId per_column =
      Dequantize(Constant(random.Array({40, 6}, DType::kInt8)), Weights({6}), Number(3));
  EXPECT_EQ(Optimized(Times(MatMul(Input({2, 40}), per_column), Weights({6}))), "block_matmul");
  EXPECT_EQ(optimized.main.nodes[0].op.As<op::BlockMatMul>()->bits, 8);

  const ValueId nibbles = Constant(random.Integers({3, 16, 6}, -8, 7, DType::kInt8));
  const ValueId blocked = Reshape(Dequantize(nibbles, Weights({3, 1, 6}), Number(0)), {48, 6});
  EXPECT_EQ(Optimized(MatMul(Input({2, 48}), blocked)), "block_matmul");
  EXPECT_EQ(optimized.main.nodes[0].op.As<op::BlockMatMul>()->bits, 4);

  const ValueId rows = Dequantize(Constant(random.Array({6, 32}, DType::kUInt8)), Weights({6, 1}),
                                  Constant(random.Integers({6, 1}, 0, 255, DType::kFloat32)));
  EXPECT_EQ(Optimized(MatMul(Input({2, 32}), Transpose(rows, {1, 0}))), "block_matmul");
}

TEST_F(Quantized, EmbeddingsAreGatheredFirst) {
  const ValueId table = Constant(random.Array({300, 100}, DType::kInt8));
  const ValueId ids = Input({1, 3}, DType::kInt64);
  const std::vector<NDArray> inputs = {Integers({1, 3}, {5, 299, -1})};
  const auto lookup = [&](ValueId scale) {
    return Optimized(Add(op::Gather{0}, {Dequantize(table, scale, Number(2)), ids}), inputs);
  };
  EXPECT_EQ(lookup(Weights({100})), "gather elementwise");
  EXPECT_EQ(lookup(Weights({300, 1})), "gather gather elementwise");
}

}  // namespace
}  // namespace tensorrt::test
