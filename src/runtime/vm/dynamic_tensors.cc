#include "runtime/vm/dynamic_tensors.h"

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/scalar.h"

namespace tensorrt::vm {
namespace {

int64_t BytesOf(DType dtype, std::span<const int64_t> shape) {
  return CheckedMul(ElementCount(shape), SizeOf(dtype));
}

Ref<TensorObject> NewDenseTensor(DType dtype, std::span<const int64_t> shape, bool on_host,
                                 MemoryScope scope, Workspace& workspace) {
  const Footprint footprint = FootprintOf(shape, dtype, scope, /*is_dynamic=*/false, {});
  return ViewStorage(workspace.NewStorage(footprint, dtype, on_host), 0, dtype, shape, workspace);
}

}  // namespace

int64_t FetchInteger(const Ref<TensorObject>& tensor, Workspace& workspace) {
  if (tensor->region.on_host) return ReadInteger(*tensor);
  return ReadInteger(*CopyTo(tensor, /*to_host=*/true, MemoryScope::kGlobal, workspace));
}

void FetchShape(const Ref<TensorObject>& tensor, Workspace& workspace, Extents& shape) {
  const Ref<TensorObject> host = CopyTo(tensor, /*to_host=*/true, MemoryScope::kGlobal, workspace);
  const int64_t rank = host->shape.empty() ? 0 : host->shape[0];
  shape.clear();
  for (int64_t axis = 0; axis < rank; ++axis) shape.push_back(ReadInteger(*host, axis, rank));
}

Ref<TensorObject> NewIntegers(std::span<const int64_t> values, DType dtype, Workspace& workspace) {
  const int64_t count = std::ssize(values);
  Ref<TensorObject> tensor =
      NewDenseTensor(dtype, {&count, 1}, /*on_host=*/true, MemoryScope::kGlobal, workspace);
  for (int64_t i = 0; i < count; ++i) {
    StoreInteger(tensor->region.buffer.As<void>(), dtype, i, values[i]);
  }
  return tensor;
}

Ref<TensorObject> ViewStorage(const Ref<StorageObject>& storage, int64_t offset, DType dtype,
                              std::span<const int64_t> shape, Workspace& workspace) {
  Region region = storage->region;
  const int64_t bytes = BytesOf(dtype, shape);
  const AllocationCache::Allocation* whole = storage->allocation;
  bool fits = whole != nullptr ? offset == 0 : offset >= 0 && offset % workspace.Alignment() == 0;
  if (IsTexture(region.scope)) {
    fits &= whole->dtype == dtype && whole->extent == TextureExtentOf(shape, region.scope);
  }
  if (!fits || bytes > region.bytes - offset) {
    Fail(ErrorCode::kInvalidModel, "{}{} at offset {} does not fit its storage of {} bytes",
         NameOf(dtype), ToString(shape), offset, region.bytes);
  }
  region.buffer.offset += offset;
  region.bytes = bytes;
  Ref<TensorObject> tensor = workspace.NewTensor(region, dtype, shape);
  tensor->storage = storage;
  return tensor;
}

Ref<TensorObject> ReshapeTo(const TensorObject& tensor, std::span<const int64_t> shape,
                            Workspace& workspace) {
  if (BytesOf(tensor.dtype, shape) != tensor.region.bytes || IsTexture(tensor.region.scope)) {
    Fail(ErrorCode::kInvalidArgument, "cannot reshape {} in {} to {}", Describe(tensor),
         NameOf(tensor.region.scope), ToString(shape));
  }
  Ref<TensorObject> view = workspace.NewTensor(tensor.region, tensor.dtype, shape);
  view->storage = tensor.storage;
  return view;
}

Ref<TensorObject> CopyTo(const Ref<TensorObject>& tensor, bool to_host, MemoryScope scope,
                         Workspace& workspace) {
  if (tensor->region.on_host == to_host && tensor->region.scope == scope) return tensor;
  Ref<TensorObject> copy = NewDenseTensor(tensor->dtype, tensor->shape, to_host, scope, workspace);
  workspace.CopyWhole(tensor, *copy);
  if (to_host) workspace.Drain();
  if (!IsTexture(scope)) copy->strides = tensor->strides;
  return copy;
}

}  // namespace tensorrt::vm
