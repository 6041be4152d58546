// Pads a plain tensor.

#include axes
#include border

#in src, fill
#out dst
#values extents: Axes, src_extents: Axes, src_strides: Axes, before: Axes
#values mode: i32, has_fill: i32, count: i32

fn Main(group: vec2i) {
  if (item >= args.count) { return; }
  var position = Unravel(item, args.extents, 0);
  var is_inside = true;
  unroll (axis < RANK) {
    let wanted = position[axis / 4][axis % 4] - args.before[axis / 4][axis % 4];
    position[axis / 4][axis % 4] = Inside(wanted, args.src_extents[axis / 4][axis % 4], args.mode);
    is_inside = is_inside && position[axis / 4][axis % 4] >= 0;
  }
  var value = fill_Load(0);
  if (is_inside) { value = src_Load(OffsetOf(position, args.src_strides)); }
  dst_Store(item, value);
}
