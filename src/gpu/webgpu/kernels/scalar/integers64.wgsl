// WGSL has no 64-bit integers, so each is a vec2u: its low word, and then its high one.

fn IsNegative(x: vec2u) -> bool { return x.y >= SIGN_BIT; }
fn IsZero(x: vec2u) -> bool { return (x.x | x.y) == 0u; }

fn WideProduct(a: u32, b: u32) -> vec2u {
  let low = vec2u(a, b) & vec2u(0xffffu);
  let high = vec2u(a, b) >> vec2u(16);
  let middle = high.x * low.y + ((low.x * low.y) >> 16);
  let carry = (middle & 0xffffu) + low.x * high.y;
  return vec2u(a * b, high.x * high.y + (middle >> 16) + (carry >> 16));
}

// By fewer than 64 bits.
fn ShiftedLeft(x: vec2u, bits: u32) -> vec2u {
  let moved = x << vec2u(bits & 31u);
  return select(vec2u(moved.x, moved.y | ((x.x >> 1) >> (~bits & 31u))), vec2u(0u, moved.x), bits >= 32u);
}

fn ShiftedRight(x: vec2u, bits: u32) -> vec2u {
  let moved = x >> vec2u(bits & 31u);
  return select(vec2u(moved.x | ((x.y << 1) << (~bits & 31u)), moved.y), vec2u(moved.y, 0u), bits >= 32u);
}

fn LeadingZeros(x: vec2u) -> u32 { return select(countLeadingZeros(x.y), 32u + countLeadingZeros(x.x), x.y == 0u); }

// The quotient, and then the remainder. Both are 0 for a divisor of 0.
fn Divided(a: vec2u, b: vec2u) -> vec4u {
  if (IsZero(b)) { return vec4u(); }
  if ((a.y | b.y) == 0u) { return vec4u(a.x / b.x, 0u, a.x % b.x, 0u); }
  var quotient = vec2u();
  var left = a;
  for (var bit = i32(LeadingZeros(b)) - i32(LeadingZeros(a)); bit >= 0; bit--) {
    let part = ShiftedLeft(b, u32(bit));
    if (less_u64(left, part) != 0u) { continue; }
    left = sub_u64(left, part);
    quotient |= ShiftedLeft(vec2u(1u, 0u), u32(bit));
  }
  return vec4u(quotient, left);
}

fn NegatedIf(is_wanted: bool, x: vec2u) -> vec2u { return select(x, neg_u64(x), is_wanted); }

fn abs_u64(x: vec2u) -> vec2u { return x; }
fn abs_i64(x: vec2u) -> vec2u { return NegatedIf(IsNegative(x), x); }
fn sign_u64(x: vec2u) -> vec2u { return vec2u(u32(!IsZero(x)), 0u); }
fn sign_i64(x: vec2u) -> vec2u { return NegatedIf(IsNegative(x), sign_u64(x)); }
fn less_u64(a: vec2u, b: vec2u) -> u32 { return u32(select(a.y < b.y, a.x < b.x, a.y == b.y)); }
fn less_i64(a: vec2u, b: vec2u) -> u32 { return less_u64(a ^ vec2u(0u, SIGN_BIT), b ^ vec2u(0u, SIGN_BIT)); }
fn div_u64(a: vec2u, b: vec2u) -> vec2u { return Divided(a, b).xy; }
fn rem_u64(a: vec2u, b: vec2u) -> vec2u { return Divided(a, b).zw; }
fn div_i64(a: vec2u, b: vec2u) -> vec2u { return NegatedIf(IsNegative(a ^ b), div_u64(abs_i64(a), abs_i64(b))); }
fn rem_i64(a: vec2u, b: vec2u) -> vec2u { return NegatedIf(IsNegative(a), rem_u64(abs_i64(a), abs_i64(b))); }
fn shift_left_u64(a: vec2u, b: vec2u) -> vec2u { return select(vec2u(), ShiftedLeft(a, b.x), b.y == 0u && b.x < 64u); }
fn shift_right_u64(a: vec2u, b: vec2u) -> vec2u { return select(vec2u(), ShiftedRight(a, b.x), b.y == 0u && b.x < 64u); }

fn pow_u64(a: vec2u, b: vec2u) -> vec2u {
  var power = vec2u(1u, 0u);
  var base = a;
  for (var left = b; !IsZero(left); left = ShiftedRight(left, 1u)) {
    if ((left.x & 1u) != 0u) { power = mul_u64(power, base); }
    base = mul_u64(base, base);
  }
  return power;
}

fn pow_i64(a: vec2u, b: vec2u) -> vec2u {
  if (!IsNegative(b)) { return pow_u64(a, b); }
  return select(vec2u(), pow_u64(a, vec2u(b.x & 1u, 0u)), all(abs_i64(a) == vec2u(1u, 0u)));
}

// Rounded once, to the nearest.
fn u64_to_f32(x: vec2u) -> f32 {
  if (IsZero(x)) { return 0.0; }
  let top = ShiftedLeft(x, LeadingZeros(x));
  let digits = top.y >> 8;
  let rounds_up = (top.y & 0x80u) != 0u && ((top.y & 0x17fu) | top.x) != 0u;
  return FromBits(((189u - LeadingZeros(x)) << 23) + digits + u32(rounds_up));
}

fn i64_to_f32(x: vec2u) -> f32 { return FromBits(bitcast<u32>(u64_to_f32(abs_i64(x))) | (x.y & SIGN_BIT)); }

// These truncate and saturate, and take a NaN as 0.
fn WholeMagnitude(x: f32) -> vec2u {
  let parts = PartsOf(x);
  if (parts.exponent <= 150) { return ShiftedRight(vec2u(parts.digits, 0u), u32(min(150 - parts.exponent, 63))); }
  return select(ShiftedLeft(vec2u(parts.digits, 0u), u32(parts.exponent - 150)), vec2u(~0u), parts.exponent > 190);
}

fn f32_to_i64(x: f32) -> vec2u {
  let is_negative = bitcast<u32>(x) >= SIGN_BIT;
  let largest = select(vec2u(~0u, ~SIGN_BIT), vec2u(0u, SIGN_BIT), is_negative);
  return select(NegatedIf(is_negative, min_u64(WholeMagnitude(x), largest)), vec2u(), IsNan(x));
}

fn f32_to_u64(x: f32) -> vec2u { return select(f32_to_i64(x), WholeMagnitude(x), bitcast<u32>(x) <= INFINITY_BITS); }

#for is_signed < 2
#if is_signed
#name T i64
#else
#name T u64
#end
fn ${T}_from_u64(x: vec2u) -> vec2u { return x; }
fn ${T}_to_u64(x: vec2u) -> vec2u { return x; }
fn neg_${T}(x: vec2u) -> vec2u { return sub_u64(vec2u(), x); }
fn not_${T}(x: vec2u) -> vec2u { return ~x; }
fn add_${T}(a: vec2u, b: vec2u) -> vec2u { return a + b + vec2u(0u, u32(a.x + b.x < a.x)); }
fn sub_${T}(a: vec2u, b: vec2u) -> vec2u { return a - b - vec2u(0u, u32(a.x < b.x)); }
fn mul_${T}(a: vec2u, b: vec2u) -> vec2u { return WideProduct(a.x, b.x) + vec2u(0u, a.x * b.y + a.y * b.x); }
fn min_${T}(a: vec2u, b: vec2u) -> vec2u { return select(b, a, less_${T}(a, b) != 0u); }
fn max_${T}(a: vec2u, b: vec2u) -> vec2u { return select(a, b, less_${T}(a, b) != 0u); }
fn and_${T}(a: vec2u, b: vec2u) -> vec2u { return a & b; }
fn or_${T}(a: vec2u, b: vec2u) -> vec2u { return a | b; }
fn xor_${T}(a: vec2u, b: vec2u) -> vec2u { return a ^ b; }
fn equal_${T}(a: vec2u, b: vec2u) -> u32 { return u32(all(a == b)); }
fn less_or_equal_${T}(a: vec2u, b: vec2u) -> u32 { return 1u - less_${T}(b, a); }
#end
