// dst[outer, m, inner] = src[outer, indices[m], inner]

#include "indices.cl"
#include "quad.cl"

kernel void gather(INPUT(src), BUFFER(const int, indices), OUTPUT(dst), FAULTS, int rows,
                   int index_count, int extent, int inner, int indices_are_long) {
  const Quad quad = QuadAt(get_global_id(0), inner);
  if (quad.row >= rows) return;
  const int outer = (uint)quad.row / (uint)index_count;
  const int m = quad.row - outer * index_count;
  const long index = indices_are_long ? DATA_AS(long, indices)[m] : DATA_AS(int, indices)[m];
  const int position = CheckedIndex(index, extent, faults);

  // After a fault the run goes on to its end, so later kernels must still find defined values.
  VECTOR4(dst_VALUE) value = 0;
  if (position >= 0) {
    const int from = (outer * extent + position) * inner + quad.column;
    value = LOAD_QUAD(src, from, 1, quad.count, 0);
  }
  STORE_QUAD(dst, quad.index, 1, quad.count, value);
}
