// What softmax and normalisation share: a team passes over a line of floats a few times, in quads.
// After the first pass the line is in the cache.

#include "quad.cl"
#include "team.cl"

#define FOR_QUADS(i, team, length) for (int i = 4 * team.member; i < length; i += 4 * team.size)
#define PLUS(a, b) ((a) + (b))

FUNCTION float SumOfLanes(float4 v) { return (v.x + v.y) + (v.z + v.w); }
