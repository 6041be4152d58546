#pragma once

#include <memory>
#include <span>

#include "backend/backend.h"
#include "cpu/vector/target.h"

// Conv, ConvTranspose, MatMul, BlockMatMul and Attention on the CPU.

namespace tensorrt::cpu {

/// Whether `op` is one of the primitives above.
bool IsProduct(const Op& op);

/// Convolutions keep their activations channels-last, without padding channels. All else is plain.
FormatChoice ChooseProductFormats(const Call& call, std::span<const Op* const> readers);

std::unique_ptr<Kernel> PrepareProduct(const Call& call, WeightPacker& packer, Target target);

/// For a Gather of rows from weights that a product packs: it reads that packed form. Otherwise
/// null.
std::unique_ptr<Kernel> PrepareGatherFromWeights(const Call& call, WeightPacker& packer,
                                                 Target target);

bool ProductCanWriteIntoWiderPixels(const Call& call, Target target);

}  // namespace tensorrt::cpu
