#include "onnx/control.h"
#include "onnx/ops/families.h"
#include "onnx/ops/slicing.h"
#include "onnx/sequence.h"

namespace tensorrt::onnx {
namespace {

Tensors Part(const Tensors& values, size_t begin, size_t end) {
  Check(begin <= end && end <= values.size(), "it or its body has too few inputs or outputs");
  return {values.begin() + static_cast<ptrdiff_t>(begin),
          values.begin() + static_cast<ptrdiff_t>(end)};
}

Tensors Joined(Tensors front, const Tensors& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

// Divides the outputs of a body, from `first` on, into its state and what it collects.
Iteration Divide(const Tensors& outputs, size_t first, size_t state_count) {
  Iteration iteration{Part(outputs, first, first + state_count),
                      Part(outputs, first + state_count, outputs.size())};
  for (const Tensor value : iteration.collected)
    Check(!value->is_sequence, "it cannot stack sequences");
  return iteration;
}

size_t CountStacks(const GraphProto& body, size_t other_outputs) {
  Check(body.outputs.size() >= other_outputs, "its body has too few outputs");
  return body.outputs.size() - other_outputs;
}

Tensor If(OpContext& c) {
  const GraphProto& then_branch = c.Subgraph("then_branch");
  const GraphProto& else_branch = c.Subgraph("else_branch");
  return c.SetOutputs(Branch(
      c.Input(0), [&] { return c.surroundings.LowerSubgraph(then_branch, {}); },
      [&] { return c.surroundings.LowerSubgraph(else_branch, {}); }));
}

// A loop's counter and condition are single numbers, of whatever rank its body declares.
Tensor AsDeclared(Tensor number, const GraphProto& body, size_t input) {
  if (input >= body.inputs.size() || !body.inputs[input].type.shape) return number;
  return number.WithRank(static_cast<int>(body.inputs[input].type.shape->size()));
}

Tensor LowerLoop(OpContext& c) {
  const GraphProto& body = c.Subgraph("body");
  const Tensors initial = Part(c.inputs, std::min<size_t>(2, c.inputs.size()), c.inputs.size());
  const Tensor yes = c.make.Number(1, DType::kBool);
  const auto step = [&](Tensor index, const Tensors& state) {
    const Tensors outputs = c.surroundings.LowerSubgraph(
        body, Joined({AsDeclared(index, body, 0), AsDeclared(yes, body, 1)}, state));
    Iteration iteration = Divide(outputs, 1, state.size());
    // A loop with a trip count and no condition ignores its body's.
    if (c.Optional(1) || !c.Optional(0)) iteration.proceed = outputs[0];
    return iteration;
  };
  return c.SetOutputs(Loop(c.make, c.Optional(0), c.Optional(1), initial,
                           CountStacks(body, 1 + initial.size()), step));
}

// `inputs` are the initial state and then the tensors to go through.
Tensors ScanOver(const OpContext& c, const Tensors& inputs, std::string_view directions_name) {
  const GraphProto& body = c.Subgraph("body");
  const auto scanned_count = static_cast<size_t>(c.Positive("num_scan_inputs"));
  Check(scanned_count <= inputs.size(), "num_scan_inputs is more than it has inputs");
  const size_t state_count = inputs.size() - scanned_count;
  const size_t stack_count = CountStacks(body, state_count);

  Tensors scanned = Part(inputs, state_count, inputs.size());
  const Extents input_axes = c.Ints("scan_input_axes", scanned_count, 0);
  const Extents input_directions = c.Ints(directions_name, scanned_count, 0);
  for (size_t i = 0; i < scanned_count; ++i) {
    scanned[i] = scanned[i].MoveAxis(input_axes[i], 0);
    if (input_directions[i] != 0) scanned[i] = scanned[i].Reverse(0);
    c.make.Require(IsEqual(scanned[i].Extent(0), scanned[0].Extent(0)),
                   "the scanned inputs differ in length");
  }
  const auto step = [&](Tensor index, const Tensors& state) {
    Tensors arguments = state;
    for (const Tensor x : scanned) arguments.push_back(x.Gather(0, index));
    return Divide(c.surroundings.LowerSubgraph(body, arguments), 0, state_count);
  };
  Tensors results =
      Repeat(c.make, scanned[0].Extent(0), Part(inputs, 0, state_count), stack_count, step);

  const Extents output_axes = c.Ints("scan_output_axes", stack_count, 0);
  const Extents output_directions = c.Ints("scan_output_directions", stack_count, 0);
  for (size_t i = 0; i < stack_count; ++i) {
    Tensor& stack = results[state_count + i];
    stack = (output_directions[i] != 0 ? stack.Reverse(0) : stack).MoveAxis(0, output_axes[i]);
  }
  return results;
}

Tensor Scan(OpContext& c) {
  if (c.opset >= 9) return c.SetOutputs(ScanOver(c, c.Inputs(), "scan_input_directions"));
  // In opset 8 everything has a batch axis in front.
  if (c.Optional(0)) Unsupported("sequence_lens");
  const Tensors batched = c.Inputs(1);
  const auto scan_one = [&](Tensor index, const Tensors&) {
    Tensors inputs;
    for (const Tensor x : batched) inputs.push_back(x.Gather(0, index));
    return Iteration{{}, ScanOver(c, inputs, "directions")};
  };
  return c.SetOutputs(
      Repeat(c.make, batched[0].Extent(0), {}, c.Subgraph("body").outputs.size(), scan_one));
}

Tensor SequenceMap(OpContext& c) {
  const GraphProto& body = c.Subgraph("body");
  const auto step = [&](Tensor index, const Tensors& results) {
    Tensors arguments;
    for (const Tensor x : c.inputs) arguments.push_back(x->is_sequence ? SequenceAt(x, index) : x);
    Tensors items = Divide(c.surroundings.LowerSubgraph(body, arguments), 0, 0).collected;
    for (size_t i = 0; i < items.size(); ++i) items[i] = SequenceInsert(results[i], items[i]);
    return Iteration{items};
  };
  const Tensors empty(body.outputs.size(), MakeSequence(c.make, {}));
  return c.SetOutputs(Loop(c.make, SequenceLength(c.Sequence(0)), {}, empty, 0, step));
}

Tensor SplitToSequence(OpContext& c) {
  const Tensor x = c.Input(0);
  const int axis = x.Axis(c.Int("axis", 0));
  const Tensor split = c.Optional(1);
  if (split && split.Rank() > 0 && split.Count().IsStatic()) {
    return MakeSequence(c.make, SplitBySizes(x, axis, split.Values()));
  }
  // The parts are equal but for the last, or else as many as a run says.
  const Dim& extent = x.Extent(axis);
  const bool listed = split && split.Rank() > 0;
  const Dim size = split && !listed ? split.Value() : 1;
  c.make.Require(IsLess(0, size), "the size of a part must be positive");
  const Tensor ends = listed ? split.Flatten().CumulativeSum(0) : Tensor();
  const auto step = [&](Tensor index, const Tensors& parts) {
    Tensor part;
    if (listed) {
      const Dim length = c.make.Settle({split.Flatten().Gather(0, index).Value()})[0];
      part = x.Slice(axis, ends.Gather(0, index).Value() - length, length);
    } else if (split) {
      const Dim start = index.Value() * size;
      part = x.Slice(axis, start, c.make.Settle({Min(size, extent - start)})[0]);
    } else {
      part = x.Gather(axis, c.Flag("keepdims", true) ? index.Unsqueeze(0) : index);
    }
    return Iteration{{SequenceInsert(parts[0], part)}};
  };
  const Dim count = listed ? split.Count() : CeilDiv(extent, Max(size, 1));
  return Repeat(c.make, count, {MakeSequence(c.make, {})}, 0, step)[0];
}

Tensor ConcatFromSequence(OpContext& c) {
  const Tensor sequence = c.Sequence(0);
  const int64_t axis = c.Int("axis");
  if (!c.Flag("new_axis")) return SequenceConcat(sequence, axis);
  if (sequence->items) return Stack(*sequence->items, axis);
  const auto fetch = [&](Tensor index, const Tensors&) {
    return Iteration{{}, {SequenceAt(sequence, index)}};
  };
  return Loop(c.make, SequenceLength(sequence), {}, {}, 1, fetch)[0].MoveAxis(0, axis);
}

Tensor SequenceConstruct(OpContext& c) { return MakeSequence(c.make, c.Inputs()); }
Tensor SequenceEmpty(OpContext& c) { return MakeSequence(c.make, {}); }
Tensor At(OpContext& c) { return SequenceAt(c.Sequence(0), c.Input(1)); }
Tensor Erase(OpContext& c) { return SequenceErase(c.Sequence(0), c.Optional(1)); }
Tensor Insert(OpContext& c) { return SequenceInsert(c.Sequence(0), c.Input(1), c.Optional(2)); }
Tensor Length(OpContext& c) { return SequenceLength(c.Sequence(0)); }

// An optional that holds a sequence is that sequence, as a model's optional input is its tensor.
Tensor Optional(OpContext& c) {
  const Tensor value = c.inputs.empty() ? Tensor() : c.inputs[0];
  if (value && value->is_sequence) return value;
  const Tensor optional = MakeSequence(c.make, value ? Tensors{value} : Tensors{});
  optional->is_optional = true;
  return optional;
}

Tensor OptionalHasElement(OpContext& c) {
  const Tensor value = c.inputs.empty() ? Tensor() : c.inputs[0];
  if (value && value->is_optional) return SequenceLength(value) > 0;
  return c.make.Number(value ? 1 : 0, DType::kBool);
}

Tensor OptionalGetElement(OpContext& c) {
  Check(!c.inputs.empty(), "input 0 is missing");
  const Tensor value = c.inputs[0];
  return value->is_optional ? SequenceAt(value, c.make.Number(0, DType::kInt64)) : value;
}

constexpr Operator kOperators[] = {
    {"ConcatFromSequence", 11, 1, ConcatFromSequence, "axis new_axis"},
    {"If", 1, 1, If, "then_branch else_branch"},
    {"Loop", 1, kVariadic, LowerLoop, "body"},
    {"Optional", 15, 1, Optional, "type"},
    {"OptionalGetElement", 15, 1, OptionalGetElement},
    {"OptionalHasElement", 15, 1, OptionalHasElement},
    {"Scan", 8, kVariadic, Scan,
     "body directions<9 num_scan_inputs scan_input_axes>8 scan_input_directions>8 "
     "scan_output_axes>8 scan_output_directions>8"},
    {"SequenceAt", 11, 2, At},
    {"SequenceConstruct", 11, kVariadic, SequenceConstruct},
    {"SequenceEmpty", 11, 0, SequenceEmpty, "dtype"},
    {"SequenceErase", 11, 2, Erase},
    {"SequenceInsert", 11, 3, Insert},
    {"SequenceLength", 11, 1, Length},
    {"SequenceMap", 17, kVariadic, SequenceMap, "body"},
    {"SplitToSequence", 11, 2, SplitToSequence, "axis keepdims"},
};

}  // namespace

Family ControlFlowOperators() { return kOperators; }

}  // namespace tensorrt::onnx
