#include "gpu/backend.h"

#include "gpu/context.h"
#include "gpu/convolution/conv_pair.h"
#include "gpu/dispatch.h"
#include "gpu/fusions/fusion.h"
#include "gpu/matmul/fused_blocks.h"
#include "gpu/matmul/products.h"
#include "gpu/matmul/row_norm.h"
#include "gpu/simple_kernels.h"

namespace tensorrt::gpu {
namespace {

class GpuBackend final : public Backend {
 public:
  GpuBackend(std::unique_ptr<Driver> driver, const ExecutorOptions& options)
      : context_(std::move(driver), options) {}

  DLDevice Device() const override { return context_.GetDriver().Device(); }

  int64_t Alignment() const override { return context_.Info().offset_alignment; }
  bool PrefersSeparateBuffers() const override { return context_.Info().max_bindings > 0; }
  bool NestsImages() const override { return !PrefersSeparateBuffers(); }

  std::string WhyUnsupported(const Call& call) const override {
    if (std::string why = WhyTooLarge(call); !why.empty()) return why;
    if (std::string why = WhyTooManyBuffers(context_, call); !why.empty()) return why;
    if (call.op.Is<Fusion>()) return {};
    return IsProduct(call.op) ? WhyProductUnsupported(context_, call)
                              : WhyGeneralUnsupported(context_, call);
  }

  std::optional<Call> Claim(std::span<const Call> group) const override {
    std::optional<Call> joined = Join(group);
    return joined && WhyTooManyBuffers(context_, *joined).empty() ? joined : std::nullopt;
  }

  FormatChoice ChooseFormats(const Call& call, Readers readers) const override {
    if (const auto* fusion = call.op.As<Fusion>()) {
      return fusion->ChooseFormats(context_, call, readers);
    }
    return IsProduct(call.op) ? ChooseProductFormats(context_, call, readers)
                              : ChooseGeneralFormats(context_, call, readers);
  }

  std::unique_ptr<Kernel> Prepare(const Call& call, WeightPacker& packer) const override {
    if (const auto* fusion = call.op.As<Fusion>()) return fusion->Prepare(context_, call, packer);
    return IsProduct(call.op) ? PrepareProduct(context_, call, packer)
                              : PrepareGeneral(context_, call);
  }

  std::unique_ptr<Queue> CreateQueue() const override { return context_.GetDriver().CreateQueue(); }

  int ProgramsCompiled() const override { return context_.GetDriver().ProgramsCompiled(); }

 private:
  std::optional<Call> Join(std::span<const Call> group) const {
    if (std::optional<Call> blocks = JoinBlocks(group)) return blocks;
    if (std::optional<Call> fusion = JoinFusion(context_, group)) return fusion;
    if (!IsChainOfTwo(group)) return std::nullopt;
    if (std::optional<Call> pair = op::JoinPair(group[0], group[1])) {
      return PairPaysOff(context_.Info(), *pair) ? pair : std::nullopt;
    }
    std::optional<Call> both = JoinNorm(group[0], group[1]);
    return both && NormPaysOff(context_.Info(), *both) ? both : std::nullopt;
  }

  Context context_;
};

}  // namespace

std::shared_ptr<Backend> CreateBackend(std::unique_ptr<Driver> driver,
                                       const ExecutorOptions& options) {
  return std::make_shared<GpuBackend>(std::move(driver), options);
}

}  // namespace tensorrt::gpu
