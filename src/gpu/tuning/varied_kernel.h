#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backend/backend.h"
#include "gpu/matmul/weights.h"

namespace tensorrt::gpu {

/// A kernel with several variants, which tests and benchmarks can reach one by one.
class VariedKernel : public Kernel {
 public:
  /// The names of those that may run `call`, the likeliest to be fastest first.
  virtual std::vector<std::string> Variants(const Call& call) const = 0;

  /// Has a variant's program built along with the others that are wanted.
  virtual void Request(const Call& call, size_t variant) const = 0;

  /// Null if the driver allows this variant's program too small a work-group.
  virtual std::unique_ptr<Launch> SpecializeVariant(const Call& call, Queue& queue,
                                                    size_t variant) const = 0;

  /// Takes the variant that tuning found, or else the first that can run.
  std::unique_ptr<Launch> Specialize(const Call& call, Queue& queue) const final;

  /// For `Prepare`: requests the program that `Specialize` will want, if the call is static.
  void RequestLikeliest(const Call& call) const;

 protected:
  VariedKernel(const Context& context, PackedWeights packed)
      : context_(context), packed_(std::move(packed)) {}

  const Context& context_;
  const PackedWeights packed_;
};

/// For a Conv, ConvTranspose, MatMul or NormalizedMatMul.
std::unique_ptr<VariedKernel> CreateProductKernel(const Context& context, const Call& call,
                                                  WeightPacker& packer);

/// For a BlockMatMul or FusedBlocks.
std::unique_ptr<VariedKernel> CreateBlocksKernel(const Context& context, const Call& call);

std::unique_ptr<VariedKernel> CreateAttentionKernel(const Context& context);
std::unique_ptr<VariedKernel> CreateRecurrentKernel(const Context& context);

}  // namespace tensorrt::gpu
