// Integers of up to 32 bits, and bools. The caller wraps the shorter ones around.

fn neg_i32(x: i32) -> i32 { return bitcast<i32>(0u - bitcast<u32>(x)); }
fn neg_u32(x: u32) -> u32 { return 0u - x; }
fn abs_i32(x: i32) -> i32 { return abs(x); }
fn abs_u32(x: u32) -> u32 { return x; }
fn sign_i32(x: i32) -> i32 { return sign(x); }
fn sign_u32(x: u32) -> u32 { return min(x, 1u); }

fn div_u32(a: u32, b: u32) -> u32 { return select(a / b, 0u, b == 0u); }
fn div_i32(a: i32, b: i32) -> i32 { return select(a / b, 0, b == 0); }
fn rem_u32(a: u32, b: u32) -> u32 { return a % b; }
fn rem_i32(a: i32, b: i32) -> i32 { return select(a - a / b * b, 0, b == 0); }
fn pow_u32(a: u32, b: u32) -> u32 { return pow_u64(u32_to_u64(a), u32_to_u64(b)).x; }
fn pow_i32(a: i32, b: i32) -> i32 { return i32_from_u64(pow_i64(i32_to_u64(a), i32_to_u64(b))); }
fn shift_left_u32(a: u32, b: u32) -> u32 { return select(0u, a << b, b < 32u); }
fn shift_right_u32(a: u32, b: u32) -> u32 { return select(0u, a >> b, b < 32u); }

fn u32_to_u64(x: u32) -> vec2u { return vec2u(x, 0u); }
fn i32_to_u64(x: i32) -> vec2u { return bitcast<vec2u>(vec2i(x, x >> 31)); }

#for is_signed < 2
#if is_signed
#name T i32
#else
#name T u32
#end
fn ${T}_from_u64(x: vec2u) -> ${T} { return bitcast<${T}>(x.x); }
fn not_${T}(x: ${T}) -> ${T} { return ~x; }
fn add_${T}(a: ${T}, b: ${T}) -> ${T} { return a + b; }
fn sub_${T}(a: ${T}, b: ${T}) -> ${T} { return a - b; }
fn mul_${T}(a: ${T}, b: ${T}) -> ${T} { return a * b; }
fn min_${T}(a: ${T}, b: ${T}) -> ${T} { return min(a, b); }
fn max_${T}(a: ${T}, b: ${T}) -> ${T} { return max(a, b); }
fn and_${T}(a: ${T}, b: ${T}) -> ${T} { return a & b; }
fn or_${T}(a: ${T}, b: ${T}) -> ${T} { return a | b; }
fn xor_${T}(a: ${T}, b: ${T}) -> ${T} { return a ^ b; }
fn equal_${T}(a: ${T}, b: ${T}) -> u32 { return u32(a == b); }
fn less_${T}(a: ${T}, b: ${T}) -> u32 { return u32(a < b); }
fn less_or_equal_${T}(a: ${T}, b: ${T}) -> u32 { return u32(a <= b); }
#end
