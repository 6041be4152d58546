// A few rows times block-quantised weights, at the speed of reading those. SPLITS neighbours walk
// down EACH columns together, a chunk at a time, and the work-group keeps that stretch of the data
// in local memory.

#include "blocks_operands.cl"

#define TEAMS (THREADS / SPLITS)
#define EACH (COLUMNS / TEAMS)
#define QUADS (CHUNK / 4)
#define PITCH (SPLITS + 1)
#define SUMS (ROWS * COLUMNS)
// So many work-items help to add up the splits of one sum.
#define HELPERS (THREADS > SUMS ? THREADS / SUMS : 1)
#define SQUARE_HELPERS (THREADS < 16 ? THREADS : 16)

FIXED_GROUP_KERNEL Product(DATA_OPERANDS, OTHER_OPERANDS) {
  // The data as [row][quad][split], and afterwards the sums as [row][column][split].
  local float4 shared[ROWS * PITCH * (QUADS * 4 > COLUMNS ? QUADS : (COLUMNS + 3) / 4)];
  local float squares[ROWS][THREADS + SQUARE_HELPERS];
  local float helped[SUMS * HELPERS];

  const int id = get_local_id(0), split = id % SPLITS, team = id / SPLITS;
  const uint row_tiles = (sizes.x + ROWS - 1) / ROWS;
  const int first_row = (uint)get_group_id(0) % row_tiles * ROWS;
  const int first_column = (uint)get_group_id(0) / row_tiles * OWN_COLUMNS;

  float totals[ROWS][EACH] = {{0.0f}}, own_squares[ROWS] = {0.0f};
  for (int first = 0; first < sizes.z; first += SPLITS * CHUNK) {
    Chunk chunks[EACH];
    UNROLL_ON_GPU for (int j = 0; j < EACH; ++j) {
      chunks[j] = READ_CHUNK(j % MATRICES, first_column + (team * EACH + j) / MATRICES, first / CHUNK + split);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL_ON_GPU for (int turn = 0; turn < (SPLITS * QUADS + THREADS - 1) / THREADS; ++turn) {
      const int i = id + turn * THREADS;
      if (SPLITS * QUADS % THREADS != 0 && i >= SPLITS * QUADS) break;
      const float4 factors = READ_GAIN(first + 4 * i);
      UNROLL_ON_GPU for (int row = 0; row < ROWS; ++row) {
        const float4 x = READ_DATA(first_row + row, first + 4 * i);
        own_squares[row] += dot(x, x);
        shared[(row * QUADS + i % QUADS) * PITCH + i / QUADS] = x * factors;
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    float sums[ROWS][EACH] = {{0.0f}}, data_sums[ROWS] = {0.0f};
    UNROLL_ON_GPU for (int quad = 0; quad < QUADS; ++quad) {
      UNROLL_ON_GPU for (int row = 0; row < ROWS; ++row) {
        const float4 x = shared[(row * QUADS + quad) * PITCH + split];
        data_sums[row] += (x.x + x.y) + (x.z + x.w);
        UNROLL_ON_GPU for (int j = 0; j < EACH; ++j) {
          sums[row][j] = sums[row][j] + x.x * RaisedLevel(&chunks[j], 4 * quad) +
                         x.y * RaisedLevel(&chunks[j], 4 * quad + 1) +
                         x.z * RaisedLevel(&chunks[j], 4 * quad + 2) +
                         x.w * RaisedLevel(&chunks[j], 4 * quad + 3);
        }
      }
    }
    UNROLL_ON_GPU for (int i = 0; i < ROWS * EACH; ++i) {
      const int row = i / EACH, j = i % EACH;
      totals[row][j] += (sums[row][j] - (chunks[j].zero + (1 << BITS)) * data_sums[row]) * chunks[j].scale;
    }
  }

  barrier(CLK_LOCAL_MEM_FENCE);
  local float* partial = (local float*)shared;
  UNROLL_ON_GPU for (int i = 0; i < ROWS * EACH; ++i) {
    partial[(i / EACH * COLUMNS + team * EACH + i % EACH) * PITCH + split] = totals[i / EACH][i % EACH];
  }
  UNROLL_ON_GPU for (int row = 0; row < ROWS * NORMALIZES; ++row) squares[row][id] = own_squares[row];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = id; i < SUMS * HELPERS; i += THREADS) {
    float sum = 0.0f;
    UNROLL_ON_GPU for (int s = 0; s < SPLITS / HELPERS; ++s) sum += partial[i % SUMS * PITCH + i / SUMS + s * HELPERS];
    helped[i] = sum;
  }
  for (int i = id; i < ROWS * SQUARE_HELPERS * NORMALIZES; i += THREADS) {
    float sum = 0.0f;
    local float* row = squares[i / SQUARE_HELPERS];
    UNROLL_ON_GPU for (int s = 0; s < THREADS; s += SQUARE_HELPERS) sum += row[s + i % SQUARE_HELPERS];
    row[THREADS + i % SQUARE_HELPERS] = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  for (int i = id; i < ROWS * OWN_COLUMNS; i += THREADS) {
    const int row = first_row + i / OWN_COLUMNS, column = first_column + i % OWN_COLUMNS;
    if (row >= sizes.x || column >= sizes.y) continue;
    float2 sums = (float2)(0.0f);
    UNROLL_ON_GPU for (int h = 0; h < HELPERS; ++h) {
      sums += (float2)(helped[h * SUMS + i * MATRICES], helped[h * SUMS + (i + 1) * MATRICES - 1]);
    }
    float square_sum = 0.0f;
    UNROLL_ON_GPU for (int h = 0; h < SQUARE_HELPERS * NORMALIZES; ++h) square_sum += squares[i / OWN_COLUMNS][THREADS + h];
    sums *= NORM_FACTOR(square_sum);
    if (HAS_BIAS) sums.x += DATA_AS(const float, bias)[column];
    if (HAS_RESIDUAL) sums.x += LOAD(residual, row * sizes.y + column);
    STORE(output, row * sizes.y + column, Result(sums.x, sums.y));
  }
}
