#pragma once

#include <concepts>
#include <utility>
#include <variant>

#include "graph/ops/arithmetic.h"
#include "graph/ops/attention.h"
#include "graph/ops/caches.h"
#include "graph/ops/control.h"
#include "graph/ops/foreign.h"
#include "graph/ops/images.h"
#include "graph/ops/movement.h"
#include "graph/ops/products.h"
#include "graph/ops/recurrent.h"
#include "graph/ops/trees.h"
#include "graph/ops/windows.h"

namespace tensorrt {

/// Plan files store the index of the alternative, so a new one goes after the last that they can
/// hold, before ConvPair.
using OpVariant =
    std::variant<op::Reshape, op::Convert, op::Transpose, op::Slice, op::Concat, op::Pad,
                 op::Gather, op::Scatter, op::Iota, op::DimValues, op::UnpackPixels,
                 op::Elementwise, op::Reduce, op::Scan, op::Sort, op::Softmax, op::Normalize,
                 op::MatMul, op::BlockMatMul, op::Conv, op::ConvTranspose, op::Attention, op::Pool,
                 op::Resample, op::Suppress, op::BindDims, op::If, op::While, op::Sequence,
                 op::Reinterpret, op::Recurrent, op::Append, op::CacheHeads, op::Trees,
                 op::ConvPair, op::Claimed, op::External>;

/// One primitive with its attributes. Copying is out of line, to keep builds quick and small.
class Op {
 public:
  template <typename T>
  requires requires { T::kName; }
  Op(T primitive) : variant_(std::in_place_type<T>, std::move(primitive)) {}

  template <std::derived_from<op::BackendPrimitive> T>
  Op(T primitive) : variant_(op::Claimed{std::make_shared<T>(std::move(primitive))}) {}

  Op(const Op&);
  Op(Op&&) noexcept;
  Op& operator=(Op other) noexcept;
  ~Op();

  template <typename T>
  bool Is() const {
    return As<T>() != nullptr;
  }

  /// Null for another primitive.
  template <typename T>
  const T* As() const {
    if constexpr (std::derived_from<T, op::BackendPrimitive>) {
      const auto* claimed = As<op::Claimed>();
      return claimed != nullptr ? dynamic_cast<const T*>(claimed->primitive.get()) : nullptr;
    } else {
      return std::get_if<T>(&variant_);
    }
  }
  template <typename T>
  T* As() {
    return const_cast<T*>(std::as_const(*this).As<T>());
  }

  const OpVariant& Variant() const { return variant_; }
  std::string_view Name() const;

  /// Whether the VM runs it itself.
  bool IsControl() const;

  /// Up to this index, output i may share the memory of input i, if nothing reads that afterwards.
  size_t TiedInputs() const;

  /// The fused activation of a product; null for other primitives.
  const Expr* Activation() const;
  Expr* Activation();

  void ForEachDim(FunctionRef<void(Dim&)> visit);
  void ForEachDim(FunctionRef<void(const Dim&)> visit) const;

  bool operator==(const Op& other) const;

 private:
  OpVariant variant_;
};

}  // namespace tensorrt
