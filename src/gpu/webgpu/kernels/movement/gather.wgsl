// dst[outer, m, inner] = src[outer, indices[m], inner]

#include indices
#include quad

#in src, indices: int32
#out dst
#values rows: i32, index_count: i32, extent: i32, inner: i32, indices_are_long: i32

fn IndexAt(m: i32) -> vec2u {
  if (args.indices_are_long == 0) { return Widened(indices_Load(m)); }
  return bitcast<vec2u>(vec2i(indices_Load(2 * m), indices_Load(2 * m + 1)));
}

fn Main(group: vec2i) {
  let quad = OwnQuad(args.inner);
  if (quad.row >= args.rows) { return; }
  var outer = quad.row;
  let position = CheckedIndex(IndexAt(TakeDigit(&outer, args.index_count)), args.extent);
  // After a fault the run goes on to its end, so later kernels must still find defined values.
  var values: dst_Quad;
  if (position >= 0) {
    values = src_LoadQuad((outer * args.extent + position) * args.inner + quad.column, 1, quad.count, src_Value());
  }
  dst_StoreQuad(quad.index, 1, quad.count, values);
}
