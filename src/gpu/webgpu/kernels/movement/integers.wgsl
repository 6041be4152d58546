// Tensors of int64 that are made from nothing.

#out dst: int64

#kernel iota
#values count: i32

fn Main(group: vec2i) {
  if (item < args.count) { dst_Store(item, vec2u(u32(item), 0u)); }
}
#end

#kernel dim_values
#values pairs: array<vec4u, 4>, first: i32, count: i32

fn Main(group: vec2i) {
  if (item >= args.count) { return; }
  let pair = args.pairs[item >> 1];
  dst_Store(args.first + item, select(pair.xy, pair.zw, (item & 1) != 0));
}
#end
