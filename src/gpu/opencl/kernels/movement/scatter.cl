// Each work-item collects, in order, the updates for one quad of dst. So there are no races, and
// sums come out the same in every run. Without number_VALUE, an update replaces what was there.

#include "indices.cl"
#include "quad.cl"

#ifdef number_VALUE
#include "combine.cl"
#define UPDATE(old, update) Combine4(kind, old, update)
#else
#define UPDATE(old, update) (update)
#endif

kernel void scatter_rows(BUFFER(const long, indices), BUFFER(int, targets), FAULTS, int count,
                         int rows) {
  const int m = get_global_id(0);
  if (m < count) DATA_AS(int, targets)[m] = CheckedIndex(DATA_AS(long, indices)[m], rows, faults);
}

FUNCTION int CountBelow(global const int* sorted, int count, int value) {
  int low = 0;
  while (low < count) {
    const int middle = low + (count - low) / 2;
    if (sorted[middle] < value) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

// A few updates are all looked at. Many come sorted by their row in `targets`, and `indices` then
// holds the number that each had.
kernel void scatter(INPUT(src), INPUT(updates), BUFFER(const long, indices),
                    BUFFER(const int, targets), OUTPUT(dst), FAULTS, int rows, int columns,
                    int count, int is_sorted, int kind) {
  const Quad quad = QuadAt(get_global_id(0), columns);
  if (quad.row >= rows) return;
  int first = 0, end = count;
  if (is_sorted) {
    first = CountBelow(DATA_AS(int, targets), count, quad.row);
    end = CountBelow(DATA_AS(int, targets), count, quad.row + 1);
  }
  VECTOR4(dst_VALUE) value = LOAD_QUAD(src, quad.index, 1, quad.count, 0);
  for (int i = first; i < end; ++i) {
    const long index = DATA_AS(long, indices)[i];
    if (!is_sorted && CheckedIndex(index, rows, faults) != quad.row) continue;
    const int from = (is_sorted ? (int)index : i) * columns + quad.column;
    value = UPDATE(value, LOAD_QUAD(updates, from, 1, quad.count, 0));
  }
  STORE_QUAD(dst, quad.index, 1, quad.count, value);
}
