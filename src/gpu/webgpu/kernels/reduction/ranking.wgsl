// An entry is a key's high and low words, and a position. Keys are unsigned and order as their
// values do, and positions break ties, so that no two entries are equal and every sort is stable.

#include team

alias Entry = vec4u;
alias Shared = Entry;

const NO_ENTRY = Entry(0xffffffffu);

fn KeyOf(value: src_Value) -> vec2u {
#if src_IS_FLOAT
  // Both zeros are equal, and NaN is the greatest.
  let key = select(SIGN_BIT + MagnitudeBits(value), SIGN_BIT - MagnitudeBits(value), bitcast<u32>(value) >= SIGN_BIT);
  return vec2u(select(key, ~0u, IsNan(value)), 0u);
#elif src_BYTES == 8
  return value.yx ^ vec2u(SIGN_BIT * ${src_IS_SIGNED}u, 0u);
#else
  return vec2u(bitcast<u32>(value) ^ (SIGN_BIT * ${src_IS_SIGNED}u), 0u);
#end
}

fn EntryOf(value: src_Value, position: i32, descending: bool) -> Entry {
  return Entry(select(KeyOf(value), ~KeyOf(value), descending), u32(position), 0u);
}

fn Precedes(a: Entry, b: Entry) -> bool {
  let less = a < b;
  return select(less.x, select(less.y, less.z, a.y == b.y), a.x == b.x);
}

fn Join(kind: i32, a: Entry, b: Entry) -> Entry { return select(b, a, Precedes(a, b)); }
