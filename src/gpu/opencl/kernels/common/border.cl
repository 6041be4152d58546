// What lies beyond the ends of an axis.

#include "tensor.cl"

// As op::PadMode.
enum { kConstant, kEdge, kReflect, kWrap };

// The position that stands in for `i`, or -1 for the fill value.
FUNCTION int Inside(int i, int extent, int mode) {
  if (i >= 0 && i < extent) return i;
  if (mode == kConstant) return -1;
  if (mode == kEdge || extent == 1) return i < 0 ? 0 : extent - 1;
  if (mode == kWrap) return i < 0 ? extent - 1 - (-1 - i) % extent : i % extent;
  const uint period = 2u * (extent - 1);
  const uint phase = abs(i) % period;
  return min(phase, period - phase);
}
