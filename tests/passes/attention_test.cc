#include <cfloat>
#include <cmath>

#include "passes/sketch.h"

namespace tensorrt::test {
namespace {

using enum ScalarOp;

class Attention : public PassTest {
 protected:
  static constexpr int64_t kDepth = 4;

  ValueId Heads(ValueId x, int64_t heads) {
    const ValueId split = Reshape(Linear(x, heads * kDepth), {batch, Shape(x)[1], heads, kDepth});
    return Transpose(split, {0, 2, 1, 3});
  }

  ValueId Scores(ValueId q, ValueId k) {
    return Times(MatMul(q, Transpose(k, {0, 1, 3, 2})), Number(0.5));
  }

  ValueId Softmax(ValueId scores) {
    return Add(op::Softmax{graph[scores].type.Rank() - 1}, {scores});
  }

  ValueId Joined(ValueId weights, ValueId v) {
    const ValueId heads = Transpose(MatMul(weights, v), {0, 2, 1, 3});
    return Reshape(heads, {Shape(heads)[0], Shape(heads)[1], Shape(heads)[2] * kDepth});
  }

  const Dim batch = Dynamic(2);
  const Dim length = Dynamic(5);
  const ValueId tokens = Input({batch, length, 6});
};

TEST_F(Attention, ReadsOneMergedProjection) {
  const ValueId mask = Input({batch, 1, 1, length});
  const ValueId weights = Softmax(Sum(Scores(Heads(tokens, 3), Heads(tokens, 3)), mask));
  EXPECT_EQ(Optimized(Joined(weights, Heads(tokens, 3))), "matmul attention");
}

TEST_F(Attention, DropsAMaskOfZeros) {
  const ValueId scores = Sum(Scores(Heads(tokens, 3), Heads(tokens, 3)), Number(0));
  EXPECT_EQ(Optimized(Joined(Softmax(scores), Heads(tokens, 3))), "matmul attention");
  EXPECT_EQ(FirstNode<op::Attention>(optimized).inputs.size(), 3);
}

TEST_F(Attention, KeepsOnlyThePaddingOfAMaskThatAdmitsEveryQuery) {
  const ValueId queries = Reshape(Add(op::Iota{length}, {}), {1, 1, length, 1});
  const ValueId admitted = Apply(kLessOrEqual, {Constant(Integers({}, {0})), queries});
  const ValueId keep = Apply(kAnd, {admitted, Input({batch, 1, 1, length}, DType::kBool)});
  const ValueId mask = Apply(kSelect, {keep, Number(0), Number(-FLT_MAX)});
  const ValueId weights = Softmax(Sum(Scores(Heads(tokens, 3), Heads(tokens, 3)), mask));
  EXPECT_EQ(Optimized(Joined(weights, Heads(tokens, 3))), "elementwise matmul attention");
  EXPECT_EQ(optimized[FirstNode<op::Attention>(optimized).inputs[op::kMask]].type.shape[2], 1);
}

TEST_F(Attention, MergesOnlyKeysAndValuesAcrossSequences) {
  const ValueId memory = Input({batch, Dynamic(7), 6});
  const ValueId weights = Softmax(Scores(Heads(tokens, 2), Heads(memory, 2)));
  EXPECT_EQ(Optimized(Joined(weights, Heads(memory, 2))), "matmul matmul attention");
}

TEST_F(Attention, MatchesPyTorchWithACacheAndMaskedRows) {
  const Dim past = Dynamic(3);
  const Dim total = past + length;
  const auto cached = [&] {
    return Add(op::Concat{2}, {Input({batch, 2, past, kDepth}), Input({batch, 2, length, kDepth})});
  };
  const ValueId flat = Transpose(Reshape(cached(), {batch * 2, total, kDepth}), {0, 2, 1});
  const ValueId k = Times(Reshape(flat, {batch, 2, kDepth, total}), Number(0.7));
  const ValueId keep =
      Expand(Input({batch, 1, length, 1}, DType::kBool), {batch, 1, length, total});
  const ValueId mask = Apply(kSelect, {keep, Number(0), Number(-INFINITY)});
  const ValueId weights = Softmax(Sum(MatMul(Times(Heads(tokens, 2), Number(0.7)), k), mask));
  const ValueId is_nan = Apply(kNot, {Apply(kEqual, {weights, weights})});
  EXPECT_EQ(Optimized(Joined(Apply(kSelect, {is_nan, Number(0), weights}), cached())),
            "concat elementwise matmul concat attention");
}

TEST_F(Attention, SharesKeysAmongGroupsOfHeads) {
  const auto repeated = [&] {
    const ValueId groups = Reshape(Heads(tokens, 2), {batch, 2, 1, length, kDepth});
    return Reshape(Expand(groups, {batch, 2, 3, length, kDepth}), {batch, 6, length, kDepth});
  };
  EXPECT_EQ(Optimized(Joined(Softmax(Scores(Heads(tokens, 6), repeated())), repeated())),
            "matmul attention");
  EXPECT_EQ(FirstNode<op::Attention>(optimized).op.As<op::Attention>()->key_heads, 2);
}

TEST_F(Attention, FindsHeadsThatAreFoldedIntoTheBatch) {
  const auto folded = [&] { return Reshape(Heads(tokens, 3), {batch * 3, length, kDepth}); };
  const ValueId scores = MatMul(folded(), Transpose(folded(), {0, 2, 1}));
  const ValueId masked =
      Sum(Reshape(scores, {batch, 3, length, length}), Input({batch, 1, length, length}));
  const ValueId result = MatMul(Softmax(Reshape(masked, {batch * 3, length, length})), folded());
  EXPECT_EQ(Optimized(Transpose(Reshape(result, {batch, 3, length, kDepth}), {0, 2, 1, 3})),
            "matmul attention");
}

class SequenceFirst : public Attention {
 protected:
  ValueId Swapped(ValueId x) { return Transpose(x, {1, 0, 2}); }

  // As in PyTorch's MultiheadAttention, from operands of [length, batch, 2 * kDepth].
  ValueId Attended(ValueId q, ValueId k, ValueId v) {
    const auto heads = [&](ValueId x) {
      const Dim rows = Shape(x)[0];
      return Reshape(Swapped(Reshape(x, {rows, batch * 2, kDepth})), {batch, 2, rows, kDepth});
    };
    const ValueId result = MatMul(Softmax(Scores(heads(q), heads(k))), heads(v));
    const ValueId rows = Reshape(Transpose(result, {2, 0, 1, 3}), {length * batch, 2 * kDepth});
    return Reshape(Linear(rows, 6), {length, batch, 6});
  }

  ValueId Projected(ValueId x) { return Linear(Swapped(x), 2 * kDepth); }
};

TEST_F(SequenceFirst, LeavesNoTransposeInABatchFirstModel) {
  const ValueId all = Linear(Swapped(tokens), 6 * kDepth);
  const auto third = [&](int64_t i) {
    return Add(op::Slice{{0, 0, 2 * kDepth * i}, {1, 1, 1}, {length, batch, 2 * kDepth}}, {all});
  };
  EXPECT_EQ(Optimized(Sum(Swapped(Attended(third(0), third(1), third(2))), tokens)),
            "matmul attention matmul");
}

TEST_F(SequenceFirst, AttendsToAnotherSequence) {
  const ValueId memory = Input({batch, Dynamic(7), 6});
  EXPECT_EQ(Optimized(Swapped(Attended(Projected(tokens), Projected(memory), Projected(memory)))),
            "matmul matmul attention matmul");
}

TEST_F(SequenceFirst, KeepsTheOrderOfAProjectionThatOthersRead) {
  const ValueId shared = Projected(tokens);
  const ValueId other = Linear(shared, 6);
  EXPECT_EQ(Optimized(Sum(Attended(shared, shared, shared), other)),
            "transpose matmul matmul attention transpose matmul");
}

TEST_F(Attention, JoinsTheBiasAndMaskOfShiftedWindows) {
  const ValueId qkv =
      Transpose(Reshape(Linear(Input({4, 5, 6}), 24), {4, 5, 3, 2, kDepth}), {2, 0, 3, 1, 4});
  const auto part = [&](int64_t i) { return Add(op::Gather{0}, {qkv, Integer(i)}); };
  const ValueId biased = Sum(Scores(part(0), part(1)), Weights({1, 2, 5, 5}));
  const ValueId masked = Sum(Reshape(biased, {2, 2, 2, 5, 5}), Weights({1, 2, 1, 5, 5}));
  EXPECT_EQ(Optimized(Joined(Softmax(Reshape(masked, {4, 2, 5, 5})), part(2))), "matmul attention");
}

TEST_F(Attention, SelectsOnlyWithAFillThatSwallowsScores) {
  const ValueId keep = Input({length, length}, DType::kBool);
  const auto filled = [&](double fill) {
    const ValueId scores = Scores(Heads(tokens, 2), Heads(tokens, 2));
    return Optimized(
        Joined(Softmax(Apply(kSelect, {keep, scores, Number(fill)})), Heads(tokens, 2)));
  };
  EXPECT_EQ(filled(-FLT_MAX), "elementwise matmul attention");
  EXPECT_EQ(filled(-2).find("attention"), std::string::npos);
}

TEST_F(Attention, BroadcastsTheBatchOfItsOperands) {
  const ValueId q = Input({Dynamic(1), 2, 3, kDepth});
  EXPECT_EQ(Optimized(Joined(Softmax(Scores(q, Heads(tokens, 1))), Heads(tokens, 1))),
            "matmul attention");
}

TEST_F(Attention, IsLeftAloneIfItsWeightsAreReadElsewhere) {
  const ValueId weights = Softmax(Scores(Heads(tokens, 1), Heads(tokens, 1)));
  const ValueId both = Add(op::Concat{3}, {MatMul(weights, Heads(tokens, 1)), weights});
  EXPECT_EQ(Optimized(both).find("attention"), std::string::npos);
}

}  // namespace
}  // namespace tensorrt::test
