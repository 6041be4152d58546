#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/dtype.h"

namespace tensorrt {

/// Operands of one term share a dtype, which is also the result's, except where noted. Integers
/// wrap around. float16 and bfloat16 compute as float32, and need rounding only at a cast to them
/// and when stored. Plan files store these numbers: only append.
enum class ScalarOp : uint8_t {
  kInput,     ///< Input number `Term::integer`.
  kConstant,  ///< `Term::real` for a float dtype, otherwise `Term::integer`.
  kCast,      ///< As base/scalar.h converts; to bool, "is not zero".
  // One operand, float or integer.
  kNeg,
  kAbs,
  kSign,  ///< NaN stays NaN.
  // One operand, integer or bool: bitwise, or logical for bool.
  kNot,
  // One float operand.
  kFloor,
  kCeil,
  kRound,  ///< Halves go to the even neighbour.
  kSqrt,
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kSigmoid,
  kErf,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kTanh,
  kAsinh,
  kAcosh,
  kAtanh,
  // Two operands, float or integer.
  kAdd,
  kSub,
  kMul,
  kDiv,  ///< Integers truncate; by zero gives 0, and the lowest by -1 wraps.
  kRem,  ///< Takes the sign of the dividend, like fmod; integers by zero give 0.
  kPow,  ///< An integer to a negative power is 0, unless it is 1 or -1.
  kMin,  ///< For both: a NaN operand gives NaN.
  kMax,
  // Two operands, integer or bool.
  kAnd,
  kOr,
  kXor,
  // Two unsigned operands; shifting by the width or more gives 0.
  kShiftLeft,
  kShiftRight,
  // Two operands of any dtype; the result is bool.
  kEqual,
  kLess,
  kLessOrEqual,
  // A bool, then the results for true and for false.
  kSelect,
};

int ArityOf(ScalarOp op);
std::string_view NameOf(ScalarOp op);

/// One step of an expression. `args` index earlier terms; unused ones are 0.
struct Term {
  ScalarOp op = ScalarOp::kInput;
  DType dtype = DType::kFloat32;
  std::array<int32_t, 3> args{};
  int64_t integer = 0;
  double real = 0;

  bool operator==(const Term&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.op, self.dtype, self.args, self.integer, self.real);
  }
};

/// A scalar function as a list of terms; the last is its result. The methods that append a term
/// check its types and return its index.
struct Expr {
  std::vector<Term> terms{};

  int32_t Input(int64_t index, DType dtype);
  int32_t Real(double value, DType dtype = DType::kFloat32);
  int32_t Integer(int64_t value, DType dtype);
  int32_t Cast(int32_t operand, DType dtype);
  int32_t Apply(ScalarOp op, int32_t a, int32_t b = 0, int32_t c = 0);

  /// Appends `other`, with term `inputs[i]` in place of its input i.
  int32_t Inline(const Expr& other, std::span<const int32_t> inputs);

  /// The same result as a function of term `first`. Empty if it needs an input in other ways.
  Expr After(int32_t first) const;

  bool Empty() const { return terms.empty(); }
  DType ResultType() const { return terms.back().dtype; }

  /// Throws unless every term is well formed for inputs of these types.
  void Check(std::span<const DType> inputs) const;

  /// "max(x0, 0)".
  std::string ToString() const;

  bool operator==(const Expr&) const = default;
  static auto Fields(auto& self) { return std::tie(self.terms); }
};

struct ClampRange {
  float low;
  float high;
};

/// The bounds, if a float32 function of one input only clamps it, as ReLU and ReLU6 do. An empty
/// expression clamps to the infinities.
std::optional<ClampRange> AsClamp(const Expr& expr);

}  // namespace tensorrt
