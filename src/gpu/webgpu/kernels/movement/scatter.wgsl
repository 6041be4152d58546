// Each work-item collects, in order, the updates for one quad of dst. So there are no races, and
// sums come out the same in every run. Without `number`, an update replaces what was there.

#include indices

#kernel scatter_rows
#in indices: int64
#out targets: int32
#values count: i32, rows: i32

fn Main(group: vec2i) {
  if (item < args.count) { targets_Store(item, CheckedIndex(indices_Load(item), args.rows)); }
}
#end

// A few updates are all looked at. Many come sorted by their row in `targets`, and `indices` then
// holds the number that each had.
#kernel scatter
#include quad
#if number_BYTES
#include combine
#end
#in src, updates, indices: int64, targets: int32
#out dst
#values rows: i32, columns: i32, count: i32, is_sorted: i32, kind: i32

fn CountBelow(row: i32) -> i32 {
  var low = 0;
  for (var high = args.count; low < high;) {
    let middle = low + ((high - low) >> 1);
    if (targets_Load(middle) < row) { low = middle + 1; } else { high = middle; }
  }
  return low;
}

fn Main(group: vec2i) {
  let quad = OwnQuad(args.columns);
  if (quad.row >= args.rows) { return; }
  var range = vec2i(0, args.count);
  if (args.is_sorted != 0) { range = vec2i(CountBelow(quad.row), CountBelow(quad.row + 1)); }

  var values = src_LoadQuad(quad.index, 1, quad.count, src_Value());
  for (var i = range.x; i < range.y; i++) {
    let index = indices_Load(i);
    if (args.is_sorted == 0 && CheckedIndex(index, args.rows) != quad.row) { continue; }
    let start = select(i, i32(index.x), args.is_sorted != 0) * args.columns + quad.column;
    let update = updates_LoadQuad(start, 1, quad.count, updates_Value());
#if number_BYTES
    values = Combine4(args.kind, values, update);
#else
    values = update;
#end
  }
  dst_StoreQuad(quad.index, 1, quad.count, values);
}
#end
