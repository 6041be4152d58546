// Layer norm or RMS norm of each of `count` rows. After a team's first pass its row is in the cache.
// Rows that are too long for one team are split in `parts`: a first launch `measures` each, and
// leaves its mean and its spread in `moments`.

#include float_team

#in src, scale, bias
#out dst, moments: float32
#values count: i32, length: i32, epsilon: f32, subtracts_mean: i32, has_scale: i32, has_bias: i32
#values parts: i32, stretch: i32, measures: i32, teams: vec2i

fn LengthOf(part: i32) -> i32 { return min(args.stretch, args.length - part * args.stretch); }

fn Main(group: vec2i) {
  let team = JoinTeam(group, args.teams);
  let row = min(Quotient(team.index, args.parts), args.count - 1);
  let part = team.index - row * args.parts;
  let first = min(part, args.parts - 1) * args.stretch;
  let end = select(0, LengthOf(part), part < args.parts);
  let start = row * args.length + first;
  let stride = 4 * args.teams.x;
  let joins = args.parts > 1 && args.measures == 0;
  let measured = select(end, 0, joins);
  let joined = select(0, args.parts, joins);
  let of_parts = 2 * row * args.parts;

  var mean = 0.0;
  if (args.subtracts_mean != 0) {
    var sums = vec4f();
    for (var i = 4 * team.member; i < measured; i += stride) { sums += src_LoadQuad(start + i, 1, end - i, 0.0); }
    for (var p = team.member; p < joined; p += args.teams.x) {
      sums.x += moments_Load(of_parts + 2 * p) * f32(LengthOf(p));
    }
    mean = JoinMembers(args.teams, team, SUM, SumOfLanes(sums)) / f32(select(args.length, end, args.measures != 0));
  }

  // Squaring the differences keeps the variance exact when the mean is large.
  var squares = vec4f();
  for (var i = 4 * team.member; i < measured; i += stride) {
    let centered = src_LoadQuad(start + i, 1, end - i, mean) - mean;
    squares += centered * centered;
  }
  for (var p = team.member; p < joined; p += args.teams.x) {
    let distance = moments_Load(of_parts + 2 * p) - mean;
    squares.x += moments_Load(of_parts + 2 * p + 1) + distance * distance * f32(LengthOf(p));
  }
  let spread = JoinMembers(args.teams, team, SUM, SumOfLanes(squares));
  if (args.measures != 0) {
    if (end > 0 && team.member == 0) {
      moments_Store(of_parts + 2 * part, mean);
      moments_Store(of_parts + 2 * part + 1, spread);
    }
    return;
  }

  let factor = inverseSqrt(spread / f32(args.length) + args.epsilon);
  for (var i = 4 * team.member; i < end; i += stride) {
    var values = (src_LoadQuad(start + i, 1, end - i, 0.0) - mean) * factor;
    if (args.has_scale != 0) { values *= scale_LoadQuad(first + i, 1, end - i, 0.0); }
    dst_StoreQuad(start + i, 1, end - i, values + bias_LoadQuad(first + i, 1, end - i, 0.0));
  }
}
