#pragma once

#include <algorithm>
#include <cstdint>

#include "base/arithmetic.h"
#include "cpu/tiles/winograd.h"

// How a Winograd convolution is cut up, for the code that packs its filters and the code that runs.

namespace tensorrt::cpu {

inline constexpr int64_t kWinogradTaps = 9;
inline constexpr int64_t kBandChannels = kMaxPanelColumns;

/// The output channels in bands, none of which is narrower than a vector.
struct Bands {
  int64_t channels;
  int64_t lanes;

  int64_t Count() const { return CeilDiv(channels, kBandChannels); }
  int64_t Start(int64_t band) const {
    if (band == Count()) return channels;
    return std::min(band * kBandChannels, (channels - lanes) / lanes * lanes);
  }
};

/// The tiles along one axis of the output, numbered grid by grid.
struct TiledAxis {
  TiledAxis(int64_t output, int64_t dilation, int64_t tile_size)
      : grids(std::min(dilation, output)),
        per_grid(CeilDiv(CeilDiv(output, dilation), tile_size)),
        span(tile_size * std::min(dilation, output)) {}

  int64_t Count() const { return grids * per_grid; }
  int64_t Start(int64_t tile) const { return tile / per_grid + tile % per_grid * span; }

  int64_t grids;
  int64_t per_grid;
  int64_t span;
};

}  // namespace tensorrt::cpu
