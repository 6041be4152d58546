#include "gpu/tuning/varied_kernel.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "base/error.h"
#include "gpu/context.h"

namespace tensorrt::gpu {
namespace {

std::string TuningKey(const Call& call, const PackedWeights& packed) {
  std::string key = fmt::format("{} {} {} {}", call.op.Name(), packed.weights.name,
                                NameOf(packed.weights.dtype), NameOf(packed.weights.scope));
  for (const auto* operands : {&call.inputs, &call.outputs}) {
    for (const Operand& operand : *operands) {
      key += !operand.present
                 ? " none"
                 : fmt::format(" {} {} {} {}", ToString(operand.type), LayoutName(operand.format),
                               NameOf(operand.format.scope), operand.format.half);
    }
  }
  if (const op::Window* window = WindowOf(call.op)) {
    key += ToString(window->strides) + ToString(window->dilations);
  }
  if (const auto* matmul = call.op.As<op::MatMul>()) {
    key += fmt::format(" {} {}", matmul->transpose_data, matmul->transpose_weights);
  }
  if (const Expr* activation = call.op.Activation(); activation && !AsClamp(*activation)) {
    key += activation->ToString();
  }
  return key;
}

// Stand-ins for the operands of a call, for measuring.
class Rehearsal {
 public:
  Rehearsal(DLDevice device, const Call& call, const PackedWeights& packed) : device_(device) {
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      const Packing* packing = i == op::kWeights ? &packed.weights
                               : i == op::kBias  ? &packed.bias
                                                 : nullptr;
      inputs_.push_back(packing != nullptr && !packing->name.empty()
                            ? Allocate(packing->shape, packing->dtype, packing->scope)
                            : Allocate(call.inputs[i]));
    }
    for (const Operand& output : call.outputs) outputs_.push_back(Allocate(output));
  }

  // The best of a few runs, in microseconds.
  double Time(Queue& queue, Launch& launch) {
    if (launch.ScratchBytes() > scratch_bytes_) {
      scratch_bytes_ = launch.ScratchBytes();
      scratch_ = Allocate({launch.ScratchBytes()}, DType::kUInt8, MemoryScope::kGlobal);
    }
    constexpr double kLongEnough = 50'000;
    double best = std::numeric_limits<double>::infinity();
    double total = 0;
    for (int run = 0; run < 2 || (run < 6 && total < kLongEnough); ++run) {
      const double time = queue.Time([&] { launch.Run({inputs_, outputs_, scratch_}); });
      best = std::min(best, time);
      total += time;
    }
    return best;
  }

 private:
  Buffer Allocate(const Operand& operand) {
    if (!operand.present) return {};
    const TensorType stored = StoredType(operand.type, operand.format);
    return Allocate(ToExtents(stored.shape), stored.dtype, operand.format.scope);
  }

  Buffer Allocate(const Extents& shape, DType dtype, MemoryScope scope) {
    // This byte makes a small, ordinary number in every float type: subnormals would slow a CPU
    // down, and sums must fit half.
    const std::vector<uint8_t> bytes(ElementCount(shape) * SizeOf(dtype), 0x2c);
    if (bytes.empty()) return {};
    const NDArray& array = arrays_.emplace_back(
        NDArray::Empty(shape, ToDLDataType(dtype), device_, std::string(NameOf(scope))));
    array.CopyFromBytes(bytes.data(), bytes.size());
    return {array->data, array->byte_offset};
  }

  DLDevice device_;
  std::vector<NDArray> arrays_;
  std::vector<Buffer> inputs_;
  std::vector<Buffer> outputs_;
  Buffer scratch_;
  int64_t scratch_bytes_ = 0;
};

}  // namespace

void VariedKernel::RequestLikeliest(const Call& call) const {
  if (!call.IsStatic() || ElementCount(call.outputs[0].Shape()) == 0) return;
  size_t variant = 0;
  if (Tuner& tuner = context_.GetTuner(); tuner.IsActive()) {
    const std::vector<std::string> variants = Variants(call);
    const auto found =
        std::find(variants.begin(), variants.end(), tuner.Expect(TuningKey(call, packed_)));
    if (found != variants.end()) variant = found - variants.begin();
  }
  Request(call, variant);
}

std::unique_ptr<Launch> VariedKernel::Specialize(const Call& call, Queue& queue) const {
  std::string refusal;
  const auto attempt = [&](size_t variant) -> std::unique_ptr<Launch> {
    try {
      return SpecializeVariant(call, queue, variant);
    } catch (const UnusableProgram& error) {
      refusal = error.what();
      return nullptr;
    }
  };
  size_t chosen = 0;
  if (Tuner& tuner = context_.GetTuner(); tuner.IsActive()) {
    std::optional<Rehearsal> rehearsal;
    chosen = tuner.Choose(TuningKey(call, packed_), Variants(call), [&](size_t variant) {
      const std::unique_ptr<Launch> launch = attempt(variant);
      if (!launch) return std::numeric_limits<double>::infinity();
      if (!rehearsal) rehearsal.emplace(context_.GetDriver().Device(), call, packed_);
      return rehearsal->Time(queue, *launch);
    });
  }
  if (std::unique_ptr<Launch> launch = attempt(chosen)) return launch;

  const size_t variants = Variants(call).size();
  for (size_t variant = 0; variant < variants; ++variant) {
    if (std::unique_ptr<Launch> launch = attempt(variant)) return launch;
  }
  if (!refusal.empty()) throw UnusableProgram(refusal);
  Fail(ErrorCode::kLimitExceeded, "no kernel for {} fits the work-groups of {}", call.op.Name(),
       context_.Info().name);
}

}  // namespace tensorrt::gpu
