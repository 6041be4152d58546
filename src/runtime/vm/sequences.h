#pragma once

#include <cstdint>

#include "runtime/vm/objects.h"
#include "runtime/vm/workspace.h"

// Lists of tensors, as op::Sequence defines them. A null position is the default one.

namespace tensorrt::vm {

void Insert(ListObject& list, const Ref<TensorObject>& tensor, const TensorObject* position);
void Erase(ListObject& list, const TensorObject* position);
const Ref<TensorObject>& At(const ListObject& list, const TensorObject& position);

/// The extent along `axis` of the tensors joined along `joined_axis`; 0 if there are none.
int64_t JoinedExtent(const ListObject& list, size_t joined_axis, size_t axis);

/// Throws unless the tensors, joined along `axis`, have the dtype and shape of `result`.
void Join(const ListObject& list, size_t axis, const TensorObject& result, Workspace& workspace);

/// Throws unless the tensor has that axis.
int64_t ExtentOf(const TensorObject& tensor, size_t axis);

}  // namespace tensorrt::vm
