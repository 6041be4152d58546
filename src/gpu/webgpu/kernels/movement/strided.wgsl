// Copies, slices and transposes of plain tensors.

#include axes

#in src
#out dst

#kernel strided_copy
#include quad
#values extents: Axes, strides: Axes, start: i32, rows: i32

fn Main(group: vec2i) {
  let quad = OwnQuad(args.extents[0].x);
  if (quad.row >= args.rows) { return; }
  var position = Unravel(quad.row, args.extents, 1);
  position[0].x = quad.column;
  let start = args.start + OffsetOf(position, args.strides);
  dst_StoreQuad(quad.index, 1, quad.count, src_LoadQuad(start, args.strides[0].x, quad.count, src_Value()));
}
#end

// Axis 0 is contiguous in dst and axis 1 in src. A work-group turns one tile of them around in
// local memory, so that it both reads and writes whole lines. `tiles` counts those two axes in
// tiles, and `size` in elements.
#kernel tiled_transpose
#values tiles: Axes, src_strides: Axes, dst_strides: Axes, start: i32, size: vec2i

// The spare column avoids bank conflicts.
var<workgroup> tile: array<array<src_Value, TRANSPOSE_TILE + 1>, TRANSPOSE_TILE>;

fn Main(group: vec2i) {
  var corner = Unravel(group.x, args.tiles, 0);
  corner[0] *= vec4i(TRANSPOSE_TILE, TRANSPOSE_TILE, 1, 1);
  let left = args.size - corner[0].xy;
  let src_start = args.start + OffsetOf(corner, args.src_strides);
  let dst_start = OffsetOf(corner, args.dst_strides);

  for (var i = id; i < TRANSPOSE_TILE * TRANSPOSE_TILE; i += GROUP_SIZE) {
    let at = vec2i(i / TRANSPOSE_TILE, i % TRANSPOSE_TILE);
    if (all(at < left)) { tile[at.x][at.y] = src_Load(src_start + at.x * args.src_strides[0].x + at.y); }
  }
  workgroupBarrier();
  for (var i = id; i < TRANSPOSE_TILE * TRANSPOSE_TILE; i += GROUP_SIZE) {
    let at = vec2i(i % TRANSPOSE_TILE, i / TRANSPOSE_TILE);
    if (all(at < left)) { dst_Store(dst_start + at.x + at.y * args.dst_strides[0].y, tile[at.x][at.y]); }
  }
}
#end
