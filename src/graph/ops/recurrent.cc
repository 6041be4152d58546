#include "graph/ops/recurrent.h"

#include <algorithm>

#include "graph/builder.h"
#include "graph/ops/operand_checks.h"

namespace tensorrt::op {
namespace {

using enum ScalarOp;

// One direction, written out. Its states are [batch, width].
class Unrolled {
 public:
  Unrolled(const Recurrent& layer, const Call& call, GraphBuilder& builder, int direction)
      : layer_(layer),
        call_(call),
        b_(builder),
        direction_(direction),
        shape_{call.inputs[kGates].type.shape[1], call.inputs[kRecurrence].type.shape[2]},
        zero_(builder.Number(0, DType::kFloat32)),
        weights_(Own(kRecurrence)),
        hidden_(First(kFirstHidden)),
        memory_(First(kFirstMemory)) {}

  // Returns the step's output, as [1, batch, 1, width].
  ValueId Step(int64_t time) {
    const ValueId x = b_.Part(b_.Part(call_.Input(kGates), 0, time), 1, direction_);
    const ValueId old_hidden = hidden_;
    const ValueId old_memory = memory_;
    Advance(x);
    ValueId y = hidden_;
    if (call_.Has(kLengths)) {
      const ValueId lengths = b_.Add(Reshape{{shape_[0], 1}}, {call_.Input(kLengths)});
      const ValueId is_active = b_.Apply(kLess, {b_.Number(time, DType::kInt32), lengths});
      y = b_.Apply(kSelect, {is_active, hidden_, zero_});
      hidden_ = b_.Apply(kSelect, {is_active, hidden_, old_hidden});
      if (memory_ != old_memory) memory_ = b_.Apply(kSelect, {is_active, memory_, old_memory});
    }
    return b_.Add(Reshape{{1, shape_[0], 1, shape_[1]}}, {y});
  }

  ValueId Last(size_t output) {
    return b_.Add(Reshape{{1, shape_[0], shape_[1]}}, {output == 1 ? hidden_ : memory_});
  }

 private:
  ValueId Own(size_t input) { return b_.Part(call_.Input(input), 0, direction_); }

  ValueId First(size_t input) {
    if (call_.Has(input)) return Own(input);
    return b_.Add(Slice{{0, 0}, {0, 0}, shape_}, {b_.Add(Reshape{{1, 1}}, {zero_})});
  }

  ValueId Recur(ValueId h) { return b_.Add(MatMul{.transpose_weights = true}, {h, weights_}); }
  ValueId Gate(ValueId all, int gate) {
    return b_.Add(Slice{{0, shape_[1] * gate}, {1, 1}, shape_}, {all});
  }

  void Advance(ValueId x) {
    const ValueId r = Recur(hidden_);
    const ValueId sums = b_.Apply(kAdd, {x, r});
    const auto open = [&](int gate) { return b_.Apply(kSigmoid, {Gate(sums, gate)}); };
    const auto times = [&](ValueId a, ValueId b) { return b_.Apply(kMul, {a, b}); };
    if (layer_.Gates() == 1) {
      hidden_ =
          layer_.cell == Cell::kTanh ? b_.Apply(kTanh, {sums}) : b_.Apply(kMax, {sums, zero_});
    } else if (layer_.cell == Cell::kLstm) {
      const ValueId admitted = times(open(0), b_.Apply(kTanh, {Gate(sums, 3)}));
      memory_ = b_.Apply(kAdd, {times(open(2), memory_), admitted});
      hidden_ = times(open(1), b_.Apply(kTanh, {memory_}));
    } else {
      const bool resets_first = layer_.cell == Cell::kGruResetFirst;
      ValueId recalled = Gate(resets_first ? Recur(times(open(1), hidden_)) : r, 2);
      if (call_.Has(kCandidateBias)) recalled = b_.Apply(kAdd, {recalled, Own(kCandidateBias)});
      if (!resets_first) recalled = times(open(1), recalled);
      const ValueId fresh = b_.Apply(kTanh, {b_.Apply(kAdd, {Gate(x, 2), recalled})});
      const ValueId keep = open(0);
      const ValueId admit = b_.Apply(kSub, {b_.Number(1, DType::kFloat32), keep});
      hidden_ = b_.Apply(kAdd, {times(admit, fresh), times(keep, hidden_)});
    }
  }

  const Recurrent& layer_;
  const Call& call_;
  GraphBuilder& b_;
  int direction_;
  Dims shape_;
  ValueId zero_, weights_, hidden_, memory_;
};

}  // namespace

Types Infer(const Recurrent& layer, const Call& call) {
  CheckInputCount(call, 2, layer.cell == Cell::kLstm ? kRecurrentInputCount : kFirstMemory);
  const TensorType& gates = call.inputs[kGates].type;
  const TensorType& weights = call.inputs[kRecurrence].type;
  CheckRank(gates, 4, "the gates");
  CheckRank(weights, 3, "the recurrent weights");
  const Dim& steps = gates.shape[0];
  const Dim& batch = gates.shape[1];
  const Dim& directions = weights.shape[0];
  const Dim& width = weights.shape[2];
  if (directions != 1 && directions != 2) Reject("a layer has one direction or two");
  if (layer.cell != Cell::kGru && call.Has(kCandidateBias)) Reject("this cell takes no bias");
  const auto floats = [](Dims shape) { return TensorType{DType::kFloat32, std::move(shape)}; };
  CheckType(gates, floats({steps, batch, directions, width * layer.Gates()}), "the gates");
  CheckType(weights, floats({directions, width * layer.Gates(), width}), "the recurrent weights");
  CheckOptional(call, kCandidateBias, floats({directions, width}), "the candidate's bias");
  CheckOptional(call, kLengths, {DType::kInt32, {batch}}, "the lengths");
  const TensorType state = floats({directions, batch, width});
  CheckOptional(call, kFirstHidden, state, "the first hidden state");
  CheckOptional(call, kFirstMemory, state, "the first cell state");
  Types types(layer.cell == Cell::kLstm ? 3 : 2, state);
  types[0].shape = {steps, batch, directions, width};
  return types;
}

ValueIds Decompose(const Recurrent& layer, const Call& call, GraphBuilder& builder) {
  const Dims& shape = call.outputs[0].type.shape;
  if (!shape[0].IsStatic()) return {};
  const int64_t steps = shape[0].Value();
  std::vector<ValueIds> parts(call.outputs.size());
  for (int direction = 0; direction < shape[2].Value(); ++direction) {
    Unrolled unrolled(layer, call, builder, direction);
    ValueIds every(steps);
    for (int64_t step = 0; step < steps; ++step) {
      const int64_t time = layer.backwards || direction == 1 ? steps - 1 - step : step;
      every[time] = unrolled.Step(time);
    }
    if (steps == 0) {
      every = {builder.Add(Reshape{{0, shape[1], 1, shape[3]}}, {call.Input(kGates)})};
    }
    parts[0].push_back(builder.Add(Concat{0}, every));
    for (size_t i = 1; i < parts.size(); ++i) parts[i].push_back(unrolled.Last(i));
  }
  ValueIds results;
  for (const ValueIds& part : parts) {
    results.push_back(builder.Add(Concat{results.empty() ? 2 : 0}, part));
  }
  return results;
}

}  // namespace tensorrt::op
