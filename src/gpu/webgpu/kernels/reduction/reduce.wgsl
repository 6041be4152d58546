// Reductions and scans of plain tensors. Work that is too long for one team is split in `parts`:
// a first launch leaves each part's total in `totals`, and a second one finishes.

#include combine
#include team

#in src
#out totals: number, dst

alias Shared = number_Value;

fn Join(kind: i32, a: Shared, b: Shared) -> Shared { return Combine(kind, a, b); }

// A team reduces one part of the `length` elements that belong to one of `count` outputs.
#kernel reduce
#include axes
#values kept: Axes, kept_strides: Axes, reduced: Axes, reduced_strides: Axes
#values count: i32, length: i32, parts: i32, reads_totals: i32, kind: i32, teams: vec2i

fn Main(group: vec2i) {
  let team = JoinTeam(group, args.teams);
  var part = team.index;
  let output = TakeDigit(&part, args.count);
  let is_active = part < select(args.parts, 1, args.reads_totals != 0);

  var value = Identity(args.kind);
  if (is_active && args.reads_totals != 0) {
    for (var i = team.member; i < args.parts; i += args.teams.x) {
      value = Combine(args.kind, value, totals_Load(i * args.count + output));
    }
  } else if (is_active) {
    let start = OffsetOf(Unravel(output, args.kept, 0), args.kept_strides);
    for (var i = part * args.teams.x + team.member; i < args.length; i += args.parts * args.teams.x) {
      value = Combine(args.kind, value, src_Load(start + OffsetOf(Unravel(i, args.reduced, 0), args.reduced_strides)));
    }
  }
  value = JoinMembers(args.teams, team, args.kind, value);

  if (!is_active || team.member != 0) { return; }
  if (args.parts > 1 && args.reads_totals == 0) {
    totals_Store(team.index, value);
  } else {
    dst_Store(output, select(value, Divide(value, Number(args.length)), args.kind == MEAN));
  }
}
#end

// A team scans one part of one of `count` lines, and each member a `stretch` of that part.
#kernel scan
#values count: i32, length: i32, inner: i32, stretch: i32, parts: i32, writes_totals: i32
#values kind: i32, teams: vec2i

fn Main(group: vec2i) {
  let team = JoinTeam(group, args.teams);
  var part = team.index;
  let line = TakeDigit(&part, args.count);
  let start = LineStart(line, args.length, args.inner);
  let first = select(args.length, (part * args.teams.x + team.member) * args.stretch, part < args.parts);
  let end = min(first + args.stretch, args.length);

  var value = Identity(args.kind);
  for (var i = first; i < end; i++) { value = Combine(args.kind, value, src_Load(start + i * args.inner)); }
  by_member[id] = value;
  workgroupBarrier();
  if (part >= args.parts) { return; }

  var running = Identity(args.kind);
  for (var earlier = 0; earlier < part && args.writes_totals == 0; earlier++) {
    running = Combine(args.kind, running, totals_Load(earlier * args.count + line));
  }
  for (var member = 0; member < team.member; member++) { running = Combine(args.kind, running, OfMember(team, member)); }

  if (args.writes_totals == 0) {
    for (var i = first; i < end; i++) {
      running = Combine(args.kind, running, src_Load(start + i * args.inner));
      dst_Store(start + i * args.inner, running);
    }
  } else if (team.member == args.teams.x - 1) {
    totals_Store(team.index, Combine(args.kind, running, value));
  }
}
#end
