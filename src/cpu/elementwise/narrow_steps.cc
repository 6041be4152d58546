// The steps that networks spend little time on. Memory bounds them, so on x86
// AVX2's serve AVX-512 too, and SSE4 does without.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "cpu/elementwise/steps.h"
#include "cpu/vector/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/elementwise/narrow_steps.cc"
#include <hwy/foreach_target.h>

#include "cpu/elementwise/blocks-inl.h"
#include "cpu/vector/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorrt::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_AVX2 || (HWY_TARGETS & HWY_AVX2) == 0

template <Floats (*kFunction)(Floats)>
void EachVector(const void* in, const void*, const void*, void* out, int64_t blocks) {
  for (int64_t i = 0; i < blocks * kBlock; i += kLanes) {
    StoreAll(kFunction(LoadAll(static_cast<const float*>(in) + i)), static_cast<float*>(out) + i);
  }
}

HWY_INLINE Floats RoundedDown(Floats x) { return Floor(x); }
HWY_INLINE Floats RoundedUp(Floats x) { return Ceil(x); }
HWY_INLINE Floats Rounded(Floats x) { return Round(x); }
HWY_INLINE Floats Root(Floats x) { return Sqrt(x); }
HWY_INLINE Floats Sign(Floats x) {
  return IfThenElse(Gt(Abs(x), Splat(0)), CopySignToAbs(Splat(1), x), x);
}

HWY_NOINLINE Floats SharedExpm1(Floats x) { return Expm1(x); }
HWY_NOINLINE Floats SharedLog1p(Floats x) { return Log1p(x); }

HWY_NOINLINE Floats Atan(Floats x) {
  // Reduces the angle to a sixteenth of a turn, where the series converges fast enough.
  const Floats a = Abs(x);
  const auto is_steep = Gt(a, Splat(2.41421356f));
  const auto is_flat = Le(a, Splat(0.41421356f));
  const Floats one = Splat(1);
  const Floats r = Div(IfThenElse(is_steep, Neg(one), IfThenElse(is_flat, a, Sub(a, one))),
                       IfThenElse(is_steep, a, IfThenElse(is_flat, one, Add(a, one))));
  const Floats eighths = IfThenElse(is_steep, Splat(2), IfThenZeroElse(is_flat, one));
  const Floats square = Mul(r, r);
  const Floats series = Polynomial(square, -1.f / 3, 1.f / 5, -1.f / 7, 1.f / 9, -1.f / 11,
                                   1.f / 13, -1.f / 15, 1.f / 20);
  const Floats angle = MulAdd(Mul(series, square), r, r);
  return CopySign(MulAdd(eighths, Splat(std::numbers::pi_v<float> / 4), angle), x);
}

HWY_INLINE Floats Asin(Floats x) {
  return Atan(Div(x, Sqrt(Mul(Sub(Splat(1), x), Add(Splat(1), x)))));
}

HWY_INLINE Floats Acos(Floats x) {
  const Floats a = Abs(x);
  const Floats series = Polynomial(a, 1.5707963f, -0.214598696f, 0.088977301f, -0.0501641405f,
                                   0.0308626503f, -0.0170449935f, 0.00663856305f, -0.00125344705f);
  const Floats angle = Mul(Sqrt(Sub(Splat(1), a)), series);
  return IfThenElse(Lt(x, Splat(0)), Sub(Splat(std::numbers::pi_v<float>), angle), angle);
}

HWY_INLINE Floats Tan(Floats x) { return Div(SineAfter(0, x), SineAfter(1, x)); }

/// e^|x| / 2, which is finite a little further than e^|x|.
HWY_NOINLINE Floats HalfExp(Floats x) {
  const auto is_large = Gt(Abs(x), Splat(80));
  const Floats power = Exp(Mul(Abs(x), IfThenElse(is_large, Splat(0.5f), Splat(1))));
  return Mul(Mul(power, Splat(0.5f)), IfThenElse(is_large, power, Splat(1)));
}

HWY_INLINE Floats Cosh(Floats x) {
  const Floats half = HalfExp(x);
  return Add(half, Div(Splat(0.25f), half));
}

HWY_INLINE Floats Sinh(Floats x) {
  const Floats growth = SharedExpm1(Abs(x));
  const Floats small = Mul(Add(growth, Div(growth, Add(growth, Splat(1)))), Splat(0.5f));
  return CopySign(IfThenElse(Gt(Abs(x), Splat(20)), HalfExp(x), small), x);
}

/// log(1 + excess), or for a large `x` log(2 x), where the excess overflows.
HWY_NOINLINE Floats Area(Floats x, Floats excess) {
  const auto is_large = Gt(x, Splat(0x1p30f));
  return Add(SharedLog1p(IfThenElse(is_large, x, excess)),
             IfThenElseZero(is_large, Splat(std::numbers::ln2_v<float>)));
}

HWY_INLINE Floats Asinh(Floats x) {
  const Floats square = Mul(x, x);
  const Floats rest = Div(square, Add(Sqrt(Add(square, Splat(1))), Splat(1)));
  return CopySign(Area(Abs(x), Add(Abs(x), rest)), x);
}

HWY_INLINE Floats Acosh(Floats x) {
  const Floats above = Sub(x, Splat(1));
  return Area(x, MulAdd(Sqrt(above), Sqrt(Add(x, Splat(1))), above));
}

HWY_INLINE Floats Atanh(Floats x) {
  const Floats a = Abs(x);
  return CopySign(Mul(SharedLog1p(Div(Add(a, a), Sub(Splat(1), a))), Splat(0.5f)), x);
}

#if HWY_HAVE_FLOAT64
/// In float64, so that a power which float32 can hold is exact.
void Power(const void* bases, const void* exponents, const void*, void* out, int64_t blocks) {
  const hn::ScalableTag<double> d;
  const hn::RebindToUnsigned<decltype(d)> du;
  const hn::Rebind<float, decltype(d)> df;
  const hn::RebindToSigned<decltype(df)> di;
  const auto* x = static_cast<const float*>(bases);
  const auto* y = static_cast<const float*>(exponents);
  auto* to = static_cast<float*>(out);
  for (int64_t first = 0; first < blocks * kBlock; first += kBlock) {
    // Two short loops keep more vectors in flight than one long one.
    double logs[kBlock];
    for (int64_t i = 0; i < kBlock; i += Lanes(d)) {
      const auto bits = BitCast(di, LoadU(df, x + first + i));
      const auto whole = hn::ShiftRight<23>(Sub(bits, BitCast(di, Set(df, 0.70710678f))));
      const auto mantissa = PromoteTo(d, BitCast(df, Sub(bits, hn::ShiftLeft<23>(whole))));
      const auto s = Div(Sub(mantissa, Set(d, 1)), Add(mantissa, Set(d, 1)));
      auto series = Zero(d);
#pragma GCC unroll 8
      for (int k = 13; k > 0; k -= 2) {
        series = MulAdd(series, Mul(s, s), Set(d, 2 * std::numbers::log2e / k));
      }
      StoreU(MulAdd(series, s, PromoteTo(d, whole)), d, logs + i);
    }
    for (int64_t i = 0; i < kBlock; i += Lanes(d)) {
      const auto exact = Mul(LoadU(d, logs + i), PromoteTo(d, LoadU(df, y + first + i)));
      const auto power = Min(Max(exact, Set(d, -200)), Set(d, 200));
      const auto rounder = Set(d, 0x1.8p52 + 1023);  // Leaves a biased exponent in the low bits.
      const auto shifted = Add(power, rounder);
      const auto rest = Mul(Sub(power, Sub(shifted, rounder)), Set(d, std::numbers::ln2));
      auto series = Zero(d);
#pragma GCC unroll 10
      for (int k = 9, factorial = 362880; k >= 0; factorial /= std::max(k--, 1)) {
        series = MulAdd(series, rest, Set(d, 1.0 / factorial));
      }
      const auto scale = BitCast(d, hn::ShiftLeft<52>(BitCast(du, shifted)));
      StoreU(DemoteTo(df, Mul(series, scale)), df, to + first + i);
    }
    for (int64_t i = first; i < first + kBlock; ++i) {
      const bool is_usual = x[i] > 0 && std::isnormal(x[i]) && std::isfinite(y[i]);
      if (HWY_UNLIKELY(!is_usual)) to[i] = static_cast<float>(std::pow(double{x[i]}, double{y[i]}));
    }
  }
}
#else
constexpr BlockFunction Power = nullptr;
#endif

// While the quotient is small, float64 finds its whole part exactly, and so the remainder too.
HWY_INLINE float Remainder(float a, float b) {
  const double quotient = double{a} / b;
  if (!(std::fabs(quotient) < 0x1p24) || std::isinf(b)) return std::fmod(a, b);
  return std::copysign(static_cast<float>(a - static_cast<int32_t>(quotient) * double{b}), a);
}

// float64 divides int32 exactly, and in vectors.
HWY_INLINE uint32_t Quotient(int32_t a, int32_t b) {
  // Dividing by 0 or -1 is multiplying by it. A choice between floats would not be vectorised.
  const int32_t special = static_cast<uint32_t>(b) + 1 < 2 ? -1 : 0;
  const auto usual = static_cast<int32_t>(static_cast<double>(a) / ((b & ~special) - special));
  return static_cast<uint32_t>(usual) * ((b & special) | (1 & ~special));
}

// clang-format off
BlockFunction FloatStep(ScalarOp op) {
  switch (op) {
    case ScalarOp::kNeg:   return Unary<float>([](float x) { return -x; });
    case ScalarOp::kSign:  return EachVector<Sign>;
    case ScalarOp::kFloor: return EachVector<RoundedDown>;
    case ScalarOp::kCeil:  return EachVector<RoundedUp>;
    case ScalarOp::kRound: return EachVector<Rounded>;
    case ScalarOp::kSqrt:  return EachVector<Root>;
    case ScalarOp::kExpm1: return EachVector<SharedExpm1>;
    case ScalarOp::kLog1p: return EachVector<SharedLog1p>;
    case ScalarOp::kTan:   return EachVector<Tan>;
    case ScalarOp::kAsin:  return EachVector<Asin>;
    case ScalarOp::kAcos:  return EachVector<Acos>;
    case ScalarOp::kAtan:  return EachVector<Atan>;
    case ScalarOp::kSinh:  return EachVector<Sinh>;
    case ScalarOp::kCosh:  return EachVector<Cosh>;
    case ScalarOp::kAsinh: return EachVector<Asinh>;
    case ScalarOp::kAcosh: return EachVector<Acosh>;
    case ScalarOp::kAtanh: return EachVector<Atanh>;
    case ScalarOp::kPow:   return Power;
    case ScalarOp::kRem:   return Binary<float>([](float a, float b) HWY_ATTR { return Remainder(a, b); });
    case ScalarOp::kLessOrEqual: return Binary<float>([](float a, float b) { return a <= b; });
    default:               return nullptr;
  }
}

BlockFunction IntStep(ScalarOp op) {
  using T = int32_t;
  using Bits = uint32_t;
  switch (op) {
    case ScalarOp::kAbs: return Unary<T>([](T x) { return x < 0 ? 0 - Bits(x) : Bits(x); });
    case ScalarOp::kDiv: return Binary<T>([](T a, T b) HWY_ATTR { return Quotient(a, b); });
    case ScalarOp::kRem:
      return Binary<T>([](T a, T b) HWY_ATTR { return (a - Quotient(a, b) * b) * (b != 0); });
    default:             return OrderStep<T>(op);
  }
}

BlockFunction DoubleStep(ScalarOp op) {
  using T = double;
  switch (op) {
    case ScalarOp::kAdd: return Binary<T>([](T a, T b) { return a + b; });
    case ScalarOp::kSub: return Binary<T>([](T a, T b) { return a - b; });
    case ScalarOp::kMul: return Binary<T>([](T a, T b) { return a * b; });
    default:             return nullptr;
  }
}
// clang-format on

BlockFunction FindStep(ScalarOp op, DType dtype) {
  if (dtype == DType::kFloat64) return DoubleStep(op);
  if (dtype == DType::kFloat32) return FloatStep(op);
  if (!IsInteger(dtype)) return dtype == DType::kBool ? LogicStep(op) : nullptr;
  if (SizeOf(dtype) == 1) return BitStep<uint8_t>(op);
  if (SizeOf(dtype) == 8) return BitStep<uint64_t>(op);
  const BlockFunction any_sign = SizeOf(dtype) == 4 ? BitStep<uint32_t>(op) : nullptr;
  return any_sign == nullptr && dtype == DType::kInt32 ? IntStep(op) : any_sign;
}

#else
BlockFunction FindStep(ScalarOp, DType) { return nullptr; }
#endif

}  // namespace
}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorrt::cpu {

BlockFunction NarrowStep(Target target, ScalarOp op, DType dtype) {
  return TENSORRT_FOR_TARGET(std::min(target, Target::kAvx2), FindStep)(op, dtype);
}

}  // namespace tensorrt::cpu
#endif
