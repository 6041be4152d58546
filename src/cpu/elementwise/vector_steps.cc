#include <cmath>
#include <cstring>
#include <numbers>
#include <type_traits>

#include "cpu/elementwise/steps.h"
#include "cpu/vector/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/elementwise/vector_steps.cc"
#include <hwy/foreach_target.h>

#include "cpu/vector/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorrt::cpu::HWY_NAMESPACE {
namespace {

using Half = hwy::float16_t;

// ---- Memory: float32 and float16 travel as Floats, and integers and bool as Ints ----

template <typename T>
HWY_INLINE auto Read(const T* from) {
  const auto stored = hn::LoadU(hn::Rebind<T, FloatTag>(), from);
  if constexpr (sizeof(T) == sizeof(float)) {
    return stored;
  } else {
    return PromoteTo(std::conditional_t<std::is_integral_v<T>, IntTag, FloatTag>(), stored);
  }
}

HWY_INLINE void Write(Floats values, float* to) { StoreAll(values, to); }
HWY_INLINE void Write(Ints values, int32_t* to) { StoreU(values, IntTag(), to); }
HWY_INLINE void Write(Ints values, uint8_t* to) {
  const hn::Rebind<uint8_t, IntTag> bytes;
  StoreU(TruncateTo(bytes, BitCast(hn::RebindToUnsigned<IntTag>(), values)), bytes, to);
}
HWY_MAYBE_UNUSED HWY_INLINE void Write(Floats values, Half* to) {
  const hn::Rebind<Half, FloatTag> halves;
  StoreU(DemoteTo(halves, values), halves, to);
}

template <typename T>
HWY_INLINE auto ReadFirst(const T* from, int64_t count) {
  if constexpr (std::is_same_v<T, float>) {
    return LoadFirst(from, count);
  } else {
    T lanes[kLanes] = {};
    std::memcpy(lanes, from, count * sizeof(T));
    return Read(lanes);
  }
}

template <typename V, typename T>
HWY_INLINE void WriteFirst(V values, T* to, int64_t count) {
  if constexpr (std::is_same_v<T, float>) {
    StoreFirst(values, to, count);
  } else {
    T lanes[kLanes];
    Write(values, lanes);
    std::memcpy(to, lanes, count * sizeof(T));
  }
}

/// Walks along the rows of an operand. A repeated element is read from a vector of copies, so that
/// one loop serves every kind of broadcast.
template <typename T>
class Reader {
 public:
  HWY_INLINE Reader(const Source& source, T* copies)
      : row_(static_cast<const T*>(source.data)),
        stride_(source.stride),
        advance_(source.step * kLanes),
        copies_(copies) {}

  HWY_INLINE void StartRow(int64_t row) {
    next_ = row_ + row * stride_;
    if (advance_ != 0) return;
    if (row == 0 || stride_ != 0) {
      hwy::MakeUnsigned<T> bits;
      std::memcpy(&bits, next_, sizeof bits);
      const hn::Rebind<decltype(bits), FloatTag> d;
      StoreU(Set(d, bits), d, reinterpret_cast<decltype(bits)*>(copies_));
      HWY_FENCE;  // The copies are read as another type.
    }
    next_ = copies_;
  }

  HWY_INLINE auto Next() {
    next_ += advance_;
    return Read(next_ - advance_);
  }

  HWY_INLINE auto Last(int64_t count) const { return ReadFirst(next_, count); }

 private:
  const T* row_;
  int64_t stride_;
  int64_t advance_;
  T* copies_;
  const T* next_ = nullptr;
};

template <typename Out, typename Function, typename... In>
HWY_INLINE void MapRows(const StepArguments& step, Function function, Reader<In>... in) {
  const int64_t rows = step.rows;
  const int64_t columns = step.columns;
  for (int64_t row = 0; row < rows; ++row) {
    Out* out = static_cast<Out*>(step.out) + row * step.out_stride;
    (in.StartRow(row), ...);
    // One call of the function serves the row's end too, which halves the code.
    for (int64_t left = columns; left > 0; left -= kLanes, out += kLanes) {
      const auto result = function((HWY_LIKELY(left >= kLanes) ? in.Next() : in.Last(left))...);
      HWY_LIKELY(left >= kLanes) ? Write(result, out) : WriteFirst(result, out, left);
    }
  }
}

template <auto kFunction>
struct Bound {
  template <typename... V>
  HWY_INLINE auto operator()(V... operands) const {
    if constexpr (std::is_invocable_v<decltype(kFunction), V...>) {
      return kFunction(operands...);
    } else {
      return kFunction(constants, operands...);
    }
  }

  FusedConstants constants;  // A copy, which the compiler can keep in registers.
};

template <auto kFunction, typename Out = float, typename In = float>
void Unary(const StepArguments& step) {
  HWY_ALIGN In a[kLanes];
  MapRows<Out>(step, Bound<kFunction>{*step.constants}, Reader<In>(step.operands[0], a));
}

template <auto kFunction, typename Out = float, typename In = float>
void Binary(const StepArguments& step) {
  HWY_ALIGN In a[kLanes], b[kLanes];
  MapRows<Out>(step, Bound<kFunction>{*step.constants}, Reader<In>(step.operands[0], a),
               Reader<In>(step.operands[1], b));
}

template <auto kFunction, typename Out = float, typename First = float>
void Ternary(const StepArguments& step) {
  HWY_ALIGN float b[kLanes], c[kLanes];
  HWY_ALIGN First a[kLanes];
  MapRows<Out>(step, Bound<kFunction>{*step.constants}, Reader<First>(step.operands[0], a),
               Reader<float>(step.operands[1], b), Reader<float>(step.operands[2], c));
}

// ---- Operations ----

template <typename V>
HWY_INLINE V Same(V x) {
  return x;
}
template <typename V>
HWY_INLINE V Plus(V a, V b) {
  return Add(a, b);
}
template <typename V>
HWY_INLINE V Minus(V a, V b) {
  return Sub(a, b);
}

HWY_INLINE Floats Times(Floats a, Floats b) { return Mul(a, b); }
HWY_INLINE Floats Over(Floats a, Floats b) { return Div(a, b); }
HWY_INLINE Floats TimesPlus(Floats a, Floats b, Floats c) { return MulAdd(a, b, c); }
HWY_INLINE Floats Negated(Floats x) { return Neg(x); }
HWY_INLINE Floats Magnitude(Floats x) { return Abs(x); }
HWY_INLINE Floats RoundedDown(Floats x) { return Floor(x); }
HWY_INLINE Floats RoundedUp(Floats x) { return Ceil(x); }
HWY_INLINE Floats Rounded(Floats x) { return Round(x); }
HWY_INLINE Floats Root(Floats x) { return Sqrt(x); }
HWY_INLINE Floats Sign(Floats x) {
  return IfThenElse(Gt(Abs(x), Splat(0)), CopySignToAbs(Splat(1), x), x);
}

/// The sine of `x` plus some right angles, which is the cosine for one.
HWY_NOINLINE Floats SineAfter(int right_angles, Floats x) {
  if (HWY_UNLIKELY(!AllTrue(FloatTag(), Lt(Abs(x), Splat(0x1p14f))))) {
    float lanes[kLanes];
    StoreAll(x, lanes);
    for (float& lane : lanes) lane = right_angles == 0 ? std::sin(lane) : std::cos(lane);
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
HWY_INLINE Floats Sine(Floats x) { return SineAfter(0, x); }
HWY_INLINE Floats Cosine(Floats x) { return SineAfter(1, x); }

HWY_INLINE Ints ToBool(hn::Mask<FloatTag> mask) {
  return IfThenElseZero(RebindMask(IntTag(), mask), Set(IntTag(), 1));
}
HWY_INLINE Ints IsEqual(Floats a, Floats b) { return ToBool(Eq(a, b)); }
HWY_INLINE Ints IsLess(Floats a, Floats b) { return ToBool(Lt(a, b)); }
HWY_INLINE Ints IsLessOrEqual(Floats a, Floats b) { return ToBool(Le(a, b)); }
HWY_INLINE Ints IsNotZero(Floats x) { return ToBool(Not(Eq(x, Splat(0)))); }
HWY_INLINE Floats Select(Ints condition, Floats yes, Floats no) {
  return IfThenElse(RebindMask(FloatTag(), Eq(condition, Zero(IntTag()))), no, yes);
}

HWY_INLINE Floats ToFloat(Ints x) { return ConvertTo(FloatTag(), x); }

/// The low 32 bits of what base/scalar.h makes of `x`.
HWY_INLINE Ints ToInteger(Floats x) {
  if (HWY_LIKELY(AllTrue(FloatTag(), Lt(Abs(x), Splat(0x1p31f))))) return ConvertTo(IntTag(), x);
  Floats low = NegMulAdd(Round(Mul(x, Splat(0x1p-32f))), Splat(0x1p32f), x);
  low = IfThenElse(Eq(low, Splat(0x1p31f)), Neg(low), low);
  const Floats saturated = IfThenElseZero(Gt(x, Splat(0)), Splat(-1));
  return ConvertTo(IntTag(), IfThenElse(Lt(Abs(x), Splat(0x1p63f)), low, saturated));
}

HWY_INLINE Floats Clamped(const FusedConstants& k, Floats x) {
  return Between(x, Splat(k.range.low), Splat(k.range.high));
}

HWY_INLINE Floats ClampedMulAdd(const FusedConstants& k, Floats a, Floats b, Floats c) {
  return Clamped(k, MulAdd(a, b, c));
}

HWY_INLINE Ints Quantized(const FusedConstants& k, Floats x, Floats scale, Floats zero) {
  const Floats level = Add(Round(Div(x, scale)), zero);
  return ConvertTo(IntTag(), IfThenZeroElse(IsNaN(level), Clamped(k, level)));
}

HWY_INLINE Floats Dequantized(Ints x, Floats scale, Floats zero) {
  return Mul(Sub(ToFloat(x), zero), scale);
}

template <Fused kKind>
HWY_INLINE Floats Gated(const FusedConstants& k, Floats x) {
  const Floats line = MulAdd(x, Splat(k.slope), Splat(k.shift));
  const Floats cubic = Mul(x, MulAdd(Mul(x, x), Splat(k.shift), Splat(k.slope)));
  const Floats opening = kKind == Fused::kErfGate       ? Erf(line)
                         : kKind == Fused::kTanhGate    ? Tanh(cubic)
                         : kKind == Fused::kSigmoidGate ? Sigmoid(line)
                                                        : Clamped(k, line);
  return Mul(x, MulAdd(opening, Splat(k.gain), Splat(k.base)));
}

StepFunction FloatStep(ScalarOp op) {
  // clang-format off
  switch (op) {
    case ScalarOp::kNeg:         return Unary<Negated>;
    case ScalarOp::kAbs:         return Unary<Magnitude>;
    case ScalarOp::kSign:        return Unary<Sign>;
    case ScalarOp::kFloor:       return Unary<RoundedDown>;
    case ScalarOp::kCeil:        return Unary<RoundedUp>;
    case ScalarOp::kRound:       return Unary<Rounded>;
    case ScalarOp::kSqrt:        return Unary<Root>;
    case ScalarOp::kExp:         return Unary<Exp>;
    case ScalarOp::kExpm1:       return Unary<Expm1>;
    case ScalarOp::kLog:         return Unary<Log>;
    case ScalarOp::kLog1p:       return Unary<Log1p>;
    case ScalarOp::kSigmoid:     return Unary<Sigmoid>;
    case ScalarOp::kErf:         return Unary<Erf>;
    case ScalarOp::kSin:         return Unary<Sine>;
    case ScalarOp::kCos:         return Unary<Cosine>;
    case ScalarOp::kTanh:        return Unary<Tanh>;
    case ScalarOp::kAdd:         return Binary<Plus<Floats>>;
    case ScalarOp::kSub:         return Binary<Minus<Floats>>;
    case ScalarOp::kMul:         return Binary<Times>;
    case ScalarOp::kDiv:         return Binary<Over>;
    case ScalarOp::kMin:         return Binary<Minimum>;
    case ScalarOp::kMax:         return Binary<Maximum>;
    case ScalarOp::kEqual:       return Binary<IsEqual, uint8_t>;
    case ScalarOp::kLess:        return Binary<IsLess, uint8_t>;
    case ScalarOp::kLessOrEqual: return Binary<IsLessOrEqual, uint8_t>;
    case ScalarOp::kSelect:      return Ternary<Select, float, uint8_t>;
    default:                     return nullptr;
  }
  // clang-format on
}

StepFunction FindStep(ScalarOp op, DType dtype) {
  if (dtype == DType::kFloat32) return FloatStep(op);
  if (dtype != DType::kInt32) return nullptr;
  if (op == ScalarOp::kAdd) return Binary<Plus<Ints>, int32_t, int32_t>;
  if (op == ScalarOp::kSub) return Binary<Minus<Ints>, int32_t, int32_t>;
  return nullptr;
}

StepFunction FindCast(DType from, DType to) {
  using enum DType;
  const bool from_byte = from == kUInt8 || from == kBool;
  const bool to_byte = to == kUInt8 || to == kInt8;
  if (to == kFloat32 && from_byte) return Unary<ToFloat, float, uint8_t>;
  if (to == kFloat32 && from == kInt8) return Unary<ToFloat, float, int8_t>;
  if (to == kFloat32 && from == kInt32) return Unary<ToFloat, float, int32_t>;
  if (to == kInt32 && from_byte) return Unary<Same<Ints>, int32_t, uint8_t>;
  if (to == kInt32 && from == kInt8) return Unary<Same<Ints>, int32_t, int8_t>;
  if (from == kInt32 && to_byte) return Unary<Same<Ints>, uint8_t, int32_t>;
  if (from == kFloat32 && to_byte) return Unary<ToInteger, uint8_t>;
  if (from == kFloat32 && to == kInt32) return Unary<ToInteger, int32_t>;
  if (from == kFloat32 && to == kBool) return Unary<IsNotZero, uint8_t>;
  if (from == kFloat32 && to == kFloat32) return Unary<Same<Floats>>;
    // Elsewhere Highway emulates float16, without infinities, NaNs or rounding.
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || HWY_ARCH_ARM_A64
  if (from == kFloat16 && to == kFloat32) return Unary<Same<Floats>, float, Half>;
  if (from == kFloat32 && to == kFloat16) return Unary<Same<Floats>, Half>;
#endif
  return nullptr;
}

StepFunction FindFused(Fused fused) {
  // clang-format off
  switch (fused) {
    case Fused::kMulAdd:           return Ternary<TimesPlus>;
    case Fused::kClamp:            return Unary<Clamped>;
    case Fused::kClampedMulAdd:    return Ternary<ClampedMulAdd>;
    case Fused::kQuantize:         return Ternary<Quantized, uint8_t>;
    case Fused::kDequantize:       return Ternary<Dequantized, float, uint8_t>;
    case Fused::kDequantizeSigned: return Ternary<Dequantized, float, int8_t>;
    case Fused::kErfGate:          return Unary<Gated<Fused::kErfGate>>;
    case Fused::kTanhGate:         return Unary<Gated<Fused::kTanhGate>>;
    case Fused::kSigmoidGate:      return Unary<Gated<Fused::kSigmoidGate>>;
    case Fused::kClampGate:        return Unary<Gated<Fused::kClampGate>>;
  }
  // clang-format on
  return nullptr;
}

}  // namespace
}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorrt::cpu {

StepFunction FusedStep(Target target, Fused fused) {
  return TENSORRT_FOR_TARGET(target, FindFused)(fused);
}

StepFunction VectorStep(Target target, ScalarOp op, DType dtype) {
  return TENSORRT_FOR_TARGET(target, FindStep)(op, dtype);
}

StepFunction VectorCast(Target target, DType from, DType to) {
  return TENSORRT_FOR_TARGET(target, FindCast)(from, to);
}

}  // namespace tensorrt::cpu
#endif
