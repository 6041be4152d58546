#include "graph/ops/operand_checks.h"

#include <algorithm>

namespace tensorrt::op {

void CheckInputCount(const Call& call, size_t required, size_t most) {
  if (call.inputs.size() > most) Reject("{} inputs are more than {}", call.inputs.size(), most);
  for (size_t i = 0; i < required; ++i) {
    if (!call.Has(i)) Reject("input {} is missing", i);
  }
}

void CheckDType(const TensorType& type, std::initializer_list<DType> allowed,
                std::string_view what) {
  if (std::find(allowed.begin(), allowed.end(), type.dtype) != allowed.end()) return;
  std::string names;
  for (const DType dtype : allowed) names.append(names.empty() ? "" : " or ").append(NameOf(dtype));
  Reject("{} must be {}, not {}", what, names, ToString(type));
}

void CheckArithmetic(const TensorType& type, std::string_view what) {
  CheckDType(type, {DType::kFloat32, DType::kFloat64, DType::kInt32, DType::kInt64, DType::kUInt64},
             what);
}

void CheckRank(const TensorType& type, size_t rank, std::string_view what) {
  if (type.shape.size() != rank) Reject("{} must have rank {}, not {}", what, rank, ToString(type));
}

void CheckAxis(int axis, const TensorType& type) {
  if (axis < 0 || axis >= type.Rank()) Reject("{} has no axis {}", ToString(type), axis);
}

void CheckNotNegative(std::span<const Dim> dims, std::string_view what) {
  for (const Dim& dim : dims) {
    if (dim.Highest() < 0) Reject("{} {} has a negative entry", what, ToString(dims));
  }
}

void CheckOneElement(const TensorType& type, DType dtype, std::string_view what) {
  if (type.dtype != dtype || NeverEqual(Product(type.shape), 1)) {
    Reject("{} must be one {}, not {}", what, NameOf(dtype), ToString(type));
  }
}

void CheckType(const TensorType& type, const TensorType& wanted, std::string_view what) {
  const auto may_match = [](const Dim& a, const Dim& b) { return !NeverEqual(a, b); };
  if (type.dtype != wanted.dtype ||
      !std::equal(type.shape.begin(), type.shape.end(), wanted.shape.begin(), wanted.shape.end(),
                  may_match)) {
    Reject("{} must be {}, not {}", what, ToString(wanted), ToString(type));
  }
}

void CheckBroadcastsTo(const TensorType& type, const Dims& shape, std::string_view what) {
  const auto may_fit = [](const Dim& a, const Dim& b) {
    return !NeverEqual(a, 1) || !NeverEqual(a, b);
  };
  if (type.shape.size() > shape.size() ||
      !std::equal(type.shape.rbegin(), type.shape.rend(), shape.rbegin(), may_fit)) {
    Reject("{} {} does not broadcast to {}", what, ToString(type), ToString(shape));
  }
}

Dim Unify(const Dim& a, const Dim& b, std::string_view what) {
  if (NeverEqual(a, b)) Reject("{} differ: {} and {}", what, a.ToString(), b.ToString());
  return b.IsStatic() ? b : a;
}

const TensorType& OnlyInput(const Call& call) {
  CheckInputCount(call, 1, 1);
  return call.inputs[0].type;
}

void CheckAllPresent(const Call& call) {
  CheckInputCount(call, std::max<size_t>(call.inputs.size(), 1), SIZE_MAX);
}

void CheckOptional(const Call& call, size_t input, const TensorType& wanted,
                   std::string_view what) {
  if (call.Has(input)) CheckType(call.inputs[input].type, wanted, what);
}

}  // namespace tensorrt::op
