// Greedy non-maximum suppression. A work-group takes one row of scores, `src`. In each round it
// drops the boxes that overlap the last one kept, and finds the best of the rest.

#include "ranking.cl"
#include "team.cl"

// As (lowest corner, highest corner).
FUNCTION float4 BoxAt(global const float4* boxes, int i) {
  const float4 box = boxes[i];
  return (float4)(fmin(box.xy, box.zw), fmax(box.xy, box.zw));
}

FUNCTION float AreaOf(float4 box) { return fmax(box.z - box.x, 0.0f) * fmax(box.w - box.y, 0.0f); }

FUNCTION bool Overlaps(float4 a, float4 b, float threshold) {
  const float common = AreaOf((float4)(fmax(a.xy, b.xy), fmin(a.zw, b.zw)));
  return common > 0 && common / (AreaOf(a) + AreaOf(b) - common) > threshold;
}

kernel void suppress(BUFFER(const float4, all_boxes), INPUT(src), BUFFER(const long, limit),
                     BUFFER(const float, overlap_threshold), BUFFER(const float, score_threshold),
                     BUFFER(uchar, all_alive), BUFFER(long, dst), int classes, int length) {
  local ulong2 shared[MAX_GROUP_SIZE];
  const Team team = JoinTeam((int2)(get_local_size(0), 1));
  const int start = team.index * length;
  global const float4* boxes = DATA_AS(float4, all_boxes) + team.index / classes * length;
  global uchar* alive = DATA_AS(uchar, all_alive) + start;  // Each flag belongs to one member.
  global long* chosen = DATA_AS(long, dst) + start;
  const int most = clamp(*DATA_AS(long, limit), 0l, (long)length);
  const float threshold = *DATA_AS(float, overlap_threshold);

  for (int i = team.member; i < length; i += team.size) {
    alive[i] = LOAD(src, start + i) > *DATA_AS(float, score_threshold);
  }
  int kept = 0, last = -1;
  do {
    ulong2 best = NO_ENTRY;
    for (int i = team.member; i < length; i += team.size) {
      if (!alive[i]) continue;
      if (last >= 0 && (i == last || Overlaps(BoxAt(boxes, last), BoxAt(boxes, i), threshold))) {
        alive[i] = false;
      } else {
        best = Earlier(best, EntryOf(LOAD(src, start + i), i, true));
      }
    }
    TEAM_COMBINE(team, shared, best, Earlier);
    last = kept < most && best.y != ULONG_MAX ? (int)best.y : -1;
    if (last >= 0 && team.member == 0) chosen[kept] = last;
    kept += last >= 0;
  } while (last >= 0);
  for (int i = kept + team.member; i < length; i += team.size) chosen[i] = -1;
}
