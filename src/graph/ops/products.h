#pragma once

#include "graph/ops/description.h"

// Matrix products, and what they share with convolutions.

namespace tensorrt::op {

/// The inputs of MatMul, Conv, ConvTranspose and BlockMatMul. All but the first two are optional.
/// They compute activation(sum * scale + bias + residual), where `activation` is a function of one
/// input or empty, and its dtype is the output's. A channel is a column of a matrix product, or an
/// output channel of a convolution.
///
/// With int8 or uint8 data and weights (MatMul and Conv only) the sum is exact, in int32, over
/// operands less their zero points, and padding counts as the zero point. With a scale it then
/// becomes float32; without one it is the result, and there is no bias, residual or activation.
enum ProductInput : size_t {
  kData,
  kWeights,
  kBias,        ///< float32 [channels]
  kResidual,    ///< float32, of the output's shape
  kDataZero,    ///< One element, of the data's dtype
  kWeightZero,  ///< [1] or [channels], of the weights' dtype; see also BlockMatMul
  kScale,       ///< float32 [1] or [channels]; see also BlockMatMul
  kProductInputCount,
};

/// [..., M, K] times [..., K, N], with leading axes broadcast; either may be stored transposed.
/// Operands are 8-bit, or share an arithmetic dtype; of the latter only float32 takes more inputs.
/// float32 data may also meet one matrix of float16 or bfloat16 weights.
struct MatMul {
  static constexpr std::string_view kName = "matmul";
  bool transpose_data = false;
  bool transpose_weights = false;
  Expr activation{};
  static auto Fields(auto& self) {
    return std::tie(self.transpose_data, self.transpose_weights, self.activation);
  }
};
TensorType Infer(const MatMul&, const Call& call);

bool HasNarrowWeights(const Call& call);

/// Only widens narrow weights.
ValueIds Decompose(const MatMul&, const Call& call, GraphBuilder& builder);

/// float32 [..., M, K] times the transpose of a matrix that stays quantised: weights are uint8
/// [N, blocks, block_size * bits / 8], unsigned and low bits first; the scale, which is required,
/// and the zero point (2^(bits - 1) by default) are float32 [N, blocks] and apply to the weights.
struct BlockMatMul {
  static constexpr std::string_view kName = "block_matmul";
  int bits = 4;             ///< 2, 4 or 8.
  int64_t block_size = 32;  ///< A multiple of 16. The last block may reach past K.
  Expr activation{};
  bool may_round_data = false;  ///< To 8 bits, with a scale for each block.
  static auto Fields(auto& self) {
    return std::tie(self.bits, self.block_size, self.activation, self.may_round_data);
  }
};
TensorType Infer(const BlockMatMul&, const Call& call);

/// Applies the rules for dtypes and optional inputs to a product whose sums have `shape`.
TensorType FinishProduct(const Call& call, Dims shape, const Dim& channels);

}  // namespace tensorrt::op
