// Positions in a tensor of up to RANK axes: 4, 8 or 16. The innermost axis comes first, and unused
// ones have an extent of 1.

#include "tensor.cl"

#define AXES JOIN(int, RANK)

typedef union {
  AXES all;
  int at[RANK];
} Axes;

// The position of element `index`, counting over the axes from `first` on.
FUNCTION Axes Unravel(uint index, AXES extents, int first) {
  Axes extent, position;
  extent.all = extents;
  position.all = 0;
#pragma unroll
  for (int axis = 0; axis < RANK; ++axis) {
    if (axis < first) continue;
    uint outer = 0;
    if (index >= (uint)extent.at[axis]) outer = index / (uint)extent.at[axis];
    position.at[axis] = index - outer * extent.at[axis];
    index = outer;
  }
  return position;
}

FUNCTION int OffsetOf(Axes position, AXES strides) {
  Axes term;
  term.all = position.all * strides;
  int offset = 0;
#pragma unroll
  for (int axis = 0; axis < RANK; ++axis) offset += term.at[axis];
  return offset;
}
