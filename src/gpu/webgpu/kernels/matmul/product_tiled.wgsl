// A product that passes tiles of both operands through local memory, for GPUs where that is fast.
// The work-group is ROW_LANES by COLUMN_LANES work-items, SPLITS times over. In each step every
// split takes DEPTH units, while those of the next AHEAD steps are on their way into registers.
//
// ADJACENT_ROWS is 1 if the data's pixels lie closer together than its slices.

#include product_sums

#define LANES ROW_LANES * COLUMN_LANES
#define TILE_ROWS ROWS * ROW_LANES
#define TILE_SLICES SLICES * COLUMN_LANES
#define STEP_UNITS DEPTH * SPLITS

// Odd pitches spread neighbouring rows and slices over the banks.
#define DATA_PITCH STEP_UNITS + 1
#define WEIGHT_PITCH 4 * STEP_UNITS + 1
#define STAGE_SIZE TILE_ROWS * DATA_PITCH + TILE_SLICES * WEIGHT_PITCH

// A work-item fetches one unit of several rows, and one channel of several slices of columns.
#define ROWS_AT_ONCE GROUP_SIZE / STEP_UNITS
#define SLICES_AT_ONCE GROUP_SIZE / (4 * STEP_UNITS)
#define FETCHED_ROWS TILE_ROWS / ROWS_AT_ONCE
#define FETCHED_SLICES TILE_SLICES / SLICES_AT_ONCE

var<workgroup> memory: array<Sum4, ${max(2 * STAGE_SIZE, SPLIT_SUMS * GROUP_SIZE * ROWS * SLICES)}>;

#if QUANTIZED
fn Put(i: i32, slice: Slice) { memory[i].x = bitcast<i32>(slice); }
fn Get(i: i32) -> Slice { return bitcast<u32>(memory[i].x); }
#else
fn Put(i: i32, slice: Slice) { memory[i] = slice; }
fn Get(i: i32) -> Slice { return memory[i]; }
#end

struct Fetcher {
  row: i32,  // These two are of the data, within a step's tile.
  unit: i32,
  slice: i32,  // These two are of the weights, likewise.
  channel: i32,
  rows: array<Row, FETCHED_ROWS>,
}

struct Fetched {
  values: array<Slice, FETCHED_ROWS>,
  factors: array<Slice, FETCHED_SLICES>,
}

struct Unit {
  tap: Tap,
  slice: i32,
}

// `number` may lie past the end.
fn UnitOf(part: Part, number: i32) -> Unit {
  var index = number;
  var slice = number;
  if (WINDOW_AXES != 0) { slice = TakeDigit(&index, args.slices.x); }
  var tap = TapOf(part, index);
  tap.exists &= number < args.units;
  return Unit(tap, slice);
}

fn Fetch(part: Part, fetcher: Fetcher, first_unit: i32, first_slice: i32) -> Fetched {
  var fetched = Fetched();
  var unit = UnitOf(part, first_unit + fetcher.unit);
  unroll (i < FETCHED_ROWS) {
    fetched.values[i] = ReadData(fetcher.rows[i].place + unit.tap.offset, unit.slice, Meets(fetcher.rows[i], unit.tap));
  }

  let number = first_unit + (fetcher.channel >> 2);
#if PACKED_WEIGHTS && !TRANSPOSED
  // The taps follow each other, so they can pass for further channels of the first.
  // Past the end the data is zero, so any of them will do.
  unit = Unit(Tap(0, vec3i(), 0, true), min(number, args.units - 1));
#else
  unit = UnitOf(part, number);
#end
  if (unit.tap.exists) {
    unroll (j < FETCHED_SLICES) {
      let column_slice = first_slice + fetcher.slice + j * SLICES_AT_ONCE;
      fetched.factors[j] = ReadWeights(part, unit.tap.index, 4 * unit.slice + (fetcher.channel & 3), column_slice);
    }
  }
  return fetched;
}

fn Deposit(fetcher: Fetcher, fetched: Fetched, stage: i32) {
  unroll (i < FETCHED_ROWS) { Put(stage + (fetcher.row + i * ROWS_AT_ONCE) * DATA_PITCH + fetcher.unit, fetched.values[i]); }
  unroll (j < FETCHED_SLICES) {
    Put(stage + TILE_ROWS * DATA_PITCH + (fetcher.slice + j * SLICES_AT_ONCE) * WEIGHT_PITCH + fetcher.channel, fetched.factors[j]);
  }
}

fn Accumulate(first_value: i32, first_factor: i32) {
  unroll (unit < DEPTH) {
    var values: Values;
    var factors: Factors;
    unroll (i < ROWS) { values[i] = Get(first_value + (i * ROW_LANES * DATA_PITCH + unit)); }
    unroll (j < SLICES) {
      unroll (k < 4) { factors[j][k] = Get(first_factor + (j * COLUMN_LANES * WEIGHT_PITCH + 4 * unit + k)); }
    }
    AddUnit(values, factors);
  }
}

fn Main(group: vec2i) {
  let lane = id & (LANES - 1);
  let split = Quotient(id, LANES);
  // Each four work-items form a square: NVIDIA reads local memory twice as fast if pairs agree.
  let column_lane = ((lane >> 1) & (COLUMN_LANES - 2)) + (lane & 1);
  let row_lane = Quotient(lane, 2 * COLUMN_LANES) * 2 + ((lane >> 1) & 1);

  let tile = TileOf(group);
  let part = PartOf(tile.part);
  let first_row = tile.row * TILE_ROWS;
  let first_slice = tile.column * TILE_SLICES;

  var fetcher: Fetcher;
  fetcher.row = select(Quotient(id, STEP_UNITS), id & (ROWS_AT_ONCE - 1), ADJACENT_ROWS != 0);
  fetcher.unit = select(id & (STEP_UNITS - 1), Quotient(id, ROWS_AT_ONCE), ADJACENT_ROWS != 0);
  fetcher.slice = Quotient(id, 4 * STEP_UNITS);
  fetcher.channel = id & (4 * STEP_UNITS - 1);
  unroll (i < FETCHED_ROWS) { fetcher.rows[i] = RowOf(part, first_row + fetcher.row + i * ROWS_AT_ONCE); }

  let first_value = row_lane * DATA_PITCH + split * DEPTH;
  let first_factor = TILE_ROWS * DATA_PITCH + column_lane * WEIGHT_PITCH + 4 * split * DEPTH;
  var fetched: array<Fetched, AHEAD>;
  unroll (ahead < AHEAD) { fetched[ahead] = Fetch(part, fetcher, ahead * STEP_UNITS, first_slice); }

  var stage = 0;
  for (var first = 0; first < args.units; first += AHEAD * STEP_UNITS) {
    unroll (ahead < AHEAD) {
      let unit = first + ahead * STEP_UNITS;
      Deposit(fetcher, fetched[ahead], stage);
      fetched[ahead] = Fetch(part, fetcher, unit + AHEAD * STEP_UNITS, first_slice);
      workgroupBarrier();
      if (ahead == 0 || unit < args.units) { Accumulate(stage + first_value, stage + first_factor); }
      stage = STAGE_SIZE - stage;
    }
  }
  FinishSums(part, Share(first_row + row_lane, ROW_LANES, first_slice + column_lane, COLUMN_LANES), lane, LANES, split, SPLITS);
}
