// Copies, slices and transposes of plain tensors.

#include "axes.cl"
#include "quad.cl"

kernel void strided_copy(INPUT(src), OUTPUT(dst), AXES extents, AXES strides, int start, int rows) {
  const Quad quad = QuadAt(get_global_id(0), extents.s0);
  if (quad.row >= rows) return;
  Axes position = Unravel(quad.row, extents, 1);
  position.at[0] = quad.column;
  const int from = start + OffsetOf(position, strides);
  STORE_QUAD(dst, quad.index, 1, quad.count, LOAD_QUAD(src, from, strides.s0, quad.count, 0));
}

#define TILE TRANSPOSE_TILE

// Axis 0 is contiguous in dst and axis 1 in src. A work-group turns one tile of them around in
// local memory, so that it both reads and writes whole lines. `tiles` counts those two axes in
// tiles, and `size` in elements.
kernel void tiled_transpose(INPUT(src), OUTPUT(dst), AXES tiles, AXES src_strides, AXES dst_strides,
                            int start, int2 size) {
  local src_VALUE tile[TILE][TILE + 1];  // The spare column avoids bank conflicts.
  Axes corner = Unravel(get_group_id(0), tiles, 0);
  corner.all.s01 *= TILE;
  const int2 left = size - corner.all.s01;
  const int from = start + OffsetOf(corner, src_strides);
  const int to = OffsetOf(corner, dst_strides);

  for (uint i = get_local_id(0); i < TILE * TILE; i += get_local_size(0)) {
    const int a = i / TILE, b = i % TILE;
    if (a < left.x && b < left.y) tile[a][b] = LOAD(src, from + a * src_strides.s0 + b);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = get_local_id(0); i < TILE * TILE; i += get_local_size(0)) {
    const int a = i % TILE, b = i / TILE;
    if (a < left.x && b < left.y) STORE(dst, to + a + b * dst_strides.s1, tile[a][b]);
  }
}
