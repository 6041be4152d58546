// What the products with block-quantised weights share. A column's weights are blocks of BLOCK
// levels of BITS bits. A gate has two MATRICES, and `Result` joins their sums. If it NORMALIZES,
// the data is multiplied by the gain, and the sums are divided by the data's root mean square.
//
// A work-group has ROWS rows, and COLUMNS columns of all matrices together.

// The levels that a work-item decodes at once.
#define CHUNK 16 + 16 * (BLOCK % 32 == 0)
#define QUADS CHUNK / 4
#define LEVELS_PER_WORD 32 / BITS
#define WORDS CHUNK / LEVELS_PER_WORD
#define OWN_COLUMNS COLUMNS / MATRICES

#in data, gain: float32
#for m < 2
#in weights${m}: uint32, zeros${m}: float32, scales${m}: float32
#end
#in bias: float32, residual
#out output
#values rows: i32, columns: i32, depth: i32, blocks: i32, epsilon: f32

struct Chunk {
  words: array<u32, WORDS>,
  raised_zero: f32,
  scale: f32,
}

#for m < 2
// Past the last column or chunk it repeats that one; the data is zero there.
fn ReadChunk${m}(column: i32, number: i32) -> Chunk {
  let chunks = args.blocks * (BLOCK / CHUNK);
  let at = min(column, args.columns - 1) * chunks + min(number, chunks - 1);
  var chunk: Chunk;
#if WORDS % 4 == 0
  unroll (i < WORDS / 4) {
    let words = weights${m}_Load4(at * WORDS + 4 * i);
    unroll (lane < 4) { chunk.words[4 * i + lane] = words[lane]; }
  }
#else
  unroll (i < WORDS) { chunk.words[i] = weights${m}_Load(at * WORDS + i); }
#end
  let block = Quotient(at, BLOCK / CHUNK);
  chunk.raised_zero = f32(1 << BITS) + select(f32(1 << (BITS - 1)), zeros${m}_Load(block), HAS_ZEROS != 0);
  chunk.scale = scales${m}_Load(block);
  return chunk;
}
#end

// Four levels from `first` on, plus 2^BITS. They are placed in floats' mantissas, since converting
// is far slower.
fn RaisedLevels(word: u32, first: i32) -> vec4f {
  let shifts = 23 - BITS - (first % LEVELS_PER_WORD + vec4i(0, 1, 2, 3)) * BITS;
  let moved = (vec4u(word) << vec4u(max(shifts, vec4i()))) >> vec4u(max(-shifts, vec4i()));
  return bitcast<vec4f>((moved & vec4u(((1u << BITS) - 1u) << (23 - BITS))) | vec4u((127u + BITS) << 23));
}

// Four elements of a row from `first` on, with zeros past its end and past the last row.
fn ReadData(row: i32, first: i32) -> vec4f {
  return data_LoadQuad(row * args.depth + first, 1, select(0, args.depth - first, row < args.rows), 0.0);
}

fn ReadGain(first: i32) -> vec4f {
  return select(vec4f(1.0), gain_LoadQuad(first, 1, args.depth - first, 0.0), HAS_GAIN != 0);
}

// Takes `count` columns of both matrices' sums, and the sum of the row's squares.
fn Finish(row: i32, column: i32, count: i32, first: vec4f, second: vec4f, squares: f32) {
  let left = select(0, min(count, args.columns - column), row < args.rows);
  let start = row * args.columns + column;
  let factor = select(1.0, inverseSqrt(squares / f32(args.depth) + args.epsilon), NORMALIZES != 0);
  let addends = bias_LoadQuad(column, 1, left, 0.0) + residual_LoadQuad(start, 1, left, 0.0);
  output_StoreQuad(start, 1, left, Result4(first * factor + addends, second * factor));
}
