// Finds the first `kept` elements, in sorted order, of each of `count` lines. Runs of up to SORT_TILE
// elements are sorted in local memory and then merged in pairs, and each step drops all but the
// first `kept` of a run.

#include "ranking.cl"
#include "team.cl"

#define SORT_PARAMETERS                                                                     \
  INPUT(src), OUTPUT(values), BUFFER(long, positions), int count, int length, int inner, int kept

#define EMIT(line, rank, entry)                                                            \
  do {                                                                                     \
    const int index = LineStart(line, kept, inner) + (rank) * inner;                       \
    STORE(values, index, LOAD(src, LineStart(line, length, inner) + (int)entry.y * inner)); \
    DATA_AS(long, positions)[index] = entry.y;                                             \
  } while (0)

// For `kept` = 1.
kernel void select_first(SORT_PARAMETERS, int descending, int2 teams) {
  local ulong2 shared[MAX_GROUP_SIZE];
  const Team team = JoinTeam(teams);
  const int end = team.index < count ? length : 0;
  const int start = LineStart(min(team.index, count - 1), length, inner);

  ulong2 best = NO_ENTRY;
  for (int i = team.member; i < end; i += team.size) {
    best = Earlier(best, EntryOf(LOAD(src, start + i * inner), i, descending));
  }
  TEAM_COMBINE(team, shared, best, Earlier);
  if (end > 0 && team.member == 0) EMIT(team.index, 0, best);
}

// (line, position) of a slot. Each line is padded to whole runs.
FUNCTION int2 Locate(uint slot, int span, int run, int length) {
  const uint runs_per_line = (length + run - 1) / run;
  const uint number = get_group_id(0) * (span / run) + slot / run;
  return (int2)(number / runs_per_line, number % runs_per_line * run + (slot & (run - 1)));
}

// A bitonic sort of each `run` slots among the work-group's `span`. Both are powers of two.
kernel void sort_runs(SORT_PARAMETERS, BUFFER(ulong2, sorted), int run, int span, int descending) {
  local ulong2 entries[SORT_TILE];
  for (int slot = get_local_id(0); slot < span; slot += get_local_size(0)) {
    const int2 at = Locate(slot, span, run, length);
    ulong2 entry = NO_ENTRY;
    if (at.x < count && at.y < length) {
      entry = EntryOf(LOAD(src, LineStart(at.x, length, inner) + at.y * inner), at.y, descending);
    }
    entries[slot] = entry;
  }

  int block = 2, distance = 1;
  do {
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int pair = get_local_id(0); pair < span / 2; pair += get_local_size(0)) {
      // A block's first step mirrors its second half, so that all blocks sort upwards.
      const int low = 2 * pair - (pair & (distance - 1));
      const int high = low ^ (2 * distance == block ? block - 1 : distance);
      const ulong2 a = entries[low], b = entries[high];
      if (Precedes(b, a)) {
        entries[low] = b;
        entries[high] = a;
      }
    }
    if (distance == 1) distance = block *= 2;
    distance /= 2;
  } while (block <= run);
  barrier(CLK_LOCAL_MEM_FENCE);

  for (int slot = get_local_id(0); slot < span; slot += get_local_size(0)) {
    const int2 at = Locate(slot, span, run, length);
    if (at.x >= count || at.y >= length || (slot & (run - 1)) >= kept) continue;
    const ulong2 entry = entries[slot];
    if (run >= length) {
      EMIT(at.x, at.y, entry);
    } else {
      DATA_AS(ulong2, sorted)[at.x * length + at.y] = entry;
    }
  }
}

// Each entry finds its place in the merged run by counting those of the other run that precede it.
kernel void merge_runs(SORT_PARAMETERS, BUFFER(const ulong2, sorted), BUFFER(ulong2, merged),
                       int run) {
  const int line = (uint)get_global_id(0) / (uint)length;
  const int position = get_global_id(0) - line * length;
  const int own_rank = position & (run - 1);
  if (line >= count || own_rank >= kept) return;

  global const ulong2* entries = DATA_AS(ulong2, sorted) + line * length;
  const ulong2 entry = entries[position];
  const int other = (position - own_rank) ^ run;
  int low = 0, high = min(length - other, min(run, kept));
  while (low < high) {
    const int middle = low + (high - low) / 2;
    if (Precedes(entries[other + middle], entry)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }

  const int rank = own_rank + low;
  if (rank >= kept) return;
  if (run >= length - run) {
    EMIT(line, rank, entry);
  } else {
    DATA_AS(ulong2, merged)[line * length + (other & ~run) + rank] = entry;
  }
}
