// Elementary functions of float vectors, good to a few units in the last place. NaN gives NaN. The
// coefficients are minimax fits of the relative error over the ranges given.

#if defined(TENSORRT_CPU_MATH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TENSORRT_CPU_MATH_INL_H_
#undef TENSORRT_CPU_MATH_INL_H_
#else
#define TENSORRT_CPU_MATH_INL_H_
#endif

#include <cmath>
#include <limits>
#include <numbers>

#include "cpu/vector/scalar_math.h"
#include "cpu/vector/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorrt::cpu::HWY_NAMESPACE {

// ln 2 in two parts. The first is short, so that its product with any exponent is exact.
inline constexpr float kLn2High = 0.693359375f;
inline constexpr float kLn2Low = -2.12194440e-4f;

/// c0 + c1 x + c2 x^2 + ...
template <typename... Rest>
HWY_INLINE Floats Polynomial(Floats x, float c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return Splat(c0);
  } else {
    return MulAdd(Polynomial(x, rest...), x, Splat(c0));
  }
}

/// 2^n for n in [-126, 127]; 0 just below that range and infinity just above. Only the low nine
/// bits of n count.
HWY_INLINE Floats PowerOfTwo(Ints n) {
  return BitCast(FloatTag(), hn::ShiftLeft<23>(Add(n, Set(IntTag(), 127))));
}

/// (e^r - 1) / r, for r within 0.347 of 0.
HWY_INLINE Floats ExpSeries(Floats r) {
  return Polynomial(r, 1.0f, 0.49999994f, 0.166665196f, 0.0416683964f, 0.00836879667f,
                    0.00138144323f);
}

/// Returns m in [0.7, 1.42] and sets `shifted` to n + kRounder, such that e^x = m 2^n.
HWY_INLINE Floats ExpMantissa(Floats x, Floats& shifted) {
  shifted = MulAdd(x, Splat(1.44269504f), Splat(kRounder));
  const Floats whole = Sub(shifted, Splat(kRounder));
  const Floats r = NegMulAdd(whole, Splat(kLn2Low), NegMulAdd(whole, Splat(kLn2High), x));
  return MulAdd(ExpSeries(r), r, Splat(1));
}

/// Over the whole range, subnormal results included.
HWY_INLINE Floats Exp(Floats x) {
  Floats shifted;
  const Floats mantissa = ExpMantissa(Between(x, Splat(-105), Splat(89)), shifted);
#if HWY_TARGET == HWY_AVX3
  return Floats{_mm512_scalef_ps(mantissa.raw, Sub(shifted, Splat(kRounder)).raw)};
#else
  const Ints n = Sub(BitCast(IntTag(), shifted), BitCast(IntTag(), Splat(kRounder)));
  const Ints half = hn::ShiftRight<1>(n);
  return Mul(Mul(mantissa, PowerOfTwo(half)), PowerOfTwo(Sub(n, half)));
#endif
}

/// For x up to 89, as in a softmax. Results under 1e-38 become 0, and over 2.4e38 infinite.
HWY_INLINE Floats QuickExp(Floats x) {
  Floats shifted;
  const Floats mantissa = ExpMantissa(AtLeast(x, Splat(-88)), shifted);
  return Mul(mantissa, PowerOfTwo(BitCast(IntTag(), shifted)));
}

/// 2^x, likewise.
HWY_INLINE Floats QuickExp2(Floats x) {
  const auto series = [](Floats r) HWY_ATTR {
    return Polynomial(r, 1.0f, 0.693147004f, 0.240222424f, 0.0555073358f, 0.00967151299f,
                      0.00132647273f);
  };
#if HWY_TARGET == HWY_AVX3
  // Scaling rounds its exponent down, and infinities reduce to 0.
  const Floats rest{_mm512_reduce_ps(x.raw, _MM_FROUND_TO_NEAREST_INT)};
  return Floats{_mm512_scalef_ps(series(rest).raw, Sub(x, rest).raw)};
#else
  const Floats rounder = Splat(kRounder);
  x = Between(x, Splat(-127), Splat(128));
  const Floats shifted = Add(x, rounder);
  return Mul(series(Sub(x, Sub(shifted, rounder))), PowerOfTwo(BitCast(IntTag(), shifted)));
#endif
}

HWY_INLINE Floats Expm1(Floats x) {
  return IfThenElse(Lt(Abs(x), Splat(0.347f)), Mul(ExpSeries(x), x), Sub(Exp(x), Splat(1)));
}

HWY_INLINE Floats Sigmoid(Floats x) {
  return Div(Splat(1), Add(Splat(1), QuickExp(AtMost(Neg(x), Splat(89)))));
}

HWY_INLINE Floats Log(Floats x) {
  const FloatTag d;
  const IntTag di;
  const auto subnormal = Lt(x, Splat(std::numeric_limits<float>::min()));
  const Ints bits = BitCast(di, IfThenElse(subnormal, Mul(x, Splat(0x1p23f)), x));

  // x = (1 + r) 2^n, with 1 + r between the square roots of 1/2 and 2.
  const Ints n = hn::ShiftRight<23>(Sub(bits, BitCast(di, Splat(0.70710678f))));
  const Floats r = Sub(BitCast(d, Sub(bits, hn::ShiftLeft<23>(n))), Splat(1));
  const Floats whole = Sub(ConvertTo(d, n), IfThenElseZero(subnormal, Splat(23)));
  const Floats series =
      Polynomial(r, -0.499999881f, 0.333333254f, -0.250015885f, 0.200019911f, -0.166089892f,
                 0.141814262f, -0.132433772f, 0.129072279f, -0.076242812f);
  const Floats small = MulAdd(Mul(r, r), series, MulAdd(whole, Splat(kLn2Low), r));
  const Floats finite = MulAdd(whole, Splat(kLn2High), small);

  const Floats positive = IfThenElse(Lt(x, Inf(d)), finite, x);
  return IfThenElse(Eq(x, Zero(d)), Neg(Inf(d)), IfThenElse(Lt(x, Zero(d)), NaN(d), positive));
}

HWY_INLINE Floats Log1p(Floats x) {
  const Floats sum = Add(x, Splat(1));
  const Floats kept = Sub(sum, Splat(1));  // The part of x that survived the rounding.
  const Floats log = Log(sum);
  const Floats corrected = IfThenElse(Eq(kept, x), log, Mul(log, Div(x, kept)));
  return IfThenElse(Eq(kept, Splat(0)), x, corrected);
}

/// An odd function that is `fitted` within `limit` of 0, and exactly 1 or -1 beyond.
HWY_INLINE Floats Saturated(Floats x, float limit, Floats fitted) {
  return CopySignToAbs(IfThenElse(Gt(Abs(x), Splat(limit)), Splat(1), AtMost(fitted, Splat(1))), x);
}

HWY_INLINE Floats Erf(Floats x) {
  const Floats square = Mul(x, x);
  const Floats p = Polynomial(square, 1.12837911f, 0.190406412f, 0.0527487211f, 0.0037656161f,
                              0.000284882961f, 2.0500911e-06f);
  const Floats q = Polynomial(square, 1.0f, 0.50207603f, 0.114109099f, 0.0149692148f,
                              0.00116253574f, 3.80917663e-05f);
  return Saturated(x, 3.92f, Div(Mul(Abs(x), p), q));
}

HWY_INLINE Floats Tanh(Floats x) {
  const Floats square = Mul(x, x);
  const Floats p =
      Polynomial(square, 1.0f, 0.133810297f, 0.00349559286f, 2.06091554e-05f, 1.33547529e-08f);
  const Floats q =
      Polynomial(square, 1.0f, 0.467143446f, 0.0258770008f, 0.000328564231f, 7.7765975e-07f);
  return Saturated(x, 9.0f, Div(Mul(Abs(x), p), q));
}

/// The sine of `x` plus some right angles, which is the cosine for one.
inline HWY_NOINLINE Floats SineAfter(int right_angles, Floats x) {
  if (HWY_UNLIKELY(!AllTrue(FloatTag(), Lt(Abs(x), Splat(0x1p14f))))) {
    float lanes[kLanes];
    StoreAll(x, lanes);
    for (float& lane : lanes) lane = ScalarSineAfter(right_angles, lane);
    return LoadAll(lanes);
  }
  const Ints turns = NearestInt(Mul(x, Splat(2 / std::numbers::pi_v<float>)));
  // A right angle in parts so short that their multiples are exact.
  for (const float part : {0x1.92p0f, 0x1.fbp-12f, 0x1.51p-22f, 0x1.0b4612p-34f}) {
    x = NegMulAdd(ConvertTo(FloatTag(), turns), Splat(part), x);
  }
  const Ints quadrant = Add(turns, Set(IntTag(), right_angles));
  const auto is_cosine = RebindMask(FloatTag(), TestBit(quadrant, Set(IntTag(), 1)));
  const Floats square = Mul(x, x);
  const auto term = [&](float of_cosine, float of_sine) HWY_ATTR {
    return IfThenElse(is_cosine, Splat(of_cosine), Splat(of_sine));
  };
  Floats series = MulAdd(term(-1.f / 3628800, 0), square, term(1.f / 40320, 1.f / 362880));
  series = MulAdd(series, square, term(-1.f / 720, -1.f / 5040));
  series = MulAdd(series, square, term(1.f / 24, 1.f / 120));
  series = MulAdd(series, square, term(-1.f / 2, -1.f / 6));
  series = Mul(MulAdd(series, square, Splat(1)), IfThenElse(is_cosine, Splat(1), x));
  return Xor(series, BitCast(FloatTag(), hn::ShiftLeft<31>(hn::ShiftRight<1>(quadrant))));
}

}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
