#pragma once

#include <optional>
#include <span>

#include "graph/call.h"

namespace tensorrt::gpu {

/// A BlockMatMul that first takes the RMS norm of its data, or that is one of the two products of a
/// gate, or both. Its inputs are the product's and then these.
struct FusedBlocks final : op::BackendPrimitive {
  enum Input : size_t {
    kGain = op::kProductInputCount,
    kSecondWeights,
    kSecondZero,
    kSecondScale,
    kInputCount,
  };

  std::string_view Name() const override { return "fused_blocks"; }
  Types Infer(const Call& call) const override;
  ValueIds Decompose(const Call& call, GraphBuilder& builder) const override;

  op::BlockMatMul product;
  std::optional<float> epsilon;  ///< Of the norm.
  Expr gate;                     ///< Of both products' sums; empty if there is one.
};

/// The FusedBlocks of a norm and a product, of two products and their gate, or of all four.
std::optional<Call> JoinBlocks(std::span<const Call> group);

}  // namespace tensorrt::gpu
