#pragma once

#include <tensorrt/ndarray.h>

#include <vector>

#include "backend/backend.h"

namespace tensorrt {

/// Runs one primitive now, for constant folding. `call` is static, in default formats, and every
/// input that is present is a constant. Returns the outputs on the backend's device.
std::vector<NDArray> Evaluate(const Call& call, const Backend& backend);

}  // namespace tensorrt
