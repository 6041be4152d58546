// A quad is up to four elements of a buffer, `step` apart. Working in quads lets one kernel serve
// every shape, and still use wide accesses wherever the elements happen to allow them.

#include "tensor.cl"

#define IS_WHOLE_QUAD(i, step, count) ((step) == 1 && (count) >= 4 && ((i) & 3) == 0)

// Lanes from `count` on, which is at least 1, are `fill`.
#define LOAD_QUAD(t, i, step, count, fill)                                              \
  (IS_WHOLE_QUAD(i, step, count)                                                        \
       ? LOAD4(t, i)                                                                    \
       : (VECTOR4(t##_VALUE))(LOAD(t, i), (count) > 1 ? LOAD(t, (i) + (step)) : (fill), \
                              (count) > 2 ? LOAD(t, (i) + 2 * (step)) : (fill),         \
                              (count) > 3 ? LOAD(t, (i) + 3 * (step)) : (fill)))

#define STORE_QUAD(t, i, step, count, value)                  \
  do {                                                        \
    const VECTOR4(t##_VALUE) stored = (value);                \
    if (IS_WHOLE_QUAD(i, step, count)) {                      \
      STORE4(t, i, stored);                                   \
    } else {                                                  \
      STORE(t, i, stored.x);                                  \
      if ((count) > 1) STORE(t, (i) + (step), stored.y);      \
      if ((count) > 2) STORE(t, (i) + 2 * (step), stored.z);  \
      if ((count) > 3) STORE(t, (i) + 3 * (step), stored.w);  \
    }                                                         \
  } while (0)

// A quad of a row-major matrix.
typedef struct {
  int row;
  int column;
  int index;  // Of its first element.
  int count;  // The elements from there to the end of the row.
} Quad;

FUNCTION Quad QuadAt(uint id, int columns) {
  const uint quads_per_row = (columns + 3) / 4;
  Quad quad;
  quad.row = id / quads_per_row;
  quad.column = 4 * (id - quad.row * quads_per_row);
  quad.index = quad.row * columns + quad.column;
  quad.count = columns - quad.column;
  return quad;
}
