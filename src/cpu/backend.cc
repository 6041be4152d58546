#include "cpu/backend.h"

#include <utility>

#include "base/error.h"
#include "cpu/convolution/expanded_depthwise.h"
#include "cpu/kernels.h"
#include "cpu/matmul/products.h"
#include "cpu/reduction/reduce_of_terms.h"
#include "cpu/threads/thread_pool.h"
#include "device/dltensor.h"
#include "os/process.h"

namespace tensorrt::cpu {
namespace {

constexpr int kMaxThreads = 1024;

class CpuBackend final : public Backend {
 public:
  CpuBackend(int threads, ParallelFor external, Target target)
      : threads_(threads), external_(std::move(external)), target_(target) {}

  DLDevice Device() const override { return kHost; }

  std::string WhyUnsupported(const Call& call) const override {
    if (call.op.Is<op::CacheHeads>() && !op::HasUsualCaches(call))
      return "its caches have an unusual dtype";
    const bool has_kernel = call.op.Is<op::ConvPair>() || IsProduct(call.op) || HasKernel(call.op);
    return has_kernel ? "" : "the CPU has no kernel for it";
  }

  std::optional<Call> Claim(std::span<const Call> group) const override {
    if (!IsChainOfTwo(group)) return std::nullopt;
    std::optional<Call> pair = op::JoinPair(group[0], group[1]);
    if (pair && SuitsExpandedDepthwise(*pair, target_)) return pair;
    return JoinReduceOfTerms(group[0], group[1]);
  }

  FormatChoice ChooseFormats(const Call& call, std::span<const Op* const> readers) const override {
    if (call.op.Is<op::ConvPair>()) return ChooseExpandedDepthwiseFormats(call);
    if (!IsProduct(call.op)) return ChooseKernelFormats(call, readers);
    FormatChoice choice = ChooseProductFormats(call, readers);
    choice.leaves_padding = call.IsStatic() && ProductCanWriteIntoWiderPixels(call, target_);
    return choice;
  }

  std::unique_ptr<Kernel> Prepare(const Call& call, WeightPacker& packer) const override {
    if (call.op.Is<op::ConvPair>()) return PrepareExpandedDepthwise(call, packer, target_);
    if (auto gather = PrepareGatherFromWeights(call, packer, target_)) return gather;
    return IsProduct(call.op) ? PrepareProduct(call, packer, target_)
                              : PrepareKernel(call, target_);
  }

  std::unique_ptr<Queue> CreateQueue() const override {
    return std::make_unique<ThreadPool>(threads_, external_);
  }

 private:
  int threads_;
  ParallelFor external_;
  Target target_;
};

}  // namespace

std::shared_ptr<Backend> CreateBackend(const ExecutorOptions& options, Target target) {
  if (options.threads < 0 || options.threads > kMaxThreads) {
    Fail(ErrorCode::kInvalidArgument, "threads must be from 0 to {}, but is {}", kMaxThreads,
         options.threads);
  }
  const int threads = options.threads > 0 ? options.threads : os::AvailableCpus();
  return std::make_shared<CpuBackend>(threads, options.parallel_for, target);
}

std::shared_ptr<Backend> CreateBackend(const ExecutorOptions& options) {
  return CreateBackend(options, SupportedTargets().front());
}

}  // namespace tensorrt::cpu
