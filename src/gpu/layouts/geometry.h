#pragma once

#include <cstdint>
#include <span>

#include "gpu/dispatch.h"

// The host's side of axes.cl, quad.cl, pixel_grid.cl and team.cl.

namespace tensorrt::gpu {

inline constexpr int kMaxRank = 16;

/// RANK of axes.cl, for tensors of `rank`.
constexpr int AxesWidth(int rank) { return rank <= 4 ? 4 : rank <= 8 ? 8 : kMaxRank; }

/// AXES arguments of axes.cl, from values with the outermost axis first.
Extents ExtentAxes(std::span<const int64_t> extents, int rank);
Extents StrideAxes(std::span<const int64_t> strides, int rank);

/// (x, y, channel, n), from values for [N, C, H, W].
Extents PixelOrder(std::span<const int64_t> values);

/// A tensor as lines along one axis.
struct Lines {
  Lines(std::span<const int64_t> shape, int axis);

  int64_t Count() const { return outer * inner; }

  int64_t outer;
  int64_t length;
  int64_t inner;
};

/// One work-item for each quad of a matrix.
void CoverQuads(Dispatch& dispatch, int64_t rows, int64_t columns);

/// Whether some operand has a layout that only kernels for pixels can address.
bool UsesPixels(const Call& call);

/// Passes every input as an image that repeats to the shape of the output.
void PassBroadcastImages(Dispatch& dispatch, const Call& call);

/// PIXEL_GRID of pixel_grid.cl: at first, all of the call's output.
struct PixelGrid {
  explicit PixelGrid(const Call& call);

  int64_t Count() const { return ElementCount(extents); }
  Dispatch& AddTo(Dispatch& dispatch) const { return dispatch.Ints(extents).Int(groups_first); }

  Extents extents;  ///< (width, height, groups, batch)
  bool groups_first;
};

/// The `teams` of team.cl, for `count` jobs that each take `steps` steps. A job's steps lie side by
/// side in memory if `contiguous`; otherwise the jobs do.
struct Teams {
  Teams(const Context& context, const Dispatch& dispatch, int64_t count, int64_t steps,
        bool contiguous);

  /// Adds the argument, which comes last, and launches `count` teams.
  void Cover(Dispatch& dispatch, int64_t count) const {
    dispatch.Ints({size, contiguous}).Cover(count * size);
  }

  int64_t size;
  bool contiguous;

  /// Into how many parts, each with its own team, a kernel that can should split a job.
  int64_t parts;
};

}  // namespace tensorrt::gpu
