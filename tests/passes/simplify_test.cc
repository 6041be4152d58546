#include <cmath>

#include "passes/optimize.h"
#include "passes/sketch.h"
#include "support/reference.h"

namespace tensorrt::test {
namespace {

using enum ScalarOp;
using DeadCode = PassTest;
using Sharing = PassTest;
using Folding = PassTest;
using Arithmetic = PassTest;
using Movement = PassTest;

TEST_F(DeadCode, DropsUnreadNodesAndTheirConstants) {
  const ValueId x = Input({2, 8});
  Linear(x, 16);
  EXPECT_EQ(Optimized(Apply(kExp, {x})), "elementwise");
  EXPECT_EQ(optimized.values.size(), 2);
}

TEST_F(DeadCode, DropsLoopStateThatOnlyFeedsItself) {
  const ValueId x = Input({4, 4});
  const Values state = Repeat(Integer(3), {x, x}, [&](Values s) -> Values {
    return {Apply(kTanh, {s[0]}), MatMul(s[1], s[0])};
  });
  EXPECT_EQ(Optimized(state[0]), "while{elementwise elementwise elementwise}");
  EXPECT_EQ(FirstNode<op::While>(optimized).outputs.size(), 2);
}

TEST_F(DeadCode, KeepsWhatBindsASymbolInUseOrChecksAnExtent) {
  const ValueId count = Input({1}, DType::kInt64);
  const auto bind = [&](bool is_extent) {
    const Symbol symbol = graph.AddSymbol("n", is_extent);
    graph.main.nodes.push_back({.op = op::BindDims{{symbol}}, .inputs = {count}});
    return Dim(symbol);
  };
  const Dim used = bind(false);
  bind(false);
  bind(true);
  EXPECT_EQ(Optimized(Add(op::DimValues{{used * 2}}, {}), {Integers({1}, {5})}),
            "bind_dims bind_dims dim_values");
}

TEST_F(Sharing, ComputesEqualNodesOnce) {
  const ValueId x = Input({3, 4});
  const auto branch = [&] {
    return Add(op::Softmax{1}, {Sum(x, Constant(Reals({4}, {1, 2, 3, 4})))});
  };
  EXPECT_EQ(Optimized(Add(op::Concat{0}, {branch(), branch()})), "elementwise softmax concat");
}

TEST_F(Sharing, DoesNotReachIntoABranch) {
  const ValueId x = Input({3, 4});
  const auto softmax = [&] { return Add(op::Softmax{1}, {x}); };
  const ValueId chosen = If(Input({}, DType::kBool), softmax, softmax);
  EXPECT_EQ(Optimized(Sum(chosen, softmax())), "if{softmax}{softmax} softmax elementwise");
}

TEST_F(Sharing, TellsZeroFromMinusZero) {
  const ValueId x = Input({4});
  const ValueId both = Add(op::Concat{0}, {Times(x, Number(0.0)), Times(x, Number(-0.0))});
  Optimized(Apply(kDiv, {Number(1), both}));
}

TEST_F(Folding, ComputesConstantsAtLoad) {
  const ValueId table = Apply(kExp, {Transpose(Linear(Weights({4, 3}), 2), {1, 0})});
  EXPECT_EQ(Optimized(Sum(Input({2, 4}), table)), "elementwise");
  EXPECT_EQ(optimized.values.size(), 3);
}

TEST_F(Folding, LeavesLargeRepeatsToTheRun) {
  EXPECT_EQ(Optimized(Expand(Weights({1, 256}), {256, 256})), "slice");
}

TEST_F(Folding, StopsAtTheLimit) {
  Output(Sum(Weights({100, 1}), Weights({1, 100})));
  Optimize(graph, *CreateReferenceBackend(), {.max_folded_bytes = 30'000});
  EXPECT_EQ(Launches(graph), "elementwise");
  Optimize(graph, *CreateReferenceBackend(), {.max_folded_bytes = 40'000});
  EXPECT_EQ(Launches(graph), "");
}

TEST_F(Folding, LeavesABadIndexToTheBranchThatHasIt) {
  const ValueId chosen = If(
      Input({}, DType::kBool),
      [&] {
        return Add(op::Gather{0}, {Weights({3}), Integer(7)});
      },
      [&] { return Number(1); });
  EXPECT_EQ(Optimized(chosen, {Integers({}, {0}, DType::kBool)}), "if{gather}{}");
}

TEST_F(Arithmetic, DropsNeutralOperations) {
  const ValueId x = Apply(kSub, {Times(Number(1), Input({5})), Number(0)});
  EXPECT_EQ(Optimized(Cast(Cast(Apply(kPow, {x, Number(1)}), DType::kFloat64), DType::kFloat32)),
            "");
}

TEST_F(Arithmetic, KeepsWhatSpecialValuesCanTell) {
  tolerance = kExact;
  const ValueId x = Input({5});
  const std::vector<NDArray> special = {Reals({5}, {NAN, INFINITY, -0.0, 1.0001, 7e4})};
  Optimized(Times(x, Number(0)), special);
  Optimized(Apply(kSub, {x, x}), special);
  Optimized(Apply(kDiv, {Number(1), Sum(x, Number(0))}), special);
  Optimized(Cast(Cast(x, DType::kFloat16), DType::kFloat32), special);
  Optimized(Cast(Cast(x, DType::kInt32), DType::kFloat32), special);
}

TEST_F(Arithmetic, KeepsAShapeThatANeutralOperandGrows) {
  const ValueId x = Input({3});
  EXPECT_EQ(Optimized(Times(x, Constant(Reals({1, 1}, {1})))), "");
  Optimized(Times(x, Constant(Reals({2, 1}, {1, 1}))));
}

TEST_F(Arithmetic, ComparesPositionsThatMayFailTheTest) {
  const ValueId positions = Add(op::Iota{Dynamic(20)}, {});
  const auto number = [&](int64_t value) { return Constant(Integers({}, {value})); };
  EXPECT_EQ(Optimized(Apply(kLess, {number(0), positions})), "iota elementwise");
  const ValueId wrapped = Times(Times(positions, number(1'000'000'000)), number(1'000'000'000));
  EXPECT_EQ(Optimized(Apply(kLessOrEqual, {number(0), wrapped})), "iota elementwise");
}

TEST_F(Arithmetic, BroadcastsInsteadOfRepeating) {
  const Dim rows = Dynamic(3);
  const ValueId x = Input({rows, 4});
  EXPECT_EQ(Optimized(Sum(x, Apply(kExp, {Expand(Input({1, 4}), {rows, 4})}))),
            "elementwise elementwise");
}

TEST_F(Movement, DropsCopiesThatChangeNothing) {
  ValueId x = Slice(Input({Dynamic(2), 1, 6}), 2, 0, 6);
  x = Add(op::Pad{Dims(3), Dims(3)}, {Transpose(x, {1, 0, 2})});
  x = Add(op::Concat{2}, {x, Slice(x, 2, 0, 0)});
  EXPECT_EQ(Optimized(Add(op::Reduce{op::ReduceKind::kSum, {0}}, {x})), "");
}

TEST_F(Movement, MergesSlicesAndConcats) {
  const ValueId x = Input({Dynamic(2), 12});
  EXPECT_EQ(Optimized(Slice(Slice(x, 1, 11, 6, -2), 1, 1, 2, 3)), "slice");
  EXPECT_EQ(Optimized(Add(op::Concat{1}, {Add(op::Concat{1}, {x, x}), x})), "concat");
}

TEST_F(Movement, ExtendsAnEarlierConcatOfTheLeadingParts) {
  const ValueId a = Input({2, 3}), b = Input({2, 3}), c = Input({2, 3});
  const auto join = [&](int axis, std::vector<ValueId> parts) {
    return Add(op::Softmax{1}, {Add(op::Concat{axis}, std::move(parts))});
  };
  const std::vector<ValueId> all = {join(0, {a, b}), join(0, {a, b, c}), join(0, {a, b, c, a}),
                                    join(0, {a, c, b, a, b})};
  Optimized(Add(op::Concat{0}, all));
  std::vector<size_t> parts;
  for (const Node& node : optimized.main.nodes) {
    if (node.op.Is<op::Concat>()) parts.push_back(node.inputs.size());
  }
  EXPECT_EQ(parts, (std::vector<size_t>{2, 2, 2, 5, 4}));
}

TEST_F(Movement, SlicesOnePartOfAConcat) {
  const Dim rows = Dynamic(3);
  const ValueId both = Add(op::Concat{0}, {Input({rows, 2}), Input({4, 2})});
  EXPECT_EQ(Optimized(Slice(both, 0, rows, 4)), "");
  EXPECT_EQ(Optimized(Slice(both, 0, rows + 1, 2)), "slice");
  EXPECT_EQ(Optimized(Slice(both, 0, 2, 2)), "concat slice");
}

TEST_F(Movement, ShufflesTokensInOneGather) {
  const ValueId x = Linear(Input({1, 4, 6, 3}), 16);
  const auto roll = [&](ValueId id, int axis) {
    const Dim rest = Shape(id)[axis] - 1;
    return Add(op::Concat{axis}, {Slice(id, axis, 1, rest), Slice(id, axis, 0, 1)});
  };
  const ValueId windows = Reshape(roll(roll(x, 1), 2), {2, 2, 3, 2, 16});
  EXPECT_EQ(Optimized(Transpose(windows, {0, 2, 1, 3, 4})), "matmul gather");
  EXPECT_EQ(Optimized(Add(op::Concat{3}, {Slice(x, 1, 0, 2, 2), Slice(x, 1, 1, 2, 2)})),
            "matmul gather");
  EXPECT_EQ(Optimized(roll(x, 3)), "matmul slice slice concat");
}

TEST_F(Movement, RotatesHalvesInOneCopy) {
  const ValueId x = Input({Dynamic(2), 3, 8});
  const auto rotated = [&](int64_t first, int64_t second) {
    const ValueId negated = Apply(kNeg, {Slice(x, 2, first, 4)});
    const ValueId joined = Add(op::Concat{2}, {negated, Slice(x, 2, second, 4)});
    return Optimized(Sum(Times(x, Weights({3, 8})), Times(joined, Weights({3, 8}))));
  };
  EXPECT_EQ(rotated(4, 0), "slice elementwise");
  EXPECT_EQ(rotated(3, 0), "slice elementwise slice concat elementwise");
}

TEST_F(Movement, SlicesAtEvenlySpacedIndices) {
  const ValueId x = Input({2, Dynamic(7)});
  const auto gather = [&](Extents shape, const std::vector<int64_t>& indices) {
    return Optimized(Add(op::Gather{1}, {x, Constant(Integers(std::move(shape), indices))}));
  };
  EXPECT_EQ(gather({}, {-1}), "slice");
  EXPECT_EQ(gather({2, 2}, {6, 4, 2, 0}), "slice");
  EXPECT_EQ(gather({3}, {1, 0, -1}), "gather");
  EXPECT_EQ(gather({3}, {0, 1, 3}), "gather");
}

TEST_F(Movement, MergesTransposesAcrossAReshape) {
  const Dim batch = Dynamic(2);
  const ValueId x = Transpose(Input({batch, 3, 4, 5}), {0, 2, 3, 1});
  EXPECT_EQ(Optimized(Transpose(x, {0, 3, 1, 2})), "");
  EXPECT_EQ(Optimized(Transpose(Reshape(x, {batch, 20, 3}), {0, 2, 1})), "");
  EXPECT_EQ(Optimized(Transpose(Reshape(x, {batch * 2, 2, 15}), {1, 0, 2})), "transpose");
  EXPECT_EQ(Optimized(Transpose(Reshape(x, {batch, 6, 10}), {0, 2, 1})), "transpose transpose");
}

TEST_F(Movement, LetsMatMulTranspose) {
  const ValueId a = Transpose(Input({2, 3, 4}), {0, 2, 1});
  EXPECT_EQ(Optimized(MatMul(a, Transpose(Input({5, 3}), {1, 0}))), "matmul");
}

TEST_F(Movement, SpellsTokensAsChannelsLast) {
  const ValueId patches = Reshape(Conv(Input({1, 3, 4, 5}), 8), {1, 8, 20});
  const ValueId tokens = Linear(Transpose(patches, {0, 2, 1}), 6);
  EXPECT_EQ(Optimized(Conv(Reshape(Transpose(tokens, {0, 2, 1}), {1, 6, 4, 5}), 2)),
            "conv transpose matmul transpose conv");
  std::vector<std::vector<int>> perms;
  for (const Node& node : optimized.main.nodes) {
    if (const auto* transpose = node.op.As<op::Transpose>()) perms.push_back(transpose->perm);
  }
  EXPECT_EQ(perms, (std::vector<std::vector<int>>{{0, 2, 3, 1}, {0, 3, 1, 2}}));
}

}  // namespace
}  // namespace tensorrt::test
