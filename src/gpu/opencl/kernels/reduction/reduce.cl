// Reductions and scans of plain tensors. Work that is too long for one team is split in `parts`:
// a first launch leaves each part's total in `totals`, and a second one finishes.

#include "axes.cl"
#include "combine.cl"
#include "team.cl"

// A team reduces one part of the `length` elements that belong to one of `count` outputs.
kernel void reduce(INPUT(src), BUFFER(number_VALUE, totals), OUTPUT(dst), AXES kept, AXES kept_strides,
                   AXES reduced, AXES reduced_strides, int count, int length, int parts,
                   int reads_totals, int kind, int2 teams) {
  local number_VALUE shared[MAX_GROUP_SIZE];
  const Team team = JoinTeam(teams);
  const int part = (uint)team.index / (uint)count;
  const int output = team.index - part * count;
  const bool is_active = part < (reads_totals ? 1 : parts);

  number_VALUE value = Identity(kind);
  if (is_active && reads_totals) {
    for (int i = team.member; i < parts; i += team.size) {
      value = Combine(kind, value, DATA_AS(number_VALUE, totals)[i * count + output]);
    }
  } else if (is_active) {
    const int start = OffsetOf(Unravel(output, kept, 0), kept_strides);
    for (int i = part * team.size + team.member; i < length; i += parts * team.size) {
      const int index = start + OffsetOf(Unravel(i, reduced, 0), reduced_strides);
      value = Combine(kind, value, LOAD(src, index));
    }
  }
  TEAM_COMBINE(team, shared, value, BY_KIND);

  if (!is_active || team.member != 0) return;
  if (parts > 1 && !reads_totals) {
    DATA_AS(number_VALUE, totals)[team.index] = value;
  } else {
    STORE(dst, output, kind == kMean ? Divide(value, length) : value);
  }
}

// A team scans one part of one of `count` lines, and each member a `stretch` of that part.
kernel void scan(INPUT(src), BUFFER(number_VALUE, totals), OUTPUT(dst), int count, int length, int inner,
                 int stretch, int parts, int writes_totals, int kind, int2 teams) {
  local number_VALUE shared[MAX_GROUP_SIZE];
  const Team team = JoinTeam(teams);
  const int part = (uint)team.index / (uint)count;
  const int line = team.index - part * count;
  const bool is_active = part < parts;
  const int start = LineStart(line, length, inner);
  const int first = is_active ? (part * team.size + team.member) * stretch : length;
  const int end = min(first + stretch, length);

  number_VALUE value = Identity(kind);
  for (int i = first; i < end; ++i) value = Combine(kind, value, LOAD(src, start + i * inner));
  shared[get_local_id(0)] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (!is_active) return;

  number_VALUE running = Identity(kind);
  for (int earlier = 0; earlier < (writes_totals ? 0 : part); ++earlier) {
    running = Combine(kind, running, DATA_AS(number_VALUE, totals)[earlier * count + line]);
  }
  for (int m = 0; m < team.member; ++m) {
    running = Combine(kind, running, OF_MEMBER(team, shared, m));
  }
  if (!writes_totals) {
    for (int i = first; i < end; ++i) {
      running = Combine(kind, running, LOAD(src, start + i * inner));
      STORE(dst, start + i * inner, running);
    }
  } else if (team.member == team.size - 1) {
    DATA_AS(number_VALUE, totals)[team.index] = Combine(kind, running, value);
  }
}
