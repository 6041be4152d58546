#include "runtime/vm/objects.h"

#include "base/error.h"
#include "base/scalar.h"

namespace tensorrt::vm {
namespace {

void RequireHostIntegers(const TensorObject& tensor, int64_t count) {
  const Region& region = tensor.region;
  if (region.on_host && !IsFloat(tensor.dtype) && region.bytes == count * SizeOf(tensor.dtype)) {
    return;
  }
  Fail(ErrorCode::kInvalidArgument, "needs {} integer or bool element(s) on the host, but got {}{}",
       count, Describe(tensor), region.on_host ? "" : " on the device");
}

}  // namespace

void ThrowWrongKind() {
  Fail(ErrorCode::kInvalidModel, "a register holds the wrong kind of object");
}

std::string Describe(const TensorObject& tensor) {
  return fmt::format("{}{}", NameOf(tensor.dtype), ToString(tensor.shape));
}

int64_t ReadInteger(const TensorObject& tensor, int64_t index, int64_t count) {
  RequireHostIntegers(tensor, count);
  return LoadInteger(tensor.region.buffer.As<void>(), tensor.dtype, index);
}

void WriteInteger(const TensorObject& tensor, int64_t value) {
  RequireHostIntegers(tensor, 1);
  if (!tensor.region.is_writable) Fail(ErrorCode::kInvalidModel, "the result is read-only");
  StoreInteger(tensor.region.buffer.As<void>(), tensor.dtype, 0, value);
}

}  // namespace tensorrt::vm
