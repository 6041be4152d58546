// Tensors of int64 that are made from nothing.

#include "tensor.cl"

kernel void iota(BUFFER(long, dst), int count) {
  const int i = get_global_id(0);
  if (i < count) DATA_AS(long, dst)[i] = i;
}

kernel void dim_values(BUFFER(long, dst), long8 values, int first, int count) {
  const int i = get_global_id(0);
  long each[8];
  vstore8(values, 0, each);
  if (i < count) DATA_AS(long, dst)[first + i] = each[i];
}
