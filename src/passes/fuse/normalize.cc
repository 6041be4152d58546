#include <utility>

#include "passes/match.h"
#include "passes/rules.h"

namespace tensorrt::rule {
namespace {

constexpr size_t kScaleInput = 1;
constexpr size_t kBiasInput = 2;

struct Mean {
  ValueId input = kNoValue;
  size_t axes = 0;  // How many; they are the last ones.
};

Mean MatchMean(const Rewriter& rewriter, ValueId id) {
  const Node* node = rewriter.Producer(id);
  const auto* reduce = OpAs<op::Reduce>(node);
  if (reduce == nullptr || reduce->kind != op::ReduceKind::kMean || reduce->axes.empty() ||
      reduce->axes[0] + std::ssize(reduce->axes) != rewriter.Rank(id)) {
    return {};
  }
  return {node->inputs[0], reduce->axes.size()};
}

// x / divisor, or x * (1 / divisor).
ValueId DivisorOf(const Rewriter& rewriter, const Operation& operation, size_t x) {
  if (operation.op == ScalarOp::kDiv) return x == 0 ? operation.args[1].value : kNoValue;
  if (operation.op != ScalarOp::kMul) return kNoValue;
  const auto reciprocal = Match(rewriter, operation.args[1 - x].value, ScalarOp::kDiv);
  return reciprocal && reciprocal->args[0].Is(1) ? reciprocal->args[1].value : kNoValue;
}

// `x` / `divisor`, if the divisor is sqrt(mean(x * x) + epsilon).
ValueId Normalize(Rewriter& rewriter, ValueId x, ValueId divisor) {
  const auto root = Match(rewriter, divisor, ScalarOp::kSqrt);
  const auto sum = root ? Match(rewriter, root->args[0].value, ScalarOp::kAdd) : std::nullopt;
  if (!sum || !sum->args[1].IsNumber()) return kNoValue;
  const Mean variance = MatchMean(rewriter, sum->args[0].value);
  const auto square = Match(rewriter, variance.input, ScalarOp::kMul);
  if (!square || square->args[0].value != x || square->args[1].value != x) return kNoValue;

  op::Normalize normalize{.epsilon = static_cast<float>(sum->args[1].number),
                          .subtract_mean = false};
  const auto centred = Match(rewriter, x, ScalarOp::kSub);
  if (centred && !centred->args[0].IsNumber()) {
    const Mean mean = MatchMean(rewriter, centred->args[1].value);
    if (mean.input == centred->args[0].value && mean.axes == variance.axes) {
      normalize.subtract_mean = true;
      x = mean.input;
    }
  }
  const Dims shape = rewriter.Shape(x);
  Dims rows(shape.begin(), shape.end() - static_cast<ptrdiff_t>(variance.axes));
  rows.push_back(Product(std::span(shape).last(variance.axes)));
  return rewriter.Reshape(rewriter.Add(normalize, {rewriter.Reshape(x, std::move(rows))}), shape);
}

}  // namespace

ValueId FuseNormalize(Rewriter& rewriter, const Node& node) {
  const std::optional<Operation> operation = AsOperation(&node);
  if (!operation || rewriter.DTypeOf(node.outputs[0]) != DType::kFloat32) return kNoValue;
  for (size_t x : {0, 1}) {
    if (operation->args[x].IsNumber()) continue;
    const ValueId fused =
        Normalize(rewriter, operation->args[x].value, DivisorOf(rewriter, *operation, x));
    if (fused != kNoValue) return fused;
  }
  return kNoValue;
}

ValueId FuseNormalizeAffine(Rewriter& rewriter, const Node& node) {
  const ValueId output = node.outputs[0];
  auto operation = Match(rewriter, output, ScalarOp::kMul);
  if (!operation) operation = Match(rewriter, output, ScalarOp::kAdd);
  if (!operation) return kNoValue;
  const auto& [x, operand, unused] = operation->args;
  const Node* normalize = rewriter.SoleProducer(x.value);
  if (!OpAs<op::Normalize>(normalize) || normalize->Input(kBiasInput) != kNoValue) return kNoValue;
  const size_t slot = operation->op == ScalarOp::kMul ? kScaleInput : kBiasInput;
  const Dims shape = rewriter.Shape(output);
  if (normalize->Input(slot) != kNoValue || shape != rewriter.Shape(x.value) ||
      !shape.back().IsStatic() || (!operand.IsNumber() && !rewriter.IsConstant(operand.value))) {
    return kNoValue;
  }
  // PyTorch exports a group norm with such a bias, which would become as long as a group.
  if (slot == kBiasInput && operand.Is(0)) return x.value;
  const ValueId vector =
      AsVectorAlong(rewriter, operand.ToValue(rewriter), shape, shape.size() - 1);
  if (vector == kNoValue) return kNoValue;
  std::vector<ValueId> inputs = normalize->inputs;
  inputs.resize(kBiasInput + 1, kNoValue);
  inputs[slot] = rewriter.Repeat(vector, {shape.back()});
  return rewriter.Add(normalize->op, std::move(inputs), normalize->name);
}

}  // namespace tensorrt::rule
