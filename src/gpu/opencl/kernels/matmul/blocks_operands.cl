// What the products with block-quantised weights share. A column's weights are blocks of BLOCK
// levels of BITS bits. A gate has two MATRICES, and `Result` joins their sums. If it NORMALIZES,
// the data is multiplied by the gain, and the sums are divided by the data's root mean square.
//
// A work-group has ROWS rows, and COLUMNS columns of all matrices together.

#include "product_compiler.cl"
#include "quad.cl"

// The levels that a work-item decodes at once.
#define CHUNK (BLOCK % 32 == 0 ? 32 : 16)
#define LEVELS_PER_WORD (32 / BITS)
#define WORDS (CHUNK / LEVELS_PER_WORD)
#define MIDDLE (1 << (BITS - 1))
#define OWN_COLUMNS (COLUMNS / MATRICES)

#define DATA_OPERANDS INPUT(data), BUFFER(const float, gain)
#define MATRIX(m) \
  BUFFER(const uint, weights##m), BUFFER(const float, zeros##m), BUFFER(const float, scales##m)
// `sizes` is the rows, the columns, the depth and the blocks of a column.
#define OTHER_OPERANDS \
  MATRIX(0), MATRIX(1), BUFFER(const float, bias), INPUT(residual), OUTPUT(output), int4 sizes, float epsilon

typedef struct {
  uint words[WORDS];
  float zero, scale;
} Chunk;

// Past the last column or chunk it repeats that one; the data is zero there.
#define READ_CHUNK(is_second, column, chunk)                                                      \
  ReadChunk((is_second) ? DATA_AS(const uint, weights1) : DATA_AS(const uint, weights0),          \
            (is_second) ? DATA_AS(const float, zeros1) : DATA_AS(const float, zeros0),            \
            (is_second) ? DATA_AS(const float, scales1) : DATA_AS(const float, scales0), sizes,   \
            column, chunk)

INLINE Chunk ReadChunk(global const uint* weights, global const float* zeros,
                       global const float* scales, int4 sizes, int column, int chunk) {
  const uint chunks = sizes.w * (BLOCK / CHUNK);
  const uint at = min(column, sizes.y - 1) * chunks + min((uint)chunk, chunks - 1);
  Chunk read;
#if WORDS % 4 == 0
  UNROLL_ON_GPU for (int i = 0; i < WORDS; i += 4) {
    const uint4 four = *(global const uint4*)(weights + at * WORDS + i);
    read.words[i] = four.x, read.words[i + 1] = four.y;
    read.words[i + 2] = four.z, read.words[i + 3] = four.w;
  }
#else
  UNROLL_ON_GPU for (int i = 0; i < WORDS; ++i) read.words[i] = weights[at * WORDS + i];
#endif
  read.zero = HAS_ZEROS ? zeros[at / (BLOCK / CHUNK)] : MIDDLE;
  read.scale = scales[at / (BLOCK / CHUNK)];
  return read;
}

// The level plus 2^BITS, made by placing it in a float's mantissa: converting is far slower.
INLINE float RaisedLevel(const Chunk* chunk, int index) {
  const uint word = chunk->words[index / LEVELS_PER_WORD];
  const int shift = 23 - BITS - index % LEVELS_PER_WORD * BITS;
  const uint moved = shift >= 0 ? word << shift : word >> -shift;
  return as_float((moved & (((1u << BITS) - 1) << (23 - BITS))) | ((127u + BITS) << 23));
}

// Four elements of a row from `first` on, with zeros past its end and past the last row.
#define READ_DATA(row, first)                                                  \
  ((row) < sizes.x && (first) < sizes.z                                        \
       ? LOAD_QUAD(data, (row) * sizes.z + (first), 1, sizes.z - (first), 0.0f) \
       : (float4)(0.0f))
#define READ_GAIN(first) (HAS_GAIN ? FloatsAt(DATA_AS(const float, gain), first, sizes.z) : (float4)(1.0f))

INLINE float4 FloatsAt(global const float* from, int first, int count) {
  if (first + 4 <= count) return *(global const float4*)(from + first);
  return (float4)(first < count ? from[first] : 0, first + 1 < count ? from[first + 1] : 0,
                  first + 2 < count ? from[first + 2] : 0, 0);
}

#define NORM_FACTOR(squares) (NORMALIZES ? rsqrt((squares) / sizes.z + epsilon) : 1.0f)

// These take up to four results from `column` on, which is a multiple of 4.
#define IS_INSIDE(row, column) ((row) < sizes.x && (column) < sizes.y)
#define ADDEND_QUAD(row, column)                                                             \
  ((HAS_BIAS ? FloatsAt(DATA_AS(const float, bias), column, sizes.y) : (float4)(0.0f)) +     \
   (HAS_RESIDUAL && IS_INSIDE(row, column)                                                   \
        ? LOAD_QUAD(residual, (row) * sizes.y + (column), 1, sizes.y - (column), 0.0f)       \
        : (float4)(0.0f)))
#define FINISH_QUAD(row, column, first, second)                                                  \
  if (IS_INSIDE(row, column)) {                                                                  \
    STORE_QUAD(output, (row) * sizes.y + (column), 1, sizes.y - (column), Result4(first, second)); \
  }
