// A cache is lines of `length` rows, of `inner` elements each.

#include quad

// Copies lines of `old_size` elements into longer ones.
#kernel lengthen
#in src
#out dst
#values lines: i32, old_size: i32, size: i32

fn Main(group: vec2i) {
  let quad = OwnQuad(args.size);
  if (quad.row >= args.lines) { return; }
  let values = src_LoadQuad(quad.row * args.old_size + quad.column, 1, args.old_size - quad.column, src_Value());
  dst_StoreQuad(quad.index, 1, quad.count, values);
}
#end

#kernel append
#include indices
#in rows, ends: int64
#out dst
#values lines: i32, lines_per_end: i32, count: i32, length: i32, inner: i32

fn Main(group: vec2i) {
  let quad = OwnQuad(args.count * args.inner);
  if (quad.row >= args.lines) { return; }
  let start = CheckedStart(ends_Load(quad.row / args.lines_per_end), args.count, args.length);
  if (start < 0) { return; }
  let values = rows_LoadQuad(quad.index, 1, quad.count, rows_Value());
  dst_StoreQuad((quad.row * args.length + start) * args.inner + quad.column, 1, quad.count, values);
}
#end
