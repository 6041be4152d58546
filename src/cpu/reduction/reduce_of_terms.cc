#include "cpu/reduction/reduce_of_terms.h"

namespace tensorrt::cpu {
namespace {

class ReduceOfTermsKernel final : public Kernel {
 public:
  ReduceOfTermsKernel(const Expr& terms, Target target) : terms_(terms, target), target_(target) {}

  std::unique_ptr<Launch> Specialize(const Call& call, Queue& queue) const override {
    Extents sizes;
    for (const Operand& input : call.inputs) sizes.push_back(SizeOf(input.type.dtype));
    return SpecializeReduceOf(&terms_, sizes, call.op.As<ReduceOfTerms>()->ReduceCall(call),
                              {ThreadPool::Of(queue), target_});
  }

 private:
  Formula terms_;
  Target target_;
};

}  // namespace

Call ReduceOfTerms::ReduceCall(const Call& call) const {
  Call alone = call;
  alone.op = reduce;
  alone.inputs.erase(alone.inputs.begin() + 1, alone.inputs.end());
  alone.inputs[0].type.dtype = terms.terms.back().dtype;
  return alone;
}

std::optional<Call> JoinReduceOfTerms(const Call& first, const Call& second) {
  if (!first.op.Is<op::Elementwise>() || !second.op.Is<op::Reduce>() || first.inputs.empty() ||
      first.inputs.size() > kMostTermInputs) {
    return std::nullopt;
  }
  for (const Operand& input : first.inputs) {
    if (input.type.shape != first.outputs[0].type.shape) return std::nullopt;
  }
  ReduceOfTerms joined;
  joined.terms = first.op.As<op::Elementwise>()->expr;
  joined.reduce = *second.op.As<op::Reduce>();
  return Call{std::move(joined), first.inputs, second.outputs, second.node};
}

std::unique_ptr<Kernel> PrepareReduceOfTerms(const Call& call, Target target) {
  return std::make_unique<ReduceOfTermsKernel>(call.op.As<ReduceOfTerms>()->terms, target);
}

}  // namespace tensorrt::cpu
