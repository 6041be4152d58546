#pragma once

#include <cstdint>
#include <optional>

#include "backend/backend.h"
#include "cpu/elementwise/activation.h"
#include "cpu/tiles/rescale.h"

namespace tensorrt::cpu {

/// A rectangle of an output whose last axis is the channels.
struct OutputBlock {
  int64_t offset;  ///< Of its first element.
  int64_t stride;  ///< In elements.
  int64_t rows;
  int64_t channel;
  int64_t columns;
};

/// What follows the sums of a product. Register tiles clamp, and 8-bit sums are quantised again as
/// they are rescaled. Any other activation is a pass over a block that is still in the cache.
class Epilogue {
 public:
  Epilogue(const Call& call, Target target);

  ClampRange Clamp() const { return clamp_; }

  int64_t ResultBytes() const { return result_bytes_; }

  /// Whether sums may be gathered in the output itself.
  bool HasRoomForSums() const { return result_ == DType::kFloat32; }

  /// Applies the activation, unless it is a clamp, from `sums` to the output.
  void Activate(const void* sums, int64_t stride, const OutputBlock& block,
                const Arguments& arguments) const;

  /// Takes bare sums through scale, bias, residual and activation to the output, overwriting them.
  /// `corrections` holds only what turns integer sums into true ones. A scale has `scale_count`
  /// elements.
  void Finish(float* sums, int64_t stride, Rescaling corrections, int64_t scale_count,
              const OutputBlock& block, const Arguments& arguments) const;

 private:
  void* Start(const OutputBlock& block, const Arguments& arguments) const {
    return arguments.outputs[0].As<std::byte>() + block.offset * result_bytes_;
  }

  Target target_;
  DType result_;
  int64_t result_bytes_;
  ClampRange clamp_ = kNoClamp;
  float step_ = 0;  ///< As in `Rescaling`. With one, the activation is what follows, on bytes.
  int32_t zero_ = 0;
  std::optional<Activation> activation_;
};

}  // namespace tensorrt::cpu
