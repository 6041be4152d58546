#pragma once

#include <cstdint>

#include "gpu/matmul/weights.h"
#include "graph/call.h"

namespace tensorrt::gpu {

class Dispatch;
class Program;

#include "gpu/matmul/product_geometry.h"

/// How a kernel reaches an operand.
struct Access {
  DType dtype = DType::kFloat32;
  bool half = false;
  bool whole_slices = false;  ///< A slice is one aligned vector.
  MemoryScope scope = MemoryScope::kGlobal;
  int64_t scratch_offset = -1;  ///< If it lies in the scratch, not in the call.
};

/// A product at one shape, in the terms of product_geometry.h: all that a kernel needs to know
/// but its tile.
struct Problem {
  Geometry geometry{};
  Access data{}, weights{}, bias{}, residual{}, output{};
  WeightOrder order = WeightOrder::kAsGiven;
  Expr activation{};  ///< Empty for a clamp.
  int window_axes = 0;
  int second_pixel = 0;  ///< How far apart the pixels of a second output lie.

  bool transposed = false;
  bool depthwise = false;
  bool float_result = true;
  bool linear_output = false;
  bool gated = false;          ///< The scale multiplies the channels of float data.
  bool merges = false;         ///< The residual is the activation's second operand.
  bool shuffles = false;       ///< The residual is interleaved with the result, into two outputs.
  bool adjacent_rows = false;  ///< The data's pixels lie closer together than its slices.

  bool IsQuantized() const { return SizeOf(data.dtype) == 1; }
  int64_t SumBytes() const { return SizeOf(data.dtype) == 8 ? 8 : 4; }
};

/// The most axes that the matrices of a MatMul may broadcast over, once neighbours are merged.
inline constexpr size_t kMaxBatchAxes = 4;

/// How the matrices of a static MatMul pair up.
BroadcastView BatchOf(const Call& call);

/// For a static Conv, ConvTranspose or MatMul. Throws if it is too large.
Problem DescribeProblem(const Call& call, const PackedWeights& packed);

/// Kernels count in 32 bits: these throw for what does not fit.
int Narrow(int64_t value);
void CheckSizes(const Call& call);

Divisor MakeDivisor(int64_t value);

/// A program of `file` with the slots of product_operands.cl and product_epilogue.cl filled in,
/// except for those of the tile.
Program SourceFor(const char* file, const Problem& problem);

/// Passes TENSORS and `geometry`.
void PassOperands(Dispatch& dispatch, const Problem& problem, const Geometry& geometry);

}  // namespace tensorrt::gpu
