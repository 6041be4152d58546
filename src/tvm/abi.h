#pragma once

#include <dlpack/dlpack.h>
#include <tensorrt/data_type.h>

#include <cstdint>
#include "graph/graph.h"

// The calling convention of the code that TVM generated up to version 0.20.

namespace tensorrt::tvm {

inline constexpr ForeignNeeds kKernelNeeds{"TVM", 64, true};

union ArgumentValue {
  int64_t integer;
  double real;
  void* pointer;
  const char* text;
  DLDataType dtype;
  DLDevice device;
};

enum TypeCode : int {
  kIntegerCode = 0,
  kUnsignedCode = 1,
  kRealCode = 2,
  kPointerCode = 3,
  kNullCode = 4,
  kDataTypeCode = 5,
  kDeviceCode = 6,
  kTensorCode = 7,
  kTextCode = 11,
  kArrayCode = 13,
  kBoolCode = 15,
};

/// Returns 0 on success.
using Function = int (*)(ArgumentValue* values, int* codes, int count, ArgumentValue* result,
                         int* result_code, void* resource);

struct Argument {
  ArgumentValue value{};
  int code = kNullCode;
};

struct ArgumentList {
  ArgumentValue* values = nullptr;
  int* codes = nullptr;
  int count = 0;
};

/// What each task of a parallel launch is told.
struct TaskGroup {
  void* barrier = nullptr;
  int32_t tasks = 0;
};

using Task = int (*)(int index, TaskGroup* group, void* data);

/// TVM spells bool as an unsigned integer of one bit.
constexpr DLDataType AsTvmType(DLDataType dtype) {
  return dtype.code == kBoolDataType.code ? DLDataType{kDLUInt, 1, 1} : dtype;
}

/// What generated code assumes of every host address, without checking.
inline constexpr uint64_t kAlignment = 64;

}  // namespace tensorrt::tvm
