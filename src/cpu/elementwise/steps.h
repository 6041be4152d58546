#pragma once

#include <array>
#include <cstdint>

#include "cpu/vector/target.h"
#include "graph/expr.h"

// The loops that a formula is made of. Each applies one operation to a block of elements.

namespace tensorrt::cpu {

/// Element (row, column) of an operand is `data[row * stride + column * step]`.
struct Source {
  const void* data;
  int64_t stride;
  int64_t step;  ///< 1, or 0 to repeat an element along the row.
};

/// A byte stands for ((byte ^ flip) - zero) * step.
struct ByteCode {
  int32_t flip = 0;
  float zero = 0;
  float step = 1;
};

/// A gate is x * (gain * f(slope * x + shift) + base).
struct FusedConstants {
  float slope = 1;
  float shift = 0;  ///< With tanh it multiplies the cube of x.
  float gain = 1;
  float base = 0;
  ClampRange range{};               ///< Of any step that clamps.
  std::array<ByteCode, 3> codes{};  ///< Of a quantised sum's operands and result.
};

struct StepArguments {
  std::array<Source, 3> operands;
  void* out;
  int64_t out_stride;
  int64_t rows;
  int64_t columns;
  const FusedConstants* constants;
};

using StepFunction = void (*)(const StepArguments&);

/// Takes lists of whole blocks, which do not overlap the result: see cpu/elementwise/blocks.h.
using BlockFunction = void (*)(const void* a, const void* b, const void* c, void* out,
                               int64_t blocks);

/// Several operations in one step, on float32 unless it is said otherwise.
enum class Fused : uint8_t {
  kMulAdd,            ///< (a, b, c)
  kClamp,             ///< (x)
  kClampedMulAdd,     ///< (a, b, c): batch norm and ReLU
  kQuantize,          ///< (x, scale, zero): clamp(round(x / scale) + zero), as a byte
  kDequantize,        ///< (uint8 x, scale, zero): (x - zero) * scale
  kDequantizeSigned,  ///< The same for int8
  kQuantizedSum,      ///< (byte a, byte b): the residual of a quantised network, as a byte
  kErfGate,           ///< (x): GELU
  kTanhGate,          ///< (x): GELU's usual approximation
  kSigmoidGate,       ///< (x): SiLU
  kClampGate,         ///< (x): hard swish
  kLookUp,            ///< (byte x, the first of 256 bytes)
};

StepFunction FusedStep(Target target, Fused fused);

// The rest return null where they have no loop. `dtype` is that of the last operand.

/// The usual operations of float32, and the casts of quantised models.
StepFunction VectorStep(Target target, ScalarOp op, DType dtype);
StepFunction VectorCast(Target target, DType from, DType to);

/// The rest of float32, most of int32, and the simplest operations of other dtypes.
BlockFunction NarrowStep(Target target, ScalarOp op, DType dtype);

/// All of float64, int64 and uint64, the logic of bool, and selecting any dtype.
BlockFunction WideStep(ScalarOp op, DType dtype);

/// Joins every integer with int64, every half with float32, and those two with float64. Between
/// equal dtypes it copies.
BlockFunction WideCast(DType from, DType to);

}  // namespace tensorrt::cpu
