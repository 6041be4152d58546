// Reduces an image over its columns, its rows or both: a team makes one pixel from a `window`.

#define HAS_OWN_MAIN 1
#include combine
#include pixel_grid
#include team

#in src
#out dst
#values src_view: View, dst_view: View, grid: Grid, window: vec2i, teams: vec2i

// Pixels that are being fetched at once.
#define AHEAD 4

alias Shared = vec4f;

fn Join(kind: i32, a: vec4f, b: vec4f) -> vec4f { return Combine4(kind, a, b); }

fn Main(group: vec2i) {
  let team = JoinTeam(group, args.teams);
  let at = PixelAt(team.index, args.grid);
  let exists = at.w < args.grid.extents.w;
  let length = select(0, args.window.x * args.window.y, exists && LanesOf(args.src_view, at) > 0);

  var value = vec4f(Identity(KIND));
  for (var first = team.member; first < length; first += AHEAD * args.teams.x) {
    unroll (ahead < AHEAD) {
      let i = first + ahead * args.teams.x;
      var y = min(i, length - 1);
      let x = TakeDigit(&y, args.window.x);
      value = select(value, Combine4(KIND, value, src_LoadPixel(args.src_view, at + vec4i(x, y, 0, 0))), i < length);
    }
  }
  value = JoinMembers(args.teams, team, KIND, value);
  if (exists && team.member == 0) { dst_StorePixel(args.dst_view, at, select(value, value / f32(length), KIND == MEAN)); }
}
