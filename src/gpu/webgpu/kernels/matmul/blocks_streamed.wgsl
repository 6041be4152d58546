// A few rows times block-quantised weights, at the speed of reading those. A team of SPLITS
// neighbours walks down EACH columns together, a chunk at a time, and the work-group keeps that
// stretch of the data in local memory.

#define HAS_QUAD_TEAMS 1
#include blocks_operands
#include float_team

#define EACH COLUMNS / (GROUP_SIZE / SPLITS)
#define OWN_EACH EACH / MATRICES
#define OWN_QUADS (OWN_EACH + 3) / 4
#define PITCH SPLITS + 1

var<workgroup> stretch: array<vec4f, ROWS * QUADS * PITCH>;  // [row][quad][split]

fn Main(group: vec2i) {
  let teams = vec2i(SPLITS, 1);
  let team = JoinTeam(group, teams);
  let row_tiles = (args.rows + ROWS - 1) / ROWS;
  let first_row = group.x % row_tiles * ROWS;
  let first_column = group.x / row_tiles * OWN_COLUMNS + id / SPLITS * OWN_EACH;

  var totals: array<array<array<vec4f, OWN_QUADS>, MATRICES>, ROWS>;
  var squares = vec4f();
  for (var first = 0; first < args.depth; first += SPLITS * CHUNK) {
    var chunks: array<Chunk, EACH>;
    unroll (j < EACH) { chunks[j] = ReadChunk${j / OWN_EACH}(first_column + j % OWN_EACH, first / CHUNK + team.member); }

    workgroupBarrier();
    unroll (turn < (SPLITS * QUADS + GROUP_SIZE - 1) / GROUP_SIZE) {
      let i = id + turn * GROUP_SIZE;
      if (SPLITS * QUADS % GROUP_SIZE == 0 || i < SPLITS * QUADS) {
        let factors = ReadGain(first + 4 * i);
        unroll (row < ROWS) {
          let x = ReadData(first_row + row, first + 4 * i);
          squares[row] += dot(x, x);
          stretch[(row * QUADS + (i & (QUADS - 1))) * PITCH + Quotient(i, QUADS)] = x * factors;
        }
      }
    }
    workgroupBarrier();

    var sums = array<array<f32, EACH>, ROWS>();
    var data_sums = vec4f();
    unroll (quad < QUADS) {
      unroll (row < ROWS) {
        let x = stretch[(row * QUADS + quad) * PITCH + team.member];
        data_sums[row] += SumOfLanes(x);
        unroll (j < EACH) {
          let levels = RaisedLevels(chunks[j].words[4 * quad / LEVELS_PER_WORD], 4 * quad);
          sums[row][j] = sums[row][j] + x.x * levels.x + x.y * levels.y + x.z * levels.z + x.w * levels.w;
        }
      }
    }
    unroll (row < ROWS) {
      unroll (j < EACH) {
        totals[row][j / OWN_EACH][j % OWN_EACH / 4][j % OWN_EACH % 4] += (sums[row][j] - chunks[j].raised_zero * data_sums[row]) * chunks[j].scale;
      }
    }
  }

#if NORMALIZES
  squares = JoinMembers(vec2i(GROUP_SIZE, 1), JoinTeam(group, vec2i(GROUP_SIZE, 1)), SUM, squares);
#end
  unroll (row < ROWS) {
    unroll (quad < OWN_QUADS) {
      var joined: array<vec4f, MATRICES>;
      unroll (m < MATRICES) { joined[m] = JoinMembers(teams, team, SUM, totals[row][m][quad]); }
      if (team.member == (row * OWN_QUADS + quad) % SPLITS) {
        Finish(first_row + row, first_column + 4 * quad, OWN_EACH - 4 * quad, joined[0], joined[MATRICES - 1], squares[row]);
      }
    }
  }
}
