#pragma once

#include <tensorrt/ndarray.h>

#include "backend/backend.h"

namespace tensorrt {

/// A host array on `device`: itself if it is there already, otherwise a copy.
NDArray MoveTo(const NDArray& host, DLDevice device, MemoryScope scope = MemoryScope::kGlobal);

/// Makes the array that `WeightPacker::Pack` describes.
NDArray PackOn(DLDevice device, const Packing& packing, FunctionRef<void(void*)> fill);

/// Uninitialised; undefined for no bytes.
NDArray AllocateBytes(int64_t bytes, DLDevice device);

/// Null for an undefined or empty array.
Buffer BufferOf(const NDArray& array);

}  // namespace tensorrt
