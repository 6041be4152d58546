// The steps that networks spend their time on, with loops of their own for each target.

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
HWY_INLINE void Write(Ints values, uint8_t* to) { StoreLowBytes(values, to, kLanes); }
HWY_MAYBE_UNUSED HWY_INLINE void Write(Floats values, Half* to) {
  const hn::Rebind<Half, FloatTag> halves;
  StoreU(DemoteTo(halves, values), halves, to);
}

template <typename T>
HWY_INLINE auto ReadFirst(const T* from, int64_t count) {
  if constexpr (std::is_same_v<T, float>) {
    return LoadFirst(from, count);
  } else if constexpr (HWY_TARGET == HWY_AVX3 && sizeof(T) == 1) {
    const hn::Rebind<T, FloatTag> d;
    return PromoteTo(IntTag(), MaskedLoad(FirstN(d, count), d, from));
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
  } else if constexpr (sizeof(T) == 1) {
    StoreLowBytes(values, to, count);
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

HWY_INLINE Floats Magnitude(Floats x) { return Abs(x); }
HWY_INLINE Floats Plus(Floats a, Floats b) { return Add(a, b); }
HWY_INLINE Floats Minus(Floats a, Floats b) { return Sub(a, b); }
HWY_INLINE Floats Times(Floats a, Floats b) { return Mul(a, b); }
HWY_INLINE Floats Over(Floats a, Floats b) { return Div(a, b); }
HWY_INLINE Floats TimesPlus(Floats a, Floats b, Floats c) { return MulAdd(a, b, c); }

HWY_INLINE Floats Sine(Floats x) { return SineAfter(0, x); }
HWY_INLINE Floats Cosine(Floats x) { return SineAfter(1, x); }

HWY_INLINE Ints ToBool(hn::Mask<FloatTag> mask) {
  return IfThenElseZero(RebindMask(IntTag(), mask), Set(IntTag(), 1));
}
HWY_INLINE Ints IsLess(Floats a, Floats b) { return ToBool(Lt(a, b)); }
HWY_INLINE Ints IsEqual(Floats a, Floats b) { return ToBool(Eq(a, b)); }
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
  return InLowBits(IfThenZeroElse(IsNaN(level), Clamped(k, level)));
}

HWY_INLINE Floats Dequantized(Ints x, Floats scale, Floats zero) {
  return Mul(Sub(ToFloat(x), zero), scale);
}

HWY_INLINE Ints QuantizedSum(const FusedConstants& k, Ints a, Ints b) {
  const auto value = [](const ByteCode& code, Ints byte) HWY_ATTR {
    // A plain product could be fused with the sum, and would then round differently.
    const Floats level = ToFloat(Xor(byte, Set(IntTag(), code.flip)));
    return MulAdd(Sub(level, Splat(code.zero)), Splat(code.step), Splat(0));
  };
  const Floats sum = Add(value(k.codes[0], a), value(k.codes[1], b));
  const Floats steps = Clamped(k, Div(sum, Splat(k.codes[2].step)));
  return Add(InLowBits(steps), Set(IntTag(), static_cast<int32_t>(k.codes[2].zero)));
}

template <Fused kKind>
HWY_INLINE Floats Gated(const FusedConstants& k, Floats x) {
  const Floats line = MulAdd(x, Splat(k.slope), Splat(k.shift));
  const Floats cubic = Mul(x, MulAdd(Mul(x, x), Splat(k.shift), Splat(k.slope)));
  if constexpr (kKind == Fused::kSigmoidGate) {
    constexpr float kToBinary = -std::numbers::log2e_v<float>;
    const Floats odds =
        QuickExp2(MulAdd(x, Splat(k.slope * kToBinary), Splat(k.shift * kToBinary)));
    return Mul(x, Add(Div(Splat(k.gain), Add(odds, Splat(1))), Splat(k.base)));
  }
  const Floats opening = kKind == Fused::kErfGate    ? Erf(line)
                         : kKind == Fused::kTanhGate ? Tanh(cubic)
                                                     : Clamped(k, line);
  return Mul(x, MulAdd(opening, Splat(k.gain), Splat(k.base)));
}

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
using ByteTag = hn::ScalableTag<uint8_t>;
using Bytes = hn::Vec<ByteTag>;

/// Shuffles pick by the low half of each byte, and the bits of the high half choose among them.
template <int kEntries>
HWY_INLINE Bytes Pick(const uint8_t* table, Bytes x) {
  const ByteTag d;
  if constexpr (kEntries == 16) {
    return TableLookupBytes(LoadDup128(d, table), And(x, Set(d, 15)));
  } else {
    return IfThenElse(TestBit(x, Set(d, kEntries / 2)), Pick<kEntries / 2>(table + kEntries / 2, x),
                      Pick<kEntries / 2>(table, x));
  }
}
#endif

void LookUp(const StepArguments& arguments) {
  const StepArguments step = arguments;  // A copy, which the stores cannot alias.
  const Source& x = step.operands[0];
  const auto* table = static_cast<const uint8_t*>(step.operands[1].data);
  for (int64_t row = 0; row < step.rows; ++row) {
    const uint8_t* from = static_cast<const uint8_t*>(x.data) + row * x.stride;
    uint8_t* to = static_cast<uint8_t*>(step.out) + row * step.out_stride;
    int64_t i = 0;
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
    for (const ByteTag d; x.step == 1 && i + 4 * kLanes <= step.columns; i += 4 * kLanes) {
      StoreU(Pick<256>(table, LoadU(d, from + i)), d, to + i);
    }
#endif
#pragma GCC unroll 4
    for (; i < step.columns; ++i) to[i] = table[from[i * x.step]];
  }
}

StepFunction FloatStep(ScalarOp op) {
  // clang-format off
  switch (op) {
    case ScalarOp::kAbs:    return Unary<Magnitude>;
    case ScalarOp::kExp:    return Unary<Exp>;
    case ScalarOp::kLog:    return Unary<Log>;
    case ScalarOp::kSigmoid:return Unary<Sigmoid>;
    case ScalarOp::kErf:    return Unary<Erf>;
    case ScalarOp::kSin:    return Unary<Sine>;
    case ScalarOp::kCos:    return Unary<Cosine>;
    case ScalarOp::kTanh:   return Unary<Tanh>;
    case ScalarOp::kAdd:    return Binary<Plus>;
    case ScalarOp::kSub:    return Binary<Minus>;
    case ScalarOp::kMul:    return Binary<Times>;
    case ScalarOp::kDiv:    return Binary<Over>;
    case ScalarOp::kMin:    return Binary<Minimum>;
    case ScalarOp::kMax:    return Binary<Maximum>;
    case ScalarOp::kLess:   return Binary<IsLess, uint8_t>;
    case ScalarOp::kEqual:  return Binary<IsEqual, uint8_t>;
    case ScalarOp::kSelect: return Ternary<Select, float, uint8_t>;
    default:                return nullptr;
  }
  // clang-format on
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
    case Fused::kQuantizedSum:     return Binary<QuantizedSum, uint8_t, uint8_t>;
    case Fused::kErfGate:          return Unary<Gated<Fused::kErfGate>>;
    case Fused::kTanhGate:         return Unary<Gated<Fused::kTanhGate>>;
    case Fused::kSigmoidGate:      return Unary<Gated<Fused::kSigmoidGate>>;
    case Fused::kClampGate:        return Unary<Gated<Fused::kClampGate>>;
    case Fused::kLookUp:           return LookUp;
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
  return dtype == DType::kFloat32 ? TENSORRT_FOR_TARGET(target, FloatStep)(op) : nullptr;
}

StepFunction VectorCast(Target target, DType from, DType to) {
  return TENSORRT_FOR_TARGET(target, FindCast)(from, to);
}

}  // namespace tensorrt::cpu
#endif
