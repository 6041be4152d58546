#pragma once

#include "gpu/dispatch.h"
#include "gpu/matmul/problem.h"

// A 3x3 convolution as Winograd's F(4x4, 3x3): a transform, 36 matrix products and a transform.

namespace tensorrt::gpu {

/// For a call with constant weights: whether three launches would beat one.
bool SuitsWinograd(const Context& context, const Call& call);

Packing PackWinogradWeights(const Call& call, WeightPacker& packer);

class Winograd {
 public:
  Winograd(const Context& context, const Problem& convolution);

  /// They read and write the scratch.
  Problem Products() const;
  int64_t ScratchBytes() const;

  Program Transforms() const;
  void AddDataTransform(DispatchList& launch) const;
  void AddSumTransform(DispatchList& launch) const;

 private:
  int64_t BytesOf(int64_t slices) const;
  int64_t FlagOffset() const;
  Dispatch& AddTransform(DispatchList& launch, const char* kernel, int64_t offset) const;

  Problem convolution_;
  bool one_line_;
  int64_t patches_across_;
  int64_t patches_down_;
  int64_t patches_;
};

}  // namespace tensorrt::gpu
