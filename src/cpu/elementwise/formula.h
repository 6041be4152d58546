#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "cpu/elementwise/steps.h"
#include "cpu/vector/target.h"
#include "graph/expr.h"

namespace tensorrt::cpu {

/// An expression compiled to a list of loops. They take turns on one tile after another, so their
/// intermediate values stay in the first-level cache. Immutable.
class Formula {
 public:
  /// `expr` is well formed. Throws if it has hundreds of values alive at once.
  Formula(const Expr& expr, Target target);

  /// Computes a block. `out` may be the same block as an input of its dtype. Allocates nothing.
  void Evaluate(const Source* inputs, void* out, int64_t out_stride, int64_t rows,
                int64_t columns) const;

  /// How many passes it makes over each tile.
  int64_t StepCount() const { return static_cast<int64_t>(steps_.size()); }

 private:
  class Compiler;

  static constexpr int64_t kWorkspaceBytes = 16384;
  static constexpr int32_t kMaxSlots = 256;

  enum class Place : uint8_t { kInput, kConstant, kSlot };

  struct Value {
    Place place = Place::kInput;
    DType dtype = DType::kFloat32;
    int32_t index = 0;
    int32_t bytes = 0;  // Of one element.
  };

  /// The first of the two that is not null.
  struct Loop {
    explicit operator bool() const { return rows != nullptr || blocks != nullptr; }

    StepFunction rows = nullptr;
    BlockFunction blocks = nullptr;
  };

  struct Step {
    Loop loop;
    std::array<Value, 3> operands;
    int arity;
    Value result;  // The last step writes to the output instead.
    FusedConstants constants;
  };

  struct Tile;

  void EvaluateTile(const Source* inputs, const Tile& tile) const;

  std::vector<Step> steps_;
  std::vector<uint64_t> constants_;  // Each starts with an element of its own dtype.
  int64_t slot_bytes_ = 0;
  int64_t tile_elements_ = INT64_MAX;
};

}  // namespace tensorrt::cpu
