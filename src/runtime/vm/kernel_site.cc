#include "runtime/vm/kernel_site.h"

#include <algorithm>

namespace tensorrt::vm {
namespace {

// Enough for an app that alternates between a few shapes, such as a prompt and a single token.
constexpr size_t kMaxSpecializations = 4;

// Also moves `operand` to the scope that it has in this run.
Footprint Settle(Operand& operand, const Operand& prepared, const AllocationLimits& limits) {
  if (!operand.present) return {};
  const TensorType stored = StoredType(operand.type, operand.format);
  const Footprint footprint =
      FootprintOf(ToExtents(stored.shape), stored.dtype, operand.format.scope,
                  !IsStatic(prepared.type.shape), limits);
  operand.format.scope = footprint.scope;
  return footprint;
}

}  // namespace

KernelSite::KernelSite(const PreparedNode& prepared, Queue& queue)
    : prepared_(prepared), queue_(queue) {
  const auto collect = [&](const Dim& dim) {
    dim.ForEachSymbol([&](Symbol symbol) {
      if (std::count(symbols_.begin(), symbols_.end(), symbol.id) == 0)
        symbols_.push_back(symbol.id);
    });
  };
  prepared.call.op.ForEachDim(collect);
  for (const auto* operands : {&prepared.call.inputs, &prepared.call.outputs}) {
    for (const Operand& operand : *operands) {
      for (const Dim& dim : operand.type.shape) collect(dim);
    }
  }
}

void KernelSite::Choose(const ShapeTable& shapes) {
  auto match = std::find_if(recent_.begin(), recent_.end(), [&](const auto& known) {
    return std::equal(symbols_.begin(), symbols_.end(), known->key.begin(),
                      [&](int32_t id, int64_t value) { return shapes.Symbols()[id] == value; });
  });
  if (match == recent_.end()) {
    std::unique_ptr<Specialization> fresh = Specialize(shapes);
    if (recent_.size() == kMaxSpecializations) recent_.pop_back();
    match = recent_.insert(recent_.end(), std::move(fresh));
  }
  for (; match != recent_.begin(); --match) std::swap(match[-1], match[0]);
  version_ = shapes.Version();
}

std::unique_ptr<KernelSite::Specialization> KernelSite::Specialize(const ShapeTable& shapes) const {
  std::unique_ptr<Specialization> result(
      new Specialization{{}, Concretize(prepared_.call, shapes.Symbols())});
  for (int32_t id : symbols_) result->key.push_back(shapes.Symbols()[id]);

  Call& call = result->call;
  result->operands.reserve(call.inputs.size() + call.outputs.size());
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const NDArray& weight = prepared_.weights[i].array;
    result->operands.push_back(
        weight.Defined()
            ? Footprint{static_cast<int64_t>(weight.ByteSize()), ParseMemoryScope(weight.Scope())}
            : Settle(call.inputs[i], prepared_.call.inputs[i], shapes.Limits()));
  }
  bool has_elements = false;
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    result->operands.push_back(Settle(call.outputs[i], prepared_.call.outputs[i], shapes.Limits()));
    has_elements |= result->operands.back().bytes > 0;
  }
  if (has_elements) {
    result->launch = prepared_.kernel->Specialize(call, queue_);
    result->scratch_bytes = result->launch->ScratchBytes();
  }
  return result;
}

}  // namespace tensorrt::vm
