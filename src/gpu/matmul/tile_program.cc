#include "gpu/matmul/tiles.h"
#include "gpu/program.h"

namespace tensorrt::gpu {
namespace {

// Whether a lane of a tensor core can take its eight channels with one load.
bool HasWideData(const Problem& problem) {
  const Geometry& g = problem.geometry;
  return (problem.data.half || problem.IsQuantized()) && !problem.gated &&
         problem.data.whole_slices && g.slices.value % 2 == 0 && g.data.slice.x == 4 &&
         g.data.pixel.x % 8 == 0 && (g.parts == 1 || g.data.part.x % 8 == 0);
}

}  // namespace

// Each program gets only the slots that it uses, so that more nodes share it.
Program SourceFor(Problem problem, const Tile& tile) {
  // A product that is split is bound by waiting, not by the tests that a window adds.
  const bool is_convolution = problem.geometry.extent.x > 0;
  if (is_convolution && problem.window_axes == 0 && tile.splits > 1 && !tile.CanShrink()) {
    problem.window_axes = 2;
  }
  static constexpr const char* kFiles[] = {"product_direct", "product_tiled", "product_depthwise",
                                           "product_mma", "product_wgmma"};
  Program source = SourceFor(kFiles[static_cast<int>(tile.algorithm)], problem);
  source.Define("ROWS", tile.rows)
      .Define("SLICES", tile.slices)
      .Define("SPLIT_SUMS", tile.splits > 1);
  if (!tile.CanShrink() || tile.splits > 1) source.Define("THREADS", tile.Threads());
  if (!tile.CanShrink()) {
    source.Define("ROW_LANES", tile.row_lanes)
        .Define("COLUMN_LANES", tile.column_lanes)
        .Define("SPLITS", tile.splits)
        .Define(tile.algorithm == Algorithm::kWgmma ? "STAGES" : "AHEAD", tile.ahead);
  }
  const Geometry& g = problem.geometry;
  switch (tile.algorithm) {
    case Algorithm::kTiled:
      source.Define("DEPTH", tile.depth).Define("ADJACENT_ROWS", problem.adjacent_rows);
      break;
    case Algorithm::kDepthwise:
      source.Define("TAPS", g.taps)
          .Define("WINDOW_X", g.window_x.value)
          .Define("LINES_AT_ONCE", tile.ahead)
          .EarlyLoads()
          .Define("STRIDE_X", tile.rows > 1 ? g.stride.x : 1)
          .Define("ADJACENT_ROWS", problem.adjacent_rows);
      break;
    case Algorithm::kMma:
      source.Define("WIDE_DATA", HasWideData(problem));
      if (problem.IsQuantized()) {
        source.Define("SIGNED_DATA", IsSigned(problem.data.dtype))
            .Define("SIGNED_WEIGHTS", IsSigned(problem.weights.dtype));
      }
      break;
    case Algorithm::kWgmma:
      source.Define("DEPTH", tile.depth)
          .Define("WHOLE_BIAS", g.columns % 4 == 0)
          .Define("PANELS", tile.Slices() / 8)
          .Define("COLUMNS", 4 * tile.Slices());
      break;
    default:
      break;
  }
  return source;
}

}  // namespace tensorrt::gpu
