// Layer norm or RMS norm of each of `count` rows. After a team's first pass its row is in the cache.

#include float_team

#in src, scale, bias
#out dst
#values count: i32, length: i32, epsilon: f32, subtracts_mean: i32, has_scale: i32, has_bias: i32
#values teams: vec2i

fn Main(group: vec2i) {
  let team = JoinTeam(group, args.teams);
  let end = select(0, args.length, team.index < args.count);
  let start = min(team.index, args.count - 1) * args.length;
  let stride = 4 * args.teams.x;

  var mean = 0.0;
  if (args.subtracts_mean != 0) {
    var sums = vec4f();
    for (var i = 4 * team.member; i < end; i += stride) { sums += src_LoadQuad(start + i, 1, end - i, 0.0); }
    mean = JoinMembers(args.teams, team, SUM, SumOfLanes(sums)) / f32(args.length);
  }

  // Squaring the differences keeps the variance exact when the mean is large.
  var squares = vec4f();
  for (var i = 4 * team.member; i < end; i += stride) {
    let centered = src_LoadQuad(start + i, 1, end - i, mean) - mean;
    squares += centered * centered;
  }
  let factor = inverseSqrt(JoinMembers(args.teams, team, SUM, SumOfLanes(squares)) / f32(args.length) + args.epsilon);

  for (var i = 4 * team.member; i < end; i += stride) {
    var values = (src_LoadQuad(start + i, 1, end - i, 0.0) - mean) * factor;
    if (args.has_scale != 0) { values *= scale_LoadQuad(i, 1, end - i, 0.0); }
    dst_StoreQuad(start + i, 1, end - i, values + bias_LoadQuad(i, 1, end - i, 0.0));
  }
}
