// The functions of one buffer, whose name stands for `t`:
//
//   t_Load(i), t_Store(i, value)     one element, as a t_Value
//   t_Load4(i), t_Store4(i, quad)    four of them, as a t_Quad, where i is a multiple of 4
//   t_LoadQuad, t_StoreQuad          any `count` of up to four, `step` apart
//   t_LoadPixel, t_StorePixel        see pixel_grid.wgsl
//
// An absent buffer reads as zeros. A packed one is only ever touched in whole quads.
//
// The bound arrays hold cells. A wide cell is four elements. Writing part of a cell could undo a
// neighbour's write, so a plain output has a cell for each element, or else atomic words.

#define t_IS_WIDE t_BYTES < 8 && (t_IS_PACKED || !t_IS_WRITABLE)
#define t_HAS_F16_CELLS t_IS_HALF && HAS_F16 && !t_IS_WIDE
#define t_IS_ATOMIC t_BYTES < 4 && !t_IS_WIDE && !t_HAS_F16_CELLS
#define t_CELL_BYTES max(t_BYTES * (1 + 3 * t_IS_WIDE), 4 * t_IS_ATOMIC)

#if t_HAS_F16_CELLS
alias ${t}_Cell = f16;
#elif t_CELL_BYTES == 4
alias ${t}_Cell = u32;
#else
alias ${t}_Cell = vec${t_CELL_BYTES / 4}u;
#end

#for page < t_PAGES
@group(0) @binding(${t_BINDING + page})
#if t_IS_ATOMIC
var<storage, read_write> ${t}_${page}: array<atomic<u32>>;
#elif t_IS_WRITABLE
var<storage, read_write> ${t}_${page}: array<${t}_Cell>;
#else
var<storage, read> ${t}_${page}: array<${t}_Cell>;
#end
#end

// The page, and the place in its array. A tensor that is too large for one binding has several.
fn ${t}_Locate(cell: i32) -> vec2i {
#if t_PAGES > 1
  var page = cell + ${t_LEAD_BYTES / t_CELL_BYTES};
  let place = TakeDigit(&page, ${t_PAGE_BYTES / t_CELL_BYTES});
  return vec2i(page, select(place, cell, page == 0));
#else
  return vec2i(0, cell);
#end
}

fn ${t}_ReadCell(cell: i32) -> ${t}_Cell {
  let at = ${t}_Locate(cell);
#for page < t_PAGES
#if t_IS_ATOMIC
  if (at.x == ${page}) { return atomicLoad(&${t}_${page}[at.y]); }
#else
  if (at.x == ${page}) { return ${t}_${page}[at.y]; }
#end
#end
  return ${t}_Cell();
}

// ---- Reading ----

#if t_BYTES == 8
fn ${t}_Load(i: i32) -> ${t}_Value { return ${t}_ReadCell(i); }
#elif t_HAS_F16_CELLS
fn ${t}_Load(i: i32) -> ${t}_Value { return f32(${t}_ReadCell(i)); }
#else
fn ${t}_ReadWord(word: i32) -> u32 {
#if t_CELL_BYTES == 4
  return ${t}_ReadCell(word);
#else
  let at = ${t}_Locate(word >> ${t_CELL_BYTES / 8});
#for page < t_PAGES
  if (at.x == ${page}) { return ${t}_${page}[at.y][word & ${t_CELL_BYTES / 4 - 1}]; }
#end
  return 0u;
#end
}

// Element `i` of those in the word.
fn ${t}_Decode(word: u32, i: i32) -> ${t}_Value {
  let shift = u32(i & ${4 / t_BYTES - 1}) * ${8 * t_BYTES};
#if t_BYTES == 4
  return bitcast<${t}_Value>(word);
#elif t_IS_HALF
  return unpack2x16float(word >> shift).x;
#elif t_IS_FLOAT
  return FromBits((word >> shift) << 16);
#else
  return extractBits(bitcast<${t}_Value>(word), shift, ${8 * t_BYTES}u);
#end
}

fn ${t}_Load(i: i32) -> ${t}_Value { return ${t}_Decode(${t}_ReadWord(i >> ${2 / t_BYTES}), i); }
#end

fn ${t}_Load4(i: i32) -> ${t}_Quad {
#if !t_IS_WIDE
  return ${t}_Quad(${t}_Load(i), ${t}_Load(i + 1), ${t}_Load(i + 2), ${t}_Load(i + 3));
#else
  let cell = ${t}_ReadCell(i >> 2);
#if t_BYTES == 4
  return bitcast<${t}_Quad>(cell);
#elif t_IS_HALF
  return vec4f(unpack2x16float(cell.x), unpack2x16float(cell.y));
#elif t_BYTES == 2
  return ${t}_Quad(${t}_Decode(cell.x, 0), ${t}_Decode(cell.x, 1), ${t}_Decode(cell.y, 0), ${t}_Decode(cell.y, 1));
#else
  return ${t}_Quad(${t}_Decode(cell, 0), ${t}_Decode(cell, 1), ${t}_Decode(cell, 2), ${t}_Decode(cell, 3));
#end
#end
}

// Lanes from `count` on are `fill`.
fn ${t}_LoadQuad(i: i32, step: i32, count: i32, fill: ${t}_Value) -> ${t}_Quad {
#if t_IS_PACKED
  return ${t}_Load4(i);
#else
  if (step == 1 && count >= 4 && (i & 3) == 0) { return ${t}_Load4(i); }
  var quad = ${t}_Quad(fill, fill, fill, fill);
  unroll (lane < 4) {
    if (lane < count) { quad[lane] = ${t}_Load(i + lane * step); }
  }
  return quad;
#end
}

#if USES_PIXELS
fn ${t}_LoadPixel(view: View, at: vec4i) -> ${t}_Quad {
  return ${t}_LoadQuad(dot(at, view.strides), view.lane, LanesOf(view, at), ${t}_Value());
}
#end

// ---- Writing ----

#if t_IS_WRITABLE
fn ${t}_WriteCell(cell: i32, content: ${t}_Cell) {
  let at = ${t}_Locate(cell);
#for page < t_PAGES
#if t_IS_ATOMIC
  if (at.x == ${page}) { atomicStore(&${t}_${page}[at.y], content); }
#else
  if (at.x == ${page}) { ${t}_${page}[at.y] = content; }
#end
#end
}

#if t_BYTES < 8 && !t_HAS_F16_CELLS
// As the low bits of a word.
fn ${t}_Encode(value: ${t}_Value) -> u32 {
#if t_IS_WATCHED
  ReportOverflow(value);
#end
#if t_BYTES == 4
  return bitcast<u32>(value);
#elif t_IS_HALF
  return pack2x16float(vec2f(RoundToHalf(value), 0.0));
#elif t_IS_FLOAT
  return bitcast<u32>(RoundToBFloat(value)) >> 16;
#else
  return extractBits(bitcast<u32>(value), 0u, ${8 * t_BYTES}u);
#end
}
#else
fn ${t}_Encode(value: ${t}_Value) -> ${t}_Cell {
#if t_IS_WATCHED
  ReportOverflow(value);
#end
#if t_IS_HALF
  return f16(RoundToHalf(value));
#else
  return value;
#end
}
#end

#if t_IS_ATOMIC
fn ${t}_Store(i: i32, value: ${t}_Value) {
  let at = ${t}_Locate(i >> ${2 / t_BYTES});
  let shift = u32(i & ${4 / t_BYTES - 1}) * ${8 * t_BYTES};
#for page < t_PAGES
  if (at.x == ${page}) {
    atomicAnd(&${t}_${page}[at.y], insertBits(~0u, 0u, shift, ${8 * t_BYTES}u));
    atomicOr(&${t}_${page}[at.y], ${t}_Encode(value) << shift);
  }
#end
}
#elif !t_IS_WIDE
fn ${t}_Store(i: i32, value: ${t}_Value) { ${t}_WriteCell(i, ${t}_Encode(value)); }
#end

fn ${t}_Store4(i: i32, quad: ${t}_Quad) {
#if !t_IS_WIDE && !t_IS_ATOMIC
  unroll (lane < 4) { ${t}_Store(i + lane, quad[lane]); }
#else
  let bits = vec4u(${t}_Encode(quad.x), ${t}_Encode(quad.y), ${t}_Encode(quad.z), ${t}_Encode(quad.w));
#if t_BYTES == 4
  ${t}_WriteCell(i >> 2, bits);
#elif t_BYTES == 1
  ${t}_WriteCell(i >> 2, bits.x | (bits.y << 8) | (bits.z << 16) | (bits.w << 24));
#elif t_IS_WIDE
  ${t}_WriteCell(i >> 2, bits.xz | (bits.yw << vec2u(16)));
#else
  ${t}_WriteCell(i >> 1, bits.x | (bits.y << 16));
  ${t}_WriteCell((i >> 1) + 1, bits.z | (bits.w << 16));
#end
#end
}

fn ${t}_StoreQuad(i: i32, step: i32, count: i32, quad: ${t}_Quad) {
#if t_IS_PACKED
  ${t}_Store4(i, quad);
#else
#if t_IS_ATOMIC
  if (step == 1 && count >= 4 && (i & 3) == 0) {
    ${t}_Store4(i, quad);
    return;
  }
#end
  unroll (lane < 4) {
    if (lane < count) { ${t}_Store(i + lane * step, quad[lane]); }
  }
#end
}

// The same, but a packed tensor gets zeros in the lanes from `count` on.
fn ${t}_StorePadded(i: i32, step: i32, count: i32, quad: ${t}_Quad) {
  var padded = quad;
  unroll (lane < 4 * t_IS_PACKED) {
    if (lane >= count) { padded[lane] = ${t}_Value(); }
  }
  ${t}_StoreQuad(i, step, count, padded);
}

#if USES_PIXELS
fn ${t}_StorePixel(view: View, at: vec4i, pixel: ${t}_Quad) {
  ${t}_StorePadded(dot(at, view.strides), view.lane, LanesOf(view, at), pixel);
}
#end
#end
