#pragma once

#include <tensorrt/ndarray.h>

#include "graph/tensor_type.h"

// Format conversions on the host, for constants and for inspection. Runs use Convert kernels.

namespace tensorrt {

/// A plain CPU array in `format`, with zeros in the padding. The scope is ignored.
NDArray ToStoredFormat(const NDArray& plain, const Format& format);

/// The inverse, for a tensor of the static `type`.
NDArray FromStoredFormat(const NDArray& stored, const TensorType& type, const Format& format);

}  // namespace tensorrt
