#pragma once

#include "cpu/matmul/product_launch.h"

// The algorithms that products.cc chooses from. Those with weights pack them if they are constant,
// and return whether they did.

namespace tensorrt::cpu {

/// float32 and 8-bit matrix products.
bool PackMatMul(const Call& call, Target target, WeightPacker& packer);
LaunchFactory LaunchMatMul;

/// Matrix products of the other dtypes.
LaunchFactory LaunchWideMatMul;

bool PackBlockMatMul(const Call& call, Target target, WeightPacker& packer);
LaunchFactory LaunchBlockMatMul;

/// The same in integers, if the call allows that and the target can.
bool PackRoundedMatMul(const Call& call, WeightPacker& packer, ProductPlan& plan);
LaunchFactory LaunchRoundedMatMul;

/// Any convolution, as a matrix product whose rows are gathered through pointers.
bool PackDirectConv(const Call& call, Target target, WeightPacker& packer);
LaunchFactory LaunchDirectConv;

/// Convolutions whose groups are no wider than a vector, and transposed ones whose groups have one
/// channel. The shape of the weights must be static.
bool SuitsDepthwiseConv(const Call& call, Target target);
bool PackDepthwiseConv(const Call& call, Target target, WeightPacker& packer);
LaunchFactory LaunchDepthwiseConv;

/// 8-bit depthwise convolutions with constant symmetric weights, where there are quad products.
bool SuitsQuadDepthwiseConv(const Call& call, Target target);
void PackQuadDepthwiseConv(const Call& call, Target target, WeightPacker& packer);
LaunchFactory LaunchQuadDepthwiseConv;

/// The tile that is expected to be fastest, or 0 if none can beat the direct convolution.
int64_t ChooseWinogradTile(const Call& call, Target target);
void PackWinogradConv(const Call& call, Target target, int64_t tile, WeightPacker& packer);
LaunchFactory LaunchWinogradConv;

bool PackConvTranspose(const Call& call, Target target, WeightPacker& packer);
LaunchFactory LaunchConvTranspose;

/// Those of images, in float32, to fewer channels than a vector has lanes.
bool SuitsSpreadConvTranspose(const Call& call, Target target);
bool PackSpreadConvTranspose(const Call& call, Target target, WeightPacker& packer);
LaunchFactory LaunchSpreadConvTranspose;

LaunchFactory LaunchAttention;

bool PackRecurrent(const Call& call, Target target, WeightPacker& packer);
LaunchFactory LaunchRecurrent;

}  // namespace tensorrt::cpu
