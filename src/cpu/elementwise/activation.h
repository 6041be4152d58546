#pragma once

#include <cstdint>
#include <memory>

#include "cpu/vector/target.h"
#include "graph/expr.h"

namespace tensorrt::cpu {

class Formula;

/// A function of one input, compiled for the epilogue of a product. Thread-safe, cheap to copy.
class Activation {
 public:
  /// `expr` is not empty.
  Activation(const Expr& expr, Target target);

  /// Maps a block to one of the expression's result type, which may be the same block if elements
  /// keep their size. Strides are in elements. Allocates nothing.
  void Apply(const void* from, int64_t from_stride, void* to, int64_t to_stride, int64_t rows,
             int64_t columns) const;

 private:
  std::shared_ptr<const Formula> formula_;
};

}  // namespace tensorrt::cpu
