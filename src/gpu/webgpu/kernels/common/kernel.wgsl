// The start of every shader. wgsl/template.h explains the lines that start with #.
//
// A kernel defines `fn Main(group: vec2i)`, and declares its arguments in the host's order:
//
//   #in a, b        buffers that it reads. Each gets the functions of tensor.wgsl
//   #out c          buffers that it writes, and may read
//   #values n: i32  members of `args`
//
// A buffer is a tensor of the host's program, or else it is declared with a dtype, as in
// `ends: int64`, or with a tensor whose dtype it has. `_` passes over one.

#if HAS_F16
enable f16;
#end
#if SUBGROUP_SIZE && ENABLES_SUBGROUPS
enable subgroups;
#end

@group(0) @binding(0) var<uniform> args: Arguments;

// The work-item's place in its work-group, and in the whole launch.
var<private> id: i32;
var<private> item: i32;

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(workgroup_id) at: vec3u, @builtin(local_invocation_index) index: u32) {
  let group = vec2i(i32(at.x) + i32(at.z) * args.groups_in_a_row, i32(at.y));
  id = i32(index);
  item = group.x * GROUP_SIZE + id;
  if (group.x < args.groups) { Main(group); }
}

// For numbers that are not negative, which divide faster as unsigned ones.
fn Quotient(dividend: i32, divisor: i32) -> i32 { return i32(u32(dividend) / u32(divisor)); }

// Removes the lowest digit from `number`, and returns it.
fn TakeDigit(number: ptr<function, i32>, base: i32) -> i32 {
  let rest = Quotient(*number, base);
  let digit = *number - rest * base;
  *number = rest;
  return digit;
}

// A compiler may assume that no float is infinite or NaN, so those are made and found as bits.
const INFINITY_BITS = 0x7f800000u;
const SIGN_BIT = 0x80000000u;

fn FromBits(bits: u32) -> f32 { return bitcast<f32>(bits); }
fn Infinity() -> f32 { return FromBits(INFINITY_BITS); }
fn MinusInfinity() -> f32 { return FromBits(INFINITY_BITS | SIGN_BIT); }
fn NotANumber() -> f32 { return FromBits(0x7fc00000u); }
fn MagnitudeBits(value: f32) -> u32 { return bitcast<u32>(value) & ~SIGN_BIT; }
fn IsNan(value: f32) -> bool { return MagnitudeBits(value) > INFINITY_BITS; }
fn IsInfinite(value: f32) -> bool { return MagnitudeBits(value) == INFINITY_BITS; }
fn IsFinite(value: f32) -> bool { return MagnitudeBits(value) < INFINITY_BITS; }
fn AreNan(values: vec4f) -> vec4<bool> {
  return (bitcast<vec4u>(values) & vec4u(~SIGN_BIT)) > vec4u(INFINITY_BITS);
}

fn WithSignOf(magnitude: f32, value: f32) -> f32 {
  return FromBits(MagnitudeBits(magnitude) | (bitcast<u32>(value) & SIGN_BIT));
}

fn SumOfLanes(values: vec4f) -> f32 { return (values.x + values.y) + (values.z + values.w); }

// To the nearest, and halves to the even one. WGSL's own conversions may round either way.
fn RoundToHalf(value: f32) -> f32 {
  let magnitude = MagnitudeBits(value);
  var rounded = (magnitude + 0xfffu + ((magnitude >> 13) & 1u)) & 0xffffe000u;
  if (magnitude < 0x38800000u) { rounded = bitcast<u32>(round(abs(value) * 0x1p24f) * 0x1p-24f); }
  if (rounded > 0x477fe000u) { rounded = INFINITY_BITS; }
  return select(WithSignOf(FromBits(rounded), value), value, IsNan(value));
}

fn RoundToBFloat(value: f32) -> f32 {
  let bits = bitcast<u32>(value);
  let rounded = select(bits + 0x7fffu + ((bits >> 16) & 1u), bits | 0x400000u, IsNan(value));
  return FromBits(rounded & 0xffff0000u);
}

#if HAS_FAULTS
// As gpu::Fault.
@group(0) @binding(1) var<storage, read_write> faults: array<atomic<i32>>;

fn ReportOverflow(value: f32) {
  if (IsFinite(value) && abs(value) >= 65520.0) { atomicStore(&faults[4], args.node); }
}
#end
