#pragma once

#include <tensorrt/dlpack.h>
#include <tensorrt/export.h>

#include <string>
#include <string_view>

namespace tensorrt {

/// One byte per element, under DLPack's `kDLBool` code, which headers before 0.8 lack.
/// TVM's spelling, an unsigned integer of one bit, is accepted as the same type.
inline constexpr DLDataType kBoolDataType{6, 8, 1};

/// "float32", "bfloat16", "uint8", "bool" and so on.
TENSORRT_API std::string DataTypeName(DLDataType dtype);

/// The inverse of `DataTypeName`. Throws for an unknown name.
TENSORRT_API DLDataType ParseDataType(std::string_view name);

}  // namespace tensorrt
