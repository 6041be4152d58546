// The C API's packed calls.

#include <algorithm>

#include "api/c/handles.h"
#include "base/error.h"

using namespace tensorrt;
using namespace tensorrt::c_api;

namespace {

PackedValue FromC(const tensorrt_value& value) {
  switch (value.type) {
    case TENSORRT_VALUE_NONE:
      return {};
    case TENSORRT_VALUE_INTEGER:
      return value.as.integer;
    case TENSORRT_VALUE_REAL:
      return value.as.real;
    case TENSORRT_VALUE_TEXT:
      return NotNull(value.as.text, "text");
    case TENSORRT_VALUE_POINTER:
      return value.as.pointer;
    case TENSORRT_VALUE_DEVICE:
      return value.as.device;
    case TENSORRT_VALUE_DTYPE:
      return value.as.dtype;
    case TENSORRT_VALUE_TENSOR:
      return NotNull(value.as.tensor, "tensor");
    case TENSORRT_VALUE_ARRAY:
      return ArrayOf(value.as.array);
    case TENSORRT_VALUE_FUNCTION:
      return NotNull(value.as.function, "function")->function;
    default:
      Fail(ErrorCode::kInvalidArgument, "an argument has the unknown type {}", value.type);
  }
}

const char* Duplicate(const std::string& text) {
  char* copy = new char[text.size() + 1];
  std::copy_n(text.c_str(), text.size() + 1, copy);
  return copy;
}

tensorrt_value ToC(const PackedValue& value) {
  if (value.Is<std::monostate>()) return {};
  if (value.Is<int64_t>()) return {TENSORRT_VALUE_INTEGER, {.integer = value.As<int64_t>()}};
  if (value.Is<double>()) return {TENSORRT_VALUE_REAL, {.real = value.As<double>()}};
  if (value.Is<void*>()) return {TENSORRT_VALUE_POINTER, {.pointer = value.As<void*>()}};
  if (value.Is<DLDevice>()) return {TENSORRT_VALUE_DEVICE, {.device = value.As<DLDevice>()}};
  if (value.Is<DLDataType>()) return {TENSORRT_VALUE_DTYPE, {.dtype = value.As<DLDataType>()}};
  if (value.Is<const DLTensor*>()) return {TENSORRT_VALUE_TENSOR, {.tensor = &value.AsTensor()}};
  if (value.Is<std::string>()) {
    return {TENSORRT_VALUE_TEXT, {.text = Duplicate(value.As<std::string>())}};
  }
  if (value.Is<NDArray>()) {
    return {TENSORRT_VALUE_ARRAY, {.array = new tensorrt_array{value.As<NDArray>()}}};
  }
  if (value.Is<PackedFunc>()) {
    return {TENSORRT_VALUE_FUNCTION, {.function = new tensorrt_function{value.As<PackedFunc>()}}};
  }
  Fail(ErrorCode::kUnsupported, "the function's result has no form in C");
}

}  // namespace

tensorrt_status tensorrt_function_call(const tensorrt_function* function,
                                       const tensorrt_value* args, int count,
                                       tensorrt_value* result) {
  tensorrt_value returned{};
  const tensorrt_status status = Guard([&] {
    const PackedFunc& callee = NotNull(function, "function")->function;
    if (count < 0) Fail(ErrorCode::kInvalidArgument, "the argument count {} is negative", count);
    std::vector<PackedValue> values(count);
    for (int i = 0; i < count; ++i) values[i] = FromC(NotNull(args, "args")[i]);
    const PackedValue value = callee.Call({values.data(), values.size()});
    if (result != nullptr) returned = ToC(value);
  });
  // Only now, since the result may be one of the arguments.
  if (result != nullptr) *result = returned;
  return status;
}

void tensorrt_function_release(tensorrt_function* function) { delete function; }

void tensorrt_value_release(tensorrt_value* result) {
  if (result == nullptr) return;
  if (result->type == TENSORRT_VALUE_TEXT) delete[] result->as.text;
  if (result->type == TENSORRT_VALUE_ARRAY) delete result->as.array;
  if (result->type == TENSORRT_VALUE_FUNCTION) delete result->as.function;
  *result = {};
}
