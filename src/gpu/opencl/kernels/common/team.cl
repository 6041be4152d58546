// A team is the part of a work-group that shares one row or one reduction. Its size is a power of
// two that the host picks for the shape, so that the size of the work-group can stay the same.
// That is at most MAX_GROUP_SIZE, a build option.

#include "tensor.cl"


typedef struct {
  int index;   // Among all the teams of the launch.
  int member;  // This work-item's place in the team.
  int size;
  int first;  // The local id of member 0.
  int step;   // Between the local ids of members.
} Team;

// `teams` is the size, and whether members are neighbours instead of teams being so. Neighbours
// should read neighbouring addresses.
FUNCTION Team JoinTeam(int2 teams) {
  const uint id = get_local_id(0);
  const uint size = teams.x;
  const uint teams_per_group = (uint)get_local_size(0) / size;
  const uint place = teams.y ? id / size : id & (teams_per_group - 1);
  Team team;
  team.index = get_group_id(0) * teams_per_group + place;
  team.member = teams.y ? id - place * size : id / teams_per_group;
  team.size = size;
  team.first = teams.y ? place * size : place;
  team.step = teams.y ? 1 : teams_per_group;
  return team;
}

#define OF_MEMBER(team, shared, m) shared[team.first + (m) * team.step]

// Leaves every member's `value` as COMBINE of all of them. The whole work-group must get here.
// Two wide steps take less time than a binary tree with a barrier at each level.
#define TEAM_COMBINE(team, shared, value, COMBINE)                                    \
  do {                                                                                \
    const int fan = min(team.size, team.size > 64 ? 16 : 8);                          \
    shared[get_local_id(0)] = value;                                                  \
    barrier(CLK_LOCAL_MEM_FENCE);                                                     \
    if (team.member < fan) {                                                          \
      for (int m = team.member + fan; m < team.size; m += fan) {                      \
        value = COMBINE(value, OF_MEMBER(team, shared, m));                           \
      }                                                                               \
      shared[get_local_id(0)] = value;                                                \
    }                                                                                 \
    barrier(CLK_LOCAL_MEM_FENCE);                                                     \
    value = OF_MEMBER(team, shared, 0);                                               \
    for (int m = 1; m < fan; ++m) value = COMBINE(value, OF_MEMBER(team, shared, m)); \
    barrier(CLK_LOCAL_MEM_FENCE);                                                     \
  } while (0)

// A line is the elements along one axis: `length` of them, `inner` apart.
FUNCTION int LineStart(int line, int length, int inner) {
  const int outer = (uint)line / (uint)inner;
  return outer * length * inner + (line - outer * inner);
}
