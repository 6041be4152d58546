#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/op.h"
#include "support/reference_scalar.h"

// The insides of support/reference.h: one `Compute` for each primitive.

namespace tensorrt::test::reference {

using Index = std::vector<int64_t>;

struct Tensor {
  bool present = false;
  DType dtype = DType::kFloat32;
  Extents shape{};
  std::vector<Scalar> data{};

  int64_t Size() const { return static_cast<int64_t>(data.size()); }

  /// Aligns the last axes, and repeats along those of extent 1, as broadcasting does.
  int64_t Offset(std::span<const int64_t> index) const;
  const Scalar& At(const Index& index) const { return data[Offset(index)]; }
  Scalar& At(const Index& index) { return data[Offset(index)]; }
};

/// The outputs come filled with zeros.
struct Operands {
  std::vector<Tensor> in;
  std::vector<Tensor> out;

  bool Has(size_t input) const { return input < in.size() && in[input].present; }
};

/// In row-major order.
void ForEachIndex(const Extents& shape, FunctionRef<void(const Index&)> visit);

void Compute(const op::MatMul& op, Operands& io);
void Compute(const op::BlockMatMul& op, Operands& io);
void Compute(const op::Conv& op, Operands& io);
void Compute(const op::ConvTranspose& op, Operands& io);
void Compute(const op::Attention& op, Operands& io);
void Compute(const op::Pool& op, Operands& io);
void Compute(const op::Resample& op, Operands& io);
void Compute(const op::Suppress& op, Operands& io);

}  // namespace tensorrt::test::reference
