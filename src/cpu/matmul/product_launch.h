#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "backend/backend.h"
#include "cpu/matmul/epilogue.h"
#include "cpu/matmul/operands.h"
#include "cpu/threads/thread_pool.h"
#include "cpu/tiles/nibbles.h"

namespace tensorrt::cpu {

/// What `Prepare` settles for a product, before its shapes are known.
struct ProductPlan {
  Target target;
  Epilogue epilogue;
  bool packed = false;        ///< Otherwise the weights arrive as they are, in every run.
  int64_t winograd_tile = 0;  ///< 0 for every other algorithm.
  const NibbleKernel* nibble_kernel =
      nullptr;  ///< Likewise null, and then `nibbles` means nothing.
  NibbleBlocks nibbles{};
};

/// What the launches of all products share.
class ProductLaunch : public Launch {
 public:
  int64_t ScratchBytes() const final { return scratch_.Bytes(); }

 protected:
  ProductLaunch(const ProductPlan& plan, ThreadPool& pool) : plan_(plan), pool_(pool) {}

  /// "algorithm.target"
  std::string NameWithTarget(std::string_view algorithm) const;

  const ProductPlan& plan_;
  ThreadPool& pool_;
  ScratchPlan scratch_;
};

using LaunchFactory = std::unique_ptr<Launch>(const ProductPlan&, const Call&, ThreadPool&);

}  // namespace tensorrt::cpu
