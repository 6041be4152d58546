#pragma once

#include "opencl/dispatch.h"
#include "opencl/products/tiles.h"

// The second half of a NormalizedMatMul: see kernels/product_normalize.cl.

namespace tensorrt::opencl::products {

/// Whether the device can run the call, and should be faster than with two launches.
bool NormPaysOff(const DeviceInfo& info, const Call& call);

/// Whether a work-group of this tile can hold its rows in registers.
bool CanNormalize(const Tile& tile, const Call& call);

void DefineNorm(ProgramSource& source, const Tile& tile, const Call& call);

/// Passes NORM_PARAMETERS.
void PassNorm(Dispatch& dispatch, const Call& call);

}  // namespace tensorrt::opencl::products
