#pragma once

#include <cstdint>

#include "backend/backend.h"

namespace tensorrt::gpu {
class Context;
}

namespace tensorrt::gpu {

/// The weights of a convolution, or one matrix of a MatMul, as the model stores them.
struct WeightShape {
  explicit WeightShape(const Call& call);

  int64_t groups = 1;
  int64_t columns = 0;   ///< Of one group.
  int64_t channels = 0;  ///< Of one group.
  int64_t taps = 1;      ///< They lie side by side.
  int64_t column_stride = 0;
  int64_t channel_stride = 0;

  int64_t GroupStride() const { return columns * channels * taps; }
};

enum class WeightOrder : uint8_t {
  kAsGiven,
  kSlices,     ///< [group][column slice][tap][channel][4]
  kDepthwise,  ///< [tap][slice][4]
  kFragments,  ///< [group][32 columns][32 channels and taps], each as product_mma.cl reads it.
  kGranules,   ///< [64 bytes of channels and taps][8 columns], each as product_wgmma.cl reads it.
  kWinograd,   ///< Transformed: like kSlices, with 36 groups and one tap.
};

/// How a kernel receives its weights and bias.
struct PackedWeights {
  WeightOrder order = WeightOrder::kAsGiven;
  Packing weights{};
  Packing bias{};   ///< Packed only if it is in a texture.
  float scale = 1;  ///< By which the weights were multiplied.
};

/// Null unless it is a Conv or a ConvTranspose.
const op::Window* WindowOf(const Op& op);
/// False for constant weights beyond the range of half, or so small that all would be subnormal.
/// They may yet be multiplied by up to `factor`.
bool WeightsFitHalf(const Operand& weights, float factor = 1);
/// The power of two that brings tiny weights into that range, 1 for those that fit, or else 0.
float ScaleForHalf(const Operand& weights);

int64_t GroupsOf(const Op& op);

/// Whether each channel is its own group, with a window that the depthwise kernel takes.
bool IsDepthwise(const Call& call);

/// How many slices of channels each tap has in this order, padding included.
int64_t SlicesPerTap(const PackedWeights& packed, int64_t channels);

/// Chooses an order for constant weights, and packs them.
PackedWeights PackWeights(const Context& context, const Call& call, WeightPacker& packer);

}  // namespace tensorrt::gpu
