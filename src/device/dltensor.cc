#include "device/dltensor.h"

#include <tensorrt/data_type.h>

#include <cstring>
#include <vector>

#include "base/arithmetic.h"
#include "base/dtype.h"
#include "base/error.h"
#include "base/extents.h"

namespace tensorrt {
namespace {

// The first axis from which on the elements are dense.
int FirstDenseAxis(const DLTensor& tensor) {
  if (tensor.strides == nullptr) return 0;
  int axis = tensor.ndim;
  for (int64_t dense_stride = 1; axis > 0; dense_stride *= tensor.shape[--axis]) {
    if (tensor.shape[axis - 1] != 1 && tensor.strides[axis - 1] != dense_stride) break;
  }
  return axis;
}

// Visits the dense runs of a CPU tensor in row-major order, as (address, bytes).
template <typename Visit>
void ForEachRun(const DLTensor& tensor, Visit visit) {
  if (ByteSizeOf(tensor) == 0) return;
  const int outer_rank = FirstDenseAxis(tensor);
  const int64_t element_bytes = SizeOf(tensor.dtype);
  const int64_t run_bytes = ElementCount(ShapeOf(tensor).subspan(outer_rank)) * element_bytes;
  const auto walk = [&](const auto& self, int axis, std::byte* address) -> void {
    if (axis == outer_rank) return visit(address, run_bytes);
    for (int64_t i = 0; i < tensor.shape[axis]; ++i) {
      self(self, axis + 1, address + i * tensor.strides[axis] * element_bytes);
    }
  };
  walk(walk, 0, HostAddress(tensor));
}

}  // namespace

int64_t ByteSizeOf(const DLTensor& tensor) {
  if (tensor.ndim < 0 || (tensor.ndim > 0 && tensor.shape == nullptr)) {
    Fail(ErrorCode::kInvalidArgument, "a tensor of rank {} has no valid shape", tensor.ndim);
  }
  if (SizeOf(tensor.dtype) == 0) {
    Fail(ErrorCode::kInvalidArgument, "the data type {} has no size", DataTypeName(tensor.dtype));
  }
  // DLPack packs such elements, so a byte for each would reach past the tensor's end.
  if (tensor.dtype.bits * tensor.dtype.lanes % 8 != 0 &&
      !SameDataType(tensor.dtype, kBoolDataType)) {
    Fail(ErrorCode::kUnsupported, "elements of the data type {} do not fill whole bytes",
         DataTypeName(tensor.dtype));
  }
  return CheckedMul(ElementCount(ShapeOf(tensor)), SizeOf(tensor.dtype));
}

bool IsDense(const DLTensor& tensor) {
  return tensor.strides == nullptr || ByteSizeOf(tensor) == 0 || FirstDenseAxis(tensor) == 0;
}

int64_t CheckCopy(const DLTensor* from, const DLTensor* to) {
  if (from == nullptr || to == nullptr) Fail(ErrorCode::kInvalidArgument, "copy: a null tensor");
  const int64_t bytes = ByteSizeOf(*from);
  if (bytes != ByteSizeOf(*to)) {
    Fail(ErrorCode::kInvalidArgument, "copy: the source {} has {} bytes but the target {} has {}",
         ToString(ShapeOf(*from)), bytes, ToString(ShapeOf(*to)), ByteSizeOf(*to));
  }
  for (const DLTensor* tensor : {from, to}) {
    const char* role = tensor == from ? "source" : "target";
    if (bytes > 0 && tensor->data == nullptr) {
      Fail(ErrorCode::kInvalidArgument, "copy: the {} has no data", role);
    }
    if (tensor->byte_offset > static_cast<uint64_t>(INT64_MAX - bytes)) {
      Fail(ErrorCode::kInvalidArgument, "copy: the {}'s byte offset {} is out of range", role,
           tensor->byte_offset);
    }
    if (!IsHost(tensor->device) && !IsDense(*tensor)) {
      Fail(ErrorCode::kUnsupported, "copy: the {} on {} is strided; only CPU tensors may be", role,
           DeviceName(tensor->device));
    }
  }
  return bytes;
}

void GatherStrided(const DLTensor& from, void* dense) {
  ForEachRun(from, [next = static_cast<std::byte*>(dense)](std::byte* run, int64_t bytes) mutable {
    std::memmove(next, run, bytes);
    next += bytes;
  });
}

void ScatterStrided(const void* dense, const DLTensor& to) {
  const auto* next = static_cast<const std::byte*>(dense);
  ForEachRun(to, [&next](std::byte* run, int64_t bytes) {
    std::memmove(run, next, bytes);
    next += bytes;
  });
}

void CopyTensor(const DLTensor& from, const DLTensor& to, StreamHandle stream) {
  DLTensor target = to;
  // The devices of one RPC server share a DeviceAPI, which copies among them in place.
  if (IsHost(from.device) || IsHost(to.device) ||
      DeviceAPI::Get(from.device) == DeviceAPI::Get(to.device)) {
    DeviceAPI::Get(IsHost(from.device) ? to.device : from.device)
        ->CopyDataFromTo(&from, &target, stream);
    return;
  }
  std::vector<std::byte> staging(CheckCopy(&from, &to));
  DLTensor middle{staging.data(), kHost, from.ndim, from.dtype, from.shape, nullptr, 0};
  DeviceAPI::Get(from.device)->CopyDataFromTo(&from, &middle);
  DeviceAPI::Get(to.device)->CopyDataFromTo(&middle, &target);
}

}  // namespace tensorrt
