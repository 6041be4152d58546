#pragma once

#include "passes/rewriter.h"

// Every rule, under the name of its file. optimize.cc gives their order.

namespace tensorrt::rule {

// ---- simplify/elementwise.cc ----

/// Inlines scalar constants, drops neutral operations, and broadcasts instead of repeating.
ValueId SimplifyElementwise(Rewriter& rewriter, const Node& node);

// ---- simplify/exported_atan2.cc ----

/// PyTorch writes atan2 so that y = 0 gives -pi or NaN, where the source model has pi or 0.
ValueId MendExportedAtan2(Rewriter& rewriter, const Node& node);

// ---- simplify/movement.cc ----

/// Drops copies and reductions that change nothing, and merges those that follow each other.
ValueId SimplifyMovement(Rewriter& rewriter, const Node& node);

/// Evenly spaced constant indices make a Slice.
ValueId GatherAsSlice(Rewriter& rewriter, const Node& node);

// ---- simplify/transposes.cc ----

/// Two transposes become one or none, also with a reshape between them.
ValueId MergeTransposes(Rewriter& rewriter, const Node& node);

/// MatMul reads transposed operands itself.
ValueId TransposeDataInMatMul(Rewriter& rewriter, const Node& node);
ValueId TransposeWeightsInMatMul(Rewriter& rewriter, const Node& node);

/// Spells the step between an image and a list of tokens as a transpose between NCHW and NHWC,
/// which is free on a backend that keeps images channels-last.
ValueId ExposeChannelsLast(Rewriter& rewriter, const Node& node);

// ---- simplify/batch_first.cc ----

/// PyTorch's MultiheadAttention swaps the batch with the sequence around its projections. A product
/// keeps the order of its rows instead, if they are only swapped back or read by attention.
ValueId KeepBatchFirst(Rewriter& rewriter, const Node& node);

// ---- simplify/merge_copies.cc ----

/// Copies that only shuffle the tokens of one tensor, as shifted windows do, become one Gather.
ValueId MergeCopies(Rewriter& rewriter, const Node& node);

// ---- simplify/swap_halves.cc ----

/// The concat(-second half, first half) of rotary embeddings becomes one copy and a sign.
ValueId SwapHalves(Rewriter& rewriter, const Node& node);

// ---- fuse/padding.cc ----

ValueId FusePadding(Rewriter& rewriter, const Node& node);

// ---- fuse/normalize.cc ----

/// Layer norm and RMS norm, spelled out in means and square roots.
ValueId FuseNormalize(Rewriter& rewriter, const Node& node);
ValueId FuseNormalizeAffine(Rewriter& rewriter, const Node& node);

// ---- fuse/attention.cc ----

ValueId FuseAttention(Rewriter& rewriter, const Node& node);

// ---- fuse/causal_mask.cc ----

/// An attention whose mask hides the future becomes causal, and keeps just the mask's padding.
ValueId FuseCausalMask(Rewriter& rewriter, const Node& node);

// ---- fuse/keep_weights_narrow.cc ----

/// A MatMul reads float16 or bfloat16 weights as they are stored.
ValueId KeepWeightsNarrow(Rewriter& rewriter, const Node& node);

// ---- fuse/merge_projections.cc ----

/// Queries, keys and values that are projected from one tensor come from one MatMul.
ValueId MergeProjections(Rewriter& rewriter, const Node& node);

// ---- fuse/quantized.cc ----

/// A product of dequantised operands reads them as they are stored.
ValueId FuseDequantize(Rewriter& rewriter, const Node& node);

/// An integer product that is cast to float32 makes floats itself, and so can take a scale.
ValueId FuseIntegerCast(Rewriter& rewriter, const Node& node);

/// Drops a function of 8-bit numbers that gives each of them back.
ValueId RemoveRequantize(Rewriter& rewriter, const Node& node);

/// Picks elements, and maxima, before they are dequantised.
ValueId SelectBeforeDequantize(Rewriter& rewriter, const Node& node);

// ---- fuse/keep_weights_quantized.cc ----

/// Floats times a dequantised constant matrix become a BlockMatMul.
ValueId KeepWeightsQuantized(Rewriter& rewriter, const Node& node);

// ---- fuse/epilogue.cc ----

/// A scale, bias or residual after a product becomes part of it.
ValueId FuseLinear(Rewriter& rewriter, const Node& node);

/// So does any function of one input. The first rule stops at an 8-bit result, which is cheaper to
/// pass on than what its reader makes of it.
ValueId FuseActivation(Rewriter& rewriter, const Node& node);
ValueId FuseAnyActivation(Rewriter& rewriter, const Node& node);

// ---- fuse/parallel_branches.cc ----

/// A sum of convolutions and batch norms of one tensor, as RepVGG and MobileOne are trained with,
/// becomes one convolution.
ValueId MergeParallelBranches(Rewriter& rewriter, const Node& node);

// ---- fuse/elementwise.cc ----

/// Joins operations as long as they are a function of one tensor, and so may be an activation.
ValueId FuseUnaryChain(Rewriter& rewriter, const Node& node);
ValueId FuseElementwise(Rewriter& rewriter, const Node& node);

/// Moves arithmetic above a reshape, transpose or concat, to where it can be fused.
ValueId HoistElementwise(Rewriter& rewriter, const Node& node);

}  // namespace tensorrt::rule
