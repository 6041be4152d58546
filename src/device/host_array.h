#pragma once

#include <tensorrt/ndarray.h>

#include <cstdint>
#include <span>
#include <vector>

#include "base/dtype.h"
#include "base/extents.h"

// Arrays on the CPU, as constants and tests use them.

namespace tensorrt {

/// Uninitialised.
NDArray HostArray(Extents shape, DType dtype);

/// `values` are converted to `dtype`, and must be as many as the shape has elements.
NDArray HostArrayOfReals(Extents shape, DType dtype, std::span<const double> values);
NDArray HostArrayOfIntegers(Extents shape, DType dtype, std::span<const int64_t> values);

/// A CPU array of floats in another float dtype; itself if it has that one.
NDArray AsFloats(const NDArray& array, DType dtype);

/// Converted copies of an array of any dtype, on any device.
std::vector<double> ToReals(const NDArray& array);
std::vector<int64_t> ToIntegers(const NDArray& array);

/// The elements in place. `T` must match the array's dtype.
template <typename T>
std::span<T> Elements(const NDArray& array) {
  return {static_cast<T*>(array.GetNativePtr()), array.ByteSize() / sizeof(T)};
}

}  // namespace tensorrt
