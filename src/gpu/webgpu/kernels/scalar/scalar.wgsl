// The operations of graph/expr.h, each named with the type of its operands. A comparison gives 0
// or 1.

#include float_arithmetic
#if uses_exp || uses_expm1 || uses_log || uses_log1p || uses_sigmoid || uses_erf || uses_tanh
#include exponentials
#elif uses_pow || uses_sinh || uses_cosh || uses_asinh || uses_acosh || uses_atanh
#include exponentials
#end
#if uses_sin || uses_cos || uses_tan || uses_asin || uses_acos || uses_atan
#include angles
#end
#if uses_integers
#include integers32
#include integers64
#end
