// A product whose work-items read the operands themselves, through the caches. It suits phones and
// thin matrices. The geometry gives the shape of the work-group.

#include product_sums

#if SPLIT_SUMS
var<workgroup> memory: array<Sum4, GROUP_SIZE * ROWS * SLICES>;
#end

fn Main(group: vec2i) {
  let row_lanes = 1i << args.row_lanes_log2;
  let splits = select(1, 1i << args.split_log2, SPLIT_SUMS != 0);
  let row_lane = id & (row_lanes - 1);
  let split = (id >> args.row_lanes_log2) & (splits - 1);
  let column_lane = id >> (args.row_lanes_log2 + args.split_log2);

  let tile = TileOf(group);
  let part = PartOf(tile.part);
  let share = Share(tile.row * row_lanes * ROWS + row_lane, row_lanes,
                    ((tile.column << args.column_lanes_log2) + column_lane) * SLICES, 1);
#if !SPLIT_SUMS
  if (share.row >= args.rows || share.slice >= args.column_slices) { return; }
#end

  var rows: array<Row, ROWS>;
  unroll (i < ROWS) { rows[i] = RowOf(part, share.row + i * row_lanes); }

  for (var index = 0; index < select(1, args.taps, WINDOW_AXES != 0); index++) {
    let tap = TapOf(part, index);
    for (var slice = split; tap.exists && 4 * slice < args.channels; slice += splits) {
      var values: Values;
      var factors: Factors;
      unroll (i < ROWS) { values[i] = ReadData(rows[i].place + tap.offset, slice, Meets(rows[i], tap)); }
      unroll (j < SLICES) {
        unroll (k < 4) { factors[j][k] = ReadWeights(part, tap.index, 4 * slice + k, share.slice + j); }
      }
      AddUnit(values, factors);
    }
  }
  FinishSums(part, share, column_lane * row_lanes + row_lane, row_lanes << args.column_lanes_log2, split, splits);
}
