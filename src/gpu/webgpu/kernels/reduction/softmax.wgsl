// Softmax, or its logarithm, of each of `count` lines.

#include float_team

#in src
#out dst
#values count: i32, length: i32, inner: i32, is_log: i32, teams: vec2i

fn QuadAt(start: i32, i: i32) -> vec4f {
  return src_LoadQuad(start + i * args.inner, args.inner, args.length - i, MinusInfinity());
}

fn Main(group: vec2i) {
  let team = JoinTeam(group, args.teams);
  let end = select(0, args.length, team.index < args.count);
  let start = LineStart(min(team.index, args.count - 1), args.length, args.inner);
  let stride = 4 * args.teams.x;

  var peaks = vec4f(MinusInfinity());
  for (var i = 4 * team.member; i < end; i += stride) { peaks = max(peaks, QuadAt(start, i)); }
  let peak = JoinMembers(args.teams, team, PEAK, max(max(peaks.x, peaks.y), max(peaks.z, peaks.w)));

  var sums = vec4f();
  for (var i = 4 * team.member; i < end; i += stride) { sums += exp(QuadAt(start, i) - peak); }
  let sum = JoinMembers(args.teams, team, SUM, SumOfLanes(sums));

  for (var i = 4 * team.member; i < end; i += stride) {
    let shifted = QuadAt(start, i) - peak;
    let values = select(exp(shifted) * (1.0 / sum), shifted - log(sum), args.is_log != 0);
    dst_StoreQuad(start + i * args.inner, args.inner, end - i, values);
  }
}
