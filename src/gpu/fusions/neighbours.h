#pragma once

#include "gpu/fusions/fusion.h"

namespace tensorrt::gpu {

/// A convolution with the cheap nodes on either side of it. Its inputs are a product's. With
/// float32 data, the scale is a gate that multiplies the data's channels. With a `merge`, the
/// residual is not added, but is the second operand of that. If it `shuffles`, the channels of the
/// residual and of the result take turns, and each of two outputs gets half of them.
struct ConvWithNeighbours final : Fusion {
  std::string_view Name() const override { return "conv"; }
  Types Infer(const Call& call) const override;
  bool Convolves() const override { return true; }
  FormatChoice ChooseFormats(const Context& context, const Call& call,
                             Readers readers) const override;
  std::unique_ptr<Kernel> Prepare(const Context& context, const Call& call,
                                  WeightPacker& packer) const override;

  /// As the kernels take it: with the merge for an activation.
  op::Conv Merged() const;

  op::Conv conv;
  Expr merge;               ///< Of the sum and the residual; it includes the activation.
  bool merge_adds = false;  ///< It only adds the residual to the activated sum.
  bool shuffles = false;
};

}  // namespace tensorrt::gpu
