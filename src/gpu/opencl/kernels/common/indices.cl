// Indices that come from a tensor, and so may be out of range.

#include "tensor.cl"

// The queue's fault buffer: whether there was a fault, the extent, and the index as two halves.
#define FAULTS volatile global int* faults

// The first report wins.
FUNCTION void ReportIndex(long index, int extent, FAULTS) {
  if (atomic_xchg(faults, 1) != 0) return;
  faults[1] = extent;
  faults[2] = as_int2(index).x;
  faults[3] = as_int2(index).y;
}

// The position that `index` names, or -1 after reporting it.
FUNCTION int CheckedIndex(long index, int extent, FAULTS) {
  if (index >= -extent && index < extent) return index < 0 ? index + extent : index;
  ReportIndex(index, extent, faults);
  return -1;
}
