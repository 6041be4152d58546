// Greedy non-maximum suppression. A work-group takes one row of scores, `src`. In each round it
// drops the boxes that overlap the last one kept, and finds the best of the rest.

#include float_arithmetic
#include indices
#include ranking

#in boxes: float32, src, limit: int64, overlap_threshold: float32, score_threshold: float32
#out alive: uint8, dst: int64
#values classes: i32, length: i32

var<workgroup> last_kept: i32;

// As (lowest corner, highest corner).
fn BoxAt(index: i32) -> vec4f {
  let corners = boxes_Load4(4 * index);
  return vec4f(min(corners.xy, corners.zw), max(corners.xy, corners.zw));
}

fn AreaOf(box: vec4f) -> f32 { return max(box.z - box.x, 0.0) * max(box.w - box.y, 0.0); }

fn Overlaps(a: vec4f, b: vec4f) -> bool {
  let both = AreaOf(vec4f(max(a.xy, b.xy), min(a.zw, b.zw)));
  return both > 0.0 && div_f32(both, AreaOf(a) + AreaOf(b) - both) > overlap_threshold_Load(0);
}

fn Main(group: vec2i) {
  let teams = vec2i(GROUP_SIZE, 1);
  let start = group.x * args.length;
  let first_box = group.x / args.classes * args.length;
  for (var i = id; i < args.length; i += GROUP_SIZE) {
    alive_Store(start + i, less_f32(score_threshold_Load(0), src_Load(start + i)));
  }

  var kept = 0;
  for (var last = -1; kept < min(Saturated(limit_Load(0)), args.length); kept++) {
    var best = NO_ENTRY;
    for (var i = id; i < args.length; i += GROUP_SIZE) {
      if (alive_Load(start + i) == 0u) { continue; }
      if (last >= 0 && (i == last || Overlaps(BoxAt(first_box + last), BoxAt(first_box + i)))) {
        alive_Store(start + i, 0u);
      } else {
        best = Join(0, best, EntryOf(src_Load(start + i), i, true));
      }
    }
    best = JoinMembers(teams, JoinTeam(group, teams), 0, best);
    if (id == 0) { last_kept = bitcast<i32>(best.z); }
    last = workgroupUniformLoad(&last_kept);
    if (last < 0) { break; }
    if (id == 0) { dst_Store(start + kept, Widened(last)); }
  }
  for (var i = kept + id; i < args.length; i += GROUP_SIZE) { dst_Store(start + i, Widened(-1)); }
}
