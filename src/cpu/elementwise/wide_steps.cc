// The steps of 64-bit numbers and of bool, which every other dtype can fall back on.

#include <cmath>

#include "base/scalar.h"
#include "cpu/elementwise/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorrt::cpu::HWY_NAMESPACE {
namespace {

template <typename T>
BlockFunction Select() {
  const auto choose = [](uint8_t condition, T yes, T no) { return condition != 0 ? yes : no; };
  return MapBlocks<decltype(choose), T, 3>;
}

int64_t Truncated(double x) {
  return std::fabs(x) < 0x1p63 ? static_cast<int64_t>(x)
         : x > 0               ? INT64_MAX
         : x < 0               ? INT64_MIN
                               : 0;
}

// Few processors have vectors that convert to int64, but most floats fit in int32.
void TruncateFloats(const void* in, const void*, const void*, void* out, int64_t blocks) {
  const auto* from = static_cast<const float*>(in);
  auto* to = static_cast<int64_t*>(out);
  for (int64_t i = 0; i < blocks * kBlock; i += kLanes) {
    const Floats x = LoadAll(from + i);
    if (HWY_LIKELY(AllTrue(FloatTag(), Lt(Abs(x), Splat(0x1p31f))))) {
      const hn::Repartition<int64_t, IntTag> d;
      const Ints whole = ConvertTo(IntTag(), x);
      StoreU(PromoteTo(d, LowerHalf(whole)), d, to + i);
      StoreU(PromoteTo(d, UpperHalf(hn::Half<IntTag>(), whole)), d, to + i + kLanes / 2);
    } else {
      for (int64_t j = i; j < i + kLanes; ++j) to[j] = Truncated(from[j]);
    }
  }
}

// Likewise the other way.
void ToFloats(const void* in, const void*, const void*, void* out, int64_t blocks) {
  const auto* from = static_cast<const int64_t*>(in);
  auto* to = static_cast<float*>(out);
  const IntTag d;
  const hn::Repartition<int64_t, IntTag> wide;
  for (int64_t i = 0; i < blocks * kBlock; i += kLanes) {
    const Ints first = BitCast(d, LoadU(wide, from + i));
    const Ints second = BitCast(d, LoadU(wide, from + i + kLanes / 2));
    const Ints low = ConcatEven(d, second, first);
    if (HWY_LIKELY(AllTrue(d, Eq(ConcatOdd(d, second, first), BroadcastSignBit(low))))) {
      StoreAll(ConvertTo(FloatTag(), low), to + i);
    } else {
      for (int64_t j = i; j < i + kLanes; ++j)
        to[j] = static_cast<float>(static_cast<double>(from[j]));
    }
  }
}

uint64_t Power(uint64_t base, uint64_t exponent) {
  uint64_t result = 1;
  for (; exponent != 0; exponent /= 2, base *= base) {
    if (exponent % 2 != 0) result *= base;
  }
  return result;
}

int64_t SignedPower(int64_t base, int64_t exponent) {
  return exponent < 0 && base != 1 && base != -1 ? 0 : static_cast<int64_t>(Power(base, exponent));
}

int64_t Negated(int64_t x) { return ScalarProduct<int64_t>(x, -1); }

// clang-format off
BlockFunction RealStep(ScalarOp op) {
  using T = double;
  switch (op) {
    case ScalarOp::kNeg:     return Unary<T>([](T x) { return -x; });
    case ScalarOp::kAbs:     return Unary<T>([](T x) { return std::fabs(x); });
    case ScalarOp::kSign:    return Unary<T>([](T x) { return x > 0 ? 1 : x < 0 ? -1 : x; });
    case ScalarOp::kFloor:   return Unary<T>([](T x) { return std::floor(x); });
    case ScalarOp::kCeil:    return Unary<T>([](T x) { return std::ceil(x); });
    case ScalarOp::kRound:   return Unary<T>([](T x) { return std::nearbyint(x); });
    case ScalarOp::kSqrt:    return Unary<T>([](T x) { return std::sqrt(x); });
    case ScalarOp::kExp:     return Unary<T>([](T x) { return std::exp(x); });
    case ScalarOp::kExpm1:   return Unary<T>([](T x) { return std::expm1(x); });
    case ScalarOp::kLog:     return Unary<T>([](T x) { return std::log(x); });
    case ScalarOp::kLog1p:   return Unary<T>([](T x) { return std::log1p(x); });
    case ScalarOp::kSigmoid: return Unary<T>([](T x) { return 1 / (1 + std::exp(-x)); });
    case ScalarOp::kErf:     return Unary<T>([](T x) { return std::erf(x); });
    case ScalarOp::kSin:     return Unary<T>([](T x) { return std::sin(x); });
    case ScalarOp::kCos:     return Unary<T>([](T x) { return std::cos(x); });
    case ScalarOp::kTan:     return Unary<T>([](T x) { return std::tan(x); });
    case ScalarOp::kAsin:    return Unary<T>([](T x) { return std::asin(x); });
    case ScalarOp::kAcos:    return Unary<T>([](T x) { return std::acos(x); });
    case ScalarOp::kAtan:    return Unary<T>([](T x) { return std::atan(x); });
    case ScalarOp::kSinh:    return Unary<T>([](T x) { return std::sinh(x); });
    case ScalarOp::kCosh:    return Unary<T>([](T x) { return std::cosh(x); });
    case ScalarOp::kTanh:    return Unary<T>([](T x) { return std::tanh(x); });
    case ScalarOp::kAsinh:   return Unary<T>([](T x) { return std::asinh(x); });
    case ScalarOp::kAcosh:   return Unary<T>([](T x) { return std::acosh(x); });
    case ScalarOp::kAtanh:   return Unary<T>([](T x) { return std::atanh(x); });
    case ScalarOp::kAdd:     return Binary<T>([](T a, T b) { return a + b; });
    case ScalarOp::kSub:     return Binary<T>([](T a, T b) { return a - b; });
    case ScalarOp::kMul:     return Binary<T>([](T a, T b) { return a * b; });
    case ScalarOp::kDiv:     return Binary<T>([](T a, T b) { return a / b; });
    case ScalarOp::kRem:     return Binary<T>([](T a, T b) { return std::fmod(a, b); });
    case ScalarOp::kPow:     return Binary<T>([](T a, T b) { return std::pow(a, b); });
    default:                 return OrderStep<T>(op);
  }
}

BlockFunction UnsignedStep(ScalarOp op) {
  using T = uint64_t;
  switch (op) {
    case ScalarOp::kAbs:        return Cast<T, T>();
    case ScalarOp::kSign:       return Unary<T>([](T x) -> T { return x != 0; });
    case ScalarOp::kDiv:        return Binary<T>([](T a, T b) { return b == 0 ? 0 : a / b; });
    case ScalarOp::kRem:        return Binary<T>([](T a, T b) { return b == 0 ? 0 : a % b; });
    case ScalarOp::kPow:        return Binary<T>([](T a, T b) { return Power(a, b); });
    case ScalarOp::kShiftLeft:  return Binary<T>([](T a, T b) { return b < 64 ? a << b : 0; });
    case ScalarOp::kShiftRight: return Binary<T>([](T a, T b) { return b < 64 ? a >> b : 0; });
    default:
      const BlockFunction ordered = OrderStep<T>(op);
      return ordered != nullptr ? ordered : BitStep<T>(op);
  }
}

BlockFunction SignedStep(ScalarOp op) {
  using T = int64_t;
  switch (op) {
    case ScalarOp::kAbs:  return Unary<T>([](T x) { return x < 0 ? Negated(x) : x; });
    case ScalarOp::kSign: return Unary<T>([](T x) -> T { return (x > 0) - (x < 0); });
    case ScalarOp::kPow:  return Binary<T>([](T a, T b) { return SignedPower(a, b); });
    case ScalarOp::kRem:  return Binary<T>([](T a, T b) { return b == 0 || b == -1 ? 0 : a % b; });
    case ScalarOp::kDiv:
      return Binary<T>([](T a, T b) { return b == 0 ? 0 : b == -1 ? Negated(a) : a / b; });
    default:
      const BlockFunction ordered = OrderStep<T>(op);
      return ordered != nullptr ? ordered : UnsignedStep(op);
  }
}

BlockFunction CastToInt64(DType from) {
  switch (from) {
    case DType::kInt8:    return Cast<int8_t, int64_t>();
    case DType::kInt16:   return Cast<int16_t, int64_t>();
    case DType::kInt32:   return Cast<int32_t, int64_t>();
    case DType::kUInt8:   return Cast<uint8_t, int64_t>();
    case DType::kUInt16:  return Cast<uint16_t, int64_t>();
    case DType::kUInt32:  return Cast<uint32_t, int64_t>();
    case DType::kBool:    return Unary<uint8_t>([](uint8_t x) -> int64_t { return x != 0; });
    case DType::kFloat32: return TruncateFloats;
    case DType::kFloat64: return Unary<double>([](double x) { return Truncated(x); });
    default:              return nullptr;
  }
}
// clang-format on

BlockFunction FindStep(ScalarOp op, DType dtype) {
  if (op == ScalarOp::kSelect) {
    return VisitWidth(SizeOf(dtype), []<typename T>(T) { return Select<T>(); });
  }
  if (dtype == DType::kFloat64) return RealStep(op);
  if (dtype == DType::kInt64) return SignedStep(op);
  if (dtype == DType::kUInt64) return UnsignedStep(op);
  return dtype == DType::kBool ? LogicStep(op) : nullptr;
}

BlockFunction FindCast(DType from, DType to) {
  using enum DType;
  if (from == to) return VisitWidth(SizeOf(to), []<typename T>(T) { return Cast<T, T>(); });
  if (to == kInt64) return CastToInt64(from);
  if (from == kInt64 && IsInteger(to)) {
    return VisitWidth(SizeOf(to), []<typename T>(T) { return Cast<uint64_t, T>(); });
  }
  if (from == kInt64 && to == kBool) return Cast<int64_t, bool>();
  if (from == kInt64 && to == kFloat64) return Cast<int64_t, double>();
  if (from == kInt64 && to == kFloat32) return ToFloats;
  if (from == kUInt64 && to == kFloat64) return Cast<uint64_t, double>();
  if (from == kFloat64 && to == kUInt64) {
    return Unary<double>([](double x) {
      uint64_t integer = 0;
      StoreReal(&integer, kUInt64, 0, x);
      return integer;
    });
  }
  if (from == kFloat64 && to == kBool) return Cast<double, bool>();
  if (from == kFloat64 && to == kFloat32) return Cast<double, float>();
  if (from == kFloat32 && to == kFloat64) return Cast<float, double>();
  if (from == kFloat32 && to == kFloat16) {
    return Unary<float>([](float x) { return FloatToHalf(x); });
  }
  if (from == kFloat32 && to == kBFloat16) {
    return Unary<float>([](float x) { return FloatToBFloat16(x); });
  }
  if (from == kFloat16 && to == kFloat32) {
    return Unary<uint16_t>([](uint16_t bits) { return HalfToFloat(bits); });
  }
  if (from == kBFloat16 && to == kFloat32) {
    return Unary<uint16_t>([](uint16_t bits) { return BFloat16ToFloat(bits); });
  }
  return nullptr;
}

}  // namespace
}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

namespace tensorrt::cpu {

BlockFunction WideStep(ScalarOp op, DType dtype) { return HWY_NAMESPACE::FindStep(op, dtype); }
BlockFunction WideCast(DType from, DType to) { return HWY_NAMESPACE::FindCast(from, to); }

}  // namespace tensorrt::cpu
