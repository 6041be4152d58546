#pragma once

#include <cstdint>
#include <span>

#include "runtime/vm/bytecode.h"
#include "runtime/vm/objects.h"
#include "runtime/vm/workspace.h"

// Tensors whose sizes and shapes are other tensors' elements, and not expressions over symbols.

namespace tensorrt::vm {

/// Reads a tensor of one integer or bool, after fetching it if it is on the device.
int64_t FetchInteger(const Ref<TensorObject>& tensor, Workspace& workspace);

/// The same for a list of extents, where a scalar stands for the empty list.
void FetchShape(const Ref<TensorObject>& tensor, Workspace& workspace, Extents& shape);

Ref<TensorObject> NewIntegers(std::span<const int64_t> values, DType dtype, Workspace& workspace);

/// Throws unless the tensor fits a buffer from `offset`, or has the extent and dtype of a texture.
Ref<TensorObject> ViewStorage(const Ref<StorageObject>& storage, int64_t offset, DType dtype,
                              std::span<const int64_t> shape, Workspace& workspace);

/// Throws unless the tensor is in a buffer and has as many elements.
Ref<TensorObject> ReshapeTo(const TensorObject& tensor, std::span<const int64_t> shape,
                            Workspace& workspace);

/// The tensor itself if it lies there already. A copy to the host is complete on return.
Ref<TensorObject> CopyTo(const Ref<TensorObject>& tensor, bool to_host, MemoryScope scope,
                         Workspace& workspace);

}  // namespace tensorrt::vm
