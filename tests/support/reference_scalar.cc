#include "support/reference_scalar.h"

#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/scalar.h"
#include "device/dltensor.h"

namespace tensorrt::test {
namespace {

Scalar Load(const void* data, DType dtype, int64_t index) {
  if (IsFloat(dtype)) return {.real = LoadReal(data, dtype, index)};
  return {.integer = LoadInteger(data, dtype, index)};
}

void Store(void* data, DType dtype, int64_t index, Scalar value) {
  if (IsFloat(dtype)) {
    StoreReal(data, dtype, index, value.real);
  } else {
    StoreInteger(data, dtype, index, value.integer);
  }
}

Scalar Narrow(Scalar value, DType dtype) {
  uint64_t cell = 0;
  Store(&cell, dtype, 0, value);
  return Load(&cell, dtype, 0);
}

DType ComputeType(DType dtype) {
  return dtype == DType::kFloat16 || dtype == DType::kBFloat16 ? DType::kFloat32 : dtype;
}

Scalar Cast(Scalar value, DType from, DType to) {
  if (to == DType::kBool) return {.integer = IsFloat(from) ? value.real != 0 : value.integer != 0};
  uint64_t cell = 0;
  from = ComputeType(from);
  if (IsFloat(from) && IsInteger(to)) {
    StoreReal(&cell, to, 0, value.real);
    return Load(&cell, to, 0);
  }
  Store(&cell, from, 0, value);
  return Narrow({.real = LoadReal(&cell, from, 0), .integer = LoadInteger(&cell, from, 0)}, to);
}

// clang-format off
double ApplyReal(ScalarOp op, double a, double b) {
  using enum ScalarOp;
  switch (op) {
    case kNeg: return -a;
    case kAbs: return std::fabs(a);
    case kSign: return a > 0 ? 1 : a < 0 ? -1 : a;
    case kFloor: return std::floor(a);
    case kCeil: return std::ceil(a);
    case kRound: return std::nearbyint(a);
    case kSqrt: return std::sqrt(a);
    case kExp: return std::exp(a);
    case kExpm1: return std::expm1(a);
    case kLog: return std::log(a);
    case kLog1p: return std::log1p(a);
    case kSigmoid: return 1 / (1 + std::exp(-a));
    case kErf: return std::erf(a);
    case kSin: return std::sin(a);
    case kCos: return std::cos(a);
    case kTan: return std::tan(a);
    case kAsin: return std::asin(a);
    case kAcos: return std::acos(a);
    case kAtan: return std::atan(a);
    case kSinh: return std::sinh(a);
    case kCosh: return std::cosh(a);
    case kTanh: return std::tanh(a);
    case kAsinh: return std::asinh(a);
    case kAcosh: return std::acosh(a);
    case kAtanh: return std::atanh(a);
    case kAdd: return a + b;
    case kSub: return a - b;
    case kMul: return a * b;
    case kDiv: return a / b;
    case kRem: return std::fmod(a, b);
    case kPow: return std::pow(a, b);
    case kMin: return std::isnan(a) || a < b ? a : b;
    case kMax: return std::isnan(a) || a > b ? a : b;
    default: Fail(ErrorCode::kInternal, "reference: {} does not take floats", NameOf(op));
  }
}
// clang-format on

uint64_t WrappingPower(uint64_t base, uint64_t exponent) {
  uint64_t result = 1;
  for (; exponent != 0; exponent /= 2, base *= base) {
    if (exponent % 2 == 1) result *= base;
  }
  return result;
}

template <typename T>
bool Compare(ScalarOp op, T a, T b) {
  return op == ScalarOp::kEqual ? a == b : op == ScalarOp::kLess ? a < b : a <= b;
}

// `Wide` is int64_t or uint64_t. What may wrap around is computed without a sign.
// clang-format off
template <typename Wide>
uint64_t ApplyInteger(ScalarOp op, DType dtype, Wide a, Wide b) {
  using enum ScalarOp;
  const uint64_t x = a, y = b;
  const bool shifts_out = std::cmp_greater_equal(b, 8 * SizeOf(dtype));
  switch (op) {
    case kNeg: return -x;
    case kAbs: return std::cmp_less(a, 0) ? -x : x;
    case kSign: return a > 0 ? 1 : a == 0 ? 0 : -1;
    case kNot: return dtype == DType::kBool ? x == 0 : ~x;
    case kAdd: return x + y;
    case kSub: return x - y;
    case kMul: return x * y;
    case kDiv: return b == 0 ? 0 : std::cmp_equal(b, -1) ? -x : a / b;
    case kRem: return b == 0 || std::cmp_equal(b, -1) ? 0 : a % b;
    case kPow:
      if (std::cmp_greater_equal(b, 0)) return WrappingPower(x, y);
      return a == 1 || std::cmp_equal(a, -1) ? WrappingPower(x, -y) : 0;
    case kMin: return a < b ? a : b;
    case kMax: return a > b ? a : b;
    case kAnd: return x & y;
    case kOr: return x | y;
    case kXor: return x ^ y;
    case kShiftLeft: return shifts_out ? 0 : x << y;
    case kShiftRight: return shifts_out ? 0 : x >> y;
    case kEqual: case kLess: case kLessOrEqual: return Compare(op, a, b);
    default: Fail(ErrorCode::kInternal, "reference: {} does not take integers", NameOf(op));
  }
}
// clang-format on

}  // namespace

std::vector<Scalar> ToScalars(const NDArray& array) {
  const DType dtype = ToDType(array.DType());
  const void* data = HostAddress(array.Tensor());
  std::vector<Scalar> values(array.ByteSize() / SizeOf(dtype));
  for (size_t i = 0; i < values.size(); ++i) values[i] = Load(data, dtype, i);
  return values;
}

void StoreScalars(std::span<const Scalar> values, const NDArray& array) {
  const DType dtype = ToDType(array.DType());
  void* data = HostAddress(array.Tensor());
  for (size_t i = 0; i < values.size(); ++i) Store(data, dtype, i, values[i]);
}

Scalar Apply(ScalarOp op, DType dtype, Scalar a, Scalar b) {
  const bool compares =
      op == ScalarOp::kEqual || op == ScalarOp::kLess || op == ScalarOp::kLessOrEqual;
  if (IsFloat(dtype) && compares) return {.integer = Compare(op, a.real, b.real)};
  if (IsFloat(dtype)) return {.real = ApplyReal(op, a.real, b.real)};
  const uint64_t result = IsUnsigned(dtype)
                              ? ApplyInteger<uint64_t>(op, dtype, a.integer, b.integer)
                              : ApplyInteger<int64_t>(op, dtype, a.integer, b.integer);
  return Narrow({.integer = static_cast<int64_t>(result)}, dtype);
}

Scalar Evaluate(const Expr& expr, std::span<const Scalar> inputs) {
  std::vector<Scalar> values(expr.terms.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const Term& term = expr.terms[i];
    const auto [a, b, c] = term.args;
    Scalar value;
    if (term.op == ScalarOp::kInput) {
      value = inputs[term.integer];
    } else if (term.op == ScalarOp::kConstant) {
      value = {.real = term.real, .integer = term.integer};
    } else if (term.op == ScalarOp::kCast) {
      value = Cast(values[a], expr.terms[a].dtype, term.dtype);
    } else if (term.op == ScalarOp::kSelect) {
      value = values[a].integer != 0 ? values[b] : values[c];
    } else {
      value = Apply(term.op, expr.terms[a].dtype, values[a], values[b]);
    }
    values[i] = Narrow(value, ComputeType(term.dtype));
  }
  return values.back();
}

}  // namespace tensorrt::test
