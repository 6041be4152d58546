#pragma once

#include <dlpack/dlpack.h>

#include <cstdint>
#include <string_view>

namespace tensorrt {

/// The element types that graphs compute with. Plan files store these numbers: only append.
enum class DType : uint8_t {
  kFloat32,
  kFloat64,
  kFloat16,
  kBFloat16,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kBool,  ///< One byte, 0 or 1.
};
inline constexpr int kDTypeCount = 13;

constexpr bool IsFloat(DType dtype) { return dtype <= DType::kBFloat16; }
constexpr bool IsSigned(DType dtype) { return dtype >= DType::kInt8 && dtype <= DType::kInt64; }
constexpr bool IsUnsigned(DType dtype) { return dtype >= DType::kUInt8 && dtype <= DType::kUInt64; }
constexpr bool IsInteger(DType dtype) { return IsSigned(dtype) || IsUnsigned(dtype); }
constexpr bool IsByte(DType dtype) { return dtype == DType::kInt8 || dtype == DType::kUInt8; }

int64_t SizeOf(DType dtype);
std::string_view NameOf(DType dtype);
DLDataType ToDLDataType(DType dtype);

/// Throws for a type that is not in the list above.
DType ToDType(DLDataType dtype);

/// These two take any DLPack type, and treat both spellings of bool alike.
int64_t SizeOf(DLDataType dtype);
bool SameDataType(DLDataType a, DLDataType b);

}  // namespace tensorrt
