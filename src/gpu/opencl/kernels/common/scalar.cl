// The scalar operations of graph/expr.h that are more than one expression in OpenCL C.

#include "tensor.cl"

FUNCTION float RoundToHalf(float value) {
  ushort bits;
  vstore_half(value, 0, (private half*)&bits);
  return vload_half(0, (private const half*)&bits);
}

FUNCTION float RoundToBFloat(float value) { return as_float((uint)ToBFloat(value) << 16); }

// A quotient that is rounded to a pixel or a step must be right to its last bit. Where the device
// does not offer that, the remainder tells how far off it is.
FUNCTION float RoundedQuotient(float dividend, float divisor) {
  const float quotient = dividend / divisor;
#ifdef REFINE_DIVISION
  const float excess = fma(quotient, divisor, -dividend);
  if (excess != 0 && isfinite(excess)) return quotient - excess / divisor;
#endif
  return quotient;
}

#if output_IS_HALF && defined(__NV_CL_C_VERSION)
// Within 7e-7, which is ample for a half, in a third of the instructions.
FUNCTION float Erf(float x) {
  const float t = fabs(x);
  float rest = t * (-1.62788968f + t * (-0.918505896f + t * (-0.148671492f +
               t * (0.0295939749f + t * -0.00294505657f))));
  __asm__("ex2.approx.ftz.f32 %0, %0;" : "+f"(rest));
  return copysign(1.0f - rest, x);
}
#else
// The CPU's ratio of polynomials. It has no branch, and a third of the instructions of NVIDIA's.
FUNCTION float Erf(float x) {
  const float s = x * x;
  const float p = 1.12837911f + s * (0.190406412f + s * (0.0527487211f + s * (0.0037656161f +
                  s * (0.000284882961f + s * 2.0500911e-06f))));
  const float q = 1.0f + s * (0.50207603f + s * (0.114109099f + s * (0.0149692148f +
                  s * (0.00116253574f + s * 3.80917663e-05f))));
  const float ratio = fabs(x) * p / q;
  return copysign(select(ratio, 1.0f, (int)(fabs(x) >= 3.92f | ratio > 1.0f)), x);
}
#endif

FUNCTION ulong UnsignedPower(ulong base, ulong exponent) {
  ulong power = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) {
    if (exponent & 1) power *= base;
  }
  return power;
}

FUNCTION long SignedPower(long base, long exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  return UnsignedPower(base, exponent < 0 ? exponent & 1 : exponent);
}
