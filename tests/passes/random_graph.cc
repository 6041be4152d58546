#include "passes/random_graph.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tensorrt::test {
namespace {

using enum ScalarOp;

constexpr int64_t kMaxElements = 2000;
constexpr int64_t kLargestDynamicExtent = 5;

// Every tensor in the pool is float32 of rank 4. Each step reads one and returns another, or
// kNoValue if it does not suit the shape.
class Generator : public Sketch {
 public:
  Generator(uint64_t seed, bool is_dynamic) : Sketch(seed), is_dynamic_(is_dynamic) {
    const auto extent = [&](int64_t most) {
      return is_dynamic && Chance(2) ? Dynamic(Pick(1, most)) : Dim(Pick(1, most));
    };
    const Dims shape = {extent(2), Chance(2) ? 8 : Pick(1, 9), extent(5),
                        Chance(2) ? 4 : extent(5)};
    pool_ = {Input(shape), Input(shape)};
    for (int64_t steps = Pick(3, 14); steps > 0; --steps) Grow();
    Output(pool_.back());
    while (Chance(3)) Output(pool_[Pick(0, std::ssize(pool_) - 1)]);
  }

 private:
  int64_t Pick(int64_t low, int64_t high) { return random.Integer(low, high); }
  bool Chance(int64_t one_in) { return Pick(1, one_in) == 1; }
  int Axis() { return static_cast<int>(Pick(0, 3)); }

  void Grow() {
    static constexpr ValueId (Generator::*kSteps[])(ValueId) = {
        &Generator::Unary,     &Generator::Unary,    &Generator::Binary,    &Generator::Binary,
        &Generator::Binary,    &Generator::Convolve, &Generator::Convolve,  &Generator::Multiply,
        &Generator::Shuffle,   &Generator::Regroup,  &Generator::Cut,       &Generator::Join,
        &Generator::Pad,       &Generator::Pool,     &Generator::Summarize, &Generator::Attend,
        &Generator::Quantized, &Generator::Choose,   &Generator::Control};
    const ValueId x = Chance(4) ? pool_[Pick(0, std::ssize(pool_) - 1)] : pool_.back();
    const ValueId y = (this->*kSteps[Pick(0, std::ssize(kSteps) - 1)])(x);
    const std::vector<int64_t> largest(symbols.size(), kLargestDynamicExtent);
    if (y != kNoValue && Product(Shape(y)).Evaluate(largest) <= kMaxElements) pool_.push_back(y);
  }

  // Another tensor of the shape of `x`, or `x` itself.
  ValueId Peer(ValueId x) {
    Values peers;
    for (ValueId id : pool_) {
      if (Shape(id) == Shape(x)) peers.push_back(id);
    }
    return peers[Pick(0, std::ssize(peers) - 1)];
  }

  ValueId BroadcastConstant(ValueId x) {
    if (Chance(4)) return Number(static_cast<double>(Pick(-2, 2)) / 2);
    Extents shape(4, 1);
    for (int axis : {Chance(2) ? 1 : 3, Chance(4) ? Axis() : 1}) {
      if (Shape(x)[axis].IsStatic() && !Chance(3)) shape[axis] = Shape(x)[axis].Value();
    }
    if (Shape(x)[2] == 1 && Chance(4)) shape[2] = 2;
    return Weights(shape);
  }

  ValueId Unary(ValueId x) {
    static constexpr ScalarOp kOps[] = {kNeg, kAbs, kSigmoid, kTanh, kErf, kSin};
    if (Chance(3)) return Relu(x);
    if (Chance(4)) return Gelu(x);
    if (Chance(4)) return Times(x, Apply(kSigmoid, {x}));
    return Apply(kOps[Pick(0, std::ssize(kOps) - 1)], {x});
  }

  ValueId Binary(ValueId x) {
    static constexpr ScalarOp kOps[] = {kAdd, kAdd, kAdd, kMul, kMul, kSub, kMin, kMax};
    ValueId other = Chance(2) ? Peer(x) : BroadcastConstant(x);
    if (Chance(8)) return Apply(kDiv, {x, Sum(Apply(kAbs, {other}), Number(1))});
    if (Chance(8)) other = Expand(Slice(Peer(x), Axis(), 0, 1), Shape(x));
    if (Chance(3)) std::swap(x, other);
    return Apply(kOps[Pick(0, std::ssize(kOps) - 1)], {x, other});
  }

  ValueId Convolve(ValueId x) {
    if (!Shape(x)[1].IsStatic()) return kNoValue;
    const int64_t channels = Shape(x)[1].Value();
    if (Chance(4)) {
      const ValueId weights = Constant(random.Reals({channels, 1, 3, 3}, -0.3, 0.3));
      if (Chance(3)) return Add(op::ConvTranspose{SameWindow(3, 2), channels}, {x, weights});
      return Add(op::Conv{SameWindow(3, Pick(1, 2)), channels}, {x, weights, Weights({channels})});
    }
    if (Chance(4)) {
      const ValueId norm = Sum(Times(x, BroadcastConstant(x)), BroadcastConstant(x));
      const ValueId beside = Chance(2) ? norm : Conv(Chance(4) ? Relu(x) : x, channels, 1);
      return Sum(beside, Conv(x, channels, Chance(2) ? 1 : 3));
    }
    return Conv(x, Chance(2) ? channels : Pick(1, 9), Chance(2) ? 1 : 3);
  }

  ValueId Multiply(ValueId x) {
    const Dims shape = Shape(x);
    if (Chance(3)) return Apply(kTanh, {MatMul(x, Transpose(Peer(x), {0, 1, 3, 2}))});
    if (!shape[3].IsStatic()) return kNoValue;
    if (Chance(2)) return Linear(x, Chance(3) ? 16 : Pick(1, 9));
    const ValueId rows = Reshape(x, {shape[0] * shape[1] * shape[2], shape[3]});
    return Reshape(Linear(rows, shape[3].Value()), shape);
  }

  ValueId Shuffle(ValueId x) {
    if (Chance(3)) return Transpose(x, {0, 2, 3, 1});
    if (Chance(2)) return Transpose(x, {0, 3, 1, 2});
    std::vector<int> perm = {0, 1, 2, 3};
    for (int& axis : perm) std::swap(axis, perm[Axis()]);
    return Transpose(x, perm);
  }

  ValueId Regroup(ValueId x) {
    Dims shape = Shape(x);
    const int from = Axis();
    const int to = Axis();
    const bool is_even = shape[from].IsStatic() && shape[from].Value() % 2 == 0;
    const Dim factor = is_even && Chance(2) ? 2 : shape[from];
    shape[from] = factor == shape[from] ? 1 : FloorDiv(shape[from], 2);
    shape[to] = shape[to] * factor;
    return Reshape(x, shape);
  }

  ValueId Cut(ValueId x) {
    const int axis = Axis();
    const Dim extent = Shape(x)[axis];
    if (Chance(3)) return Slice(x, axis, extent - 1, extent, -1);
    if (Chance(2)) return Slice(x, axis, 0, CeilDiv(extent, 2), 2);
    const int64_t last = extent.IsStatic() ? extent.Value() - 1 : 0;
    const NDArray indices = random.Integers({Pick(1, 3)}, -last - 1, last);
    return Add(op::Gather{axis}, {x, Constant(indices)});
  }

  ValueId Join(ValueId x) { return Add(op::Concat{Chance(2) ? 1 : Axis()}, {x, Peer(x)}); }

  ValueId Pad(ValueId x) {
    const op::Pad pad{{0, Chance(5) ? 1 : 0, Pick(0, 1), Pick(0, 2)},
                      {0, 0, Pick(0, 2), Pick(0, 1)},
                      Chance(4) ? op::PadMode::kEdge : op::PadMode::kConstant};
    const ValueId padded = Add(pad, {x, Number(Chance(4) ? 0.5 : 0)});
    return Chance(2) ? Convolve(padded) : Pool(padded);
  }

  ValueId Pool(ValueId x) {
    return Add(op::Pool{static_cast<op::PoolKind>(Pick(0, 2)), SameWindow(3, Pick(1, 2))}, {x});
  }

  ValueId Summarize(ValueId x) {
    if (Chance(3)) return LayerNorm(x, Chance(2));
    if (Chance(3)) return Add(op::Softmax{Axis()}, {x});
    const op::ReduceKind kind = Chance(2) ? op::ReduceKind::kMean : op::ReduceKind::kMax;
    const std::vector<int> axes = Chance(2) ? std::vector{2, 3} : std::vector{Axis()};
    const ValueId reduced = Add(op::Reduce{kind, axes}, {x});
    return Chance(2) ? reduced : Times(x, Apply(kSigmoid, {reduced}));
  }

  ValueId Attend(ValueId x) {
    const Dims shape = Shape(x);
    const bool projects = shape[3].IsStatic() && Chance(2);
    const Dims heads = projects ? Dims{shape[0] * shape[1], 2, shape[2], 4} : shape;
    const bool is_flat = Chance(3);
    const auto operand = [&] {
      ValueId id = projects ? Reshape(Linear(x, 8), {heads[0], heads[2], 2, 4}) : Peer(x);
      if (projects) id = Transpose(id, {0, 2, 1, 3});
      return is_flat ? Reshape(id, {heads[0] * heads[1], heads[2], heads[3]}) : id;
    };
    const ValueId q = Times(operand(), Number(0.5));
    const ValueId k = operand();
    ValueId scores = MatMul(q, is_flat ? Transpose(k, {0, 2, 1}) : Transpose(k, {0, 1, 3, 2}));
    if (Chance(2)) {
      const ValueId positions = Cast(Add(op::Iota{heads[2]}, {}), DType::kFloat32);
      const ValueId is_visible =
          Apply(kLessOrEqual, {positions, Reshape(positions, {heads[2], 1})});
      scores = Apply(kSelect, {is_visible, scores, Number(-1e35)});
    }
    if (Chance(2) && heads[2].IsStatic()) scores = Sum(Weights({heads[2].Value()}), scores);
    const ValueId weights = Add(op::Softmax{is_flat ? 2 : 3}, {scores});
    return Reshape(MatMul(weights, operand()), heads);
  }

  // On an input, and in powers of two, so that rounding to integers has one right answer.
  ValueId Quantized(ValueId /*x*/) {
    const ValueId input = pool_[Pick(0, 1)];
    const auto round_trip = [&](ValueId id, double scale) {
      const auto zero = static_cast<double>(Pick(0, 2) * 64);
      return Dequantize(Quantize(id, scale, zero), Number(scale), Number(zero));
    };
    const auto weights = [&](Extents shape) {
      const ValueId bytes = Constant(random.Integers(std::move(shape), -8, 8, DType::kInt8));
      return Dequantize(bytes, Number(1.0 / 32), Number(static_cast<double>(Pick(0, 1))));
    };
    const ValueId x = Chance(4) ? input : round_trip(input, 1.0 / 16);
    if (Chance(2) && Shape(x)[3].IsStatic()) return MatMul(x, weights({Shape(x)[3].Value(), 5}));
    const int64_t channels = Shape(x)[1].Value();
    const ValueId y = Add(op::Conv{SameWindow(1)}, {x, weights({channels, channels, 1, 1})});
    return x == input ? y : round_trip(Sum(round_trip(y, 1.0 / 8), x), 1.0 / 16);
  }

  ValueId Choose(ValueId x) {
    if (Shape(x) != Shape(pool_[0])) return kNoValue;
    return Apply(kSelect, {Apply(kLess, {pool_[0], pool_[1]}), x, BroadcastConstant(x)});
  }

  // A block that may read everything before it, and ends in the shape that it began with.
  ValueId Nested(ValueId x) {
    const Values outer = pool_;
    pool_.push_back(x);
    for (int64_t steps = Pick(0, 3); steps > 0; --steps) Grow();
    const auto fits = [&](ValueId id) { return Shape(id) == Shape(x); };
    const ValueId result = *std::find_if(pool_.rbegin(), pool_.rend(), fits);
    pool_ = outer;
    return result;
  }

  ValueId Control(ValueId x) {
    if (!is_dynamic_) return kNoValue;
    const ValueId extent = Reshape(Add(op::DimValues{{Shape(pool_[0])[0]}}, {}), {});
    if (Chance(2)) {
      return Repeat(extent, {x}, [&](Values state) -> Values { return {Nested(state[0])}; })[0];
    }
    const op::Reduce highest{op::ReduceKind::kMax, {0, 1, 2, 3}};
    const ValueId condition =
        Chance(2) ? Apply(kLess, {extent, Integer(2)})
                  : Reshape(Apply(kLess, {Add(highest, {pool_[0]}), Add(highest, {pool_[1]})}), {});
    const auto branch = [&] { return Nested(x); };
    return If(condition, branch, branch);
  }

  bool is_dynamic_;
  Values pool_;
};

}  // namespace

Sketch RandomGraph(uint64_t seed, bool is_dynamic) { return Generator(seed, is_dynamic); }

}  // namespace tensorrt::test
