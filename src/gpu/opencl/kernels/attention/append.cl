// A cache is lines of `length` rows, of `inner` elements each.

#include "indices.cl"
#include "quad.cl"

// Copies lines of `old_size` elements into longer ones.
kernel void lengthen(INPUT(src), OUTPUT(dst), int lines, int old_size, int size) {
  const Quad quad = QuadAt(get_global_id(0), size);
  if (quad.row >= lines) return;
  const int left = old_size - quad.column;
  VECTOR4(dst_VALUE) value = 0;
  if (left > 0) value = LOAD_QUAD(src, quad.row * old_size + quad.column, 1, left, 0);
  STORE_QUAD(dst, quad.index, 1, quad.count, value);
}

kernel void append(INPUT(rows), BUFFER(const long, ends), OUTPUT(dst), FAULTS, int lines,
                   int lines_per_end, int count, int length, int inner) {
  const Quad quad = QuadAt(get_global_id(0), count * inner);
  if (quad.row >= lines) return;
  const long end = DATA_AS(long, ends)[quad.row / lines_per_end];
  if (end < count || end > length) {
    ReportIndex(end < count ? end - count : end - 1, length, faults);
    return;
  }
  const int to = (quad.row * length + (int)end - count) * inner + quad.column;
  STORE_QUAD(dst, to, 1, quad.count, LOAD_QUAD(rows, quad.index, 1, quad.count, 0));
}
