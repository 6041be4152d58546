// Pads a plain tensor.

#include "axes.cl"
#include "border.cl"

kernel void pad(INPUT(src), INPUT(fill), OUTPUT(dst), AXES extents, AXES src_extents,
                AXES src_strides, AXES before, int mode, int has_fill, int count) {
  const int index = get_global_id(0);
  if (index >= count) return;
  Axes from = Unravel(index, extents, 0), extent;
  from.all -= before;
  extent.all = src_extents;
#pragma unroll
  for (int axis = 0; axis < RANK; ++axis) {
    from.at[axis] = Inside(from.at[axis], extent.at[axis], mode);
  }
  dst_VALUE value = 0;
  if (!any(from.all < 0)) {
    value = LOAD(src, OffsetOf(from, src_strides));
  } else if (has_fill) {
    value = LOAD(fill, 0);
  }
  STORE(dst, index, value);
}
