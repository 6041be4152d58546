// Positions in a tensor of up to RANK axes: 4, 8 or 16. The innermost axis comes first, and unused
// ones have an extent of 1.

alias Axes = array<vec4i, ${RANK / 4}>;

// The position of element `index`, counting over the axes from `first` on.
fn Unravel(index: i32, extents: Axes, first: i32) -> Axes {
  var position: Axes;
  var rest = index;
  unroll (axis < RANK) {
    if (axis >= first && rest > 0) {
      position[axis / 4][axis % 4] = TakeDigit(&rest, extents[axis / 4][axis % 4]);
    }
  }
  return position;
}

fn OffsetOf(position: Axes, strides: Axes) -> i32 {
  var offset = 0;
  unroll (i < RANK / 4) { offset += dot(position[i], strides[i]); }
  return offset;
}
