#include "base/scalar.h"

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstring>

namespace tensorrt {
namespace {

template <typename T>
T Load(const void* data, int64_t index) {
  T value;
  std::memcpy(&value, static_cast<const std::byte*>(data) + index * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
void Store(void* data, int64_t index, T value) {
  std::memcpy(static_cast<std::byte*>(data) + index * sizeof(T), &value, sizeof(T));
}

int64_t Truncate(double value) {
  if (std::isnan(value)) return 0;
  if (value >= 0x1p63) return INT64_MAX;
  return value <= -0x1p63 ? INT64_MIN : static_cast<int64_t>(value);
}

}  // namespace

float HalfToFloat(uint16_t bits) {
  const uint32_t magnitude = bits & 0x7FFFu;
  // Moved into place, the exponent is too small by the difference of the two biases.
  const float value = magnitude >= 0x7C00u ? std::bit_cast<float>(magnitude << 13 | 0x7F800000u)
                      : magnitude < 0x400u ? static_cast<float>(magnitude) * 0x1p-24f
                                           : std::bit_cast<float>(magnitude << 13) * 0x1p112f;
  return (bits & 0x8000u) != 0 ? -value : value;
}

uint16_t FloatToHalf(float value) {
  const uint32_t sign = std::bit_cast<uint32_t>(value) >> 16 & 0x8000u;
  const float magnitude = std::fabs(value);
  if (std::isnan(value)) return sign | 0x7E00u;
  if (magnitude >= 65520.0f) return sign | 0x7C00u;
  if (magnitude < 0x1p-14f) {
    // Next to 0.5, floats are as far apart as subnormal halves, so the addition does the rounding.
    return sign | (std::bit_cast<uint32_t>(magnitude + 0.5f) - std::bit_cast<uint32_t>(0.5f));
  }
  const uint32_t bits = std::bit_cast<uint32_t>(magnitude) - (112u << 23);
  return sign | (bits + 0xFFFu + (bits >> 13 & 1)) >> 13;
}

float BFloat16ToFloat(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

uint16_t FloatToBFloat16(float value) {
  const uint32_t bits = std::bit_cast<uint32_t>(value);
  if (std::isnan(value)) return bits >> 16 | 0x40u;
  return (bits + 0x7FFFu + (bits >> 16 & 1)) >> 16;
}

double LoadReal(const void* data, DType dtype, int64_t index) {
  switch (dtype) {
    case DType::kFloat32:
      return Load<float>(data, index);
    case DType::kFloat64:
      return Load<double>(data, index);
    case DType::kFloat16:
      return HalfToFloat(Load<uint16_t>(data, index));
    case DType::kBFloat16:
      return BFloat16ToFloat(Load<uint16_t>(data, index));
    case DType::kUInt64:
      return static_cast<double>(Load<uint64_t>(data, index));
    default:
      return static_cast<double>(LoadInteger(data, dtype, index));
  }
}

int64_t LoadInteger(const void* data, DType dtype, int64_t index) {
  switch (dtype) {
    case DType::kInt8:
      return Load<int8_t>(data, index);
    case DType::kInt16:
      return Load<int16_t>(data, index);
    case DType::kInt32:
      return Load<int32_t>(data, index);
    case DType::kInt64:
    case DType::kUInt64:
      return Load<int64_t>(data, index);
    case DType::kUInt8:
      return Load<uint8_t>(data, index);
    case DType::kUInt16:
      return Load<uint16_t>(data, index);
    case DType::kUInt32:
      return Load<uint32_t>(data, index);
    case DType::kBool:
      return Load<uint8_t>(data, index) != 0 ? 1 : 0;
    default:
      return Truncate(LoadReal(data, dtype, index));
  }
}

void StoreReal(void* data, DType dtype, int64_t index, double value) {
  switch (dtype) {
    case DType::kFloat32:
      return Store(data, index, static_cast<float>(value));
    case DType::kFloat64:
      return Store(data, index, value);
    case DType::kFloat16:
      return Store(data, index, FloatToHalf(static_cast<float>(value)));
    case DType::kBFloat16:
      return Store(data, index, FloatToBFloat16(static_cast<float>(value)));
    case DType::kBool:
      return Store<uint8_t>(data, index, value != 0 ? 1 : 0);
    case DType::kUInt64:
      if (value >= 0x1p63)
        return Store(data, index, value < 0x1p64 ? static_cast<uint64_t>(value) : UINT64_MAX);
      [[fallthrough]];
    default:
      return StoreInteger(data, dtype, index, Truncate(value));
  }
}

void StoreInteger(void* data, DType dtype, int64_t index, int64_t value) {
  if (!IsInteger(dtype)) return StoreReal(data, dtype, index, static_cast<double>(value));
  switch (SizeOf(dtype)) {
    case 1:
      return Store(data, index, static_cast<uint8_t>(value));
    case 2:
      return Store(data, index, static_cast<uint16_t>(value));
    case 4:
      return Store(data, index, static_cast<uint32_t>(value));
    default:
      return Store(data, index, value);
  }
}

}  // namespace tensorrt
