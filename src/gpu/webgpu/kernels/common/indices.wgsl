// Indices that come from a tensor, and so may be out of range. An int64 is its low word and then
// its high one.

fn Widened(number: i32) -> vec2u { return bitcast<vec2u>(vec2i(number, number >> 31)); }

// The nearest i32.
fn Saturated(number: vec2u) -> i32 {
  let low = bitcast<i32>(number.x);
  if (number.y == Widened(low).y) { return low; }
  return select(0x7fffffff, -0x7fffffff, number.y >= SIGN_BIT);
}

#if HAS_FAULTS
// The first report wins.
fn ReportIndex(index: vec2u, extent: i32) {
  if (atomicExchange(&faults[0], 1) != 0) { return; }
  atomicStore(&faults[1], extent);
  atomicStore(&faults[2], bitcast<i32>(index.x));
  atomicStore(&faults[3], bitcast<i32>(index.y));
}

// The position that `index` names, or -1 after reporting it.
fn CheckedIndex(index: vec2u, extent: i32) -> i32 {
  let near = Saturated(index);
  if (near >= -extent && near < extent) { return select(near, near + extent, near < 0); }
  ReportIndex(index, extent);
  return -1;
}

// Where `count` rows that stop at `end` start in a cache, or -1 after reporting the row outside it.
fn CheckedStart(end: vec2u, count: i32, length: i32) -> i32 {
  let near = Saturated(end);
  if (near >= count && near <= length) { return near - count; }
  let back = u32(select(1, count, near < count));
  ReportIndex(vec2u(end.x - back, end.y - u32(end.x < back)), length);
  return -1;
}
#end
