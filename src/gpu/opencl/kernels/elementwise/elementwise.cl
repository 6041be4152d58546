// dst = Apply(inputs...), for plain tensors. FOR_INPUTS lists the inputs, and OPERANDS their values.

#include "axes.cl"
#include "quad.cl"

#define DECLARE(t) INPUT(t), AXES t##_strides,

// The innermost stride is 1, or 0 for an input that repeats.
#define FETCH(t)                                                                            \
  const int t##_index = OffsetOf(position, t##_strides);                                    \
  const VECTOR4(t##_VALUE) t##_value = t##_strides.s0 == 0                                  \
                                           ? (VECTOR4(t##_VALUE))(LOAD(t, t##_index))       \
                                           : LOAD_QUAD(t, t##_index, 1, quad.count, 0);

kernel void elementwise(FOR_INPUTS(DECLARE) OUTPUT(dst), AXES extents, int rows) {
  const Quad quad = QuadAt(get_global_id(0), extents.s0);
  if (quad.row >= rows) return;
  Axes position = Unravel(quad.row, extents, 1);
  position.at[0] = quad.column;
  FOR_INPUTS(FETCH)
  STORE_QUAD(dst, quad.index, 1, quad.count, Apply4(OPERANDS));
}
