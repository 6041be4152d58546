// The ways in which reductions, scans and scatters join two values. The host defines the tensor
// `number`, and for its type the functions Lowest, Highest, Add, Multiply, Divide, Least and
// Greatest. The kind is an argument, so that all share a program.

#include "tensor.cl"

// As op::ReduceKind.
enum { kSum, kMean, kProduct, kMin, kMax };

FUNCTION number_VALUE Identity(int kind) {
  return kind <= kMean ? 0 : kind == kProduct ? 1 : kind == kMin ? Highest() : Lowest();
}

FUNCTION number_VALUE Combine(int kind, number_VALUE a, number_VALUE b) {
  return kind <= kMean      ? Add(a, b)
         : kind == kProduct ? Multiply(a, b)
         : kind == kMin     ? Least(a, b)
                            : Greatest(a, b);
}

FUNCTION VECTOR4(number_VALUE) Combine4(int kind, VECTOR4(number_VALUE) a, VECTOR4(number_VALUE) b) {
  return kind <= kMean      ? Add4(a, b)
         : kind == kProduct ? Multiply4(a, b)
         : kind == kMin     ? Least4(a, b)
                            : Greatest4(a, b);
}

#define BY_KIND(a, b) Combine(kind, a, b)
#define BY_KIND4(a, b) Combine4(kind, a, b)
