// Follows the elements of small integer tensors as dimensions, so that the arithmetic which
// exporters write for shapes leaves no nodes behind.

#include "backend/evaluate.h"
#include "device/host_array.h"
#include "onnx/emitter.h"

namespace tensorrt::onnx {
namespace {

bool IsShapeType(DType dtype) {
  return dtype == DType::kInt64 || dtype == DType::kInt32 || dtype == DType::kBool;
}

std::optional<Dim> Quotient(const Emitter& emitter, const Dim& a, const Dim& b) {
  if (!emitter.IsNonNegative(b) || b == 0) return std::nullopt;
  if (emitter.IsNonNegative(a)) return FloorDiv(a, b);
  return Select(IsLess(a, 0), -FloorDiv(-a, b), FloorDiv(a, b));
}

Dim Less(const Emitter& emitter, const Dim& a, const Dim& b) {
  if (b.Highest() <= 0 && emitter.IsNonNegative(a)) return 0;
  if (a.Highest() < 0 && emitter.IsNonNegative(b)) return 1;
  return IsLess(a, b);
}

std::optional<Dim> Compute(const Emitter& emitter, const Term& term, const Dim& a, const Dim& b,
                           const Dim& c) {
  const bool logical = term.dtype == DType::kBool;
  switch (term.op) {
    case ScalarOp::kCast:
      return logical ? 1 - IsEqual(a, 0) : a;
    case ScalarOp::kNeg:
      return -a;
    case ScalarOp::kAbs:
      return emitter.IsNonNegative(a) ? a : Max(a, -a);
    case ScalarOp::kNot:
      return logical ? 1 - a : -1 - a;
    case ScalarOp::kAdd:
      return a + b;
    case ScalarOp::kSub:
      return a - b;
    case ScalarOp::kMul:
      return a * b;
    case ScalarOp::kDiv:
      return Quotient(emitter, a, b);
    case ScalarOp::kRem:
      if (const std::optional<Dim> quotient = Quotient(emitter, a, b)) return a - *quotient * b;
      break;
    case ScalarOp::kMin:
      return Min(a, b);
    case ScalarOp::kMax:
      return Max(a, b);
    case ScalarOp::kAnd:
      if (logical) return Min(a, b);
      break;
    case ScalarOp::kOr:
      if (logical) return Max(a, b);
      break;
    case ScalarOp::kXor:
      if (logical) return 1 - IsEqual(a, b);
      break;
    case ScalarOp::kEqual:
      return Less(emitter, a, b) == 1 || Less(emitter, b, a) == 1 ? 0 : IsEqual(a, b);
    case ScalarOp::kLess:
      return Less(emitter, a, b);
    case ScalarOp::kLessOrEqual:
      return 1 - Less(emitter, b, a);
    case ScalarOp::kSelect:
      return Select(a, b, c);
    default:
      break;
  }
  return std::nullopt;
}

// Which element of `input` lands at row-major `position` when it is broadcast to `output`.
int64_t BroadcastSource(int64_t position, const Dims& output, const Dims& input) {
  int64_t source = 0;
  int64_t stride = 1;
  for (size_t back = 1; back <= input.size(); ++back) {
    const int64_t from = input[input.size() - back].Value();
    const int64_t to = output[output.size() - back].Value();
    source += position % to % from * stride;
    position /= to;
    stride *= from;
  }
  return source;
}

std::optional<Dims> TrackElementwise(const Emitter& emitter, const Call& call,
                                     const std::vector<Dims>& inputs) {
  const std::vector<Term>& terms = call.op.As<op::Elementwise>()->expr.terms;
  const Dims& shape = call.outputs[0].type.shape;
  Dims results(Product(shape).Value());
  Dims values(terms.size());
  for (int64_t position = 0; position < std::ssize(results); ++position) {
    for (size_t t = 0; t < terms.size(); ++t) {
      const Term& term = terms[t];
      if (!IsShapeType(term.dtype)) return std::nullopt;
      if (term.op == ScalarOp::kConstant) {
        values[t] = term.integer;
      } else if (term.op == ScalarOp::kInput) {
        const Dims& input_shape = call.inputs[term.integer].type.shape;
        values[t] = inputs[term.integer][BroadcastSource(position, shape, input_shape)];
      } else {
        const auto [a, b, c] = term.args;
        const std::optional<Dim> value = Compute(emitter, term, values[a], values[b], values[c]);
        if (!value) return std::nullopt;
        values[t] = *value;
      }
    }
    results[position] = values.back();
  }
  return results;
}

// Runs the primitive on the positions of the elements, to see where each one goes.
std::optional<Dims> TrackMovement(const Emitter& emitter, Call call,
                                  const std::vector<Dims>& inputs) {
  const bool has_indices = call.op.Is<op::Gather>() || call.op.Is<op::Scatter>();
  Dims pool{0};  // Padding is 0 unless it is given.
  for (size_t i = 0; i < inputs.size(); ++i) {
    Operand& input = call.inputs[i];
    if (has_indices && i == 1) {
      if (!input.constant.Defined()) return std::nullopt;
    } else if (input.present) {
      input.type.dtype = DType::kInt64;
      input.constant = HostArray(input.Shape(), DType::kInt64);
      int64_t next = std::ssize(pool);
      for (int64_t& position : Elements<int64_t>(input.constant)) position = next++;
      pool.insert(pool.end(), inputs[i].begin(), inputs[i].end());
    }
  }
  call.outputs[0].type.dtype = DType::kInt64;
  Dims results;
  for (const int64_t position : ToIntegers(Evaluate(call, emitter.Folder())[0])) {
    results.push_back(pool[position]);
  }
  return results;
}

std::optional<Dims> TrackReduction(op::ReduceKind kind, const Dims& input) {
  if (input.empty() || kind == op::ReduceKind::kMean) return std::nullopt;
  Dim result = input[0];
  for (const Dim& value : std::span(input).subspan(1)) {
    if (kind == op::ReduceKind::kSum) result = result + value;
    if (kind == op::ReduceKind::kProduct) result = result * value;
    if (kind == op::ReduceKind::kMin) result = Min(result, value);
    if (kind == op::ReduceKind::kMax) result = Max(result, value);
  }
  return Dims{result};
}

}  // namespace

bool IsTrackable(const TensorType& type) {
  return IsShapeType(type.dtype) && IsStatic(type.shape) &&
         Product(type.shape).Value() <= kMaxTracked;
}

std::optional<Dims> TrackValues(Emitter& emitter, const Call& call, const Tensors& inputs) {
  if (!IsTrackable(call.outputs[0].type) || !call.IsStatic()) return std::nullopt;
  std::vector<Dims> known;
  for (const Tensor input : inputs) {
    std::optional<Dims> values = input ? emitter.Known(input) : Dims{};
    if (!values) return std::nullopt;
    known.push_back(std::move(*values));
  }

  const Op& op = call.op;
  const auto* scatter = op.As<op::Scatter>();
  if (op.Is<op::Reshape>()) return known[0];
  if (op.Is<op::Transpose>() || op.Is<op::Slice>() || op.Is<op::Concat>() || op.Is<op::Pad>() ||
      op.Is<op::Gather>() || (scatter != nullptr && scatter->kind == op::ScatterKind::kReplace)) {
    return TrackMovement(emitter, call, known);
  }
  try {
    if (op.Is<op::Elementwise>()) return TrackElementwise(emitter, call, known);
    if (op.Is<op::Reduce>() && Product(call.outputs[0].type.shape) == 1) {
      return TrackReduction(op.As<op::Reduce>()->kind, known[0]);
    }
  } catch (const Error&) {
    // A dimension may not overflow or grow without bound, but a tensor's elements may.
  }
  return std::nullopt;
}

}  // namespace tensorrt::onnx
