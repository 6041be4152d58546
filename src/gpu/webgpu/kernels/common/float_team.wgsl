// Teams that find sums and peaks of floats, or with HAS_QUAD_TEAMS of four at a time.

#include team

const SUM = 0;
const PEAK = 1;

#if HAS_QUAD_TEAMS
alias Shared = vec4f;
#else
alias Shared = f32;
#end

fn Join(kind: i32, a: Shared, b: Shared) -> Shared { return select(a + b, max(a, b), kind == PEAK); }
