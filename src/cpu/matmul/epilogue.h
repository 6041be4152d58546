#pragma once

#include <cstdint>
#include <optional>

#include "backend/backend.h"
#include "cpu/elementwise/activation.h"
#include "cpu/tiles/rows.h"

namespace tensorrt::cpu {

/// A rectangle of an output whose last axis is the channels.
struct OutputBlock {
  int64_t offset;  ///< Of its first element.
  int64_t stride;  ///< In elements.
  int64_t rows;
  int64_t channel;
  int64_t columns;
};

/// What follows the sums of a product. Register tiles clamp; any other activation is a pass over a
/// block that is still in the cache.
class Epilogue {
 public:
  /// `Finish` takes no wider block.
  static constexpr int64_t kMaxColumns = 256;

  Epilogue(const Call& call, Target target);

  ClampRange Clamp() const { return clamp_; }

  /// Whether sums may be gathered in the output itself.
  bool HasRoomForSums() const { return result_ == DType::kFloat32; }

  /// Applies the activation, unless it is a clamp, from `sums` to the output.
  void Activate(const float* sums, int64_t stride, const OutputBlock& block,
                const Arguments& arguments) const;

  /// Takes bare sums through scale, bias, residual and activation to the output, overwriting them.
  /// `corrections` holds only what turns integer sums into true ones. A scale has `scale_count`
  /// elements.
  void Finish(float* sums, int64_t stride, Rescaling corrections, int64_t scale_count,
              const OutputBlock& block, const Arguments& arguments) const;

 private:
  const RowKernels* rows_;
  DType result_;
  ClampRange clamp_ = kNoClamp;
  std::optional<Activation> activation_;
};

}  // namespace tensorrt::cpu
