// The position that stands in for `i` beyond the ends of an axis, or -1 for the fill value. `mode`
// is an op::PadMode.
fn Inside(i: i32, extent: i32, mode: i32) -> i32 {
  if (i >= 0 && i < extent) { return i; }
  if (mode == 0) { return -1; }
  if (mode == 1 || extent == 1) { return select(extent - 1, 0, i < 0); }
  if (mode == 3) { return select(abs(i) % extent, extent - 1 - (abs(i) - 1) % extent, i < 0); }
  let period = 2u * u32(extent - 1);
  let phase = u32(abs(i)) % period;
  return i32(min(phase, period - phase));
}
