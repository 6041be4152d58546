// A team is the part of a work-group that shares one row or one reduction. `teams` is its size, a
// power of two, and whether members are neighbours instead of teams being so.
//
// The kernel defines the type `Shared`, and `fn Join(kind: i32, a: Shared, b: Shared) -> Shared`.

struct Team {
  index: i32,   // Among all the teams of the launch.
  member: i32,  // This work-item's place in the team.
  first: i32,   // The id of member 0.
  step: i32,    // Between the ids of members.
}

fn JoinTeam(group: vec2i, teams: vec2i) -> Team {
  let count = Quotient(GROUP_SIZE, teams.x);
  if (teams.y == 0) { return Team(group.x * count + (id & (count - 1)), Quotient(id, count), id & (count - 1), count); }
  return Team(group.x * count + Quotient(id, teams.x), id & (teams.x - 1), id & -teams.x, 1);
}

var<workgroup> by_member: array<Shared, GROUP_SIZE>;

fn OfMember(team: Team, member: i32) -> Shared { return by_member[team.first + member * team.step]; }

// Gives every member the join of all their values. The whole work-group must get here.
fn JoinMembers(teams: vec2i, team: Team, kind: i32, own: Shared) -> Shared {
  var value = own;
  var agreeing = 1;  // So many neighbours have the same value.
#if SUBGROUP_SIZE
  unroll (level < 5) {
    if ((1 << level) < SUBGROUP_SIZE && (1 << level) < teams.x && teams.y != 0) {
      value = Join(kind, value, subgroupShuffleXor(value, 1u << level));
      agreeing *= 2;
    }
  }
#end
  if (agreeing == teams.x) { return value; }

  // Two wide steps take less time than a binary tree with a barrier at each level.
  let stride = min(teams.x, 8 * agreeing);
  by_member[id] = value;
  workgroupBarrier();
  if (stride < teams.x) {
    if (team.member < stride) {
      for (var other = team.member + stride; other < teams.x; other += stride) {
        value = Join(kind, value, OfMember(team, other));
      }
      by_member[id] = value;
    }
    workgroupBarrier();
  }
  value = OfMember(team, 0);
  for (var other = agreeing; other < stride; other += agreeing) {
    value = Join(kind, value, OfMember(team, other));
  }
  workgroupBarrier();
  return value;
}

// A line is the elements along one axis: `length` of them, `inner` apart.
fn LineStart(line: i32, length: i32, inner: i32) -> i32 {
  var outer = line;
  let within = TakeDigit(&outer, inner);
  return outer * length * inner + within;
}
