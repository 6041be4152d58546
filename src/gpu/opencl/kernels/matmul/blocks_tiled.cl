// Many rows times block-quantised weights, in floats. The work-group decodes one chunk of each of
// its columns into local memory, and a work-item has HEIGHT rows by two quads of columns.

#include "blocks_operands.cl"

#define COLUMN_LANES (COLUMNS / 8)
#define ROW_LANES (THREADS / COLUMN_LANES)
#define HEIGHT (ROWS / ROW_LANES)
#define QUADS (CHUNK / 4)
#define FETCHES ((ROWS * QUADS + THREADS - 1) / THREADS)

FIXED_GROUP_KERNEL Product(DATA_OPERANDS, OTHER_OPERANDS) {
  local float4 data_tile[ROWS][QUADS + 1];
  local float4 weight_tile[CHUNK][COLUMNS / 4];

  const int id = get_local_id(0), column_lane = id % COLUMN_LANES, row_lane = id / COLUMN_LANES;
  const uint row_tiles = (sizes.x + ROWS - 1) / ROWS;
  const int first_row = (uint)get_group_id(0) % row_tiles * ROWS;
  const int first_column = (uint)get_group_id(0) / row_tiles * OWN_COLUMNS;

  float4 sums[HEIGHT][2] = {{(float4)(0.0f)}};
  float squares[FETCHES] = {0.0f};
  for (int first = 0; first < sizes.z; first += CHUNK) {
    float4 fetched[FETCHES];
    UNROLL_ON_GPU for (int j = 0; j < FETCHES; ++j) {
      const int i = id + j * THREADS;
      fetched[j] = READ_DATA(first_row + i / QUADS, first + i % QUADS * 4);
      squares[j] += dot(fetched[j], fetched[j]);
      fetched[j] *= READ_GAIN(first + i % QUADS * 4);
    }
    const Chunk chunk = READ_CHUNK(id % COLUMNS >= OWN_COLUMNS, first_column + id % OWN_COLUMNS, first / CHUNK);
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL_ON_GPU for (int j = 0; j < FETCHES; ++j) {
      const int i = id + j * THREADS;
      if (i < ROWS * QUADS) data_tile[i / QUADS][i % QUADS] = fetched[j];
    }
    UNROLL_ON_GPU for (int k = 0; k < CHUNK; ++k) {
      if (k * (THREADS / COLUMNS) / CHUNK != id / COLUMNS) continue;
      ((local float*)weight_tile[k])[id % COLUMNS] = (RaisedLevel(&chunk, k) - (1 << BITS) - chunk.zero) * chunk.scale;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int quad = 0; quad < QUADS; ++quad) {
      UNROLL_ON_GPU for (int side = 0; side < 2; ++side) {
        local const float4* w = &weight_tile[4 * quad][side * COLUMN_LANES + column_lane];
        const float4 a = w[0], b = w[COLUMNS / 4], c = w[COLUMNS / 2], d = w[3 * COLUMNS / 4];
        UNROLL_ON_GPU for (int i = 0; i < HEIGHT; ++i) {
          const float4 x = data_tile[row_lane + i * ROW_LANES][quad];
          sums[i][side] = sums[i][side] + x.x * a + x.y * b + x.z * c + x.w * d;
        }
      }
    }
  }

  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL_ON_GPU for (int j = 0; j < FETCHES * NORMALIZES; ++j) {
    const int i = id + j * THREADS;
    if (i < ROWS * QUADS) data_tile[i / QUADS][i % QUADS] = (float4)(squares[j]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL_ON_GPU for (int i = 0; i < HEIGHT; ++i) {
    const int row = row_lane + i * ROW_LANES;
    float square_sum = 0.0f;
    for (int quad = 0; quad < QUADS * NORMALIZES; ++quad) square_sum += data_tile[row][quad].x;
    const float factor = NORM_FACTOR(square_sum);
    UNROLL_ON_GPU for (int side = 0; side < 2 / MATRICES; ++side) {
      const int column = first_column + 4 * (side * COLUMN_LANES + column_lane);
      FINISH_QUAD(first_row + row, column, sums[i][side] * factor + ADDEND_QUAD(first_row + row, column), sums[i][1] * factor)
    }
  }
}
