// Finds the first `kept` elements, in sorted order, of each of `count` lines. Runs of up to SORT_TILE
// elements are sorted in local memory and then merged in pairs, and each step drops all but the
// first `kept` of a run.

#include ranking

#in src
#out values, positions: int64
#values count: i32, length: i32, inner: i32, kept: i32

#define sorted_IS_PACKED 1
#define merged_IS_PACKED 1

fn ValueAt(line: i32, position: i32) -> src_Value {
  return src_Load(LineStart(line, args.length, args.inner) + position * args.inner);
}

fn Emit(line: i32, rank: i32, entry: Entry) {
  let index = LineStart(line, args.kept, args.inner) + rank * args.inner;
  values_Store(index, ValueAt(line, i32(entry.z)));
  positions_Store(index, entry.zw);
}

// For `kept` = 1.
#kernel select_first
#values descending: i32, teams: vec2i

fn Main(group: vec2i) {
  let team = JoinTeam(group, args.teams);
  let end = select(0, args.length, team.index < args.count);
  var best = NO_ENTRY;
  for (var i = team.member; i < end; i += args.teams.x) {
    best = Join(0, best, EntryOf(ValueAt(team.index, i), i, args.descending != 0));
  }
  best = JoinMembers(args.teams, team, 0, best);
  if (end > 0 && team.member == 0) { Emit(team.index, 0, best); }
}
#end

// A bitonic sort of each `run` slots among the work-group's `span`. Both are powers of two.
#kernel sort_runs
#out sorted: uint32
#values run: i32, span: i32, descending: i32

var<workgroup> entries: array<Entry, SORT_TILE>;

// (line, position) of a slot. Each line is padded to whole runs.
fn Locate(group: i32, slot: i32) -> vec2i {
  var line = group * Quotient(args.span, args.run) + Quotient(slot, args.run);
  let run = TakeDigit(&line, Quotient(args.length + args.run - 1, args.run));
  return vec2i(line, run * args.run + (slot & (args.run - 1)));
}

fn Main(group: vec2i) {
  let size = vec2i(args.count, args.length);
  for (var slot = id; slot < args.span; slot += GROUP_SIZE) {
    let at = Locate(group.x, slot);
    entries[slot] = NO_ENTRY;
    if (all(at < size)) { entries[slot] = EntryOf(ValueAt(at.x, at.y), at.y, args.descending != 0); }
  }

  for (var block = 2; block <= args.run; block *= 2) {
    for (var distance = block >> 1; distance > 0; distance >>= 1) {
      workgroupBarrier();
      for (var pair = id; 2 * pair < args.span; pair += GROUP_SIZE) {
        // A block's first step mirrors its second half, so that all blocks sort upwards.
        let low = 2 * pair - (pair & (distance - 1));
        let high = low ^ select(distance, block - 1, 2 * distance == block);
        let first = entries[low];
        if (Precedes(entries[high], first)) {
          entries[low] = entries[high];
          entries[high] = first;
        }
      }
    }
  }
  workgroupBarrier();

  for (var slot = id; slot < args.span; slot += GROUP_SIZE) {
    let at = Locate(group.x, slot);
    if (any(at >= size) || (slot & (args.run - 1)) >= args.kept) { continue; }
    if (args.run >= args.length) {
      Emit(at.x, at.y, entries[slot]);
    } else {
      sorted_WriteCell(at.x * args.length + at.y, entries[slot]);
    }
  }
}
#end

// Each entry finds its place in the merged run by counting those of the other run that precede it.
#kernel merge_runs
#out sorted: uint32, merged: uint32
#values run: i32

fn Main(group: vec2i) {
  var line = item;
  let position = TakeDigit(&line, args.length);
  let own_rank = position & (args.run - 1);
  if (line >= args.count || own_rank >= args.kept) { return; }
  let entry = sorted_ReadCell(item);
  let other = (position - own_rank) ^ args.run;

  var low = 0;
  for (var high = min(args.length - other, min(args.run, args.kept)); low < high;) {
    let middle = low + ((high - low) >> 1);
    if (Precedes(sorted_ReadCell(line * args.length + other + middle), entry)) { low = middle + 1; } else { high = middle; }
  }
  let rank = own_rank + low;
  if (rank >= args.kept) { return; }
  if (args.run >= args.length - args.run) {
    Emit(line, rank, entry);
  } else {
    merged_WriteCell(line * args.length + (other & ~args.run) + rank, entry);
  }
}
#end
