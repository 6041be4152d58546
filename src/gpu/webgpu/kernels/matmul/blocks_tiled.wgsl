// Many rows times block-quantised weights, in floats. The work-group decodes one chunk of each of
// its columns into local memory, and a work-item has HEIGHT rows by two quads of columns.

#include blocks_operands

#define COLUMN_LANES COLUMNS / 8
#define ROW_LANES GROUP_SIZE / COLUMN_LANES
#define HEIGHT ROWS / ROW_LANES
#define FETCHES (ROWS * QUADS + GROUP_SIZE - 1) / GROUP_SIZE

var<workgroup> data_tile: array<array<vec4f, QUADS + 1>, ROWS>;
// Four depths of one column, as [quad of depths][column in its quad][quad of columns].
var<workgroup> weight_tile: array<array<array<vec4f, COLUMNS / 4>, 4>, QUADS>;

fn Main(group: vec2i) {
  let column_lane = id % COLUMN_LANES;
  let row_lane = id / COLUMN_LANES;
  let row_tiles = (args.rows + ROWS - 1) / ROWS;
  let first_row = group.x % row_tiles * ROWS;
  let first_column = group.x / row_tiles * OWN_COLUMNS;
  // Neighbours decode columns that they store side by side.
  let decoded_quad = id % (COLUMNS / 4);
  let decoded_lane = id / (COLUMNS / 4) % 4;
  let decoded = 4 * decoded_quad + decoded_lane;

  var sums: array<array<vec4f, 2>, HEIGHT>;
  var squares: array<f32, FETCHES>;
  for (var first = 0; first < args.depth; first += CHUNK) {
    var fetched: array<vec4f, FETCHES>;
    unroll (j < FETCHES) {
      let i = id + j * GROUP_SIZE;
      let x = ReadData(first_row + i / QUADS, first + i % QUADS * 4);
      squares[j] += dot(x, x);
      fetched[j] = x * ReadGain(first + i % QUADS * 4);
    }
    var chunk: Chunk;
    if (decoded < OWN_COLUMNS) {
      chunk = ReadChunk0(first_column + decoded, first / CHUNK);
    } else {
      chunk = ReadChunk1(first_column + decoded - OWN_COLUMNS, first / CHUNK);
    }

    workgroupBarrier();
    unroll (j < FETCHES) {
      let i = id + j * GROUP_SIZE;
      if (i < ROWS * QUADS) { data_tile[i / QUADS][i % QUADS] = fetched[j]; }
    }
    unroll (quad < QUADS) {
      if (quad * (GROUP_SIZE / COLUMNS) / QUADS == id / COLUMNS) {
        let levels = RaisedLevels(chunk.words[4 * quad / LEVELS_PER_WORD], 4 * quad);
        weight_tile[quad][decoded_lane][decoded_quad] = (levels - chunk.raised_zero) * chunk.scale;
      }
    }
    workgroupBarrier();

    for (var quad = 0; quad < QUADS; quad++) {
      var x: array<vec4f, HEIGHT>;
      unroll (i < HEIGHT) { x[i] = data_tile[row_lane + i * ROW_LANES][quad]; }
      unroll (c < 8) {
        let w = weight_tile[quad][c % 4][c / 4 * COLUMN_LANES + column_lane];
        unroll (i < HEIGHT) {
          sums[i][c / 4][c % 4] = sums[i][c / 4][c % 4] + x[i].x * w.x + x[i].y * w.y + x[i].z * w.z + x[i].w * w.w;
        }
      }
    }
  }

  workgroupBarrier();
  unroll (j < FETCHES * NORMALIZES) {
    let i = id + j * GROUP_SIZE;
    if (i < ROWS * QUADS) { data_tile[i / QUADS][i % QUADS] = vec4f(squares[j]); }
  }
  workgroupBarrier();
  unroll (i < HEIGHT) {
    let row = row_lane + i * ROW_LANES;
    var square_sum = 0.0;
    unroll (quad < QUADS * NORMALIZES) { square_sum += data_tile[row][quad].x; }
    unroll (side < 2 / MATRICES) {
      Finish(first_row + row, first_column + 4 * (side * COLUMN_LANES + column_lane), 4, sums[i][side], sums[i][1], square_sum);
    }
  }
}
