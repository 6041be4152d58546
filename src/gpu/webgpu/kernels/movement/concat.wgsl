// Copies plain matrices into their columns of a wider one.

// A part is: the first of the input's quads among those of a row, its columns, its first column in
// dst, and nothing.
#for i < INPUT_COUNT
#in x${i}
#values x${i}_part: vec4i
#end
#out dst
#values rows: i32, columns: i32, quads_per_row: i32

fn Main(group: vec2i) {
  var row = item;
  let quad = TakeDigit(&row, args.quads_per_row);
  if (row >= args.rows) { return; }
  var values: dst_Quad;
  var start = 0;
  var count = 0;
  unroll (i < INPUT_COUNT) {
    let part = args.x${i}_part;
    let column = 4 * (quad - part.x);
    if (column >= 0 && column < part.y) {
      count = part.y - column;
      start = row * args.columns + part.z + column;
      values = x${i}_LoadQuad(row * part.y + column, 1, count, x${i}_Value());
    }
  }
  dst_StoreQuad(start, 1, count, values);
}
