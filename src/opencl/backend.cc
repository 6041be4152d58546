#include "opencl/backend.h"

#include "opencl/command_queue.h"
#include "opencl/context.h"
#include "opencl/dispatch.h"
#include "opencl/general/general.h"
#include "opencl/image_overlays.h"
#include "opencl/products/conv_pair.h"
#include "opencl/products/products.h"
#include "opencl/products/row_norm.h"

namespace tensorrt::opencl {
namespace {

class OpenCLBackend final : public Backend {
 public:
  OpenCLBackend(const ExecutorOptions& options, PlanCache plan)
      : context_(options, std::move(plan)), overlays_(ImageOverlays::For(context_.GetDevice())) {}

  DLDevice Device() const override { return context_.GetDevice().Name(); }

  // Kernels load four floats at once.
  int64_t Alignment() const override { return 16; }

  std::string WhyUnsupported(const Call& call) const override {
    if (std::string why = WhyTooLarge(call); !why.empty()) return why;
    return IsProduct(call.op) ? WhyProductUnsupported(context_, call)
                              : WhyGeneralUnsupported(context_, call);
  }

  bool RunsAsOne(const Call& pair) const override {
    return pair.op.Is<op::ConvPair>() ? products::PairPaysOff(context_.Info(), pair)
                                      : products::NormPaysOff(context_.Info(), pair);
  }

  FormatChoice ChooseFormats(const Call& call, Readers readers) const override {
    return IsProduct(call.op) ? ChooseProductFormats(context_, call, readers)
                              : ChooseGeneralFormats(context_, call, readers);
  }

  std::unique_ptr<Kernel> Prepare(const Call& call, WeightPacker& packer) const override {
    return IsProduct(call.op) ? PrepareProduct(context_, call, packer)
                              : PrepareGeneral(context_, call);
  }

  std::unique_ptr<Queue> CreateQueue() const override {
    return std::make_unique<CommandQueue>(context_);
  }

  int ProgramsCompiled() const override { return context_.Programs().ProgramsCompiled(); }

  const TextureOverlays* Overlays() const override { return overlays_ ? &*overlays_ : nullptr; }

 private:
  Context context_;
  std::optional<ImageOverlays> overlays_;
};

}  // namespace

std::shared_ptr<Backend> CreateBackend(const ExecutorOptions& options, PlanCache plan) {
  return std::make_shared<OpenCLBackend>(options, std::move(plan));
}

}  // namespace tensorrt::opencl
