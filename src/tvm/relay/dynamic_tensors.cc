#include "tvm/relay/dynamic_tensors.h"

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/scalar.h"

namespace tensorrt::tvm::relay {
namespace {

int64_t BytesOf(DType dtype, std::span<const int64_t> shape) {
  return CheckedMul(ElementCount(shape), SizeOf(dtype));
}

vm::Ref<vm::TensorObject> NewDenseTensor(DType dtype, std::span<const int64_t> shape, bool on_host,
                                         MemoryScope scope, vm::Workspace& workspace) {
  const vm::Footprint footprint = vm::FootprintOf(shape, dtype, scope, /*is_dynamic=*/false, {});
  return ViewStorage(workspace.NewStorage(footprint, dtype, on_host), 0, dtype, shape, workspace);
}

}  // namespace

int64_t FetchInteger(const vm::Ref<vm::TensorObject>& tensor, vm::Workspace& workspace) {
  if (tensor->region.on_host) return vm::ReadInteger(*tensor);
  return vm::ReadInteger(*CopyTo(tensor, /*to_host=*/true, MemoryScope::kGlobal, workspace));
}

void FetchShape(const vm::Ref<vm::TensorObject>& tensor, vm::Workspace& workspace, Extents& shape) {
  const vm::Ref<vm::TensorObject> host =
      CopyTo(tensor, /*to_host=*/true, MemoryScope::kGlobal, workspace);
  const int64_t rank = host->shape.empty() ? 0 : host->shape[0];
  shape.clear();
  for (int64_t axis = 0; axis < rank; ++axis) shape.push_back(vm::ReadInteger(*host, axis, rank));
}

vm::Ref<vm::TensorObject> NewIntegers(std::span<const int64_t> values, DType dtype,
                                      vm::Workspace& workspace) {
  const int64_t count = std::ssize(values);
  vm::Ref<vm::TensorObject> tensor =
      NewDenseTensor(dtype, {&count, 1}, /*on_host=*/true, MemoryScope::kGlobal, workspace);
  for (int64_t i = 0; i < count; ++i) {
    StoreInteger(tensor->region.buffer.As<void>(), dtype, i, values[i]);
  }
  return tensor;
}

vm::Ref<vm::TensorObject> ViewStorage(const vm::Ref<vm::StorageObject>& storage, int64_t offset,
                                      DType dtype, std::span<const int64_t> shape,
                                      vm::Workspace& workspace) {
  vm::Region region = storage->region;
  const int64_t bytes = BytesOf(dtype, shape);
  const vm::AllocationCache::Allocation* whole = storage->allocation;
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
  vm::Ref<vm::TensorObject> tensor = workspace.NewTensor(region, dtype, shape);
  tensor->storage = storage;
  return tensor;
}

vm::Ref<vm::TensorObject> ReshapeTo(const vm::TensorObject& tensor, std::span<const int64_t> shape,
                                    vm::Workspace& workspace) {
  if (BytesOf(tensor.dtype, shape) != tensor.region.bytes || IsTexture(tensor.region.scope)) {
    Fail(ErrorCode::kInvalidArgument, "cannot reshape {} in {} to {}", vm::Describe(tensor),
         NameOf(tensor.region.scope), ToString(shape));
  }
  vm::Ref<vm::TensorObject> view = workspace.NewTensor(tensor.region, tensor.dtype, shape);
  view->storage = tensor.storage;
  return view;
}

vm::Ref<vm::TensorObject> CopyTo(const vm::Ref<vm::TensorObject>& tensor, bool to_host,
                                 MemoryScope scope, vm::Workspace& workspace) {
  if (tensor->region.on_host == to_host && tensor->region.scope == scope) return tensor;
  vm::Ref<vm::TensorObject> copy =
      NewDenseTensor(tensor->dtype, tensor->shape, to_host, scope, workspace);
  workspace.CopyWhole(tensor, *copy);
  if (to_host) workspace.Drain();
  if (!IsTexture(scope)) copy->strides = tensor->strides;
  return copy;
}

}  // namespace tensorrt::tvm::relay
