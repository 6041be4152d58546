// Gives each work-item one pixel of an image.

#include "tensor.cl"

// `grid` is (width, height, groups, batch). Neighbouring work-items take neighbouring groups or
// neighbouring columns, whichever lie side by side in memory.
#define PIXEL_GRID int4 grid, int groups_first

// Past the last pixel, n is grid.w or more.
FUNCTION int4 PixelAt(uint id, int4 grid, int groups_first) {
  const uint4 extent = as_uint4(groups_first ? grid.zxyw : grid);
  const uint line = id / extent.x;
  const uint plane = line / extent.y;
  const uint n = plane / extent.z;
  const int4 at = (int4)(id - line * extent.x, line - plane * extent.y, plane - n * extent.z, n);
  return groups_first ? at.yzxw : at;
}

// Declares `at`, or ends a work-item that has no pixel or one that is only padding.
#define TAKE_PIXEL(dst, at)                                      \
  const int4 at = PixelAt(get_global_id(0), grid, groups_first); \
  if (at.w >= grid.w) return;                                    \
  if (LANES(dst, at) <= 0) {                                     \
    STORE_PIXEL(dst, at, (VECTOR4(dst##_VALUE))(0));             \
    return;                                                      \
  }
