// dst = Apply(x0, x1, ...), for plain tensors.

#include axes
#include quad

#for i < INPUT_COUNT
#in x${i}
#values x${i}_strides: Axes
#end
#out dst
#values extents: Axes, rows: i32

fn Main(group: vec2i) {
  let quad = OwnQuad(args.extents[0].x);
  if (quad.row >= args.rows) { return; }
  var position = Unravel(quad.row, args.extents, 1);
  position[0].x = quad.column;
  dst_StoreQuad(quad.index, 1, quad.count, Apply4(
#for i < INPUT_COUNT
      x${i}_LoadQuad(OffsetOf(position, args.x${i}_strides), args.x${i}_strides[0].x, quad.count, x${i}_Value()),
#end
  ));
}
