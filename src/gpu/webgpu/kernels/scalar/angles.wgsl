// WGSL's own trigonometry may be off in the fourth digit, and by anything outside one turn.

#include integers64

const HALF_PI = 1.5707963267948966;

// A magnitude as quarter turns, and what is left: between -pi/4 and pi/4.
struct Angle {
  quarters: u32,
  rest: f32,
}

// Multiplies by those 96 bits of 2/pi that matter at this exponent, as integers.
fn AngleOf(x: f32) -> Angle {
  if (!IsFinite(x)) { return Angle(0u, NotANumber()); }
  if (abs(x) < 0.785) { return Angle(0u, abs(x)); }
  var bits = array<u32, 8>(0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu);
  let parts = PartsOf(x);
  let first = u32(parts.exponent - 120);
  var window: vec3u;
  unroll (i < 3) {
    window[i] = ShiftedLeft(vec2u(bits[(first >> 5) + i + 1], bits[(first >> 5) + i]), first & 31u).y;
  }
  // Quarter turns, with 62 bits after the point.
  let turns = add_u64(mul_u64(window.yx, vec2u(parts.digits, 0u)), vec2u(WideProduct(window.z, parts.digits).y, 0u));
  let quarters = (turns.y + 0x20000000u) >> 30;
  return Angle(quarters, i64_to_f32(vec2u(turns.x, turns.y - (quarters << 30))) * (HALF_PI * 0x1p-62));
}

fn SineOf(angle: Angle) -> f32 {
  let square = angle.rest * angle.rest;
  var series = vec2f(1.0);
  unroll (i < 4) {
    series = 1.0 - series * square * vec2f(1.0 / ${(9 - 2 * i) * (8 - 2 * i)}.0, 1.0 / ${(8 - 2 * i) * (7 - 2 * i)}.0);
  }
  let value = select(series.x * angle.rest, series.y, (angle.quarters & 1u) != 0u);
  return select(value, -value, (angle.quarters & 2u) != 0u);
}

fn sin_f32(x: f32) -> f32 { return SineOf(AngleOf(x)) * WithSignOf(1.0, x); }

fn cos_f32(x: f32) -> f32 {
  let angle = AngleOf(x);
  return SineOf(Angle(angle.quarters + 1u, angle.rest));
}

fn tan_f32(x: f32) -> f32 { return sin_f32(x) / cos_f32(x); }

// The angle of a point with no negative coordinate.
fn FirstQuadrantAngle(y: f32, x: f32) -> f32 {
  var slope = select(y / x, x / y, y > x);
  let is_steep = slope > 0.41421356;
  slope = select(slope, (slope - 1.0) / (slope + 1.0), is_steep);
  var series = 1.0 / 15.0;
  unroll (i < 7) { series = 1.0 / ${13 - 2 * i}.0 - series * slope * slope; }
  let angle = select(0.0, 0.5 * HALF_PI, is_steep) + slope * series;
  return select(angle, HALF_PI - angle, y > x);
}

fn atan_f32(x: f32) -> f32 { return WithSignOf(FirstQuadrantAngle(abs(x), 1.0), x); }

fn asin_f32(x: f32) -> f32 { return WithSignOf(FirstQuadrantAngle(abs(x), sqrt_f32((1.0 - x) * (1.0 + x))), x); }

fn acos_f32(x: f32) -> f32 { return 2.0 * FirstQuadrantAngle(sqrt_f32(1.0 - x), sqrt_f32(1.0 + x)); }
