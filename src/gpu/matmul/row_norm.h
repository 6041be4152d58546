#pragma once

#include <vector>

#include "gpu/dispatch.h"
#include "gpu/matmul/normalized_matmul.h"
#include "gpu/matmul/tiles.h"

// The second half of a NormalizedMatMul: see product_normalize.cl.

namespace tensorrt::gpu {

/// Whether the device can run the call, and should be faster than with two launches.
bool NormPaysOff(const DeviceInfo& info, const Call& call);

/// Whether the call has a norm, and a work-group of this tile can hold its rows in registers.
bool CanNormalize(const Tile& tile, const Call& call);

/// Keeps the tiles that can normalise and, as a last resort, the one that needs the least.
void KeepTilesForNorm(std::vector<Tile>& tiles, const Call& call);

/// For a tile that cannot normalise.
void AddSeparateNorm(DispatchList& launch, const Call& call);

void DefineNorm(Program& source, const Tile& tile, const Call& call);

/// Passes NORM_PARAMETERS.
void PassNorm(Dispatch& dispatch, const Call& call);

}  // namespace tensorrt::gpu
