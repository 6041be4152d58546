fn neg_f32(x: f32) -> f32 { return FromBits(bitcast<u32>(x) ^ SIGN_BIT); }
fn abs_f32(x: f32) -> f32 { return FromBits(MagnitudeBits(x)); }
fn sign_f32(x: f32) -> f32 { return select(WithSignOf(1.0, x), x, IsNan(x) || MagnitudeBits(x) == 0u); }
fn floor_f32(x: f32) -> f32 { return floor(x); }
fn ceil_f32(x: f32) -> f32 { return ceil(x); }
fn round_f32(x: f32) -> f32 { return round(x); }
fn sqrt_f32(x: f32) -> f32 { return select(sqrt(x), NotANumber(), x < 0.0); }
fn add_f32(a: f32, b: f32) -> f32 { return a + b; }
fn sub_f32(a: f32, b: f32) -> f32 { return a - b; }
fn mul_f32(a: f32, b: f32) -> f32 { return a * b; }
fn min_f32(a: f32, b: f32) -> f32 { return select(b, a, (a < b && !IsNan(b)) || IsNan(a)); }
fn max_f32(a: f32, b: f32) -> f32 { return select(b, a, (a > b && !IsNan(b)) || IsNan(a)); }
fn equal_f32(a: f32, b: f32) -> u32 { return u32(a == b && !IsNan(a) && !IsNan(b)); }
fn less_f32(a: f32, b: f32) -> u32 { return u32(a < b && !IsNan(a) && !IsNan(b)); }
fn less_or_equal_f32(a: f32, b: f32) -> u32 { return u32(a <= b && !IsNan(a) && !IsNan(b)); }

// A finite magnitude is `digits` * 2^(`exponent` - 150).
struct Parts {
  digits: u32,
  exponent: i32,
}

fn PartsOf(x: f32) -> Parts {
  let bits = MagnitudeBits(x);
  return Parts((bits & 0x7fffffu) | select(0u, 0x800000u, bits >= 0x800000u), max(i32(bits >> 23), 1));
}

#if EXACT_DIVISION
// A quotient that is rounded to a pixel or a step must be right to its last bit, and WGSL's may be
// two or three off. The remainder of the digits, which wraps around to a small number, tells how far.
fn div_f32(a: f32, b: f32) -> f32 {
  let top = PartsOf(a);
  let bottom = PartsOf(b);
  let is_less = top.digits < bottom.digits;
  let exponent = top.exponent - bottom.exponent + 127 - i32(is_less);
  if (min(top.digits, bottom.digits) < 0x800000u || !IsFinite(a) || !IsFinite(b) || exponent < 1 || exponent > 254) {
    return a / b;
  }
  let dividend = top.digits << u32(is_less);
  var digits = u32(f32(dividend) / f32(bottom.digits) * 0x1p23f);
  let twice_left = 2 * bitcast<i32>((dividend << 23) - digits * bottom.digits);
  unroll (i < 3) {
    let bound = (2 * i + 1) * i32(bottom.digits);
    digits = digits + u32(twice_left > bound) - u32(twice_left < -bound);
  }
  return FromBits(((u32(exponent - 1) << 23) + digits) | ((bitcast<u32>(a) ^ bitcast<u32>(b)) & SIGN_BIT));
}
#else
fn div_f32(a: f32, b: f32) -> f32 { return a / b; }
#end

#if uses_rem
// Exact, by long division.
fn rem_f32(a: f32, b: f32) -> f32 {
  if (!IsFinite(a) || IsNan(b) || MagnitudeBits(b) == 0u) { return NotANumber(); }
  if (MagnitudeBits(a) < MagnitudeBits(b)) { return a; }
  let bottom = PartsOf(b);
  var left = PartsOf(a).digits % bottom.digits;
  for (var bits = PartsOf(a).exponent - bottom.exponent; bits > 0; bits -= 8) {
    left = (left << u32(min(bits, 8))) % bottom.digits;
  }
  return WithSignOf(ldexp(f32(left) * 0x1p-24f, bottom.exponent - 126), a);
}
#end
