#include "graph/expr.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "base/error.h"
#include "base/scalar.h"

namespace tensorrt {
namespace {

enum Accepts : uint8_t {
  kFloats = 1,
  kSigned = 2,
  kUnsigned = 4,
  kBools = 8,
  kNumbers = kFloats | kSigned | kUnsigned,
  kBits = kSigned | kUnsigned | kBools,
  kAny = kNumbers | kBools,
};

struct Signature {
  char name[14];
  uint8_t arity;
  Accepts accepts;
};

// In the order of ScalarOp.
constexpr Signature kSignatures[] = {
    {"input", 0, kAny},
    {"constant", 0, kAny},
    {"cast", 1, kAny},
    {"neg", 1, kNumbers},
    {"abs", 1, kNumbers},
    {"sign", 1, kNumbers},
    {"not", 1, kBits},
    {"floor", 1, kFloats},
    {"ceil", 1, kFloats},
    {"round", 1, kFloats},
    {"sqrt", 1, kFloats},
    {"exp", 1, kFloats},
    {"expm1", 1, kFloats},
    {"log", 1, kFloats},
    {"log1p", 1, kFloats},
    {"sigmoid", 1, kFloats},
    {"erf", 1, kFloats},
    {"sin", 1, kFloats},
    {"cos", 1, kFloats},
    {"tan", 1, kFloats},
    {"asin", 1, kFloats},
    {"acos", 1, kFloats},
    {"atan", 1, kFloats},
    {"sinh", 1, kFloats},
    {"cosh", 1, kFloats},
    {"tanh", 1, kFloats},
    {"asinh", 1, kFloats},
    {"acosh", 1, kFloats},
    {"atanh", 1, kFloats},
    {"add", 2, kNumbers},
    {"sub", 2, kNumbers},
    {"mul", 2, kNumbers},
    {"div", 2, kNumbers},
    {"rem", 2, kNumbers},
    {"pow", 2, kNumbers},
    {"min", 2, kNumbers},
    {"max", 2, kNumbers},
    {"and", 2, kBits},
    {"or", 2, kBits},
    {"xor", 2, kBits},
    {"shift_left", 2, kUnsigned},
    {"shift_right", 2, kUnsigned},
    {"equal", 2, kAny},
    {"less", 2, kAny},
    {"less_or_equal", 2, kAny},
    {"select", 3, kAny},
};
static_assert(std::size(kSignatures) == static_cast<size_t>(ScalarOp::kSelect) + 1);

const Signature& SignatureOf(ScalarOp op) { return kSignatures[static_cast<int>(op)]; }

Accepts ClassOf(DType dtype) {
  if (IsInteger(dtype)) return IsSigned(dtype) ? kSigned : kUnsigned;
  return IsFloat(dtype) ? kFloats : kBools;
}

// Checks a term against those before it, and returns the dtype that it must have.
DType InferDType(const Term& term, std::span<const Term> earlier) {
  const int arity = ArityOf(term.op);
  for (int i = 0; i < arity; ++i) {
    if (term.args[i] < 0 || term.args[i] >= std::ssize(earlier)) {
      Fail(ErrorCode::kInvalidArgument, "{} reads the unknown term {}", NameOf(term.op),
           term.args[i]);
    }
  }
  if (arity == 0 || term.op == ScalarOp::kCast) return term.dtype;

  const auto operand = [&](int i) { return earlier[term.args[i]].dtype; };
  if (term.op == ScalarOp::kSelect && operand(0) != DType::kBool) {
    Fail(ErrorCode::kInvalidArgument, "select needs a bool condition, not {}", NameOf(operand(0)));
  }
  const DType dtype = operand(arity - 1);
  if (arity > 1 && operand(arity - 2) != dtype) {
    Fail(ErrorCode::kInvalidArgument, "{} needs operands of one type, not {} and {}",
         NameOf(term.op), NameOf(operand(arity - 2)), NameOf(dtype));
  }
  if ((SignatureOf(term.op).accepts & ClassOf(dtype)) == 0) {
    Fail(ErrorCode::kInvalidArgument, "{} does not take {}", NameOf(term.op), NameOf(dtype));
  }
  const bool compares = term.op >= ScalarOp::kEqual && term.op <= ScalarOp::kLessOrEqual;
  return compares ? DType::kBool : dtype;
}

int32_t Append(Expr& expr, Term term) {
  term.dtype = InferDType(term, expr.terms);
  expr.terms.push_back(term);
  return static_cast<int32_t>(expr.terms.size() - 1);
}

// Shared terms are spelled out at each use, so `budget` cuts off what could grow exponentially.
std::string TermToString(const Expr& expr, int32_t index, int& budget) {
  if (--budget < 0) return "...";
  const Term& term = expr.terms[index];
  if (term.op == ScalarOp::kInput) return fmt::format("x{}", term.integer);
  if (term.op == ScalarOp::kConstant) {
    return IsFloat(term.dtype) ? fmt::format("{:g}", term.real) : fmt::format("{}", term.integer);
  }
  std::string text(term.op == ScalarOp::kCast ? NameOf(term.dtype) : NameOf(term.op));
  for (int i = 0; i < ArityOf(term.op); ++i) {
    text += (i == 0 ? "(" : ", ") + TermToString(expr, term.args[i], budget);
  }
  return text + ")";
}

std::optional<ClampRange> ClampOf(const Expr& expr, const Term& term) {
  if (term.dtype != DType::kFloat32) return std::nullopt;
  if (term.op == ScalarOp::kInput && term.integer == 0) return ClampRange{-INFINITY, INFINITY};
  if (term.op != ScalarOp::kMin && term.op != ScalarOp::kMax) return std::nullopt;

  const Term* operand = &expr.terms[term.args[0]];
  const Term* bound = &expr.terms[term.args[1]];
  if (operand->op == ScalarOp::kConstant) std::swap(operand, bound);
  if (bound->op != ScalarOp::kConstant || std::isnan(bound->real)) return std::nullopt;
  const std::optional<ClampRange> inner = ClampOf(expr, *operand);
  if (!inner) return std::nullopt;
  const auto apply = [&, limit = static_cast<float>(bound->real)](float x) {
    return term.op == ScalarOp::kMin ? std::min(x, limit) : std::max(x, limit);
  };
  return ClampRange{apply(inner->low), apply(inner->high)};
}

}  // namespace

int ArityOf(ScalarOp op) { return SignatureOf(op).arity; }
std::string_view NameOf(ScalarOp op) { return SignatureOf(op).name; }

int32_t Expr::Input(int64_t index, DType dtype) {
  return Append(*this, {.op = ScalarOp::kInput, .dtype = dtype, .integer = index});
}

int32_t Expr::Real(double value, DType dtype) {
  if (!IsFloat(dtype)) {
    int64_t integer = 0;
    StoreReal(&integer, dtype == DType::kBool ? dtype : DType::kInt64, 0, value);
    return Integer(integer, dtype);
  }
  return Append(*this, {.op = ScalarOp::kConstant, .dtype = dtype, .real = value});
}

int32_t Expr::Integer(int64_t value, DType dtype) {
  if (IsFloat(dtype)) return Real(static_cast<double>(value), dtype);
  int64_t narrowed = 0;
  StoreInteger(&narrowed, dtype, 0, value);
  value = LoadInteger(&narrowed, dtype, 0);
  return Append(*this, {.op = ScalarOp::kConstant, .dtype = dtype, .integer = value});
}

int32_t Expr::Cast(int32_t operand, DType dtype) {
  return Append(*this, {.op = ScalarOp::kCast, .dtype = dtype, .args = {operand}});
}

int32_t Expr::Apply(ScalarOp op, int32_t a, int32_t b, int32_t c) {
  return Append(*this, {.op = op, .args = {a, b, c}});
}

int32_t Expr::Inline(const Expr& other, std::span<const int32_t> inputs) {
  if (other.Empty()) return inputs[0];
  std::vector<int32_t> moved;
  for (Term term : other.terms) {
    for (int i = 0; i < ArityOf(term.op); ++i) term.args[i] = moved[term.args[i]];
    moved.push_back(term.op == ScalarOp::kInput ? inputs[term.integer] : Append(*this, term));
  }
  return moved.back();
}

Expr Expr::After(int32_t first) const {
  constexpr int32_t kLost = -1;
  Expr rest;
  std::vector<int32_t> moved;
  for (Term term : terms) {
    bool is_lost = term.op == ScalarOp::kInput;
    for (int i = 0; i < ArityOf(term.op); ++i) {
      term.args[i] = moved[term.args[i]];
      is_lost = is_lost || term.args[i] == kLost;
    }
    const bool is_first = std::ssize(moved) == first;
    moved.push_back(is_lost && !is_first ? kLost : static_cast<int32_t>(rest.terms.size()));
    if (moved.back() == kLost) continue;
    rest.terms.push_back(is_first ? Term{ScalarOp::kInput, term.dtype} : term);
  }
  return moved.back() == kLost ? Expr{} : rest;
}

void Expr::Check(std::span<const DType> inputs) const {
  if (Empty()) Fail(ErrorCode::kInvalidArgument, "the expression is empty");
  for (size_t i = 0; i < terms.size(); ++i) {
    const Term& term = terms[i];
    if (term.op > ScalarOp::kSelect || static_cast<int>(term.dtype) >= kDTypeCount) {
      Fail(ErrorCode::kInvalidArgument, "term {} has an unknown operation or type", i);
    }
    const bool is_input = term.op == ScalarOp::kInput;
    if (is_input && (term.integer < 0 || term.integer >= std::ssize(inputs))) {
      Fail(ErrorCode::kInvalidArgument, "term {} reads input {} of {}", i, term.integer,
           inputs.size());
    }
    const DType dtype = is_input ? inputs[term.integer] : InferDType(term, {terms.data(), i});
    if (dtype != term.dtype) {
      Fail(ErrorCode::kInvalidArgument, "term {} ({}) claims to be {} but is {}", i,
           NameOf(term.op), NameOf(term.dtype), NameOf(dtype));
    }
  }
}

std::string Expr::ToString() const {
  int budget = 64;
  return Empty() ? "x0" : TermToString(*this, static_cast<int32_t>(terms.size() - 1), budget);
}

std::optional<ClampRange> AsClamp(const Expr& expr) {
  return expr.Empty() ? ClampRange{-INFINITY, INFINITY} : ClampOf(expr, expr.terms.back());
}

}  // namespace tensorrt
