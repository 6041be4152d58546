#pragma once

#include <cstdint>
#include <span>

#include "runtime/vm/bytecode.h"
#include "runtime/vm/objects.h"
#include "runtime/vm/workspace.h"

// Tensors whose sizes and shapes are other tensors' elements, and not expressions over symbols.

namespace tensorrt::tvm::relay {

/// Reads a tensor of one integer or bool, after fetching it if it is on the device.
int64_t FetchInteger(const vm::Ref<vm::TensorObject>& tensor, vm::Workspace& workspace);

/// The same for a list of extents, where a scalar stands for the empty list.
void FetchShape(const vm::Ref<vm::TensorObject>& tensor, vm::Workspace& workspace, Extents& shape);

vm::Ref<vm::TensorObject> NewIntegers(std::span<const int64_t> values, DType dtype,
                                      vm::Workspace& workspace);

/// Throws unless the tensor fits a buffer from `offset`, or has the extent and dtype of a texture.
vm::Ref<vm::TensorObject> ViewStorage(const vm::Ref<vm::StorageObject>& storage, int64_t offset,
                                      DType dtype, std::span<const int64_t> shape,
                                      vm::Workspace& workspace);

/// Throws unless the tensor is in a buffer and has as many elements.
vm::Ref<vm::TensorObject> ReshapeTo(const vm::TensorObject& tensor, std::span<const int64_t> shape,
                                    vm::Workspace& workspace);

/// The tensor itself if it lies there already. A copy to the host is complete on return.
vm::Ref<vm::TensorObject> CopyTo(const vm::Ref<vm::TensorObject>& tensor, bool to_host,
                                 MemoryScope scope, vm::Workspace& workspace);

}  // namespace tensorrt::tvm::relay
