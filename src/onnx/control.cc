#include "onnx/control.h"

#include <algorithm>

#include "base/error.h"
#include "onnx/emitter.h"
#include "onnx/sequence.h"

namespace tensorrt::onnx {
namespace {

// A loop of a known length is written out if that takes no more than this many nodes.
constexpr int64_t kMaxUnrolledSteps = 8192;

// Writing loops out and lowering a body again multiply with each level of nesting, so neither may
// take more than this share of Limits::max_nodes.
int64_t RepeatBudget(const Emitter& make) { return make.Bounds().max_nodes / 32; }

// Before throwing away what was lowered since `first_step`.
void CheckMayRetry(const Emitter& make, int64_t first_step) {
  if (make.Steps() - first_step <= RepeatBudget(make)) return;
  Fail(ErrorCode::kLimitExceeded,
       "its shapes take over {} nodes to settle (a share of Limits::max_nodes)",
       RepeatBudget(make));
}

// What is true of a value whichever way control reaches it. Extents may be kVaries.
struct Signature {
  TensorType type;
  bool is_sequence = false;
  bool is_optional = false;
  bool untyped = false;

  bool operator==(const Signature&) const = default;
};

// Symbols from `first_inner` on are bound inside a block, and mean nothing outside it.
Signature SignatureOf(Tensor value, int32_t first_inner = INT32_MAX) {
  Signature signature{value->type, value->is_sequence, value->is_optional,
                      IsUntypedSequence(value)};
  for (Dim& extent : signature.type.shape) {
    if (HasSymbolFrom(extent, first_inner)) extent = kVaries;
  }
  return signature;
}

Signature Merge(const Signature& a, const Signature& b) {
  if (a.is_sequence != b.is_sequence || a.is_optional != b.is_optional) {
    Fail(ErrorCode::kUnsupported,
         "whether a value is a tensor, a sequence or an optional must not depend on the run");
  }
  if (a.untyped || b.untyped) return a.untyped ? b : a;
  return {CommonType(a.type, b.type), a.is_sequence, a.is_optional};
}

Tensor Declare(Emitter& make, const Signature& signature) {
  if (!signature.is_sequence) return DeclareVarying(make, signature.type);
  const Tensor sequence = DeclareSequence(make, signature.type);
  sequence->is_optional = signature.is_optional;
  if (signature.untyped) sequence->items.emplace();
  return sequence;
}

// Gives an empty list the type of the tensors that it gets elsewhere.
Tensor Conform(Tensor value, const Signature& signature) {
  if (!IsUntypedSequence(value)) return value;
  const Tensor list = DeclareSequence(value.Make(), signature.type);
  list->items.emplace();
  return list;
}

std::optional<bool> KnownTruth(Tensor condition) {
  if (!condition) return true;
  if (!condition->IsConstant()) return std::nullopt;
  return condition.Value() != 0;
}

Tensor AsCondition(Tensor condition) {
  if (condition.Type() != DType::kBool) {
    Fail(ErrorCode::kInvalidModel, "a condition must be a bool, but is {}",
         ToString(condition->type));
  }
  return condition.Scalar();
}

void CheckCount(size_t got, size_t wanted) {
  if (got == wanted) return;
  Fail(ErrorCode::kInvalidModel, "a subgraph gives {} values where {} are needed", got, wanted);
}

using WhileBody = FunctionRef<std::pair<Tensor, Tensors>(const Tensors& state)>;

struct RankChanges {};

// Lowers the body again, with more extents left open, until it gives what it takes.
Tensors While(Emitter& make, Tensor condition, const Tensors& initial, WhileBody body) {
  std::vector<Signature> signatures;
  for (const Tensor value : initial) signatures.push_back(SignatureOf(value));
  std::vector<Block> blocks(1);
  Block& block = blocks[0];
  const int64_t first_step = make.Steps();
  for (bool settled = false; !settled;) {
    CheckMayRetry(make, first_step);
    block = {};
    make.Inside(block, [&] {
      const int32_t first_inner = make.SymbolCount();
      Tensors state;
      for (const Signature& signature : signatures) {
        state.push_back(Declare(make, signature));
        block.parameters.push_back(make.Define(state.back()));
      }
      const auto [proceed, next] = body(state);
      CheckCount(next.size(), state.size());
      settled = true;
      block.results.push_back(make.Use(proceed));
      for (size_t i = 0; i < next.size(); ++i) {
        if (!HaveOneRank(next[i], state[i])) throw RankChanges();
        const Signature merged = Merge(signatures[i], SignatureOf(next[i], first_inner));
        settled &= std::exchange(signatures[i], merged) == merged;
        block.results.push_back(make.Use(Conform(next[i], merged)));
      }
    });
  }
  Tensors inputs{condition};
  Tensors outputs;
  for (size_t i = 0; i < initial.size(); ++i) {
    inputs.push_back(Conform(initial[i], signatures[i]));
    outputs.push_back(Declare(make, signatures[i]));
  }
  make.EmitStated(op::While{}, inputs, outputs, std::move(blocks));
  return outputs;
}

// A loop from some iteration on.
struct Progress {
  int64_t done = 0;
  Tensor proceed;
  Tensors state;
  std::vector<Tensors> collected{};
};

void Step(Emitter& make, LoopBody body, Progress& loop) {
  Iteration iteration = body(make.Number(loop.done++, DType::kInt64), loop.state);
  CheckCount(iteration.state.size(), loop.state.size());
  loop.state = std::move(iteration.state);
  loop.proceed = iteration.proceed ? AsCondition(iteration.proceed) : Tensor();
  CheckCount(iteration.collected.size(), loop.collected.size());
  for (size_t i = 0; i < loop.collected.size(); ++i) {
    loop.collected[i].push_back(iteration.collected[i].Unsqueeze(0));
  }
}

// The results of a loop that never ran. Only its body can tell the types of the stacks.
Tensors WithoutIterations(Emitter& make, LoopBody body, const Progress& loop) {
  Tensors results = loop.state;
  Progress trial = loop;
  const int32_t first_inner = make.SymbolCount();
  Block unused;
  make.Inside(unused, [&] { Step(make, body, trial); });
  for (const Tensors& parts : trial.collected) {
    Dims shape = SignatureOf(parts[0], first_inner).type.shape;
    std::ranges::replace(shape, Dim(kVaries), Dim(0));
    shape[0] = 0;
    results.push_back(make.Full(shape, 0, parts[0].Type()));
  }
  return results;
}

void Unroll(Emitter& make, int64_t trips, LoopBody body, Progress& loop) {
  const int64_t first_step = make.Steps();
  while (loop.done < trips && KnownTruth(loop.proceed) == true) {
    const int64_t steps_each = loop.done == 0 ? 1 : (make.Steps() - first_step) / loop.done + 1;
    if (trips > 1 && (trips > kMaxUnrolledSteps / steps_each || make.Steps() > RepeatBudget(make)))
      return;
    Step(make, body, loop);
  }
}

// The rest of a loop as a While, whose state is (index, state..., one sequence for each stack...).
Tensors Roll(Emitter& make, Tensor trips, LoopBody body, const Progress& loop) {
  const auto goes_on = [&](Tensor index, Tensor proceed) {
    if (!trips) return proceed ? proceed : make.Number(1, DType::kBool);
    return KnownTruth(proceed) == true ? index < trips : (index < trips) & proceed;
  };
  const size_t first_stack = 1 + loop.state.size();
  Tensors initial{make.Number(loop.done, DType::kInt64)};
  initial.insert(initial.end(), loop.state.begin(), loop.state.end());
  for (const Tensors& parts : loop.collected) initial.push_back(MakeSequence(make, parts));

  bool stops_early = KnownTruth(loop.proceed) != true;
  const auto step = [&](const Tensors& state) {
    make.loop_counters.push_back(state[0]);
    const Iteration iteration = body(state[0], {state.begin() + 1, state.begin() + first_stack});
    CheckCount(iteration.state.size(), loop.state.size());
    CheckCount(iteration.collected.size(), loop.collected.size());
    Tensors next{state[0] + 1};
    next.insert(next.end(), iteration.state.begin(), iteration.state.end());
    for (const Tensor part : iteration.collected) {
      next.push_back(SequenceInsert(state[next.size()], part.Unsqueeze(0)));
    }
    const Tensor proceed = iteration.proceed ? AsCondition(iteration.proceed) : Tensor();
    stops_early |= KnownTruth(proceed) != true;
    return std::pair{goes_on(next[0], proceed), next};
  };
  Tensors results = While(make, goes_on(initial[0], loop.proceed), initial, step);

  std::optional<Dim> total;
  if (trips && !stops_early && make.Known(trips)) {
    total = make.IsNonNegative(trips.Value()) ? trips.Value() : Max(trips.Value(), 0);
  }
  for (size_t i = first_stack; i < results.size(); ++i) {
    results[i] = SequenceConcat(results[i], 0, total);
  }
  results.erase(results.begin());
  return results;
}

}  // namespace

bool IsFaultOfShapes(const Error& error) {
  return error.Code() == ErrorCode::kInvalidModel || error.Code() == ErrorCode::kInvalidArgument;
}

bool HaveOneRank(Tensor a, Tensor b) { return a->is_sequence || a.Rank() == b.Rank(); }

bool AreSameNumbers(Tensor a, Tensor b, int32_t first_inner) {
  const std::optional<Dims> values = a.Make().Known(a);
  const auto is_inner = [&](const Dim& value) { return HasSymbolFrom(value, first_inner); };
  return values && a->type == b->type && values == b.Make().Known(b) &&
         std::ranges::none_of(*values, is_inner);
}

Tensors JoinBranches(Tensor condition, std::vector<Block> blocks, const Tensors (&results)[2],
                     int32_t first_inner) {
  Emitter& make = condition.Make();
  Tensors joined, outputs;
  for (size_t i = 0; i < results[0].size(); ++i) {
    const Tensor first = results[0][i];
    if (AreSameNumbers(first, results[1][i], first_inner)) {
      joined.push_back(make.Integers(make.Known(first).value(), first->type));
      continue;
    }
    const Signature merged =
        Merge(SignatureOf(first, first_inner), SignatureOf(results[1][i], first_inner));
    for (const int side : {0, 1}) {
      Block& block = blocks[side];
      make.Inside(block,
                  [&] { block.results.push_back(make.Use(Conform(results[side][i], merged))); });
    }
    joined.push_back(outputs.emplace_back(Declare(make, merged)));
  }
  make.EmitStated(op::If{}, {condition}, outputs, std::move(blocks));
  return joined;
}

Tensors Branch(Tensor given, FunctionRef<Tensors()> if_true, FunctionRef<Tensors()> if_false) {
  const Tensor condition = AsCondition(given);
  Emitter& make = condition.Make();
  if (const auto truth = given->values ? make.Decided(given.Value()) : KnownTruth(condition)) {
    return *truth ? if_true() : if_false();
  }
  const int32_t first_inner = make.SymbolCount();
  const FunctionRef<Tensors()> branches[] = {if_true, if_false};
  std::vector<Block> blocks(2);
  Tensors results[2];
  const int64_t first_step = make.Steps();
  const auto only = [&](int side, std::string_view why_not_other) {
    CheckMayRetry(make, first_step);
    make.Require(IsEqual(condition.Value(), 1 - side), why_not_other);
    return branches[side]();
  };
  for (const int side : {0, 1}) {
    try {
      make.Inside(blocks[side], [&] { results[side] = branches[side](); });
    } catch (const Error& error) {
      // Exporters guard a branch that suits other shapes, so it only fails a run that takes it.
      if (!IsFaultOfShapes(error)) throw;
      return only(1 - side, error.what());
    }
  }

  CheckCount(results[1].size(), results[0].size());
  if (!std::ranges::equal(results[0], results[1], HaveOneRank)) {
    CheckMayRetry(make, first_step);
    return make.Decide(given.Value()) ? if_true() : if_false();
  }
  return JoinBranches(condition, std::move(blocks), results, first_inner);
}

Tensors Loop(Emitter& make, Tensor trips, Tensor proceed, Tensors state, size_t stacks,
             LoopBody body) {
  const Tensor given_trips = trips;
  if (trips) trips = trips.Scalar().Cast(DType::kInt64);
  Progress loop{0, proceed ? AsCondition(proceed) : proceed, std::move(state)};
  loop.collected.resize(stacks);
  if (trips && trips->IsConstant()) {
    const int64_t count = trips.Value().Value();
    Unroll(make, count, body, loop);
    const bool finished = loop.done >= count || KnownTruth(loop.proceed) == false;
    // Without an iteration, only the body can tell the types of the stacks.
    if (finished && (loop.done > 0 || stacks == 0)) {
      for (const Tensors& parts : loop.collected) loop.state.push_back(Concat(parts, 0));
      return loop.state;
    }
  }
  try {
    return Roll(make, trips, body, loop);
  } catch (const RankChanges&) {
    // An accumulator that starts as a number has its rank after one iteration.
  }
  if (loop.done == 0) {
    const Dim has_trips = trips ? IsLess(0, given_trips.Value()) : 1;
    if (!make.Decide(proceed ? Min(has_trips, proceed.Value()) : has_trips)) {
      return WithoutIterations(make, body, loop);
    }
    Step(make, body, loop);
  }
  try {
    return Roll(make, trips, body, loop);
  } catch (const RankChanges&) {
    Fail(ErrorCode::kUnsupported, "the rank of a loop's state keeps changing");
  }
}

Tensors Repeat(Emitter& make, const Dim& trips, Tensors state, size_t stacks, LoopBody body) {
  make.NoteExtent(trips);
  return Loop(make, make.Number(trips, DType::kInt64), {}, std::move(state), stacks, body);
}

}  // namespace tensorrt::onnx
