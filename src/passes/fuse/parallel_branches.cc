#include <algorithm>
#include <utility>

#include "device/host_array.h"
#include "passes/match.h"
#include "passes/rules.h"

namespace tensorrt::rule {
namespace {

/// One term of a sum of convolutions.
struct Branch {
  op::Window window;
  std::vector<ValueId> inputs;
};

// Weights that others read too would be kept twice.
std::optional<Branch> AsBranch(const Rewriter& rewriter, const Node& node) {
  Branch branch{node.op.As<op::Conv>()->window, node.inputs};
  branch.inputs.resize(op::kResidual + 1, kNoValue);
  const ValueId weights = branch.inputs[op::kWeights];
  const ValueId bias = branch.inputs[op::kBias];
  if (rewriter.DTypeOf(weights) != DType::kFloat32 || !rewriter.IsConstant(weights) ||
      rewriter.Uses(weights) > 1 || (bias != kNoValue && !rewriter.IsConstant(bias))) {
    return std::nullopt;
  }
  return branch;
}

// A batch norm of the convolution's own input is a pointwise convolution with a diagonal filter.
std::optional<Branch> NormAsBranch(Rewriter& rewriter, const Branch& beside, ValueId id) {
  const ValueId data = beside.inputs[op::kData];
  const std::optional<Operation> sum = Match(rewriter, id, ScalarOp::kAdd);
  const auto product = sum ? Match(rewriter, sum->args[0].value, ScalarOp::kMul) : std::nullopt;
  if (!product || product->args[0].value != data || rewriter.Shape(id) != rewriter.Shape(data)) {
    return std::nullopt;
  }
  Dims filter = rewriter.Shape(beside.inputs[op::kWeights]);
  const auto per_channel = [&](const Argument& operand) {
    const ValueId vector =
        AsVectorAlong(rewriter, operand.ToValue(rewriter), rewriter.Shape(id), 1);
    return vector != kNoValue ? rewriter.Repeat(vector, {filter[0]}) : kNoValue;
  };
  const ValueId scale = per_channel(product->args[1]);
  const ValueId shift = per_channel(sum->args[1]);
  const auto is_constant = [&](ValueId x) { return x != kNoValue && rewriter.IsConstant(x); };
  const Extents ones(filter.size() - 2, 1);
  if (!is_constant(scale) || !is_constant(shift) || beside.window.strides != ones) {
    return std::nullopt;
  }
  std::fill(filter.begin() + 2, filter.end(), 1);
  const NDArray diagonal = HostArray(ToExtents(filter), DType::kFloat32);
  std::ranges::fill(Elements<float>(diagonal), 0);
  const std::span<const float> factors = Elements<float>(rewriter.GetGraph()[scale].constant);
  const auto group = static_cast<size_t>(filter[1].Value());
  for (size_t c = 0; c < factors.size(); ++c) {
    Elements<float>(diagonal)[c * group + c % group] = factors[c];
  }
  return Branch{{ones, ones, beside.window.dilations, Dims(ones.size(), 0), Dims(ones.size(), 0)},
                {data, rewriter.Constant(diagonal), shift, kNoValue}};
}

// The small filter, with zeros around it so that its taps lie where the large one has them.
ValueId Enlarged(Rewriter& rewriter, const Branch& small, const op::Window& large) {
  op::Pad pad{{0, 0}, {0, 0}};
  for (size_t axis = 0; axis < large.size.size(); ++axis) {
    const Dim distance = large.pad_before[axis] - small.window.pad_before[axis];
    if (!distance.IsStatic() || distance.Value() % large.dilations[axis] != 0) return kNoValue;
    const int64_t before = distance.Value() / large.dilations[axis];
    const int64_t after = large.size[axis] - small.window.size[axis] - before;
    if (before < 0 || after < 0 ||
        (small.window.size[axis] > 1 && small.window.dilations[axis] != large.dilations[axis])) {
      return kNoValue;
    }
    pad.before.push_back(before);
    pad.after.push_back(after);
  }
  return rewriter.Add(std::move(pad), {small.inputs[op::kWeights]});
}

}  // namespace

ValueId MergeParallelBranches(Rewriter& rewriter, const Node& node) {
  const auto* conv = node.op.As<op::Conv>();
  if (conv == nullptr || node.inputs.size() != op::kResidual + 1) return kNoValue;
  const Node* beside = rewriter.SoleProducer(node.inputs[op::kResidual]);
  std::optional<Branch> large = AsBranch(rewriter, node);
  if (beside == nullptr || !large) return kNoValue;

  const auto* other = beside->op.As<op::Conv>();
  if (other != nullptr &&
      (beside->inputs[op::kData] != node.inputs[op::kData] || other->groups != conv->groups ||
       other->window.strides != conv->window.strides || !other->activation.Empty())) {
    return kNoValue;
  }
  std::optional<Branch> small = other != nullptr
                                    ? AsBranch(rewriter, *beside)
                                    : NormAsBranch(rewriter, *large, beside->outputs[0]);
  if (!small) return kNoValue;
  const ValueId residual = small->inputs[op::kResidual];
  if (large->window.size < small->window.size) std::swap(large, small);

  small->inputs[op::kWeights] = Enlarged(rewriter, *small, large->window);
  if (small->inputs[op::kWeights] == kNoValue) return kNoValue;
  std::vector<ValueId>& merged = large->inputs;
  for (const size_t input : {op::kWeights, op::kBias}) {
    const ValueId term = small->inputs[input];
    if (term == kNoValue) continue;
    merged[input] =
        merged[input] == kNoValue ? term : rewriter.Apply(ScalarOp::kAdd, {merged[input], term});
    if (!rewriter.IsConstant(merged[input])) return kNoValue;
  }
  merged[op::kResidual] = residual;
  return rewriter.Add(op::Conv{large->window, conv->groups, conv->activation}, std::move(merged));
}

}  // namespace tensorrt::rule
