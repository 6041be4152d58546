#pragma once

#include <optional>

#include "graph/call.h"

namespace tensorrt::gpu {

/// (data, weights, optional bias, residual, gain and shift), all float32: gives `product`, and then
/// `normalize` of that.
struct NormalizedMatMul final : op::BackendPrimitive {
  static constexpr size_t kGain = op::kResidual + 1;
  static constexpr size_t kShift = kGain + 1;

  NormalizedMatMul(op::MatMul first = {}, op::Normalize second = {})
      : product(std::move(first)), normalize(second) {}

  std::string_view Name() const override { return "normalized_matmul"; }
  Types Infer(const Call& call) const override;
  ValueIds Decompose(const Call& call, GraphBuilder& builder) const override;

  op::MatMul product;
  op::Normalize normalize;
};

/// The NormalizedMatMul of two calls in a row, if they are such.
std::optional<Call> JoinNorm(const Call& product, const Call& norm);

/// The MatMul of a NormalizedMatMul. Any other call is returned as it is.
Call WithoutNorm(Call call);

}  // namespace tensorrt::gpu
